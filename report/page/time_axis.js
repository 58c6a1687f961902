// The part of the recording that is in sight, cut into bins, for the timeline and the tracks.

import { clamp } from "./dom.js";

/** @import {ProfileData} from "./data.js" */
/** @import {Span} from "./filters.js" */

const MOST_BINS = 300;

export class TimeAxis {
	#end;

	/**
	 * @param {ProfileData["time"]} time
	 * @param {Span | null} window
	 */
	constructor({ start, end, step }, window) {
		const { from, to } = window ?? { from: start, to: end };
		/** Of a bin: the step times 1, 2, 5, 10 and so on. */
		this.width = step;
		for (let i = 0; to - from > this.width * MOST_BINS; i++)
			this.width *= i % 3 === 1 ? 2.5 : 2;
		/** How many bins lie before the first. */
		this.skipped = Math.floor((from - start) / this.width);
		this.from = start + this.skipped * this.width;
		this.bins = Math.max(1, Math.ceil((to - this.from) / this.width));
		this.to = this.from + this.bins * this.width;
		this.#end = end;
	}

	/**
	 * @param {number} time
	 * @returns {number} From 0 at the left edge to 1 at the right.
	 */
	across(time) {
		return (time - this.from) / (this.to - this.from);
	}

	/** @param {number} across */
	binAt(across) {
		return clamp(Math.floor(across * this.bins), 0, this.bins - 1);
	}

	/**
	 * From one bin to another, both included.
	 * @param {number} one
	 * @param {number} other
	 * @returns {Span}
	 */
	spanOf(one, other) {
		return {
			from: this.from + Math.min(one, other) * this.width,
			to: Math.min(this.#end, this.from + (Math.max(one, other) + 1) * this.width),
		};
	}
}

/**
 * Shares a weight among the cells that an interval overlaps. Each cell has `stride` sums.
 * @param {Float64Array} cells
 * @param {number} stride
 * @param {number} series Which of the sums.
 * @param {number} left In cells, as is `right`.
 * @param {number} right
 * @param {number} weight
 */
export function spread(cells, stride, series, left, right, weight) {
	const end = Math.min(right, cells.length / stride);
	for (let cell = Math.max(0, Math.floor(left)); cell < end; cell++) {
		const overlap = Math.min(right, cell + 1) - Math.max(left, cell);
		if (overlap > 0) cells[cell * stride + series] += (weight * overlap) / (right - left);
	}
}
