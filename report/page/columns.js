// The columns that the tables share.

import { changeClass, formatChange, signOf } from "./change.js";
import { clipped, make } from "./dom.js";
import { formatCount, formatShare, formatTime, formatWeight } from "./format.js";
import { swatch } from "./palette.js";

/** @import {Amount} from "./amounts.js" */
/** @import {Place} from "./data.js" */
/** @import {Model} from "./model.js" */
/** @import {Column} from "./table.js" */

/**
 * A share over a bar of its length, or in a comparison the change.
 * @param {Model} model
 * @param {Amount} amount
 * @param {Amount} longest What would fill the bar.
 * @param {string} kind Its colour.
 */
export function shareBar(model, amount, longest, kind) {
	if (model.compares) {
		const change = amount.weight - amount.oldWeight;
		return make(
			"span",
			`change ${changeClass(amount, model.pace)}`,
			signOf(change) + formatWeight(Math.abs(change), model.event),
		);
	}
	const bar = make(
		"span",
		`bar ${kind}`,
		formatShare(amount.weight, model.aggregate.whole.weight),
	);
	const percent = (/** @type {number} */ part) => `${(100 * part) / longest.weight || 0}%`;
	bar.style.setProperty("--running", percent(amount.weight - amount.waiting));
	bar.style.setProperty("--blocked", percent(amount.weight - amount.runnable));
	bar.style.setProperty("--share", percent(amount.weight));
	return bar;
}

/**
 * @template Row
 * @param {Model} model
 * @param {string} title
 * @param {(row: Row) => Amount} amountOf
 * @param {(row: Row) => Place} placeOf
 * @returns {Column<Row>[]}
 */
export function amountColumns(model, title, amountOf, placeOf) {
	/** @type {Column<Row>} */
	const share = {
		title: model.compares ? `${title} change` : title,
		style: "share",
		value: (row) => amountOf(row).weight - amountOf(row).oldWeight,
		cell: (row) => [shareBar(model, amountOf(row), model.aggregate.whole, placeOf(row).kind)],
	};
	/** @type {(title: string, value: (amount: Amount) => number, text: (amount: Amount) => string) => Column<Row>} */
	const number = (heading, value, text) => ({
		title: heading,
		style: "number",
		value: (row) => value(amountOf(row)),
		cell: (row) => [text(amountOf(row))],
	});
	if (model.compares) {
		return [
			share,
			number("Relative", ({ weight, oldWeight }) => weight / oldWeight || 0, formatChange),
			number(
				"Now",
				({ weight }) => weight,
				({ weight }) => formatWeight(weight, model.event),
			),
		];
	}
	if (model.event.unit === "calls") {
		return [
			share,
			number(
				"Time",
				({ weight }) => weight,
				({ weight }) => formatTime(weight),
			),
		];
	}
	return model.event.unit === "wall"
		? [
				share,
				number(
					"Running",
					({ weight, waiting }) => weight - waiting,
					({ weight, waiting }) => formatTime(weight - waiting),
				),
				number(
					"Waiting",
					({ waiting }) => waiting,
					({ waiting }) => formatTime(waiting),
				),
			]
		: [
				share,
				number(
					"Samples",
					({ count }) => count,
					({ count }) => formatCount(count),
				),
			];
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} nameOf
 * @returns {Column<Row>}
 */
export function nameColumn(title, nameOf) {
	return { title, style: "name", value: nameOf, cell: (row) => [clipped(nameOf(row))] };
}

/**
 * @template Row
 * @param {(row: Row) => Place} placeOf
 * @param {"text" | "name"} [style]
 * @returns {Column<Row>}
 */
export function placeColumn(placeOf, style = "text") {
	return {
		title: "Module",
		style,
		isMinor: style === "text",
		value: (row) => placeOf(row).name,
		cell: (row) => [swatch(placeOf(row).kind), clipped(placeOf(row).name)],
	};
}
