// The boxes of a flame graph, normal or inverted. Children are computed lazily.

import { noAmount, sizeOf } from "./amounts.js";

/** @import {Amount} from "./amounts.js" */
/** @import {Aggregate} from "./aggregate.js" */

/** @import {Search} from "./search.js" */

/**
 * @typedef {object} Seed
 * @property {number} func
 * @property {Amount} amount
 * @property {Amount} [self]
 * @property {() => Seed[]} expand
 * @property {(search: Search) => boolean} [hidesMatch] Whether a box below it matches.
 */

/**
 * @param {Aggregate} aggregate
 * @param {number} node
 * @returns {Seed}
 */
function calleeSeed(aggregate, node) {
	return {
		func: aggregate.tree.func[node],
		amount: node ? aggregate.judged(aggregate.total.at(node), "nodes", node) : aggregate.whole,
		self: aggregate.self.at(node),
		hidesMatch: (search) => {
			const { end, func } = aggregate.tree;
			for (let below = node + 1; below < end[node]; below++) {
				if (search.functions[func[below]] && aggregate.total.has(below)) return true;
			}
			return false;
		},
		expand: () =>
			aggregate.tree
				.childrenOf(node)
				.filter((child) => aggregate.total.has(child))
				.map((child) => calleeSeed(aggregate, child)),
	};
}

/**
 * Groups stacks by the function that each has reached on its way from leaf to root.
 * @param {Aggregate} aggregate
 * @param {number[]} leaves
 * @param {number[]} reached
 * @returns {Seed[]}
 */
function callerSeeds(aggregate, leaves, reached) {
	const { func, parent } = aggregate.tree;
	/** @type {Map<number, {amount: Amount, leaves: number[], next: number[]}>} */
	const groups = new Map();
	reached.forEach((node, i) => {
		if (!node) return;
		let group = groups.get(func[node]);
		if (!group) groups.set(func[node], (group = { amount: noAmount(), leaves: [], next: [] }));
		aggregate.self.addTo(leaves[i], group.amount);
		group.leaves.push(leaves[i]);
		group.next.push(parent[node]);
	});
	const { functions } = aggregate.data;
	return Array.from(groups, ([id, group]) => ({
		func: id,
		amount: group.amount,
		hidesMatch: (/** @type {Search} */ search) =>
			group.next.some((node) => search.stacks[node]),
		expand: () => callerSeeds(aggregate, group.leaves, group.next),
	})).sort((a, b) => (functions[a.func].name < functions[b.func].name ? -1 : 1));
}

export class Box {
	/** @type {Box[] | undefined} */
	#children;
	depth = 0;

	/**
	 * @param {Seed} seed
	 * @param {Box | null} parent
	 * @param {number} start From the root's left edge, in the unit of the size.
	 * @param {boolean} widestFirst
	 */
	constructor(seed, parent, start, widestFirst) {
		this.seed = seed;
		this.func = seed.func;
		this.size = sizeOf(seed.amount);
		this.parent = parent;
		if (parent) this.depth = parent.depth + 1;
		this.start = start;
		this.widestFirst = widestFirst;
		/**
		 * The noise test does not cover an inverted graph's callers, so they inherit their leaf
		 * function's mark.
		 * @type {boolean | undefined}
		 */
		this.isMarked = seed.amount.isMarked ?? parent?.isMarked;
	}

	/** @returns {Box[]} */
	get children() {
		if (this.#children) return this.#children;
		const seeds = this.seed.expand();
		if (this.widestFirst) seeds.sort((a, b) => sizeOf(b.amount) - sizeOf(a.amount));
		let start = this.start;
		this.#children = seeds.map((seed) => {
			const child = new Box(seed, this, start, this.widestFirst);
			start += child.size;
			return child;
		});
		return this.#children;
	}

	/** The functions from the root's child down to this box. */
	get path() {
		const path = [];
		for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) path.push(box.func);
		return path.reverse();
	}

	/**
	 * The box at a path below this one, or else its deepest existing ancestor.
	 * @param {number[]} path
	 */
	find(path) {
		/** @type {Box} */
		let found = this;
		for (const func of path) {
			const child = found.children.find((box) => box.func === func);
			if (!child) break;
			found = child;
		}
		return found;
	}
}

/**
 * @param {Aggregate} aggregate
 * @param {{inverted: boolean, widestFirst: boolean}} options
 */
export function rootBox(aggregate, { inverted, widestFirst }) {
	const expand = () => {
		const leaves = [];
		for (let node = 1; node < aggregate.tree.length; node++) {
			if (aggregate.self.has(node)) leaves.push(node);
		}
		const seeds = callerSeeds(aggregate, leaves, leaves);
		for (const { amount, func } of seeds) aggregate.judged(amount, "functionSelf", func);
		return seeds;
	};
	return new Box(
		inverted ? { func: -1, amount: aggregate.whole, expand } : calleeSeed(aggregate, 0),
		null,
		0,
		widestFirst,
	);
}

/**
 * The path to a function's widest box; an inverted graph's is that of its heaviest stack. It is
 * empty if the function has no samples.
 * @param {Aggregate} aggregate
 * @param {number} wanted
 * @param {boolean} inverted
 */
export function pathToFunction({ tree, total, self }, wanted, inverted) {
	/** @type {(amounts: Aggregate["self"], from: number, end: number, counts: (node: number) => boolean) => number} */
	const heaviest = (amounts, from, end, counts) => {
		let best = 0;
		for (let node = from, most = -1; node < end; node++) {
			const size = counts(node) && amounts.has(node) ? sizeOf(amounts.at(node)) : -1;
			if (size > most) [best, most] = [node, size];
		}
		return best;
	};
	const isWanted = (/** @type {number} */ node) => tree.func[node] === wanted;
	if (inverted && heaviest(self, 1, tree.length, isWanted)) return [wanted];
	const top = heaviest(total, 1, tree.length, isWanted);
	const path = [];
	if (inverted && top) {
		for (
			let node = heaviest(self, top, tree.end[top], () => true);
			node > top;
			node = tree.parent[node]
		)
			path.push(tree.func[node]);
		return [...path, wanted];
	}
	for (let node = top; node; node = tree.parent[node]) path.push(tree.func[node]);
	return path.reverse();
}
