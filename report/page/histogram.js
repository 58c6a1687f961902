// How long calls took, on a scale of powers of two.

import { make } from "./dom.js";
import { counted, formatTime } from "./format.js";

/** @import {CallRow} from "./data.js" */

/** @typedef {{first: number, end: number, perOctave: number}} TimeScale In bars. */

/**
 * Each power of two is cut into equal parts, as the stored buckets are, so that none is split.
 * @param {number} time
 * @param {number} perOctave
 */
function barOf(time, perOctave) {
	const octave = Math.floor(Math.log2(Math.max(1, time)));
	return perOctave * (octave + Math.max(1, time) / 2 ** octave - 1);
}

/**
 * @param {number} bar
 * @param {number} perOctave
 */
function startOfBar(bar, perOctave) {
	return 2 ** Math.floor(bar / perOctave) * (1 + (bar % perOctave) / perOctave);
}

/**
 * A scale that holds all these rows, with an octave to spare at each end.
 * @param {CallRow[]} rows
 * @param {number} mostBars
 * @returns {TimeScale}
 */
export function scaleFor(rows, mostBars) {
	const timed = rows.filter(({ buckets }) => buckets.length);
	const least = timed.reduce((time, { buckets }) => Math.min(time, buckets[0][0]), 2 ** 64);
	const most = timed.reduce(
		(time, { buckets }) => Math.max(time, buckets[buckets.length - 1][0]),
		1,
	);
	const first = Math.max(0, Math.floor(barOf(least, 1)) - 1);
	const end = Math.floor(barOf(most, 1)) + 2;
	const perOctave = [32, 16, 8, 4, 2].find((parts) => (end - first) * parts <= mostBars) ?? 1;
	return { first: first * perOctave, end: end * perOctave, perOctave };
}

/**
 * @param {HTMLElement} element
 * @param {number} bar
 * @param {TimeScale} scale
 */
function placedAt(element, bar, { first, end }) {
	element.style.left = `${(100 * (bar - first)) / (end - first)}%`;
	return element;
}

/**
 * @param {CallRow} row
 * @param {TimeScale} scale
 */
export function histogramOf({ buckets }, scale) {
	const { first, end, perOctave } = scale;
	/** @type {Map<number, number>} */
	const counts = new Map();
	for (const [least, count] of buckets) {
		const bar = Math.floor(barOf(least, perOctave));
		counts.set(bar, (counts.get(bar) ?? 0) + count);
	}
	const tallest = Math.max(...counts.values());
	const chart = make("div", "histogram");
	for (const [bar, count] of counts) {
		const column = placedAt(make("i", ""), bar, scale);
		column.title = `${formatTime(startOfBar(bar, perOctave))} to ${formatTime(startOfBar(bar + 1, perOctave))}: ${counted(count, "call")}`;
		column.style.width = `${100 / (end - first)}%`;
		column.style.setProperty("--share", `${(100 * count) / tallest}%`);
		chart.append(column);
	}
	return chart;
}

/**
 * Marks round times.
 * @param {TimeScale} scale
 */
export function timeAxisOf(scale) {
	const { first, end, perOctave } = scale;
	const axis = make("div", "axis");
	for (let power = 1; power < 1e19; power *= 10) {
		for (const time of (end - first) / perOctave > 12
			? [power]
			: [power, 2 * power, 5 * power]) {
			const bar = barOf(time, perOctave);
			if (bar >= first && bar < end - 0.04 * (end - first))
				axis.append(
					placedAt(make("span", "", formatTime(time).replace(/\.0+/, "")), bar, scale),
				);
		}
	}
	return axis;
}
