// A track for each thread. Only those in sight are drawn, each from its own rows.

import { IS_INTERVAL, STATES } from "./data.js";
import { byId, clipped, findAs, freshContext, make, onKeys } from "./dom.js";
import { RowFilter } from "./filters.js";
import { threadLabel } from "./format.js";
import { Palette } from "./palette.js";
import { spread } from "./time_axis.js";

/** @import {Model} from "./model.js" */
/** @import {TimeAxis} from "./time_axis.js" */

/** As in the style sheet. */
const TRACK_HEIGHT = 18;
const TRACKS_IN_SIGHT = 7.5;

export class Tracks {
	canvas = findAs("track-canvas", HTMLCanvasElement);
	#scroller = byId("tracks");
	#names = byId("track-names");
	/** The threads that have tracks, in order. @type {number[]} */
	#listed = [];
	/** @type {unknown[]} */
	#sources = [];
	/** Each drawn thread's weight in each pixel and state. @type {Map<number, Float64Array>} */
	#cells = new Map();
	#chosen = -1;
	#model;
	#rowsOf;
	#busiestFirst;

	/**
	 * @param {Model} model
	 * @param {() => void} redraw
	 */
	constructor(model, redraw) {
		this.#model = model;
		const { threads, rows, sites } = model.data;
		this.#rowsOf = threads.map(() => /** @type {number[]} */ ([]));
		const running = new Float64Array(threads.length);
		rows.thread.forEach((thread, row) => {
			this.#rowsOf[thread].push(row);
			if (!rows.state[row] && !rows.event[row]) running[thread] += rows.weight[row];
		});
		this.#busiestFirst = [...threads.keys()]
			.filter((id) => this.#rowsOf[id].length)
			.sort((a, b) => running[b] - running[a] || threads[a].tid - threads[b].tid);
		// One thread that never waits would only repeat the timeline.
		this.#scroller.hidden = this.#busiestFirst.length < 2 && !sites.length;
		byId("time").classList.toggle("with-tracks", !this.#scroller.hidden);
		this.#scroller.style.height = `${Math.min(this.#busiestFirst.length, TRACKS_IN_SIGHT) * TRACK_HEIGHT}px`;
		this.#scroller.onscroll = redraw;
		new ResizeObserver(redraw).observe(this.#scroller);
		const step = (/** @type {"nextElementSibling" | "previousElementSibling"} */ way) => {
			const next = document.activeElement?.[way];
			if (next instanceof HTMLElement) next.focus();
		};
		onKeys(this.#names, {
			ArrowDown: () => step("nextElementSibling"),
			ArrowUp: () => step("previousElementSibling"),
		});
	}

	/**
	 * @param {MouseEvent} event On the canvas.
	 * @returns {number} -1 below the last track.
	 */
	threadAt({ offsetY }) {
		return this.#listed[Math.floor((offsetY + this.#scroller.scrollTop) / TRACK_HEIGHT)] ?? -1;
	}

	/** @param {number[]} threads */
	#list(threads) {
		if (threads.join() === this.#listed.join()) return;
		const model = this.#model;
		this.#listed = threads;
		this.#chosen = -1;
		this.#names.replaceChildren();
		for (const id of threads) {
			const button = make("button", "", clipped(threadLabel(model.data.threads[id])));
			button.tabIndex = this.#names.firstChild ? -1 : 0;
			button.ariaPressed = "false";
			button.onclick = () =>
				model.setFilter({ thread: model.filter.thread === id ? -1 : id });
			this.#names.append(button);
		}
	}

	#markChosen() {
		const chosen = this.#listed.indexOf(this.#model.filter.thread);
		if (chosen === this.#chosen) return;
		this.#names.children[this.#chosen]?.setAttribute("aria-pressed", "false");
		this.#names.children[chosen]?.setAttribute("aria-pressed", "true");
		this.#chosen = chosen;
		const above = chosen * TRACK_HEIGHT - this.#scroller.scrollTop;
		if (chosen >= 0 && (above <= -TRACK_HEIGHT || above >= this.#scroller.clientHeight))
			this.#scroller.scrollTop += above;
	}

	/**
	 * In shares of a pixel's time. Other events than time are in shares of the track's peak.
	 * @param {number} thread
	 * @param {RowFilter} filter
	 * @param {TimeAxis} axis
	 * @param {number} width
	 */
	#weigh(thread, filter, axis, width) {
		const { rows, time } = this.#model.data;
		const isTime = this.#model.event.unit !== "events";
		const cells = new Float64Array(width * STATES.length);
		const pixel = (axis.to - axis.from) / width;
		const isExact = time.step === time.tick && time.tick < 1e9;
		for (const row of this.#rowsOf[thread]) {
			if (!filter.passes(row)) continue;
			const weight = rows.weight[row];
			let start = rows.time[row];
			let length = time.step;
			if (rows.flags[row] & IS_INTERVAL) length = weight;
			// A clock's sample stands for the period that ends with it.
			else if (isExact && isTime && weight > length)
				[start, length] = [start + length - weight, weight];
			const left = (start - axis.from) / pixel;
			spread(cells, STATES.length, rows.state[row], left, left + length / pixel, weight);
		}
		const full = isTime ? pixel : cells.reduce((most, cell) => Math.max(most, cell), 1e-9);
		return cells.map((cell) => cell / full);
	}

	/** @param {TimeAxis} axis */
	render(axis) {
		if (this.#scroller.hidden) return;
		const { data, filter } = this.#model;
		const width = this.canvas.clientWidth;
		const rowFilter = new RowFilter(data, { ...filter, thread: -1 });
		const sources = [axis, width, filter.event, filter.program, filter.process, filter.labels];
		if (sources.some((source, i) => source !== this.#sources[i])) {
			this.#sources = sources;
			this.#cells.clear();
			const hasEvent = (/** @type {number} */ id) =>
				this.#rowsOf[id].some((row) => data.rows.event[row] === filter.event);
			this.#list(this.#busiestFirst.filter((id) => rowFilter.threads[id] && hasEvent(id)));
		}
		this.#markChosen();
		const { scrollTop, clientHeight } = this.#scroller;
		this.canvas.style.height = `${clientHeight}px`;
		const context = freshContext(this.canvas, width, clientHeight);
		const palette = new Palette();
		const colours = STATES.map((state) => palette.colour(state));
		const end = Math.min(this.#listed.length, (scrollTop + clientHeight) / TRACK_HEIGHT);
		for (let track = Math.floor(scrollTop / TRACK_HEIGHT); track < end; track++) {
			const thread = this.#listed[track];
			const cells = this.#cells.get(thread) ?? this.#weigh(thread, rowFilter, axis, width);
			this.#cells.set(thread, cells);
			context.globalAlpha = filter.thread < 0 || filter.thread === thread ? 1 : 0.35;
			paintTrack(context, cells, (track + 1) * TRACK_HEIGHT - 1 - scrollTop, colours);
		}
		if (!filter.range) return;
		const left = Math.round(axis.across(filter.range.from) * width);
		const right = Math.round(axis.across(filter.range.to) * width);
		context.globalAlpha = 1;
		context.fillStyle = palette.colour("ground", 0.55);
		context.fillRect(0, 0, Math.max(0, left), clientHeight);
		context.fillRect(right, 0, Math.max(0, width - right), clientHeight);
		context.strokeStyle = palette.colour("accent");
		context.strokeRect(left + 0.5, -1, right - left - 1, clientHeight + 2);
	}
}

/**
 * Stacks the states in each pixel. What is there at all is at least a pixel high.
 * @param {CanvasRenderingContext2D} context
 * @param {Float64Array} cells
 * @param {number} floor
 * @param {string[]} colours
 */
function paintTrack(context, cells, floor, colours) {
	const states = STATES.length;
	const tops = new Float64Array(cells.length / states).fill(floor);
	for (const name of ["running", "runnable", "blocked", "waiting"]) {
		const state = STATES.indexOf(name);
		context.fillStyle = colours[state];
		for (let x = 0; x < tops.length; x++) {
			const at = x * states;
			if (!cells[at + state]) continue;
			const whole = Math.max(1, cells[at] + cells[at + 1] + cells[at + 2] + cells[at + 3]);
			const height = Math.max(1, ((TRACK_HEIGHT - 3) * cells[at + state]) / whole);
			context.fillRect(x, (tops[x] -= height), 1, height);
		}
	}
}
