// The samples that pass the filters, added up by node, and from there by anything else.

import { Amounts } from "./amounts.js";

/** @import {Amount} from "./amounts.js" */
/** @import {MarkList, ProfileData} from "./data.js" */
/** @import {RowFilter} from "./filters.js" */
/** @import {Tree} from "./tree.js" */

/**
 * @typedef {{id: number, amount: Amount}} Sum
 * @typedef {{id: number, self: Amount, total: Amount}} Cost
 */

export class Aggregate {
	/** @type {Cost[] | undefined} */
	#functions;
	/** @type {Map<MarkList, Set<number>>} */
	#marked = new Map();
	#marks;

	/**
	 * @param {ProfileData} data
	 * @param {Tree} tree
	 * @param {RowFilter} filter
	 * @param {number} event
	 */
	constructor(data, tree, filter, event) {
		this.data = data;
		this.tree = tree;
		this.hasOld = data.recordings.length > 1;
		this.self = new Amounts(tree.length, this.hasOld);
		this.total = new Amounts(tree.length, this.hasOld);
		this.byLine = new Amounts(data.lines.length + 1, this.hasOld);
		const { rows } = data;
		for (let row = 0; row < rows.node.length; row++) {
			const weight = filter.weightOf(row);
			if (weight < 0) continue;
			const isOld = this.hasOld && rows.side[row] === 0;
			this.self.addSamples(rows.node[row], isOld, weight, rows.count[row], rows.state[row]);
			this.byLine.addSamples(rows.line[row], isOld, weight, rows.count[row], rows.state[row]);
		}
		this.total.values.set(this.self.values);
		for (let node = tree.length - 1; node > 0; node--)
			this.total.addFrom(tree.parent[node], this.total, node);
		this.#marks = data.marks.at(event);
		/** @type {Amount} */
		this.whole = { ...this.total.at(0), isMarked: this.#marks?.whole };
	}

	/**
	 * Attaches the noise test's verdict to an amount, in a comparison.
	 * @param {Amount} amount
	 * @param {MarkList} list
	 * @param {number} id
	 */
	judged(amount, list, id) {
		if (!this.#marks) return amount;
		const marked = this.#marked.get(list) ?? new Set(this.#marks[list]);
		this.#marked.set(list, marked);
		amount.isMarked = marked.has(id);
		return amount;
	}

	/**
	 * Adds nodes up in groups. A group's total has each stack once, however often it recurs there.
	 * @param {number} groups
	 * @param {(node: number) => number} groupOf -1 for none.
	 * @param {"function" | "place"} [marks]
	 * @returns {Cost[]}
	 */
	#costsBy(groups, groupOf, marks) {
		const self = new Amounts(groups, this.hasOld);
		const total = new Amounts(groups, this.hasOld);
		const countedUntil = new Int32Array(groups);
		const { end, length } = this.tree;
		for (let node = 1; node < length; node++) {
			const group = this.total.has(node) ? groupOf(node) : -1;
			if (group < 0) continue;
			self.addFrom(group, this.self, node);
			if (node < countedUntil[group]) continue;
			total.addFrom(group, this.total, node);
			countedUntil[group] = end[node];
		}
		const costs = [];
		for (let id = 0; id < groups; id++) {
			if (!total.has(id)) continue;
			const cost = { id, self: self.at(id), total: total.at(id) };
			if (marks) {
				this.judged(cost.self, `${marks}Self`, id);
				this.judged(cost.total, `${marks}Total`, id);
			}
			costs.push(cost);
		}
		return costs;
	}

	/** With the applications, and a flat profile's images. */
	frames() {
		this.#functions ??= this.#costsBy(
			this.data.functions.length,
			(node) => this.tree.func[node],
			"function",
		);
		return this.#functions;
	}

	functions() {
		return this.frames().filter(({ id }) => this.data.functions[id].role === "function");
	}

	/** @param {(func: number) => boolean} [counts] Only these functions do, and none is judged. */
	places(counts) {
		const placeOf = this.data.functions.map(({ role, place }, func) =>
			role === "function" && (!counts || counts(func)) ? place : -1,
		);
		return this.#costsBy(
			this.data.places.length,
			(node) => placeOf[this.tree.func[node]],
			counts ? undefined : "place",
		);
	}

	/** @returns {Sum[]} */
	lines() {
		return this.data.lines.flatMap((_, id) =>
			this.byLine.has(id + 1) ? [{ id, amount: this.byLine.at(id + 1) }] : [],
		);
	}

	/**
	 * @param {number} id
	 * @param {"callers" | "callees"} relation
	 * @returns {Sum[]}
	 */
	relatives(id, relation) {
		const { func, parent } = this.tree;
		const groupOf =
			relation === "callers"
				? (/** @type {number} */ node) => (func[node] === id ? func[parent[node]] : -1)
				: (/** @type {number} */ node) => (func[parent[node]] === id ? func[node] : -1);
		return this.#costsBy(this.data.functions.length, groupOf)
			.filter((cost) => this.data.functions[cost.id].role === "function")
			.map((cost) => ({ id: cost.id, amount: cost.total }));
	}
}
