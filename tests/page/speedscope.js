// Opens each file in speedscope, has it save what it understood, and writes that to FILE.read.
// A line there is a time for which one stack was on top: profile, from, to (in microseconds), stack.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { chromium } from "playwright-core";

/** @import {Browser} from "playwright-core" */
/**
 * @typedef {{type: "O" | "C", frame: number, at: number}} FrameEvent
 * @typedef {{name: string, unit: keyof typeof MICROSECONDS, events: FrameEvent[]}} Profile
 * @typedef {{shared: {frames: {name: string}[]}, profiles: Profile[]}} Saved
 */

const APPLICATION = new URL("node_modules/speedscope/dist/release/index.html", import.meta.url);
const MICROSECONDS = { nanoseconds: 1e-3, microseconds: 1, milliseconds: 1e3, seconds: 1e6 };

/**
 * @param {Browser} running
 * @param {string} file
 * @returns {Promise<Saved>}
 */
async function importAndSave(running, file) {
	// Drawing in software is slow, and nothing looks at it.
	const page = await running.newPage({ viewport: { width: 200, height: 100 }, offline: true });
	page.setDefaultTimeout(120_000);
	// speedscope reports a file that it cannot read in an alert, and unmatched events as warnings.
	page.on("dialog", (dialog) => assert.fail(`${file}: ${dialog.message()}`));
	page.on("pageerror", (error) => assert.fail(error));
	page.on("console", (message) => {
		if (["warning", "error"].includes(message.type()) && !/GL/.test(message.text()))
			assert.fail(`${file}: ${message.text()}`);
	});
	await page.goto(APPLICATION.href);
	await page.setInputFiles("#file", file);
	await page.getByText("Time Order").waitFor({ state: "attached" });
	const [download] = await Promise.all([
		page.waitForEvent("download"),
		page.keyboard.press("Control+s"),
	]);
	const saved = JSON.parse(await readFile(await download.path(), "utf8"));
	await page.close();
	return saved;
}

/** @param {Saved} saved */
function* linesOf({ shared, profiles }) {
	for (const { name, unit, events } of profiles) {
		assert(unit in MICROSECONDS, `${name} is not in a unit of time`);
		const stack = [];
		let since = 0;
		for (const { type, frame, at } of events) {
			const now = at * MICROSECONDS[unit];
			if (stack.length && now > since)
				yield `${name}\t${since.toFixed(3)}\t${now.toFixed(3)}\t${stack.join(";")}\n`;
			if (type === "O") stack.push(shared.frames[frame].name);
			else stack.pop();
			since = now;
		}
	}
}

const browser = await chromium.launch({
	executablePath: process.env.CHROMIUM,
	args: ["--enable-unsafe-swiftshader", "--disable-quic"],
});
try {
	for (const file of process.argv.slice(2))
		await writeFile(`${file}.read`, linesOf(await importAndSave(browser, file)));
} finally {
	await browser.close();
}
