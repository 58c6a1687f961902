// The row of tabs. Only the view in sight is kept up to date.

import { byId, onKeys } from "./dom.js";

/** @import {Model} from "./model.js" */

/** @typedef {{render: () => void, focus: () => void}} View */

export class Tabs {
	#views;

	#model;

	/**
	 * @param {Model} model
	 * @param {Map<string, View>} views By the ids of their panels. Other tabs are removed.
	 */
	constructor(model, views) {
		this.#model = model;
		this.#views = views;
		this.ids = [...views.keys()];
		for (const tab of byId("tabs").querySelectorAll("button")) {
			const id = tab.getAttribute("aria-controls") ?? "";
			if (!views.has(id)) tab.remove();
			tab.title = `Key: ${this.ids.indexOf(id) + 1}`;
			tab.onclick = () => this.show(id);
		}
		const step = (/** @type {number} */ by) => {
			this.show(
				this.ids[(this.ids.indexOf(this.current) + by + this.ids.length) % this.ids.length],
			);
			byId(`${this.current}-tab`).focus();
		};
		onKeys(byId("tabs"), { ArrowLeft: () => step(-1), ArrowRight: () => step(1) });
	}

	get view() {
		return /** @type {View} */ (this.#views.get(this.current));
	}

	get current() {
		const { tab } = this.#model.sight;
		return this.#views.has(tab) ? tab : this.ids[0];
	}

	/** @param {string} id */
	show(id) {
		this.#model.setSight({ tab: id === this.ids[0] ? "" : id });
	}

	/** Puts the current view in sight, but does not render it. */
	arrange() {
		const shown = this.current;
		if (document.body.dataset.view === shown) return;
		document.body.dataset.view = shown;
		for (const id of this.ids) {
			byId(id).hidden = id !== shown;
			byId(`${id}-tab`).ariaSelected = String(id === shown);
			byId(`${id}-tab`).tabIndex = id === shown ? 0 : -1;
		}
		byId("tooltip").hidden = true;
	}
}
