// What optime measured: a table of the probed functions, under the chosen one's histogram.

import { nameColumn } from "./columns.js";
import { byId, clipped, make } from "./dom.js";
import { counted, formatCount, formatTime } from "./format.js";
import { histogramOf, scaleFor, timeAxisOf } from "./histogram.js";
import { tableView } from "./table_views.js";

/** @import {CallRow, Origin} from "./data.js" */
/** @import {TimeScale} from "./histogram.js" */
/** @import {Model} from "./model.js" */
/** @import {Column} from "./table.js" */
/** @import {View} from "./tabs.js" */

/**
 * @param {TimeScale} scale Which the rows share, so that they can be compared.
 * @returns {Column<CallRow>[]}
 */
function callColumns(scale) {
	/** @type {Column<CallRow>[]} */
	const times = ["Wall", "Self", "CPU", "Min", "Median", "p99", "Max"].map((title, index) => ({
		title,
		style: "number",
		value: (row) => row.times[index],
		cell: (row) => [row.timed ? formatTime(row.times[index]) : "–"],
	}));
	return [
		...times,
		{
			title: "Calls",
			style: "number",
			value: (row) => row.calls,
			cell: (row) => [(row.isExact ? "" : "≥") + formatCount(row.calls)],
		},
		nameColumn("Function", (row) => row.name),
		{
			title: "Module",
			style: "text",
			isMinor: true,
			value: (row) => row.image,
			cell: (row) => [clipped(row.image)],
		},
		{
			title: "Histogram",
			style: "chart",
			value: (row) => row.times[4],
			cell: (row) => [histogramOf(row, scale)],
		},
	];
}

/** @param {CallRow} row */
function callChart(row) {
	const facts = [
		`${row.isExact ? "" : "Records were lost; at least "}${counted(row.calls, "call")}`,
	];
	if (row.timed < row.calls) facts.push(`${formatCount(row.timed)} timed`);
	if (row.errors) facts.push(`${formatCount(row.errors)} failed`);
	if (row.timed && row.probeCost)
		facts.push(`each time includes about ${formatTime(row.probeCost)} of probing`);
	const scale = scaleFor([row], 160);
	const chart = row.buckets.length ? [histogramOf(row, scale), timeAxisOf(scale)] : [];
	return [make("h2", "name", row.name), make("p", "place", facts.join("; ")), ...chart];
}

const MOST_ORIGINS = 50;

/**
 * The chosen threads' origins of one kind added up, the longest first.
 * @param {Model} model
 * @param {number} probe
 * @param {Origin["kind"]} kind
 */
function sumOrigins({ data, rowFilter }, probe, kind) {
	/** @type {Map<string, Origin>} */
	const sums = new Map();
	for (const own of data.origins) {
		if (own.probe !== probe || own.kind !== kind || !rowFilter.threads[own.thread]) continue;
		const sum = sums.get(own.frames.join()) ?? { ...own, calls: 0, wall: 0 };
		sum.calls += own.calls;
		sum.wall += own.wall;
		sum.longest = Math.max(sum.longest, own.longest);
		sums.set(own.frames.join(), sum);
	}
	return [...sums.values()].sort((a, b) => b.wall - a.wall || b.calls - a.calls);
}

/**
 * @param {Origin} origin
 * @param {string[]} texts
 */
function originItem({ calls, wall, longest, frames }, texts) {
	const times = wall ? `, ${formatTime(wall)}, max ${formatTime(longest)}` : "";
	const item = make("div", "origin", make("b", "", counted(calls, "call") + times));
	for (let i = 0; i < frames.length; i += 2)
		item.append(
			make("p", "", texts[frames[i]], " ", make("span", "place", texts[frames[i + 1]])),
		);
	return item;
}

/**
 * @param {Model} model
 * @param {number} probe
 */
function originLists(model, probe) {
	return /** @type {const} */ (["caller", "backtrace"]).flatMap((kind) => {
		const sums = sumOrigins(model, probe, kind);
		if (!sums.length) return [];
		const items = sums.slice(0, MOST_ORIGINS).map((sum) => originItem(sum, model.data.texts));
		const rest = sums.length - items.length;
		const note = make("p", "note", rest ? `${formatCount(rest)} more took less time.` : "");
		return [make("section", `${kind}s`, make("h3", "", `${kind}s`), ...items, note)];
	});
}

/**
 * @param {Model} model
 * @returns {View}
 */
export function callsView(model) {
	const rows = () => {
		const { scope, threads } = model.rowFilter;
		return model.data.calls.filter(
			(row) =>
				row.scope === scope &&
				(scope === "all" || threads[row.thread]) &&
				(!model.search ||
					model.search.matches(row.name) ||
					model.search.isModule(row.image)),
		);
	};
	/** @type {CallRow | undefined} */
	let chosen;
	const table = tableView(model, byId("call-table"), {
		columns: () => callColumns(scaleFor(model.data.calls, 60)),
		rows,
		open: ({ probe }) => model.setSight({ probe }),
		isChosen: (row) => row === chosen,
	});
	const render = () => {
		const shown = rows();
		chosen = shown.find((row) => row.probe === model.sight.probe) ?? shown.at(0);
		const note =
			model.filter.range || model.filter.labels.size
				? "Timings have no times or labels, so these are of the whole recording."
				: "";
		byId("call-origins").replaceChildren(...(chosen ? originLists(model, chosen.probe) : []));
		byId("call-chart").replaceChildren(
			...(chosen ? callChart(chosen) : []),
			make("p", "note", note),
		);
		table.render();
	};
	return { render, focus: table.focus };
}
