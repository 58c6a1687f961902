// What the reader has chosen, and all that follows from it. The views show this and change it.

import { Search } from "./search.js";
import { Aggregate } from "./aggregate.js";
import { Tree } from "./tree.js";

/** @import {Place, ProfileData} from "./data.js" */
/** @import {Filter} from "./aggregate.js" */

/** @type {Place} */
const NO_PLACE = { name: "", kind: "other" };

export class Model {
	/** @type {Search | null} */
	search = null;
	/** The function in the details, or -1. */
	chosen = -1;
	onChange = () => {};

	/** @param {ProfileData} data */
	constructor(data) {
		this.data = data;
		this.tree = new Tree(data.nodes);
		this.compares = data.recordings.length > 1;
		/** @type {Filter} */
		this.filter = {
			event: 0,
			processes: data.processes.map(() => true),
			scope: "all",
			range: null,
		};
		this.aggregate = new Aggregate(data, this.tree, this.filter);
	}

	get event() {
		return this.data.events[this.filter.event];
	}

	get pace() {
		return this.data.marks.at(this.filter.event)?.pace ?? 1;
	}

	get hasDrift() {
		return Math.abs(this.pace - 1) >= 0.02;
	}

	/** @param {number} func -1 is the root of the tree. */
	nameOf(func) {
		return func < 0 ? "all" : this.data.functions[func].name;
	}

	/** @param {number} func */
	placeOf(func) {
		return func < 0 ? NO_PLACE : this.data.places[this.data.functions[func].place];
	}

	/** @param {number} func */
	isFound(func) {
		return !this.search || this.search.functions[func] === true;
	}

	/** @param {Partial<Filter>} change */
	setFilter(change) {
		this.filter = { ...this.filter, ...change };
		this.aggregate = new Aggregate(this.data, this.tree, this.filter);
		this.onChange();
	}

	/** @param {string} text */
	setSearch(text) {
		this.search = text.trim() ? new Search(this.data, this.tree, text.trim()) : null;
		this.onChange();
	}

	/** @param {number} func */
	choose(func) {
		this.chosen = func;
		this.onChange();
	}
}
