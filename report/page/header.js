// The top of the page: what was recorded, the filters and the search box.

import { sizeOf } from "./amounts.js";
import { formatChange } from "./change.js";
import { describeAmount } from "./describe.js";
import { byId, findAs, make } from "./dom.js";
import { RowFilter } from "./filters.js";
import {
	counted,
	formatAmount,
	formatCount,
	formatShare,
	formatTime,
	threadLabel,
} from "./format.js";
import { lineLabel } from "./table_views.js";

/** @import {ProfileData} from "./data.js" */
/** @import {Model} from "./model.js" */

/**
 * Programs, the heaviest in the first event first, each with its processes in the same order.
 * @param {ProfileData} data
 */
function programsOf({ processes, threads, rows }) {
	const counts = processes.map(() => 0);
	rows.thread.forEach((thread, row) => {
		if (!rows.event[row]) counts[threads[thread].process] += rows.weight[row];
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

/**
 * Each menu's maker gives the function that makes it show the model's filter.
 * @param {Model} model
 */
function processMenu(model) {
	const { processes } = model.data;
	const select = findAs("process", HTMLSelectElement);
	/** What each option lets through. @type {{program: string, process: number}[]} */
	const choices = [];
	/** @type {(text: string, program: string, process: number) => HTMLOptionElement} */
	const option = (text, program, process) => {
		choices.push({ program, process });
		return new Option(text);
	};
	const single = (/** @type {number} */ id) =>
		option(`${processes[id].name} (${processes[id].pid})`, "", id);
	select.append(option("All processes", "", -1));
	for (const { name, members } of programsOf(model.data)) {
		if (members.length === 1) {
			select.append(single(members[0]));
			continue;
		}
		const group = make(
			"optgroup",
			"",
			option(`${name} (all ${formatCount(members.length)})`, name, -1),
		);
		group.label = name;
		for (const id of members) group.append(single(id));
		select.append(group);
	}
	select.hidden = processes.length < 2;
	select.onchange = () => model.setFilter({ ...choices[select.selectedIndex], thread: -1 });
	return () => {
		select.selectedIndex = choices.findIndex(
			({ program, process }) =>
				program === model.filter.program && process === model.filter.process,
		);
	};
}

/** @param {Model} model */
function threadMenu(model) {
	const { data } = model;
	const select = findAs("thread", HTMLSelectElement);
	select.hidden = data.threads.length < 2;
	select.onchange = () => model.setFilter({ thread: Number(select.value) });
	let listed = "";
	return () => {
		const { program, process, thread } = model.filter;
		if (listed !== `${process} ${program}`) {
			listed = `${process} ${program}`;
			const { threads } = new RowFilter(data, { ...model.filter, thread: -1 });
			select.replaceChildren(new Option("All threads", "-1"));
			for (const id of [...threads.keys()].sort(
				(a, b) => data.threads[a].tid - data.threads[b].tid,
			))
				if (threads[id])
					select.append(new Option(threadLabel(data.threads[id]), String(id)));
		}
		select.value = String(thread);
	};
}

/** @param {Model} model */
function eventMenu(model) {
	const select = findAs("event", HTMLSelectElement);
	select.append(...model.data.events.map(({ name }) => new Option(name)));
	select.hidden = model.data.events.length < 2 || !model.data.rows.node.length;
	select.onchange = () => model.setFilter({ event: select.selectedIndex });
	return () => {
		select.selectedIndex = model.filter.event;
	};
}

/**
 * One for each key.
 * @param {Model} model
 */
function labelMenus(model) {
	/** @type {Map<string, Set<string>>} */
	const keys = new Map();
	for (const { name, value } of model.data.labelSets.flat())
		keys.set(name, (keys.get(name) ?? new Set()).add(value));
	const { compare } = new Intl.Collator("en", { numeric: true });
	return [...keys]
		.sort(([a], [b]) => compare(a, b))
		.map(([key, known]) => {
			const values = [...known].sort(compare);
			const select = make("select", "", new Option(`Any ${key}`));
			for (const value of values) select.append(new Option(`${key}: ${value}`));
			select.ariaLabel = key;
			select.onchange = () => {
				const labels = new Map(model.filter.labels);
				if (select.selectedIndex) labels.set(key, values[select.selectedIndex - 1]);
				else labels.delete(key);
				model.setFilter({ labels });
			};
			byId("labels").append(select);
			return () => {
				select.selectedIndex =
					values.findIndex((value) => value === model.filter.labels.get(key)) + 1;
			};
		});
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
	#menus;

	/** @param {Model} model */
	constructor(model) {
		this.#model = model;
		const title = [...new Set(model.data.recordings.map(({ name }) => name))].join(" → ");
		byId("title").textContent = byId("title").title = title;
		document.title = `${title} – oplite`;
		showRemarks(model.data);
		this.#menus = [
			eventMenu(model),
			processMenu(model),
			threadMenu(model),
			...labelMenus(model),
		];
		this.searchBox.oninput = () => model.update({ search: this.searchBox.value });
	}

	/** The sampled functions that match, the hottest first. */
	matches() {
		const model = this.#model;
		const costs = model.search
			? model.aggregate.functions().filter(({ id }) => model.isFound(id))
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
		if (!amount.count && !amount.oldCount) {
			const modules = aggregate
				.places()
				.filter(({ id }) => search.matches(data.places[id].name));
			const lines = aggregate
				.lines()
				.filter(({ id }) => search.matches(lineLabel(this.#model, id)));
			if (modules.length) return counted(modules.length, "module");
			return lines.length ? counted(lines.length, "line") : "no match";
		}
		return `${counted(this.matches().length, "name")}, ${compares ? formatChange(amount) : formatShare(amount.weight, aggregate.whole.weight)}`;
	}

	render() {
		for (const showFilter of this.#menus) showFilter();
		const text = this.#model.search?.text ?? "";
		if (this.searchBox.value.trim() !== text) this.searchBox.value = text;
		const summary = this.#summary();
		if (byId("summary").textContent !== summary) byId("summary").textContent = summary;
		byId("matches").textContent = this.#found();
	}
}
