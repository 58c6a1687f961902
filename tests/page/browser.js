// Opens an exported page in headless Chromium, and fails on any error or request that it makes.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @import {BrowserContextOptions, Page} from "playwright-core" */

/**
 * @param {string} file
 * @param {(page: Page, problems: string[]) => Promise<void>} visit
 * @param {BrowserContextOptions} [options]
 */
export async function withPage(file, visit, options) {
	const browser = await chromium.launch({
		executablePath: process.env.CHROMIUM,
		args: ["--disable-gpu", "--disable-quic"],
	});
	try {
		const page = await browser.newPage({
			viewport: { width: 1360, height: 760 },
			reducedMotion: "reduce",
			offline: true,
			...options,
		});
		const address = pathToFileURL(file).href;
		/** @type {string[]} */
		const problems = [];
		page.setDefaultTimeout(120_000);
		page.on("pageerror", (error) => problems.push(error.stack ?? error.message));
		page.on("console", (message) => problems.push(message.text()));
		page.on(
			"request",
			(request) => request.url().split("#")[0] === address || problems.push(request.url()),
		);
		await page.goto(address);
		await page.waitForSelector("body.ready, body.failed");
		await visit(page, problems);
		assert.deepEqual(problems, []);
	} finally {
		await browser.close();
	}
}
