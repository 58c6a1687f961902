// The Waits tab: time off the CPU by the call that entered the wait, and by its caller.

import { nameColumn } from "./columns.js";
import { CONTINUES, IS_INTERVAL, RUNNABLE } from "./data.js";
import { byId, clipped } from "./dom.js";
import { formatCount, formatTime } from "./format.js";
import { tableView } from "./table_views.js";

/** @import {Model} from "./model.js" */
/** @import {Column} from "./table.js" */

/**
 * @typedef {object} WaitSum
 * @property {string} name
 * @property {string} caller
 * @property {number} blocked With the waits of unknown state.
 * @property {number} runnable
 * @property {number} count
 * @property {number} longest From going off the CPU until running again; 0 if it is not known.
 * @property {Map<string, number>} wakers The blocked time that each ended.
 */

/**
 * A blocked part and the runnable part after it are one wait.
 * @param {Model} model
 */
function sumWaits({ data, rowFilter, filter, search }) {
	const { rows } = data;
	/** @type {WaitSum[]} */
	const sums = data.sites.map((site) => ({
		...site,
		blocked: 0,
		runnable: 0,
		count: 0,
		longest: 0,
		wakers: new Map(),
	}));
	const wakers = data.labelSets.map((set) => set.find(({ name }) => name === "waker")?.value);
	/** How long each thread's latest wait has been so far; 0 if the filters left it out. */
	const lengths = new Float64Array(data.threads.length);
	for (let row = 0; row < rows.site.length; row++) {
		if (!rows.site[row]) continue;
		const thread = rows.thread[row];
		const weight = search && !search.stacks[rows.node[row]] ? -1 : rowFilter.weightOf(row);
		const isInterval = rows.flags[row] & IS_INTERVAL;
		const continues = rows.flags[row] & CONTINUES;
		if (isInterval && (weight < 0 || !continues)) lengths[thread] = 0;
		if (weight < 0) continue;
		const sum = sums[rows.site[row] - 1];
		const isRunnable = rows.state[row] === RUNNABLE;
		// Where rows were added up, the two parts of a wait cannot be paired.
		const isCounted =
			data.time.step > data.time.tick
				? continues && !filter.labels.has("state")
				: lengths[thread];
		if (!continues || !isCounted) sum.count += rows.count[row];
		if (isInterval) lengths[thread] += weight;
		sum.longest = Math.max(sum.longest, isInterval ? lengths[thread] : rows.longest[row]);
		if (isRunnable) sum.runnable += weight;
		else sum.blocked += weight;
		const waker = wakers[rows.labels[row]];
		if (waker && !isRunnable) sum.wakers.set(waker, (sum.wakers.get(waker) ?? 0) + weight);
	}
	return sums.filter(({ blocked, runnable }) => blocked || runnable);
}

/**
 * With their shares of the blocked time, if there are several.
 * @param {WaitSum} sum
 */
function wakersText({ wakers, blocked }) {
	return [...wakers]
		.sort((a, b) => b[1] - a[1])
		.slice(0, 5)
		.map(([name, time]) =>
			wakers.size > 1 ? `${name} ${Math.round((100 * time) / blocked)}%` : name,
		)
		.join(", ");
}

/**
 * @param {Model} model
 * @returns {Column<WaitSum>[]}
 */
function waitColumns({ hasStates }) {
	/** @type {(title: string, field: "blocked" | "runnable" | "count" | "longest") => Column<WaitSum>} */
	const number = (title, field) => ({
		title,
		style: "number",
		value: (sum) => sum[field],
		cell: (sum) => [
			sum[field] ? (field === "count" ? formatCount : formatTime)(sum[field]) : "–",
		],
	});
	return [
		...(hasStates
			? [number("Blocked", "blocked"), number("Runnable", "runnable")]
			: [number("Waiting", "blocked")]),
		number("Count", "count"),
		number("Max", "longest"),
		nameColumn("Function", (sum) => sum.name),
		nameColumn("Caller", (sum) => sum.caller),
		{
			title: "Woken by",
			style: "text",
			value: wakersText,
			cell: (sum) => [clipped(wakersText(sum))],
		},
	];
}

/** @param {Model} model */
export function waitsView(model) {
	const funcOf = (/** @type {WaitSum} */ { name, caller }) => {
		const ids = model.aggregate
			.functions()
			.filter(({ total }) => total.waiting)
			.map(({ id }) => id);
		return (
			ids.find((id) => model.nameOf(id) === caller) ??
			ids.find((id) => model.nameOf(id) === name) ??
			-1
		);
	};
	return tableView(model, byId("waits"), {
		columns: () => waitColumns(model),
		rows: () => sumWaits(model),
		open: (sum) => model.choose(funcOf(sum)),
		isChosen: ({ caller }) => model.chosen >= 0 && caller === model.nameOf(model.chosen),
		note: () =>
			[
				model.hasStates ? "" : "This recording does not tell blocked from runnable.",
				model.data.time.tick < 1e9
					? ""
					: "Times are by the second, so a wait counts once in each second, and the longest is not known.",
			]
				.join(" ")
				.trim(),
	});
}
