// The samples over time, on which a range is chosen for all the other views.

import { byId, clamp, findAs, freshContext, onKeys } from "./dom.js";
import { formatMoment, formatWeight } from "./format.js";
import { Palette, legendOf } from "./palette.js";

/** @import {Model} from "./model.js" */

/** From the bottom of a bar to its top. */
const SERIES = ["match", "user", "kernel", "module", "other", "waiting", "recorder", "idle"];
const AXIS_HEIGHT = 16;
const ROUND_BIN_COUNTS = [1, 2, 5, 10, 20, 30, 60, 120];

/**
 * For each bin, the weight in each series. The chosen range does not count here.
 * @param {Model} model
 * @param {number} bins
 */
function weighBins({ data, tree, filter, search }, bins) {
	const weights = Array.from({ length: bins }, () => new Float64Array(SERIES.length));
	const seriesOf = data.functions.map(({ place }) => SERIES.indexOf(data.places[place].kind));
	const waiting = SERIES.indexOf("waiting");
	const { rows } = data;
	for (let row = 0; row < rows.node.length; row++) {
		if (rows.event[row] !== filter.event || !filter.processes[rows.process[row]]) continue;
		const bin = weights[rows.bin[row]];
		if (search?.stacks[rows.node[row]]) {
			bin[0] += rows.weight[row];
		} else {
			bin[seriesOf[tree.func[rows.node[row]]]] += rows.weight[row] - rows.waiting[row];
			bin[waiting] += rows.waiting[row];
		}
	}
	return weights;
}

export class Timeline {
	#canvas = findAs("timeline", HTMLCanvasElement);
	/** @type {number[]} */
	#totals = [];
	/** @type {Float64Array[]} */
	#weights = [];
	/** The inputs of the cached weights. @type {unknown[]} */
	#sources = [];
	/** The two ends of the range: where it was begun, and the one that moves. */
	#anchor = 0;
	#head = 0;
	#hovered = -1;
	#model;
	#bins;

	/** @param {Model} model */
	constructor(model) {
		this.#model = model;
		const { start, end, step } = model.data.time;
		this.#bins = Math.ceil((end - start) / step);
		byId("time").hidden = this.#bins < 2 || !model.data.rows.node.length;
		byId("clear-range").onclick = this.#canvas.ondblclick = () =>
			model.setFilter({ range: null });
		new ResizeObserver(() => this.render()).observe(this.#canvas);
		this.#canvas.onpointerdown = (event) => {
			if (event.button) return;
			this.#canvas.setPointerCapture(event.pointerId);
			this.#select(this.#binAt(event), false);
		};
		this.#canvas.onpointermove = (event) => {
			const bin = this.#binAt(event);
			if (this.#canvas.hasPointerCapture(event.pointerId) && bin !== this.#head)
				this.#select(bin, true);
			this.#hover(bin);
		};
		this.#canvas.onpointerleave = () => this.#hover(-1);
		onKeys(this.#canvas, {
			ArrowLeft: (event) =>
				this.#select(model.filter.range ? this.#head - 1 : Infinity, event.shiftKey),
			ArrowRight: (event) =>
				this.#select(model.filter.range ? this.#head + 1 : 0, event.shiftKey),
			Home: (event) => this.#select(0, event.shiftKey),
			End: (event) => this.#select(Infinity, event.shiftKey),
			Escape: () => model.setFilter({ range: null }),
		});
	}

	/** @param {MouseEvent} event */
	#binAt({ offsetX }) {
		return clamp(
			Math.floor((offsetX * this.#bins) / this.#canvas.clientWidth),
			0,
			this.#bins - 1,
		);
	}

	/**
	 * @param {number} bin
	 * @param {boolean} widens
	 */
	#select(bin, widens) {
		this.#head = clamp(bin, 0, this.#bins - 1);
		if (!widens || !this.#model.filter.range) this.#anchor = this.#head;
		this.#model.setFilter({
			range: {
				first: Math.min(this.#anchor, this.#head),
				last: Math.max(this.#anchor, this.#head),
			},
		});
	}

	/** @param {number} bin */
	#hover(bin) {
		if (bin === this.#hovered) return;
		this.#hovered = bin;
		this.render();
	}

	/** @param {number} bin */
	#startOf(bin) {
		const { start, end, step } = this.#model.data.time;
		return formatMoment(Math.min(end, start + bin * step));
	}

	render() {
		if (!this.#canvas.clientWidth) return;
		const { filter, search, event } = this.#model;
		const sources = [filter.event, filter.processes, search];
		if (sources.some((source, i) => source !== this.#sources[i])) {
			this.#sources = sources;
			this.#weights = weighBins(this.#model, this.#bins);
			this.#totals = this.#weights.map((bin) => bin.reduce((sum, weight) => sum + weight));
			const shown = SERIES.filter((_, series) => this.#weights.some((bin) => bin[series]));
			byId("time-legend").replaceChildren(...legendOf(shown));
		}
		const { range } = filter;
		byId("range").textContent = range
			? `From ${this.#startOf(range.first)} to ${this.#startOf(range.last + 1)}`
			: "Drag to choose a range";
		byId("range").className = range ? "chosen" : "";
		byId("clear-range").hidden = !range;
		const bin = this.#hovered;
		const unit = event.unit === "events" ? " events" : "";
		byId("moment").textContent =
			bin < 0
				? ""
				: `${this.#startOf(bin)} to ${this.#startOf(bin + 1)}: ${formatWeight(this.#totals[bin], event)}${unit}`;
		this.#draw();
	}

	#draw() {
		const { clientWidth, clientHeight } = this.#canvas;
		const context = freshContext(this.#canvas, clientWidth, clientHeight);
		const palette = new Palette();
		const floor = clientHeight - AXIS_HEIGHT;
		const scale = (floor - 4) / Math.max(1, ...this.#totals);
		const pitch = clientWidth / this.#bins;
		const edge = (/** @type {number} */ bin) => Math.round(bin * pitch);
		const gap = pitch > 4 ? 1 : 0;
		const { range } = this.#model.filter;
		this.#weights.forEach((weights, bin) => {
			const isOutside = range && (bin < range.first || bin > range.last);
			let top = floor;
			weights.forEach((weight, series) => {
				top -= weight * scale;
				context.fillStyle = palette.colour(SERIES[series], isOutside ? 0.4 : 1);
				context.fillRect(edge(bin), top, edge(bin + 1) - edge(bin) - gap, weight * scale);
			});
		});
		context.fillStyle = palette.colour("accent", 0.12);
		if (this.#hovered >= 0) context.fillRect(edge(this.#hovered), 0, pitch - gap, floor);
		if (range) {
			context.strokeStyle = palette.colour("accent");
			context.strokeRect(
				edge(range.first) + 0.5,
				0.5,
				edge(range.last + 1) - edge(range.first) - gap - 1,
				floor - 1,
			);
		}
		context.fillStyle = palette.colour("muted");
		context.font = context.font.replace("12px", "11px");
		const every = ROUND_BIN_COUNTS.find((count) => count * pitch >= 70) ?? this.#bins;
		for (let bin = 0; bin < this.#bins && edge(bin) < clientWidth - 40; bin += every) {
			context.fillRect(edge(bin), floor, 1, 5);
			context.fillText(this.#startOf(bin), edge(bin) + 4, floor + AXIS_HEIGHT / 2 + 1);
		}
	}
}
