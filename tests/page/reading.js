// Reading and working the page as a person would: by its text, its pixels, the mouse and the keys.

import assert from "node:assert/strict";

/** @import {Page} from "playwright-core" */

const FRAME_HEIGHT = 19;
const TRACK_HEIGHT = 18;

/**
 * The text of each element, with single spaces.
 * @param {Page} page
 * @param {string} selector
 */
export async function textsOf(page, selector) {
	const texts = await page.locator(selector).allInnerTexts();
	return texts.map((text) => text.replace(/\s+/g, " ").trim());
}

/**
 * @param {Page} page
 * @param {string} selector
 * @param {...string} expected
 */
export async function expectTexts(page, selector, ...expected) {
	assert.deepEqual(await textsOf(page, selector), expected);
}

/**
 * @param {Page} page
 * @param {...string} keys
 */
export async function press(page, ...keys) {
	for (const key of keys) await page.keyboard.press(key);
}

/**
 * Moves the mouse to a part of a canvas's width, and gives the place in the canvas.
 * @param {Page} page
 * @param {string} selector
 * @param {number} across From 0 to 1.
 * @param {number} y
 */
async function pointAt(page, selector, across, y) {
	const box = await page.locator(selector).boundingBox();
	assert(box, `${selector} is not in sight`);
	await page.mouse.move(box.x + across * box.width, box.y + y);
	return { x: across * box.width, y };
}

/**
 * @param {Page} page
 * @param {number} row
 * @param {number} across
 */
function pointAtFrame(page, row, across) {
	return pointAt(page, "#flame-canvas", across, row * FRAME_HEIGHT + 2);
}

/**
 * What the tooltip says there; empty if there is none.
 * @param {Page} page
 * @param {number} row
 * @param {number} across
 */
export async function frameAt(page, row, across) {
	await pointAtFrame(page, row, across);
	return (await textsOf(page, "#tooltip:visible")).join("");
}

/**
 * The names from the root's child down to the last frame.
 * @param {Page} page
 * @param {number} across
 */
export async function stackAt(page, across) {
	const names = [];
	for (let row = 1; await frameAt(page, row, across); row++)
		names.push(...(await textsOf(page, "#tooltip .name")));
	return names.join(";");
}

/**
 * @param {Page} page
 * @param {number} row
 * @param {number} across
 */
export async function clickFrame(page, row, across) {
	await pointAtFrame(page, row, across);
	await page.mouse.down();
	await page.mouse.up();
}

/**
 * The colour that a frame is painted in, as a word.
 * @param {Page} page
 * @param {number} row
 * @param {number} across
 */
export async function colourAt(page, row, across) {
	const place = await pointAtFrame(page, row, across);
	await page.mouse.move(0, 0);
	const [red, green, blue] = await page.evaluate(({ x, y }) => {
		const copy = new OffscreenCanvas(1, 1).getContext("2d");
		const canvas = document.getElementById("flame-canvas");
		if (canvas instanceof HTMLCanvasElement) copy?.drawImage(canvas, -Math.round(x), -y);
		return [...(copy?.getImageData(0, 0, 1, 1).data ?? [])];
	}, place);
	const most = Math.max(red, green, blue);
	if (most - Math.min(red, green, blue) < 25) return "grey";
	if (most !== red) return most === green ? "green" : "blue";
	return blue > green + 20 ? "pink" : green > blue + 20 ? "orange" : "red";
}

/**
 * @param {Page} page
 * @param {number} from
 * @param {number} to
 */
export async function dragTimeline(page, from, to) {
	await pointAt(page, "#timeline", from, 20);
	await page.mouse.down();
	await pointAt(page, "#timeline", to, 20);
	await page.mouse.up();
}

/**
 * @param {Page} page
 * @param {number} track
 * @param {number} from
 * @param {number} to
 */
export async function dragTrack(page, track, from, to) {
	await pointAt(page, "#track-canvas", from, (track + 0.5) * TRACK_HEIGHT);
	await page.mouse.down();
	await pointAt(page, "#track-canvas", to, (track + 0.5) * TRACK_HEIGHT);
	await page.mouse.up();
}

/**
 * The word that the timeline's legend has for the colour in the middle of a track.
 * @param {Page} page
 * @param {number} track
 * @param {number} across
 */
export async function trackColourAt(page, track, across) {
	const place = await pointAt(page, "#track-canvas", across, (track + 0.5) * TRACK_HEIGHT);
	return page.evaluate(({ x, y }) => {
		const copy = new OffscreenCanvas(1, 1).getContext("2d");
		const canvas = document.getElementById("track-canvas");
		if (canvas instanceof HTMLCanvasElement) copy?.drawImage(canvas, -Math.round(x), -y);
		const colour = `rgb(${copy?.getImageData(0, 0, 1, 1).data.slice(0, 3).join(", ")})`;
		return [...document.querySelectorAll("#time-legend .swatch")].find(
			(swatch) => getComputedStyle(swatch).backgroundColor === colour,
		)?.parentElement?.textContent;
	}, place);
}

/**
 * Fails if one of these cells is cut short, or lies beyond the edge of its view.
 * @param {Page} page
 * @param {string} selector
 */
export async function expectWhole(page, selector) {
	const wholes = await page.locator(selector).evaluateAll((cells) =>
		cells.map((cell) => {
			const edge = cell.closest("section")?.getBoundingClientRect().right ?? 0;
			return (
				cell.scrollWidth <= cell.clientWidth &&
				cell.getBoundingClientRect().right <= Math.min(edge, innerWidth)
			);
		}),
	);
	assert(wholes.length && wholes.every(Boolean), `${selector}: ${wholes}`);
}

/**
 * Notes how long the page took to load, and then each step up to the next frame on the screen.
 * @param {Page} page
 */
export async function stopwatch(page) {
	const figures = [`load ${Math.round(await page.evaluate(() => performance.now()))} ms`];
	/** @type {(name: string, step: () => Promise<unknown>) => Promise<void>} */
	const timed = async (name, step) => {
		const began = performance.now();
		await step();
		await page.evaluate(() => new Promise(requestAnimationFrame));
		figures.push(`${name} ${Math.round(performance.now() - began)} ms`);
	};
	return { figures, timed };
}
