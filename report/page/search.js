// What the text in the search box matches.

import { noAmount } from "./amounts.js";

/** @import {ProfileData} from "./data.js" */
/** @import {Aggregate} from "./aggregate.js" */
/** @import {Tree} from "./tree.js" */

/**
 * @param {string} text
 * @returns {RegExp | null} Null for a regular expression that is not valid.
 */
function patternOf(text) {
	const expression = /^\/(.+)\/$/.exec(text);
	try {
		return expression
			? new RegExp(expression[1])
			: new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
	} catch {
		return null;
	}
}

export class Search {
	/**
	 * A function matches by a part of its name, or by the whole name of its module. The frames of
	 * applications and images never match, as no table has them.
	 * @param {ProfileData} data
	 * @param {Tree} tree
	 * @param {string} text
	 */
	constructor(data, tree, text) {
		this.text = text;
		this.pattern = patternOf(text);
		const places = data.places.map(({ name }) => this.isModule(name));
		this.functions = data.functions.map(
			({ name, place, role }) => role === "function" && (this.matches(name) || places[place]),
		);
		/** For each node, whether the stack that ends there has a match. */
		this.stacks = new Uint8Array(tree.length);
		for (let node = 1; node < tree.length; node++) {
			this.stacks[node] = this.functions[tree.func[node]]
				? 1
				: this.stacks[tree.parent[node]];
		}
	}

	/** @param {string} name */
	matches(name) {
		return this.pattern?.test(name) ?? false;
	}

	/** @param {string} name */
	isModule(name) {
		return name.toLowerCase() === this.text.toLowerCase();
	}

	/** @param {Aggregate} aggregate */
	amountIn(aggregate) {
		const amount = noAmount();
		for (let node = 1; node < this.stacks.length; node++) {
			if (this.stacks[node]) aggregate.self.addTo(node, amount);
		}
		return amount;
	}
}
