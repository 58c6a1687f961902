// The tables of functions, modules and source lines.

import { amountColumns, nameColumn, placeColumn } from "./columns.js";
import { byId, clippedAtStart } from "./dom.js";
import { formatShare } from "./format.js";
import { SortedTable } from "./table.js";

/** @import {Place} from "./data.js" */
/** @import {Model} from "./model.js" */
/** @import {Column} from "./table.js" */
/** @import {Cost, Sum} from "./aggregate.js" */
/** @import {View} from "./tabs.js" */

/**
 * @template Row
 * @typedef {object} TablePlan
 * @property {() => Column<Row>[]} columns
 * @property {() => Row[]} rows
 * @property {(row: Row) => void} open
 * @property {(row: Row) => boolean} [isChosen]
 * @property {(row: Row) => boolean} [isSought]
 * @property {() => string} [note]
 * @property {() => string} [whyEmpty] If it is not the filters or the search.
 */

/**
 * A view that fills its table again only when the filters or the search have changed.
 * @template Row
 * @param {Model} model
 * @param {HTMLElement} parent
 * @param {TablePlan<Row>} plan
 * @returns {View}
 */
export function tableView(model, parent, plan) {
	/** @type {SortedTable<Row> | undefined} */
	let table;
	/** @type {Partial<Pick<Model, "event" | "aggregate" | "search">>} */
	let shown = {};
	const render = () => {
		const { event, aggregate, search } = model;
		if (!table || event?.unit !== shown.event?.unit) {
			parent.replaceChildren();
			const columns = plan.columns();
			// By self, the scheduler would come first with all the waiting.
			const running = columns.findIndex(({ title }) => title === "Running");
			table = new SortedTable(parent, columns, plan.open, Math.max(0, running));
			if (plan.isChosen) table.isChosen = plan.isChosen;
			if (plan.isSought) table.isSought = plan.isSought;
		}
		if (aggregate !== shown.aggregate || search !== shown.search) {
			const rows = plan.rows();
			table.show(
				rows,
				rows.length
					? (plan.note?.() ?? "")
					: plan.whyEmpty?.() ||
							`Nothing here ${search ? "matches the search" : "passes the filters"}.`,
			);
		}
		shown = { event, aggregate, search };
		table.markChosen();
	};
	return { render, focus: () => table?.focus() };
}

/**
 * @param {Model} model
 * @param {(cost: Cost) => Place} placeOf
 */
function costColumns(model, placeOf) {
	const self = amountColumns(model, "Self", (cost) => cost.self, placeOf);
	return model.data.isFlat
		? self
		: [...self, ...amountColumns(model, "Total", (cost) => cost.total, placeOf)];
}

/** @param {Model} model */
export function functionsView(model) {
	const placeOf = (/** @type {Cost} */ cost) => model.placeOf(cost.id);
	return tableView(model, byId("functions"), {
		columns: () => [
			...costColumns(model, placeOf),
			nameColumn("Function", (/** @type {Cost} */ cost) => model.nameOf(cost.id)),
			placeColumn(placeOf),
		],
		rows: () => model.aggregate.functions().filter(({ id }) => model.isFound(id)),
		open: ({ id }) => model.choose(id),
		isChosen: ({ id }) => id === model.chosen,
	});
}

/**
 * @param {Model} model
 * @param {(name: string) => void} listFunctions
 */
export function modulesView(model, listFunctions) {
	const placeOf = (/** @type {Cost} */ cost) => model.data.places[cost.id];
	const rows = () => {
		const { search, data, aggregate } = model;
		if (!search) return aggregate.places();
		const isNamed = data.places.map(({ name }) => search.matches(name));
		return aggregate.places(
			(func) => model.isFound(func) || isNamed[data.functions[func].place],
		);
	};
	return tableView(model, byId("modules"), {
		columns: () => [
			...costColumns(model, placeOf),
			placeColumn(placeOf, "name"),
			{
				...nameColumn("Kind", (/** @type {Cost} */ cost) => placeOf(cost).kind),
				style: /** @type {const} */ ("text"),
			},
		],
		rows,
		note: () =>
			model.search
				? "A module whose own name does not match counts only its matching functions."
				: "",
		open: (cost) => listFunctions(placeOf(cost).name),
	});
}

/**
 * @param {Model} model
 * @param {number} id
 */
export function lineLabel(model, id) {
	const { name, line } = model.data.lines[id];
	return `${name}:${line}`;
}

/** @param {Model} model */
export function linesView(model) {
	const funcOf = (/** @type {Sum} */ sum) => model.data.lines[sum.id].func;
	const placeOf = (/** @type {Sum} */ sum) => model.placeOf(funcOf(sum));
	return tableView(model, byId("lines"), {
		columns: () => [
			...amountColumns(model, "Self", (/** @type {Sum} */ sum) => sum.amount, placeOf),
			{
				...nameColumn("Line", (/** @type {Sum} */ sum) => lineLabel(model, sum.id)),
				cell: (sum) => [clippedAtStart(lineLabel(model, sum.id))],
			},
			nameColumn("Function", (/** @type {Sum} */ sum) => model.nameOf(funcOf(sum))),
			placeColumn(placeOf),
		],
		rows: () =>
			model.aggregate
				.lines()
				.filter(
					(sum) =>
						model.isFound(funcOf(sum)) ||
						model.search?.matches(lineLabel(model, sum.id)),
				),
		open: (sum) => model.setSight({ chosen: funcOf(sum), line: sum.id }),
		isChosen: (sum) =>
			model.sight.line < 0 ? funcOf(sum) === model.chosen : sum.id === model.sight.line,
		isSought: (sum) => sum.id === model.sight.line,
		note: () => {
			const { weight } = model.aggregate.byLine.at(0);
			return weight
				? `${formatShare(weight, model.aggregate.whole.weight)} is in code with no line information.`
				: "";
		},
	});
}
