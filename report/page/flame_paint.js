// Lays out the boxes that are in view, and paints them.

import { changeStrength } from "./change.js";
import { shorterNames } from "./format.js";
import { Palette } from "./palette.js";

/** @import {Box} from "./boxes.js" */
/** @import {Model} from "./model.js" */

/**
 * @typedef {{start: number, size: number}} Extent The part of the root that fills the width.
 * @typedef {{box: Box, left: number, right: number}} Placed In pixels.
 */

export const ROW_HEIGHT = 19;
const NARROWEST_BOX = 2;
const NARROWEST_PARENT = 0.5;
const NARROWEST_LABEL = 28;

/**
 * @param {Box} root
 * @param {Extent} extent
 * @param {number} width
 * @param {number} rowLimit
 */
export function layOutFlame(root, extent, width, rowLimit) {
	const scale = width / extent.size;
	/** @type {Placed[][]} */
	const rows = [];
	for (let boxes = [root]; boxes.length && rows.length < rowLimit; ) {
		const row = [];
		for (const box of boxes) {
			const left = Math.max(0, (box.start - extent.start) * scale);
			const right = Math.min(width, (box.start + box.size - extent.start) * scale);
			if (right - left > 1e-6) row.push({ box, left, right });
		}
		rows.push(row);
		boxes = row.flatMap(({ box, left, right }) =>
			right - left < NARROWEST_PARENT ? [] : box.children,
		);
	}
	return rows;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 */
function fitted(context, name, room) {
	let text = name;
	for (text of shorterNames(name)) {
		if (text.length <= room / 3 && context.measureText(text).width <= room) return text;
	}
	let shown = text.slice(0, room / 3);
	for (let length = shown.length; length > 1; ) {
		const { width } = context.measureText(shown);
		if (width <= room) return shown;
		length = Math.min(length - 1, Math.floor((length * room) / width));
		shown = `${text.slice(0, length)}…`;
	}
	return shown.length === 1 ? shown : "";
}

export class FlamePainter {
	#palette = new Palette();

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {Model} model
	 * @param {{zoom: Box, marked: (Box | null)[]}} state
	 */
	constructor(context, model, state) {
		this.context = context;
		this.model = model;
		this.state = state;
	}

	/** @param {Box} box */
	#fillOf({ func, seed, isMarked }) {
		const { model } = this;
		if (model.compares)
			return this.#palette.change(isMarked ? changeStrength(seed.amount, model.pace) : 0);
		if (model.search && model.isFound(func)) return this.#palette.colour("match");
		return this.#palette.frame(model.nameOf(func), model.placeOf(func));
	}

	/**
	 * Fills a box from the bottom by the share of its time that was spent off the CPU.
	 * @param {Box} box
	 * @param {number} x
	 * @param {number} top
	 * @param {number} width
	 */
	#paintWaiting({ seed }, x, top, width) {
		const { weight, waiting, runnable } = seed.amount;
		if (!waiting) return;
		const height = (/** @type {number} */ part) =>
			Math.round(((ROW_HEIGHT - 1) * part) / weight);
		const floor = top + ROW_HEIGHT - 1;
		this.context.clearRect(x, floor - height(waiting), width, height(waiting));
		this.context.fillStyle = this.#palette.colour("waiting");
		this.context.fillRect(
			x,
			floor - height(waiting),
			width,
			height(waiting) - height(runnable),
		);
		this.context.fillStyle = this.#palette.colour("runnable");
		this.context.fillRect(x, floor - height(runnable), width, height(runnable));
	}

	/**
	 * @param {Placed} placed
	 * @param {number} top
	 */
	#paintBox({ box, left, right }, top) {
		const { context, model, state } = this;
		const x = Math.round(left);
		const width = Math.max(1, Math.round(right) - x - 1);
		const isFaint = model.search ? !model.isFound(box.func) : box.depth < state.zoom.depth;
		context.globalAlpha = isFaint ? 0.35 : 1;
		context.fillStyle = this.#fillOf(box);
		context.beginPath();
		context.roundRect(x, top, width, ROW_HEIGHT - 1, width > 6 ? 2 : 0);
		context.fill();
		if (!model.search || isFaint) this.#paintWaiting(box, x, top, width);
		if (width >= NARROWEST_LABEL) {
			context.globalAlpha = isFaint ? 0.7 : 1;
			context.fillStyle = this.#palette.colour("text");
			context.fillText(
				fitted(context, model.nameOf(box.func), width - 8),
				x + 5,
				top + ROW_HEIGHT / 2,
			);
		}
		const isMarked = state.marked.includes(box);
		if (!isMarked && (box.func < 0 || box.func !== model.chosen)) return;
		context.globalAlpha = 1;
		context.lineWidth = isMarked ? 2 : 1;
		context.strokeStyle = this.#palette.colour(isMarked ? "accent" : "text");
		const inset = context.lineWidth / 2;
		context.strokeRect(x + inset, top + inset, width - 2 * inset, ROW_HEIGHT - 1 - 2 * inset);
	}

	/**
	 * Boxes too narrow for an outline: one for each pixel at most, but a match is never hidden.
	 * @param {Placed[]} crumbs
	 * @param {number} top
	 */
	#paintCrumbs(crumbs, top) {
		const { context, model } = this;
		let painted = -1;
		let paintedMatch = -1;
		for (const { box, left, right } of crumbs) {
			const x = Math.floor(left);
			const isMarked = this.state.marked.includes(box);
			const isMatch = isMarked || (model.search !== null && model.isFound(box.func));
			if (x <= (isMatch ? paintedMatch : painted)) continue;
			painted = x;
			if (isMatch) paintedMatch = x;
			context.globalAlpha = isMatch ? 1 : model.search ? 0.2 : 0.55;
			context.fillStyle = isMarked ? this.#palette.colour("accent") : this.#fillOf(box);
			context.fillRect(x, top, Math.max(1, right - left), ROW_HEIGHT - 1);
			if (!isMatch) this.#paintWaiting(box, x, top, Math.max(1, right - left));
		}
	}

	/**
	 * Marks the place under each box whose callees are not laid out, if one of them matches.
	 * @param {Placed[]} row
	 * @param {number} top
	 */
	paintHiddenMatches(row, top) {
		const { context, model } = this;
		if (!model.search) return;
		context.globalAlpha = 1;
		context.fillStyle = this.#palette.colour("match");
		let painted = -Infinity;
		for (const { box, left, right } of row) {
			if (right - left >= NARROWEST_PARENT || left < painted + 2) continue;
			if (!box.seed.hidesMatch?.(model.search)) continue;
			painted = left;
			context.fillRect(Math.floor(left) - 2, top + ROW_HEIGHT, 4, ROW_HEIGHT - 1);
		}
	}

	/**
	 * @param {Placed[]} row
	 * @param {number} top
	 */
	paintRow(row, top) {
		const isWide = (/** @type {Placed} */ { left, right }) => right - left >= NARROWEST_BOX;
		this.#paintCrumbs(
			row.filter((placed) => !isWide(placed)),
			top,
		);
		for (const placed of row.filter(isWide)) this.#paintBox(placed, top);
	}
}
