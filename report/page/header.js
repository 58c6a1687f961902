// The top of the page: what was recorded, the filters and the search box.

import { sizeOf } from "./amounts.js";
import { formatChange } from "./change.js";
import { describeAmount } from "./describe.js";
import { byId, findAs, make } from "./dom.js";
import { counted, formatAmount, formatCount, formatShare, formatTime } from "./format.js";

/** @import {ProfileData} from "./data.js" */
/** @import {Model} from "./model.js" */

/**
 * Programs, the heaviest in the first event first, each with its processes in the same order.
 * @param {ProfileData} data
 */
function programsOf({ processes, rows }) {
	const counts = processes.map(() => 0);
	rows.process.forEach((process, row) => {
		if (!rows.event[row]) counts[process] += rows.weight[row];
	});
	/** @type {Map<string, {name: string, count: number, members: number[]}>} */
	const programs = new Map();
	for (const id of [...processes.keys()].sort((a, b) => counts[b] - counts[a])) {
		const { name } = processes[id];
		const program = programs.get(name) ?? { name, count: 0, members: [] };
		program.count += counts[id];
		program.members.push(id);
		programs.set(name, program);
	}
	return [...programs.values()].sort((a, b) => b.count - a.count);
}

/** @param {Model} model */
function setUpProcesses(model) {
	const { processes } = model.data;
	const select = findAs("process", HTMLSelectElement);
	/** What each option lets through. @type {number[][]} */
	const choices = [];
	const option = (/** @type {string} */ text, /** @type {number[]} */ members) => {
		choices.push(members);
		return new Option(text);
	};
	const single = (/** @type {number} */ id) => {
		const { name, pid } = processes[id];
		return option(`${name} (${pid})`, [id]);
	};
	select.append(option("All processes", [...processes.keys()]));
	for (const { name, members } of programsOf(model.data)) {
		if (members.length === 1) {
			select.append(single(members[0]));
			continue;
		}
		const group = make(
			"optgroup",
			"",
			option(`${name} (all ${formatCount(members.length)})`, members),
		);
		group.label = name;
		for (const id of members) group.append(single(id));
		select.append(group);
	}
	select.hidden = processes.length < 2;
	select.onchange = () => {
		const members = new Set(choices[select.selectedIndex]);
		const scope = !select.selectedIndex ? "all" : members.size > 1 ? "program" : "process";
		model.setFilter({ scope, processes: processes.map((_, id) => members.has(id)) });
	};
}

/** @param {Model} model */
function setUpEvents(model) {
	const select = findAs("event", HTMLSelectElement);
	select.append(...model.data.events.map(({ name }) => new Option(name)));
	select.hidden = model.data.events.length < 2 || !model.data.rows.node.length;
	select.onchange = () => model.setFilter({ event: select.selectedIndex });
}

/** @param {ProfileData} data */
function showRemarks({ scope, warnings }) {
	const list = byId("remarks");
	list.append(
		...scope.map((text) => make("li", "", text)),
		...warnings.map((text) => make("li", "warning", text)),
	);
	list.hidden = !list.childElementCount;
}

export class Header {
	searchBox = findAs("search", HTMLInputElement);
	#model;

	/** @param {Model} model */
	constructor(model) {
		this.#model = model;
		const title = [...new Set(model.data.recordings.map(({ name }) => name))].join(" → ");
		byId("title").textContent = byId("title").title = title;
		document.title = `${title} – oplite`;
		showRemarks(model.data);
		setUpEvents(model);
		setUpProcesses(model);
		this.searchBox.oninput = () => model.setSearch(this.searchBox.value);
	}

	/** @param {string} text */
	search(text) {
		this.searchBox.value = text;
		this.#model.setSearch(text);
	}

	/** The sampled functions that match, the hottest first. */
	matches() {
		const model = this.#model;
		const costs = model.search
			? model.aggregate.frames().filter(({ id }) => model.isFound(id))
			: [];
		return costs.sort((a, b) => sizeOf(b.total) - sizeOf(a.total)).map(({ id }) => id);
	}

	#summary() {
		const model = this.#model;
		const { data, event, aggregate } = model;
		if (model.compares) {
			const drift = formatChange({ weight: model.pace, oldWeight: 1 });
			const note = model.hasDrift ? `; colours allow for a drift of ${drift}` : "";
			return `${event.name}: ${describeAmount(model, aggregate.whole)}${note}`;
		}
		const { duration } = data.recordings[0];
		const length = duration ? `; recorded for ${formatTime(duration)}` : "";
		if (data.rows.node.length)
			return `${event.name}: ${formatAmount(aggregate.whole, event)}${length}`;
		return `${data.calls.length ? "Call timings" : "No samples"}${length}`;
	}

	#found() {
		const { search, aggregate, compares, data } = this.#model;
		if (!search || !data.rows.node.length) return "";
		if (!search.pattern) return "bad regex";
		const amount = search.amountIn(aggregate);
		if (!amount.count && !amount.oldCount) return "no match";
		return `${counted(this.matches().length, "name")}, ${compares ? formatChange(amount) : formatShare(amount.weight, aggregate.whole.weight)}`;
	}

	render() {
		const summary = this.#summary();
		if (byId("summary").textContent !== summary) byId("summary").textContent = summary;
		byId("matches").textContent = this.#found();
	}
}
