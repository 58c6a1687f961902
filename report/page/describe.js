// An amount in words, for tooltips, the status line and the details.

import { formatChange } from "./change.js";
import { byId, make } from "./dom.js";
import { formatAmount, formatShare, formatTime, formatWeight } from "./format.js";
import { swatch } from "./palette.js";

/** @import {Amount} from "./amounts.js" */
/** @import {Model} from "./model.js" */

/**
 * @param {Model} model
 * @param {Amount} amount
 */
export function describeAmount({ compares, event, aggregate, hasDrift }, amount) {
	if (!compares)
		return `${formatShare(amount.weight, aggregate.whole.weight)} (${formatAmount(amount, event)})`;
	if (!amount.count && !amount.oldCount) return "none";
	const cause = hasDrift ? ", taken for drift and noise" : ", within noise";
	const noise = amount.isMarked === false ? cause : "";
	return `${formatWeight(amount.oldWeight, event)} → ${formatWeight(amount.weight, event)} (${formatChange(amount)}${noise})`;
}

/**
 * @param {Model} model
 * @param {number} func
 * @param {Amount} total
 * @param {Amount} [self]
 */
export function functionCard(model, func, total, self) {
	const place = model.placeOf(func);
	const facts = make(
		"dl",
		"facts",
		make("dt", "", "Total"),
		make("dd", "", describeAmount(model, total)),
	);
	if (self && (self.count || self.oldCount))
		facts.append(make("dt", "", "Self"), make("dd", "", describeAmount(model, self)));
	if (total.waiting) {
		/** @type {[string, number][]} */
		const parts = [
			["Running", total.weight - total.waiting],
			[model.hasStates ? "Blocked" : "Waiting", total.waiting - total.runnable],
			["Runnable", total.runnable],
		];
		for (const [title, time] of parts)
			if (time) facts.append(make("dt", "", title), make("dd", "", formatTime(time)));
	}
	return [
		make("h2", "name", model.nameOf(func)),
		...(place.name ? [make("p", "place", swatch(place.kind), place.name)] : []),
		facts,
	];
}

/**
 * @param {MouseEvent} pointer
 * @param {(Node | string)[]} content None hides it.
 */
export function showTooltip(pointer, content) {
	const tooltip = byId("tooltip");
	tooltip.hidden = !content.length;
	tooltip.replaceChildren(...content);
	const { width, height } = tooltip.getBoundingClientRect();
	const x = Math.max(0, Math.min(pointer.clientX + 14, innerWidth - width - 8));
	const y = pointer.clientY + (pointer.clientY + height + 26 > innerHeight ? -height - 10 : 18);
	tooltip.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px)`;
}
