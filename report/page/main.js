// report/page is the script of opexport's HTML page. It reads only the data embedded in the page,
// and makes no request. This module assembles the views and binds the global keys.

import { Address } from "./address.js";
import { callsView } from "./calls_view.js";
import { unpackData } from "./data.js";
import { Details } from "./details.js";
import { byId, findAs, isBrowserKey, onKeys } from "./dom.js";
import { FlameView } from "./flame_view.js";
import { Header } from "./header.js";
import { infoView } from "./info.js";
import { Model } from "./model.js";
import { RuntimeSwitch } from "./runtime_switch.js";
import { functionsView, linesView, modulesView } from "./table_views.js";
import { Tabs } from "./tabs.js";
import { Timeline } from "./timeline.js";
import { waitsView } from "./waits_view.js";

/** @import {View} from "./tabs.js" */

class Page {
	#help = findAs("help", HTMLDialogElement);
	#model;
	#header;
	#timeline;
	#details;
	#flame;
	#tabs;
	#runtime;

	/**
	 * @param {Model} model
	 * @param {RuntimeSwitch} runtime
	 */
	constructor(model, runtime) {
		this.#model = model;
		this.#runtime = runtime;
		this.#header = new Header(model);
		this.#timeline = new Timeline(model);
		this.#details = new Details(model, {
			showMatch: (func) => this.#showMatch(func),
			showLine: (line) => {
				model.setSight({ tab: "lines", line });
				this.#tabs.view.focus();
			},
		});
		this.#flame = new FlameView(model);
		this.#tabs = new Tabs(model, this.#makeViews());
		const address = new Address(model, runtime);
		model.onChange = () => {
			this.#render();
			address.save();
		};
		this.#followSystemTheme();
		byId("theme").onclick = () => this.#switchTheme();
		byId("show-details").onclick = () => this.#toggleDetails();
		byId("show-help").onclick = () => this.#help.showModal();
		byId("close-help").onclick = () => this.#help.close();
		document.onkeydown = (event) => this.#onKey(event);
		onKeys(this.#header.searchBox, {
			Enter: (event) => this.#chooseMatch(event.shiftKey ? -1 : 1),
			ArrowDown: () => this.#tabs.view.focus(),
			Escape: () => {
				model.update({ search: "" });
				this.#tabs.view.focus();
			},
		});
		address.load();
		if (model.sight.line >= 0) this.#tabs.view.focus();
	}

	#makeViews() {
		const model = this.#model;
		const listFunctions = (/** @type {string} */ module) => {
			model.update({ search: module, sight: { tab: "functions" } });
			this.#tabs.view.focus();
		};
		/** @type {Map<string, View>} */
		const views = new Map();
		if (model.data.rows.node.length) {
			views.set("flame", this.#flame);
			views.set("functions", functionsView(model));
			views.set("modules", modulesView(model, listFunctions));
		}
		if (model.data.lines.length) views.set("lines", linesView(model));
		if (model.data.sites.length) views.set("waits", waitsView(model));
		if (model.data.calls.length) views.set("calls", callsView(model));
		return views.set("info", infoView(model.data));
	}

	#render() {
		const { hidesDetails } = this.#model.sight;
		byId("details").hidden = hidesDetails;
		byId("show-details").ariaPressed = String(!hidesDetails);
		this.#tabs.arrange();
		this.#header.render();
		this.#timeline.render();
		this.#details.render();
		this.#tabs.view.render();
	}

	#followSystemTheme() {
		const dark = matchMedia("(prefers-color-scheme: dark)");
		document.documentElement.classList.toggle("dark", dark.matches);
		dark.onchange = () => this.#switchTheme(dark.matches);
	}

	/** @param {boolean} [isDark] */
	#switchTheme(isDark) {
		document.documentElement.classList.toggle("dark", isDark);
		this.#render();
	}

	#toggleDetails() {
		this.#model.setSight({ hidesDetails: !this.#model.sight.hidesDetails });
	}

	/** @param {string} id */
	#goTo(id) {
		this.#tabs.show(id);
		this.#tabs.view.focus();
	}

	/** @param {1 | -1} direction */
	#chooseMatch(direction) {
		const matches = this.#header.matches();
		const next = matches.at((matches.indexOf(this.#model.chosen) + direction) % matches.length);
		if (next !== undefined) this.#showMatch(next);
	}

	/** @param {number} func */
	#showMatch(func) {
		if (this.#tabs.current === "flame") this.#flame.reveal(func);
		else this.#model.choose(func);
	}

	#undo() {
		const model = this.#model;
		if (this.#tabs.current === "flame" && this.#flame.resetZoom()) return;
		if (model.search) model.update({ search: "" });
		else if (model.chosen >= 0) model.choose(-1);
		else if (model.filter.range) model.setFilter({ range: null });
		else if (model.filter.thread >= 0) model.setFilter({ thread: -1 });
		else model.setSight({ window: null });
	}

	/** @param {KeyboardEvent} event */
	#onKey(event) {
		const isTyping =
			event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
		if (isTyping || isBrowserKey(event) || this.#help.open) return;
		/** @type {Map<string, () => void>} */
		const actions = new Map([
			["/", () => this.#header.searchBox.select()],
			["?", () => this.#help.showModal()],
			["escape", () => this.#undo()],
			["d", () => this.#toggleDetails()],
			["r", () => this.#runtime.toggle()],
			["t", () => this.#switchTheme()],
		]);
		this.#tabs.ids.forEach((id, index) => actions.set(String(index + 1), () => this.#goTo(id)));
		if (this.#tabs.current === "flame") {
			actions.set("i", () => this.#flame.toggle("inverted"));
			actions.set("w", () => this.#flame.toggle("widestFirst"));
		}
		if (!byId("details").contains(document.activeElement) && this.#tabs.current !== "info") {
			actions.set("arrowdown", () => this.#tabs.view.focus());
		}
		const action = actions.get(event.key.toLowerCase());
		if (!action) return;
		event.preventDefault();
		action();
	}
}

try {
	const runtime = new RuntimeSwitch();
	new Page(new Model(await unpackData(runtime.packedData)), runtime);
	document.body.classList.add("ready");
} catch (error) {
	byId("summary").textContent =
		`This file is damaged or cut short, or the browser is from before 2023 (${error}).`;
	document.body.classList.add("failed");
	throw error;
}
