// What page.bats does in the browser: node scenarios.js FILE SCENARIO. It makes their profiles.

import assert from "node:assert/strict";
import { withPage } from "./browser.js";
import {
	clickFrame,
	colourAt,
	dragTimeline,
	dragTrack,
	expectTexts,
	expectWhole,
	frameAt,
	press,
	stackAt,
	stopwatch,
	textsOf,
	trackColourAt,
} from "./reading.js";

/** @import {Page} from "playwright-core" */

const MARKUP = "</script><img src=x>";

/** @type {Record<string, (page: Page, problems: string[]) => Promise<void>>} */
const scenarios = {
	async flame(page) {
		await expectTexts(page, "#summary", "cpu-clock: 100 samples, 100 ms; recorded for 4.00 s");
		assert.equal(await stackAt(page, 0.05), "app;main;parse;parse;copy");
		assert.equal(await stackAt(page, 0.6), "app;main;save;sys_write;disk_write");
		assert.equal(
			await frameAt(page, 3, 0.1),
			"parse app Total 40.00% (40 samples, 40.0 ms) Self 30.00% (30 samples, 30.0 ms)",
		);
		const colours = [];
		for (const row of [1, 3, 4, 5]) colours.push(await colourAt(page, row, 0.6));
		assert.deepEqual(colours, ["grey", "blue", "orange", "green"]);

		await clickFrame(page, 3, 0.6);
		assert.equal(await stackAt(page, 0.05), "app;main;save;copy");
		assert.equal(await stackAt(page, 0.95), "app;main;save;sys_write");
		await page.click("#zoom-out");
		assert.equal(await stackAt(page, 0.95), "zip;main");

		await page.click("#invert");
		assert.equal(await stackAt(page, 0.05), "copy;parse;parse;main;app");
		assert.equal(
			await frameAt(page, 1, 0.05),
			"copy libc.so Total 15.00% (15 samples, 15.0 ms)",
		);
		await page.click("#by-size");
		assert.equal(await stackAt(page, 0.05), "parse;main;app");
	},

	async search(page) {
		await page.fill("#search", " PARS ");
		await expectTexts(page, "#matches", "1 name, 40.00%");
		assert.deepEqual(
			[await colourAt(page, 3, 0.2), await colourAt(page, 3, 0.6)],
			["pink", "blue"],
		);
		for (const [text, found] of [
			["/^(copy|save)$/", "2 names, 50.00%"],
			["[kernel]", "1 name, 35.00%"],
			["c.py", "no match"],
			["/(/", "bad regex"],
			["write", "2 names, 35.00%"],
		]) {
			await page.fill("#search", text);
			await expectTexts(page, "#matches", found);
		}
		await press(page, "Enter");
		await expectTexts(page, "#details .name", "sys_write");
		await page.click("#functions-tab");
		await expectTexts(page, "#functions td.name", "disk_write", "sys_write");
	},

	async filters(page) {
		await dragTimeline(page, 0.6, 0.3);
		await expectTexts(page, "#range", "From 1s to 3s");
		await expectTexts(page, "#summary", "cpu-clock: 40 samples, 40.0 ms; recorded for 4.00 s");
		assert.equal(await stackAt(page, 0.05), "app;main;save;copy");
		await expectTexts(
			page,
			"#hottest .entry",
			"62.50% disk_write",
			"25.00% sys_write",
			"12.50% copy",
		);
		await page.click("#modules-tab");
		await expectTexts(
			page,
			"#modules tbody tr",
			"62.50% 25 62.50% 25 disk module",
			"25.00% 10 87.50% 35 [kernel] kernel",
			"12.50% 5 12.50% 5 libc.so user",
			"0.00% 0 100.00% 40 app user",
		);
		await page.click("#lines-tab");
		await expectTexts(page, "#lines td.number", "25", "10", "5");
		await page.selectOption("#process", "zip (0)");
		await expectTexts(page, "#lines .note", "Nothing here passes the filters.");
		await page.click("#clear-range");
		await expectTexts(page, "#lines tbody tr", "100.00% 20 a.c:99 main zip");
		await page.selectOption("#process", "All processes");
		await page.selectOption("#event", "misses");
		await expectTexts(
			page,
			"#summary",
			"misses: 7 samples, 5,250,000 events; recorded for 4.00 s",
		);
		await page.click("#flame-tab");
		assert.equal(await stackAt(page, 0.95), "app;main;parse");
	},

	async keyboard(page) {
		await press(page, "1", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight");
		await expectTexts(page, "#frame", "save 40.00% (40 samples, 40.0 ms)");
		await expectTexts(page, "#callees .entry", "35.00% sys_write", "5.00% copy");
		await press(page, "ArrowLeft", "Enter");
		assert.equal(await stackAt(page, 0.95), "app;main;parse");
		await expectTexts(page, "#callers .entry", "40.00% main", "10.00% parse");
		await expectTexts(page, "#hot-lines .entry", "30.00% a.c:99");
		await press(page, "Backspace");
		assert.equal(await stackAt(page, 0.95), "app;main;save;sys_write");
		await press(page, "Escape", "i");
		assert.equal(await stackAt(page, 0.95), "sys_write;save;main;app");

		await press(page, "2", "ArrowDown", "Enter");
		await expectTexts(page, "#details .name", "disk_write");
		await press(page, "Shift+Tab", "Shift+Tab", "Enter");
		await expectTexts(
			page,
			"#functions td.name",
			"copy",
			"disk_write",
			"main",
			"main",
			"parse",
			"save",
			"sys_write",
		);
		await press(page, "Enter");
		await expectTexts(
			page,
			"#functions tbody tr:first-child",
			"10.00% 10 35.00% 35 sys_write [kernel]",
		);
		await press(page, "3", "Enter");
		await expectTexts(page, "#functions td.name:visible", "save", "parse", "main");
		await press(page, "/", "Escape");

		await page.focus("#timeline");
		await press(page, "End", "Shift+ArrowLeft");
		await expectTexts(page, "#range", "From 2s to 4s");

		const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
		const light = await ground();
		await press(page, "t");
		const dark = await ground();
		assert.notEqual(dark, light);
		await page.emulateMedia({ colorScheme: "dark" });
		await page.reload();
		await page.waitForSelector("body.ready");
		assert.equal(await ground(), dark);
		await press(page, "?");
		assert(await page.isVisible("#help"));
	},

	async markup(page, problems) {
		assert.equal(await page.title(), `${MARKUP} – oplite`);
		assert.equal(await stackAt(page, 0.25), `${MARKUP};a\\x0a\\xff\\xe2\\x80\\xae;${MARKUP}`);
		await clickFrame(page, 3, 0.25);
		await expectTexts(page, "#details .name", MARKUP);
		await page.fill("#search", MARKUP);
		for (const tab of ["functions", "modules", "lines", "info"]) {
			await page.click(`#${tab}-tab`);
			assert((await page.innerText(`#${tab}`)).includes(MARKUP), tab);
		}
		assert.equal(await page.locator("img").count(), 0);
		assert.deepEqual(problems, []);

		await assert.rejects(
			page.evaluate((text) => (document.body.innerHTML = text), MARKUP),
			/TrustedHTML/,
		);
		const refused = await page.evaluate(
			() =>
				new Promise((resolve) => {
					document.addEventListener("securitypolicyviolation", (event) => {
						if (event.blockedURI === "data") resolve(event.effectiveDirective);
					});
					new Image().src = "data:image/png,";
				}),
		);
		assert.equal(refused, "img-src");
		await page.close();
		problems.length = 0;
	},

	async flat(page) {
		assert.equal(await stackAt(page, 0.05), "app;[kernel];schedule");
		assert.equal(await stackAt(page, 0.5), "app;app;work");
		assert.equal(
			await frameAt(page, 3, 0.95),
			"cpu_idle [idle] Total 20.00% (2 samples, 1,500,000 events) Self 20.00% (2 samples, 1,500,000 events)",
		);
		await expectTexts(
			page,
			"#process option",
			"All processes",
			"app (all 2)",
			"app (11)",
			"app (12)",
			"swapper (0)",
		);
		await page.click("#functions-tab");
		await page.selectOption("#process", "app (12)");
		await expectTexts(page, "#functions tbody tr", "100.00% 3 work app");
		await page.selectOption("#process", "app (all 2)");
		await dragTimeline(page, 0.999, 0.999);
		await expectTexts(page, "#range", "From 59m45s to 1h");
		await expectTexts(page, "#functions tbody tr", "100.00% 1 schedule [kernel]");
	},

	/** Prints every function's self and total samples. */
	async functions(page) {
		await page.click("#functions-tab");
		while (await page.isVisible("#functions .more-rows"))
			await page.click("#functions .more-rows");
		const cells = await textsOf(page, "#functions :is(td.number, td.name)");
		while (cells.length) {
			const [self, total, name] = cells.splice(0, 3);
			console.log(`${name} ${self} ${total}`.replaceAll(",", ""));
		}
	},

	async deep(page) {
		assert.match(await frameAt(page, 20, 0.5), /^f app Total 99.91% \(19,982 samples/);
		await page.click("#invert");
		assert.match(await frameAt(page, 20, 0.5), /^f app Total 99.91% \(19,981 samples/);
		await page.click("#functions-tab");
		await expectTexts(page, "#functions tbody tr", "100.00% 20,000 100.00% 20,000 f app");
	},

	/** Also prints how long each step took, up to the next frame on the screen. */
	async wide(page) {
		const { figures, timed } = await stopwatch(page);
		await expectTexts(
			page,
			"#summary",
			"cpu-clock: 100,000 samples, 100 s; recorded for 100 s",
		);
		await timed("zoom", () => clickFrame(page, 3, 0.15));
		assert.match(await frameAt(page, 4, 0.05), /^step_0020 app Total 1.00% \(1,000 samples/);
		await page.focus("#search");
		await timed("search", () => page.keyboard.insertText("STEP_"));
		await expectTexts(page, "#matches", "5,000 names, 100.00%");
		await press(page, "Escape");
		await timed("select", () => dragTimeline(page, 0.505, 0.505));
		await expectTexts(page, "#summary", "cpu-clock: 1,000 samples, 1.00 s; recorded for 100 s");
		await press(page, "Escape");
		await timed("invert", () => press(page, "i"));
		await timed("table", () => press(page, "2"));
		await expectTexts(page, "#functions .more-rows", "Show more (4,901 left)");
		console.log(figures.join(", "));
	},

	async diff(page) {
		await expectTexts(page, "#summary", "cpu-clock: 8.00 s → 8.01 s (+0.1%, within noise)");
		const colours = [];
		for (const across of [0.03, 0.1, 0.3, 0.8]) colours.push(await colourAt(page, 3, across));
		assert.deepEqual(colours, ["red", "blue", "red", "grey"]);
		assert.match(await frameAt(page, 3, 0.3), /^slower app Total 1.00 s → 2.00 s \(\+100.0%\)/);
		await page.click("#functions-tab");
		await expectTexts(page, "#functions tr:has(td:first-child .more) .name", "slower", "added");
		await expectTexts(
			page,
			"#functions tr:has(td:first-child .less)",
			"−2.00 s gone 0 ns −2.00 s gone 0 ns dropped app",
		);
		await expectTexts(page, "[role=tab]", "Flame graph", "Functions", "Modules", "Info");
	},

	async selfTime(page) {
		await expectTexts(
			page,
			"[role=tab]",
			"Flame graph",
			"Functions",
			"Modules",
			"Calls",
			"Info",
		);
		await expectTexts(page, "#summary", "self-time: 6.00 ms; recorded for 5.00 s");
		assert.equal(await page.isVisible("#time"), false);
		await page.click("#functions-tab");
		await expectTexts(
			page,
			"#functions tbody tr",
			"100.00% 6.00 ms 100.00% 6.00 ms lookup app",
			"0.00% 0 ns 100.00% 6.00 ms main app",
		);
	},

	async calls(page) {
		await expectTexts(page, "[role=tab]", "Calls", "Info");
		await expectTexts(
			page,
			"#calls tbody tr",
			"20.1 ms 10.1 ms 1.09 ms 1.03 µs 1.04 µs 2.00 ms 2.00 ms 100 lookup app",
			`– – – – – – – 3 ${MARKUP} app`,
		);
		const bars = () =>
			page
				.locator("#call-chart i")
				.evaluateAll((all) => all.map((bar) => bar.getAttribute("title")));
		assert.deepEqual(await bars(), [
			"1.02 µs to 1.15 µs: 90 calls",
			"1.97 ms to 2.10 ms: 10 calls",
		]);
		await press(page, "1", "ArrowDown", "Enter");
		await expectTexts(page, "#call-chart .place", "3 calls; 0 timed");
		await page.selectOption("#process", "app (12)");
		await expectTexts(
			page,
			"#calls tbody tr",
			"20.0 ms 10.0 ms 1.00 ms 2.00 ms 2.00 ms 2.00 ms 2.00 ms 10 lookup app",
		);
		assert.deepEqual(await bars(), ["2.00 ms to 2.03 ms: 10 calls"]);
		await page.selectOption("#process", "app (all 2)");
		await page.fill("#search", "look");
		await expectTexts(
			page,
			"#call-chart .place",
			"100 calls; each time includes about 500 ns of probing",
		);
		await expectTexts(page, "#calls td.name", "lookup");
	},

	async states(page) {
		await expectTexts(page, "#track-names button", "holder (12)", "victim (11)");
		const victim = [];
		for (const across of [0.05, 0.5, 0.765]) victim.push(await trackColourAt(page, 1, across));
		assert.deepEqual(victim, ["running", "blocked", "runnable"]);
		assert.equal(await trackColourAt(page, 0, 0.5), "running");
		await expectTexts(
			page,
			"#details .entry",
			"36.59% take: lock",
			"0.07% load: read",
			"63.34% work",
		);
		await page.click("#waits-tab");
		await expectTexts(
			page,
			"#waits tbody tr",
			"2.50 s 100 ms 1 2.60 s lock take holder",
			`5.00 ms – 2 3.00 ms read load ${MARKUP}`,
		);
		await page.click("#functions-tab");
		await expectTexts(
			page,
			"#functions tr:has-text('take') .number",
			"0 ns",
			"0 ns",
			"0 ns",
			"2.60 s",
		);
		await page.selectOption("[aria-label=state]", "state: runnable");
		await expectTexts(page, "#summary", "wall-time: 100 ms; recorded for 4.00 s");
		await page.click("#waits-tab");
		await expectTexts(page, "#waits tbody tr", "– 100 ms 1 100 ms lock take");
		await page.selectOption("[aria-label=state]", "Any state");
		await page.selectOption("[aria-label=waker]", `waker: ${MARKUP}`);
		await expectTexts(page, "#waits td.name", "read", "load");
		await page.selectOption("[aria-label=waker]", "Any waker");

		await dragTrack(page, 1, 0.7425, 0.7575);
		await expectTexts(page, "#range", "From 2.96s to 3.04s (80.0 ms)");
		await expectTexts(page, "#thread :checked", "victim (11)");
		await expectTexts(page, "#waits tbody tr", "40.0 ms 40.0 ms 1 80.0 ms lock take holder");
		await page.click("#zoom-range");
		await dragTrack(page, 1, 0.49, 0.51);
		await expectTexts(page, "#range", "From 2.999s to 3.001s (2.00 ms)");
		await expectTexts(page, "#waits tbody tr", "1.00 ms 1.00 ms 1 2.00 ms lock take holder");
		await page.click("#clear-range");
		await page.click("#track-names :text('holder')");
		await expectTexts(page, "#summary", "wall-time: 4.00 s; recorded for 4.00 s");
		await page.mouse.move(700, (await page.locator("#timeline").boundingBox())?.y ?? 0);
		await page.mouse.wheel(0, -200);
		await page.waitForURL(/window=/);
	},

	async seconds(page) {
		await page.click("#waits-tab");
		await expectTexts(page, "#waits tbody tr", "300 ms 3 – read main");
		assert.match(
			await page.innerText("#waits .note"),
			/from runnable. Times are by the second/,
		);
		await expectTexts(page, "#track-names button", "thread0 (0)");
		await page.selectOption("#event", "misses");
		await expectTexts(page, "#track-names button", "thread0 (0)");
		await expectTexts(page, "#waits .note", "The waits are under the event wall-time.");
	},

	/** Prints the rows of the Waits tab: function, caller and count. */
	async waits(page) {
		await page.click("#waits-tab");
		const cells = await textsOf(page, "#waits td");
		for (let at = 0; at < cells.length; at += 7)
			console.log(cells[at + 4], cells[at + 5], cells[at + 2].replaceAll(",", ""));
	},

	async address(page) {
		await clickFrame(page, 3, 0.6);
		await dragTimeline(page, 0.1, 0.1);
		await dragTimeline(page, 0.3, 0.6);
		assert.equal(await stackAt(page, 0.05), "app;main;save;copy");
		await page.click("#clear-range");
		assert.equal(await stackAt(page, 0.05), "app;main;save;copy");
		await page.goBack();
		await expectTexts(page, "#range", "From 1s to 3s");
		await page.selectOption("#process", "app (0)");
		await page.click("#functions-tab");
		await page.locator("#search").pressSequentially("write");
		const link = page.url();
		await page.goBack();
		assert.equal(await page.inputValue("#search"), "");
		await page.goBack();
		assert(await page.isVisible("#flame"));

		await page.goto("about:blank");
		await page.goto(link);
		await page.waitForSelector("body.ready");
		await expectTexts(page, "#functions td.name:visible", "disk_write", "sys_write");
		await expectTexts(
			page,
			"#process :checked, #range, #details .name",
			"app (0)",
			"From 1s to 3s",
			"save",
		);
		await page.click("#flame-tab");
		await page.click("#clear-range");
		await page.reload();
		await page.waitForSelector("body.ready");
		assert.equal(await stackAt(page, 0.05), "app;main;save;copy");

		await page.goto(
			link.replace(/#.*/, "#tab=x&event=9&zoom=1.x&range=3_1&thread=99&label.a=b"),
		);
		await expectTexts(page, "#summary", "cpu-clock: 100 samples, 100 ms; recorded for 4.00 s");
	},

	async runtime(page) {
		const isOn = (/** @type {boolean} */ state) =>
			page.waitForSelector(`body.ready #hide-runtime[aria-pressed="${state}"]`);
		assert.equal(await stackAt(page, 0.9), "python3;Py_RunMain;py::main;PyEval");
		await page.click("#functions-tab");
		await page.click("#hide-runtime");
		await isOn(true);
		await expectTexts(page, "#functions td.name:visible", "py::hot", "py::main");
		assert.match((await textsOf(page, "#remarks li")).join(), /--hide-runtime/);
		await page.click("#flame-tab");
		await page.reload();
		await isOn(true);
		assert.equal(await stackAt(page, 0.1), "python3;py::main;py::hot");
		await press(page, "r");
		await isOn(false);
		await page.evaluate(() => history.back());
		await isOn(true);
	},

	async needle(page) {
		await page.fill("#search", "needle");
		assert.equal(await colourAt(page, 4, 0.5), "pink");
		await press(page, "Enter");
		assert.equal(await stackAt(page, 0.5), "app;main;b;c;needle");
		await page.click("#invert");
		await page.fill("#search", "/^b$/");
		await page.click("#details .link");
		await page.click("#hottest .entry");
		assert.equal(await stackAt(page, 0.5), "needle;c;b;main;app");
		await page.fill("#search", "ap");
		await expectTexts(page, "#matches", "1 module");
		await page.fill("#search", "needle");
		await page.click("#modules-tab");
		await expectTexts(page, "#modules td.number", "1", "1");
	},

	async narrow(page) {
		for (const width of [1024, 390]) {
			await page.setViewportSize({ width, height: 760 });
			await page.click("#functions-tab");
			await page.click("#functions td.name");
			await expectWhole(page, "#functions td.name");
			await page.click("#hot-lines .entry");
			assert.match((await textsOf(page, "#lines tr.chosen:focus")).join(), /\.c:99/);
			await expectWhole(page, "#lines td.name");
			await page.click("#waits-tab");
			await expectWhole(page, "#waits td.name");
		}
	},

	async origins(page) {
		await page.click("#calls-tab");
		await expectTexts(page, ".callers .origin", "5 calls, 50 ns, max 10 ns load a.c:99");
		await expectTexts(
			page,
			".backtraces .origin",
			"5 calls, 50 ns, max 10 ns load a.c:99 main a.c:99",
		);
	},

	/** Also prints how long each step took. */
	async crowd(page) {
		const { figures, timed } = await stopwatch(page);
		assert.equal(await page.locator("#track-names button").count(), 1000);
		await timed("range", () => dragTimeline(page, 0.5025, 0.5025));
		await expectTexts(page, "#range", "From 5s to 5.05s (50.0 ms)");
		await timed("zoom", () => page.click("#zoom-range"));
		await timed("all", () => page.click("#clear-range"));
		await timed("scroll", () =>
			page.locator("#tracks").evaluate((tracks) => tracks.scrollBy(0, 9000)),
		);
		await timed("search", () => page.fill("#search", "f"));
		await timed("table", () => page.click("#functions-tab"));
		await timed("thread", () => page.selectOption("#thread", { index: 7 }));
		console.log(figures.join(", "));
		console.log((await textsOf(page, "#summary, #remarks li")).join("\n"));
	},

	async remarks(page) {
		await expectTexts(
			page,
			"#remarks li",
			`Counted only what passes the filter --focus ${MARKUP}`,
			"warning: it rained",
		);
	},

	async empty(page) {
		await expectTexts(page, "[role=tab]", "Info");
		await expectTexts(page, "#summary", "No samples; recorded for 4.00 s");
		assert((await page.innerText("#info")).includes("Test CPU"));
	},

	async damaged(page, problems) {
		assert.match(await page.innerText("#summary"), /^This file is damaged or cut short/);
		await page.close();
		problems.length = 0;
	},
};

const [file, scenario] = process.argv.slice(2);
await withPage(file, scenarios[scenario]);
