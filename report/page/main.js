// report/page is the script of opexport's HTML page. It reads only the data embedded in the page,
// and makes no request. This module assembles the views and binds the global keys.

import { callsView } from "./calls_view.js";
import { unpackData } from "./data.js";
import { Details } from "./details.js";
import { byId, findAs, isBrowserKey, onKeys } from "./dom.js";
import { FlameView } from "./flame_view.js";
import { Header } from "./header.js";
import { infoView } from "./info.js";
import { Model } from "./model.js";
import { functionsView, linesView, modulesView } from "./table_views.js";
import { Tabs } from "./tabs.js";
import { Timeline } from "./timeline.js";

/** @import {View} from "./tabs.js" */

class Page {
	#help = findAs("help", HTMLDialogElement);
	#model;
	#header;
	#timeline;
	#details;
	#flame;
	#tabs;

	/** @param {Model} model */
	constructor(model) {
		this.#model = model;
		this.#header = new Header(model);
		this.#timeline = new Timeline(model);
		this.#details = new Details(model);
		this.#flame = new FlameView(model);
		this.#tabs = new Tabs(this.#makeViews());
		model.onChange = () => this.#render();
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
				this.#header.search("");
				this.#tabs.view.focus();
			},
		});
		this.#tabs.show(this.#tabs.current);
		this.#render();
	}

	#makeViews() {
		const model = this.#model;
		const listFunctions = (/** @type {string} */ module) => {
			this.#header.search(module);
			this.#goTo("functions");
		};
		/** @type {Map<string, View>} */
		const views = new Map();
		if (model.data.rows.node.length) {
			views.set("flame", this.#flame);
			views.set("functions", functionsView(model));
			views.set("modules", modulesView(model, listFunctions));
		}
		if (model.data.lines.length) views.set("lines", linesView(model));
		if (model.data.calls.length) views.set("calls", callsView(model));
		return views.set("info", infoView(model.data));
	}

	#render() {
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
		byId("details").hidden = !byId("details").hidden;
		byId("show-details").ariaPressed = String(!byId("details").hidden);
		this.#render();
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
		if (next !== undefined) this.#model.choose(next);
	}

	#undo() {
		const model = this.#model;
		if (this.#tabs.current === "flame" && this.#flame.resetZoom()) return;
		if (model.search) this.#header.search("");
		else if (model.chosen >= 0) model.choose(-1);
		else if (model.filter.range) model.setFilter({ range: null });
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
	new Page(new Model(await unpackData(byId("data").textContent ?? "")));
	document.body.classList.add("ready");
} catch (error) {
	byId("summary").textContent =
		`This file is damaged or cut short, or the browser is from before 2023 (${error}).`;
	document.body.classList.add("failed");
	throw error;
}
