// The samples over time, above the threads' tracks. A range chosen on either filters every view.

import { IS_INTERVAL, STATES } from "./data.js";
import { byId, clamp, findAs, freshContext, onKeys } from "./dom.js";
import { RowFilter } from "./filters.js";
import { formatMoment, formatTime, formatWeight } from "./format.js";
import { Palette, legendOf } from "./palette.js";
import { TimeAxis, spread } from "./time_axis.js";
import { Tracks } from "./tracks.js";

/** @import {Model} from "./model.js" */

/** From the bottom of a bar to its top. */
const SERIES = [
	"match",
	"user",
	"kernel",
	"module",
	"other",
	"runnable",
	"blocked",
	"waiting",
	"recorder",
	"idle",
];
const AXIS_HEIGHT = 16;
const FEWEST_STEPS = 10;
const WHEEL_REST_MILLISECONDS = 250;

/**
 * For each bin, the weight in each series. The chosen range does not count here.
 * @param {Model} model
 * @param {TimeAxis} axis
 */
function weighBins({ data, tree, filter, search }, axis) {
	const cells = new Float64Array(axis.bins * SERIES.length);
	const ofFunction = data.functions.map(({ place }) => SERIES.indexOf(data.places[place].kind));
	const ofState = STATES.map((state) => SERIES.indexOf(state));
	const rowFilter = new RowFilter(data, filter);
	const { rows } = data;
	for (let row = 0; row < rows.node.length; row++) {
		const left = (rows.time[row] - axis.from) / axis.width;
		const isInterval = rows.flags[row] & IS_INTERVAL;
		if (left >= axis.bins || (left < 0 && !isInterval) || !rowFilter.passes(row)) continue;
		const node = rows.node[row];
		const weight = rows.weight[row];
		const series = search?.stacks[node]
			? 0
			: rows.state[row]
				? ofState[rows.state[row]]
				: ofFunction[tree.func[node]];
		if (isInterval)
			spread(cells, SERIES.length, series, left, left + weight / axis.width, weight);
		else cells[Math.floor(left) * SERIES.length + series] += weight;
	}
	return Array.from({ length: axis.bins }, (_, bin) =>
		cells.subarray(bin * SERIES.length, (bin + 1) * SERIES.length),
	);
}

export class Timeline {
	#canvas = findAs("timeline", HTMLCanvasElement);
	/** @type {number[]} */
	#totals = [];
	/** @type {Float64Array[]} */
	#weights = [];
	/** The inputs of the cached weights. @type {unknown[]} */
	#sources = [];
	/** The two ends of the range, in bins: where it was begun, and the one that moves. */
	#anchor = 0;
	#head = 0;
	#hovered = -1;
	#wheelTimer = 0;
	#model;
	#window;
	#axis;
	#tracks;

	/** @param {Model} model */
	constructor(model) {
		this.#model = model;
		this.#window = model.sight.window;
		this.#axis = new TimeAxis(model.data.time, null);
		this.#tracks = new Tracks(model, () => this.render());
		byId("time").hidden =
			this.#axis.bins < 2 || !model.data.rows.node.length || model.event.unit === "calls";
		byId("clear-range").onclick = () =>
			model.update({ filter: { range: null }, sight: { window: null } });
		byId("zoom-range").onclick = () => model.setSight({ window: model.filter.range });
		byId("zoom-time-out").onclick = () => this.#zoom(4, 0.5);
		new ResizeObserver(() => this.render()).observe(this.#canvas);
		this.#followPointer(this.#canvas, () => model.filter.thread);
		this.#followPointer(this.#tracks.canvas, (event) => this.#tracks.threadAt(event));
		onKeys(this.#canvas, {
			ArrowLeft: (event) =>
				this.#select(model.filter.range ? this.#head - 1 : Infinity, event.shiftKey),
			ArrowRight: (event) =>
				this.#select(model.filter.range ? this.#head + 1 : 0, event.shiftKey),
			Home: (event) => this.#select(0, event.shiftKey),
			End: (event) => this.#select(Infinity, event.shiftKey),
			Enter: () => model.setSight({ window: model.filter.range }),
			Backspace: () => this.#zoom(4, 0.5),
			Escape: () => model.setFilter({ range: null }),
		});
	}

