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
export function sumWaits({ data, rowFilter, search }) {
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
	/** Each thread's latest blocked part, which a later row may go on with. */
	const latest = data.threads.map(() => ({ site: -1, length: 0 }));
	const laterParts = sums.map(() => 0);
	for (let row = 0; row < rows.site.length; row++) {
		const site = rows.site[row] - 1;
		if (site < 0) continue;
		const weight = search && !search.stacks[rows.node[row]] ? -1 : rowFilter.weightOf(row);
		const isRunnable = rows.state[row] === RUNNABLE;
		const continues = rows.flags[row] & CONTINUES;
		let length = rows.longest[row];
		if (rows.flags[row] & IS_INTERVAL) {
			const before = latest[rows.thread[row]];
			length = Math.max(0, weight) + (continues && before.site === site ? before.length : 0);
			if (continues || !isRunnable) {
				before.site = isRunnable ? -1 : site;
				before.length = length;
			}
		}
		if (weight < 0) continue;
		const sum = sums[site];
		if (continues) laterParts[site] += rows.count[row];
		else sum.count += rows.count[row];
		sum.longest = Math.max(sum.longest, length);
		if (isRunnable) sum.runnable += weight;
		else sum.blocked += weight;
		const waker = wakers[rows.labels[row]];
		if (waker && !isRunnable) sum.wakers.set(waker, (sum.wakers.get(waker) ?? 0) + weight);
	}
	// With no first parts selected, the later ones count by themselves.
	sums.forEach((sum, site) => {
		if (!sum.blocked || !sum.count) sum.count += laterParts[site];
	});
	return sums
		.filter(({ blocked, runnable }) => blocked || runnable)
		.sort((a, b) => b.blocked + b.runnable - a.blocked - a.runnable);
}

/**
 * With their shares of the blocked time, unless one ended all of it.
 * @param {WaitSum} sum
 */
function wakersText({ wakers, blocked }) {
	return [...wakers]
		.sort((a, b) => b[1] - a[1])
		.slice(0, 5)
		.map(([name, time]) =>
			time < 0.995 * blocked ? `${name} ${Math.round((100 * time) / blocked)}%` : name,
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

/**
 * The function to show in the details for a row: its caller, if that is known.
 * @param {Model} model
 * @param {WaitSum} sum
 */
export function functionOfWait(model, { name, caller }) {
	const ids = model.aggregate
		.functions()
		.filter(({ total }) => total.waiting)
		.map(({ id }) => id);
	return (
		ids.find((id) => model.nameOf(id) === caller) ??
		ids.find((id) => model.nameOf(id) === name) ??
		-1
	);
}

/** @param {Model} model */
export function waitsView(model) {
	return tableView(model, byId("waits"), {
		columns: () => waitColumns(model),
		rows: () => sumWaits(model),
		open: (sum) => model.choose(functionOfWait(model, sum)),
		isChosen: ({ caller }) => model.chosen >= 0 && caller === model.nameOf(model.chosen),
		whyEmpty: () => {
			const { rows, events } = model.data;
			const hasWaits = rows.site.some(
				(site, row) => site && rows.event[row] === model.filter.event,
			);
			return hasWaits
				? ""
				: `The waits are under the event ${events[rows.event[rows.site.findIndex(Boolean)]].name}.`;
		},
		note: () =>
			[
				model.hasStates
					? "Blocked time that has no waker may include time on a run queue."
					: "This recording does not tell blocked from runnable.",
				model.data.time.tick < 1e9
					? ""
					: "Times are by the second, so a wait counts once in each second, and the longest is not known.",
			]
				.join(" ")
				.trim(),
	});
}
