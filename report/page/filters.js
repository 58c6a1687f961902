// Which rows pass the reader's filters, and with how much of their weight.

import { IS_INTERVAL } from "./data.js";

/** @import {ProfileData, Scope} from "./data.js" */

/**
 * @typedef {{from: number, to: number}} Span In nanoseconds, without its end.
 *
 * @typedef {object} Filter
 * @property {number} event
 * @property {string} program Empty for any.
 * @property {number} process -1 for any.
 * @property {number} thread -1 for any.
 * @property {Map<string, string>} labels The value that each of these keys must have.
 * @property {Span | null} range
 */

export class RowFilter {
	#rows;
	#event;
	#range;
	#labelSets;

	/**
	 * @param {ProfileData} data
	 * @param {Filter} filter
	 */
	constructor(data, { event, program, process, thread, labels, range }) {
		this.#rows = data.rows;
		this.#event = event;
		this.#range = range;
		/** @type {Scope} */
		this.scope =
			thread >= 0 ? "thread" : process >= 0 ? "process" : program ? "program" : "all";
		this.threads = data.threads.map(
			(own, id) =>
				(thread < 0 || id === thread) &&
				(process < 0 || own.process === process) &&
				(!program || data.processes[own.process].name === program),
		);
		this.#labelSets = data.labelSets.map(
			(set) =>
				set.filter(({ name, value }) => labels.get(name) === value).length === labels.size,
		);
	}

	/**
	 * Whatever its time.
	 * @param {number} row
	 */
	passes(row) {
		const rows = this.#rows;
		return (
			rows.event[row] === this.#event &&
			this.threads[rows.thread[row]] &&
			this.#labelSets[rows.labels[row]]
		);
	}

	/**
	 * A wait is cut at the ends of the range. Gives -1 for a row that does not pass.
	 * @param {number} row
	 */
	weightOf(row) {
		if (!this.passes(row)) return -1;
		const weight = this.#rows.weight[row];
		if (!this.#range) return weight;
		const { from, to } = this.#range;
		const time = this.#rows.time[row];
		if (!(this.#rows.flags[row] & IS_INTERVAL)) return time >= from && time < to ? weight : -1;
		const inside = Math.min(to, time + weight) - Math.max(from, time);
		return inside > 0 ? inside : -1;
	}
}
