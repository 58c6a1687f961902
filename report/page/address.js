// Keeps the view in the address's fragment, which a page may rewrite even under file://.

import { RUNTIME_KEY } from "./runtime_switch.js";

/** @import {Span} from "./filters.js" */
/** @import {Model} from "./model.js" */
/** @import {RuntimeSwitch} from "./runtime_switch.js" */

/** Changes to one of these alone, one after another, are a single step in the history. */
const GRADUAL_KEYS = ["search", "window", "function"];
const LABEL_PREFIX = "label.";

/** @param {Span | null} span */
function spanText(span) {
	return span ? `${span.from / 1e9}_${span.to / 1e9}` : "";
}

/**
 * What differs from the first view.
 * @param {Model} model
 * @param {RuntimeSwitch} runtime
 */
function fieldsOf({ filter, sight, search }, runtime) {
	const fields = new URLSearchParams();
	/** @type {[string, string | number | boolean][]} */
	const all = [
		["tab", sight.tab],
		["event", filter.event || ""],
		["program", filter.program],
		["process", filter.process],
		["thread", filter.thread],
		["range", spanText(filter.range)],
		["window", spanText(sight.window)],
		["search", search?.text ?? ""],
		["function", sight.chosen],
		["line", sight.line],
		["probe", sight.probe],
		["zoom", sight.zoom.join(".")],
		["inverted", sight.inverted],
		["widest", sight.widestFirst],
		["bare", sight.hidesDetails],
		[RUNTIME_KEY, runtime.isOn],
	];
	for (const [key, value] of all) {
		if (value !== "" && value !== -1 && value !== false) fields.set(key, String(value));
	}
	for (const [key, value] of filter.labels) fields.set(LABEL_PREFIX + key, value);
	return fields;
}

/**
 * An address can be mistyped or meant for another page, so what this one lacks is ignored.
 * @param {Model} model
 * @param {URLSearchParams} fields
 */
function applyFields(model, fields) {
	const { data } = model;
	/** @type {(text: string | null, length: number) => number} */
	const index = (text, length) =>
		/^\d+$/.test(text ?? "") && Number(text) < length ? Number(text) : -1;
	const span = (/** @type {string} */ key) => {
		const ends = (fields.get(key) ?? "")
			.split("_")
			.map((text) => Math.round(Number(text) * 1e9));
		const from = Math.max(ends[0], data.time.start);
		const to = Math.min(ends[1], data.time.end);
		return from < to && !model.compares ? { from, to } : null;
	};
	const labels = new Map();
	for (const [key, text] of fields) {
		const isIt = (/** @type {{name: string, value: string}} */ { name, value }) =>
			LABEL_PREFIX + name === key && value === text;
		if (key.startsWith(LABEL_PREFIX) && data.labelSets.some((set) => set.some(isIt)))
			labels.set(key.slice(LABEL_PREFIX.length), text);
	}
	const zoom = (fields.get("zoom") ?? "")
		.split(".")
		.map((text) => index(text, data.functions.length));
	model.update({
		filter: {
			event: Math.max(0, index(fields.get("event"), data.events.length)),
			program: data.processes.find(({ name }) => name === fields.get("program"))?.name ?? "",
			process: index(fields.get("process"), data.processes.length),
			thread: index(fields.get("thread"), data.threads.length),
			labels,
			range: span("range"),
		},
		search: fields.get("search") ?? "",
		sight: {
			tab: fields.get("tab") ?? "",
			window: span("window"),
			zoom: zoom.includes(-1) ? [] : zoom,
			inverted: fields.has("inverted"),
			widestFirst: fields.has("widest"),
			hidesDetails: fields.has("bare"),
			chosen: index(fields.get("function"), data.functions.length),
			line: index(fields.get("line"), data.lines.length),
			probe: index(fields.get("probe"), Infinity),
		},
	});
}

export class Address {
	#saved = new URLSearchParams();
	#lastChanged = "";
	#isLoading = false;
	#model;
	#runtime;

	/**
	 * @param {Model} model
	 * @param {RuntimeSwitch} runtime
	 */
	constructor(model, runtime) {
		this.#model = model;
		this.#runtime = runtime;
		addEventListener("popstate", () => {
			if (!runtime.follow()) this.load();
		});
	}

	load() {
		this.#isLoading = true;
		applyFields(this.#model, new URLSearchParams(location.hash.slice(1)));
		this.#isLoading = false;
		this.#saved = fieldsOf(this.#model, this.#runtime);
		this.#lastChanged = "";
	}

	save() {
		if (this.#isLoading || this.#model.isMoving) return;
		const fields = fieldsOf(this.#model, this.#runtime);
		const changed = [...new Set([...fields.keys(), ...this.#saved.keys()])]
			.filter((key) => fields.get(key) !== this.#saved.get(key))
			.join();
		if (!changed) return;
		const replaces = changed === this.#lastChanged && GRADUAL_KEYS.includes(changed);
		this.#saved = fields;
		this.#lastChanged = changed;
		history[replaces ? "replaceState" : "pushState"](null, "", `#${fields}`);
	}
}
