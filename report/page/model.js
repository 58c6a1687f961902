// What the reader has chosen, and all that follows from it. The views show this and change it.

import { Search } from "./search.js";
import { Aggregate } from "./aggregate.js";
import { RowFilter } from "./filters.js";
import { Tree } from "./tree.js";

/** @import {Place, ProfileData} from "./data.js" */
/** @import {Filter, Span} from "./filters.js" */

/**
 * @typedef {object} Sight How the samples that pass the filters are looked at.
 * @property {string} tab Empty for the first.
 * @property {Span | null} window The time that fills the timeline's width.
 * @property {number[]} zoom The functions from the root down to the frame that fills the width. It
 * outlasts a filter that leaves the frame empty.
 * @property {boolean} inverted
 * @property {boolean} widestFirst
 * @property {boolean} hidesDetails
 * @property {number} chosen The function in the details, or -1.
 * @property {number} line The chosen one, or -1.
 * @property {number} probe The chosen one, or -1.
 */

/** @type {Place} */
const NO_PLACE = { name: "", kind: "other" };

export class Model {
	/** @type {Search | null} */
	search = null;
	/** @type {Filter} */
	filter = { event: 0, program: "", process: -1, thread: -1, labels: new Map(), range: null };
	/** @type {Sight} */
	sight = {
		tab: "",
		window: null,
		zoom: [],
		inverted: false,
		widestFirst: false,
		hidesDetails: false,
		chosen: -1,
		line: -1,
		probe: -1,
	};
	/** A drag or a turn of the wheel is under way, whose steps do not belong in the history. */
	isMoving = false;
	onChange = () => {};

	/** @param {ProfileData} data */
	constructor(data) {
		this.data = data;
		this.tree = new Tree(data.nodes);
		this.compares = data.recordings.length > 1;
		this.rowFilter = new RowFilter(data, this.filter);
		this.aggregate = new Aggregate(data, this.tree, this.rowFilter, 0);
		this.hasStates = data.rows.state.some((state) => state > 1);
	}

	get chosen() {
		return this.sight.chosen;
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

	/** @param {{filter?: Partial<Filter>, search?: string, sight?: Partial<Sight>}} change */
	update({ filter, search, sight }) {
		if (filter) {
			this.filter = { ...this.filter, ...filter };
			this.rowFilter = new RowFilter(this.data, this.filter);
			this.aggregate = new Aggregate(this.data, this.tree, this.rowFilter, this.filter.event);
		}
		if (search !== undefined && search.trim() !== (this.search?.text ?? ""))
			this.search = search.trim() ? new Search(this.data, this.tree, search.trim()) : null;
		this.sight = { ...this.sight, ...sight };
		this.onChange();
	}

	/** @param {Partial<Filter>} filter */
	setFilter(filter) {
		this.update({ filter });
	}

	/** @param {Partial<Sight>} sight */
	setSight(sight) {
		this.update({ sight });
	}

	/** @param {number} func */
	choose(func) {
		this.setSight({ chosen: func, line: -1 });
	}

	endMove() {
		this.isMoving = false;
		this.onChange();
	}
}