	/**
	 * @param {HTMLCanvasElement} canvas
	 * @param {(event: MouseEvent) => number} threadAt The thread that a drag from there chooses.
	 */
	#followPointer(canvas, threadAt) {
		const model = this.#model;
		const across = (/** @type {MouseEvent} */ event) => event.offsetX / canvas.clientWidth;
		canvas.onpointerdown = (event) => {
			if (event.button) return;
			canvas.setPointerCapture(event.pointerId);
			model.isMoving = true;
			this.#select(this.#axis.binAt(across(event)), false, threadAt(event));
		};
		canvas.onpointermove = (event) => {
			const bin = this.#axis.binAt(across(event));
			if (canvas.hasPointerCapture(event.pointerId) && bin !== this.#head)
				this.#select(bin, true);
			this.#hover(bin);
		};
		canvas.onpointerup = canvas.onpointercancel = () => model.endMove();
		canvas.onpointerleave = () => this.#hover(-1);
		canvas.ondblclick = () => model.setFilter({ range: null });
		// The plain wheel scrolls the tracks. A touchpad's pinch arrives as the wheel with Ctrl.
		const onWheel = (/** @type {WheelEvent} */ event) => {
			const pans = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
			if (!pans && !event.ctrlKey && canvas !== this.#canvas) return;
			event.preventDefault();
			model.isMoving = true;
			clearTimeout(this.#wheelTimer);
			this.#wheelTimer = window.setTimeout(() => model.endMove(), WHEEL_REST_MILLISECONDS);
			if (pans) this.#zoom(1, 0, (event.deltaX || event.deltaY) / canvas.clientWidth);
			else this.#zoom(2 ** (clamp(event.deltaY, -200, 200) / 200), across(event));
		};
		canvas.addEventListener("wheel", onWheel, { passive: false });
	}

	/**
	 * @param {number} factor By which the time in sight grows.
	 * @param {number} across The place that stays still, from 0 to 1.
	 * @param {number} [shift] In widths.
	 */
	#zoom(factor, across, shift = 0) {
		const { start, end, step } = this.#model.data.time;
		const old = this.#model.sight.window ?? { from: start, to: end };
		const before = old.to - old.from;
		const length = Math.round(Math.max(before * factor, Math.min(before, FEWEST_STEPS * step)));
		const from = Math.round(
			clamp(old.from + (before - length) * across + length * shift, start, end - length),
		);
		this.#model.setSight({ window: length < end - start ? { from, to: from + length } : null });
	}

	/**
	 * @param {number} bin
	 * @param {boolean} widens
	 * @param {number} thread
	 */
	#select(bin, widens, thread = this.#model.filter.thread) {
		this.#head = clamp(bin, 0, this.#axis.bins - 1);
		if (!widens || !this.#model.filter.range) this.#anchor = this.#head;
		this.#model.setFilter({ range: this.#axis.spanOf(this.#anchor, this.#head), thread });
	}

	/** @param {number} bin */
	#hover(bin) {
		if (bin === this.#hovered) return;
		this.#hovered = bin;
		this.#describe();
		this.#draw();
	}

	render() {
		if (!this.#canvas.clientWidth) return;
		const { data, filter, search, sight } = this.#model;
		if (sight.window !== this.#window) {
			this.#window = sight.window;
			this.#axis = new TimeAxis(data.time, sight.window);
			this.#hovered = -1;
			if (filter.range) {
				this.#anchor = this.#axis.binAt(this.#axis.across(filter.range.from));
				this.#head = this.#axis.binAt(this.#axis.across(filter.range.to - 1));
			}
		}
		const { event, program, process, thread, labels } = filter;
		const sources = [this.#axis, event, program, process, thread, labels, search];
		if (sources.some((source, i) => source !== this.#sources[i])) {
			this.#sources = sources;
			this.#weights = weighBins(this.#model, this.#axis);
			this.#totals = this.#weights.map((bin) => bin.reduce((sum, weight) => sum + weight));
			const shown = SERIES.filter((_, series) => this.#weights.some((bin) => bin[series]));
			// Waits of unknown state have the colour of blocked ones.
			const named = shown.filter((name) => name !== "waiting" || !shown.includes("blocked"));
			const ofTracks = byId("tracks").hidden ? [] : ["running"];
			byId("time-legend").replaceChildren(...legendOf([...named, ...ofTracks]));
		}
		this.#describe();
		this.#draw();
		this.#tracks.render(this.#axis);
	}

	#describe() {
		const { data, filter, sight, event } = this.#model;
		const { range } = filter;
		const length =
			range && data.time.step < 1e9 ? ` (${formatTime(range.to - range.from)})` : "";
		byId("range").textContent = range
			? `From ${formatMoment(range.from)} to ${formatMoment(range.to)}${length}`
			: "Drag to choose a range";
		byId("range").className = range ? "chosen" : "";
		byId("clear-range").hidden = !range && !sight.window;
		byId("zoom-range").hidden = !range || range === sight.window;
		byId("zoom-time-out").hidden = !sight.window;
		const bin = this.#hovered;
		const { from, to } = this.#axis.spanOf(bin, bin);
		const unit = event.unit === "events" ? ` ${event.measure ?? "events"}` : "";
		byId("moment").textContent =
			bin < 0
				? ""
				: `${formatMoment(from)} to ${formatMoment(to)}: ${formatWeight(this.#totals[bin], event)}${unit}`;
	}

	#draw() {
		const { clientWidth, clientHeight } = this.#canvas;
		const context = freshContext(this.#canvas, clientWidth, clientHeight);
		const palette = new Palette();
		const axis = this.#axis;
		const floor = clientHeight - AXIS_HEIGHT;
		const scale = (floor - 4) / Math.max(1, ...this.#totals);
		const pitch = clientWidth / axis.bins;
		const edge = (/** @type {number} */ bin) => Math.round(bin * pitch);
		const gap = pitch > 8 ? 1 : 0;
		const { range } = this.#model.filter;
		this.#weights.forEach((weights, bin) => {
			const { from, to } = axis.spanOf(bin, bin);
			const isOutside = range && (to <= range.from || from >= range.to);
			let top = floor;
			weights.forEach((weight, series) => {
				if (!weight) return;
				top -= weight * scale;
				context.fillStyle = palette.colour(SERIES[series], isOutside ? 0.4 : 1);
				context.fillRect(edge(bin), top, edge(bin + 1) - edge(bin) - gap, weight * scale);
			});
		});
		context.fillStyle = palette.colour("accent", 0.12);
		if (this.#hovered >= 0) context.fillRect(edge(this.#hovered), 0, pitch - gap, floor);
		if (range) {
			const left = Math.round(axis.across(range.from) * clientWidth);
			const right = Math.round(axis.across(range.to) * clientWidth);
			context.strokeStyle = palette.colour("accent");
			context.strokeRect(left + 0.5, 0.5, right - left - 1, floor - 1);
		}
		context.fillStyle = palette.colour("muted");
		context.font = context.font.replace("12px", "11px");
		const roundCounts =
			axis.width < 1e9 ? [1, 2, 5, 10, 20, 50, 100] : [1, 2, 5, 10, 20, 30, 60, 120];
		const every = roundCounts.find((count) => count * pitch >= 70) ?? axis.bins;
		for (
			let bin = (every - (axis.skipped % every)) % every;
			edge(bin) < clientWidth - 40;
			bin += every
		) {
			context.fillRect(edge(bin), floor, 1, 5);
			context.fillText(
				formatMoment(axis.spanOf(bin, bin).from),
				edge(bin) + 4,
				floor + AXIS_HEIGHT / 2 + 1,
			);
		}
	}
}
