// The side panel: the chosen function with its callers, callees and lines, or else the hottest.

import { noAmount } from "./amounts.js";
import { shareBar } from "./columns.js";
import { functionCard } from "./describe.js";
import { byId, clipped, clippedAtStart, make, onKeys } from "./dom.js";
import { formatCount } from "./format.js";
import { lineLabel } from "./table_views.js";
import { functionOfWait, sumWaits } from "./waits_view.js";

/** @import {Amount} from "./amounts.js" */
/** @import {Model} from "./model.js" */
/** @import {WaitSum} from "./waits_view.js" */

/** @typedef {{label: string, func: number, amount: Amount, line?: number, wait?: WaitSum}} Entry */
/** @typedef {{showMatch: (func: number) => void, showLine: (line: number) => void}} Links */

export class Details {
	#panel = byId("details");
	/** @type {unknown[]} */
	#sources = [];
	#model;
	#links;

	/**
	 * @param {Model} model
	 * @param {Links} links
	 */
	constructor(model, links) {
		this.#links = links;
		this.#model = model;
		const step = (/** @type {number} */ by) => {
			const buttons = [...this.#panel.querySelectorAll("button")];
			buttons[buttons.findIndex((button) => button === document.activeElement) + by]?.focus();
		};
		onKeys(this.#panel, { ArrowDown: () => step(1), ArrowUp: () => step(-1) });
	}

	render() {
		const { aggregate, search, chosen } = this.#model;
		const sources = [aggregate, search, chosen];
		if (this.#panel.hidden || sources.every((source, i) => source === this.#sources[i])) return;
		this.#sources = sources;
		const hadFocus = this.#panel.contains(document.activeElement);
		this.#panel.replaceChildren(...(chosen < 0 ? this.#hottest() : this.#about(chosen)));
		if (hadFocus) this.#panel.querySelector("button")?.focus();
	}

	/**
	 * @param {number} func
	 * @param {Amount} amount
	 * @returns {Entry}
	 */
	#entry(func, amount) {
		return { label: this.#model.nameOf(func), func, amount };
	}

	/** Every wait ends in the scheduler, so waits go by the call that entered them, and not by self. */
	#waitsAndRunning() {
		const model = this.#model;
		const waits = sumWaits(model).map((wait) => {
			const weight = wait.blocked + wait.runnable;
			const amount = { ...noAmount(), weight, waiting: weight, runnable: wait.runnable };
			return { label: `${wait.caller}: ${wait.name}`, func: -1, amount, wait };
		});
		const running = model.aggregate
			.functions()
			.filter(({ self }) => self.weight > self.waiting)
			.map(({ id, self }) =>
				this.#entry(id, { ...noAmount(), weight: self.weight - self.waiting }),
			);
		return [
			this.#list("longest-waits", "Waits, by caller", waits, 5),
			this.#list("hottest", "Running, by self", running, 20),
		];
	}

	#hottest() {
		const model = this.#model;
		if (model.aggregate.whole.waiting && !model.search) return this.#waitsAndRunning();
		const entries = model.aggregate
			.functions()
			.filter(
				({ id, self }) =>
					model.isFound(id) && (model.search || self.count || self.oldCount),
			)
			.map(({ id, self, total }) => this.#entry(id, model.search ? total : self));
		const title = model.search
			? "Matches, by total"
			: model.compares
				? "Largest changes, by self"
				: "Hottest functions, by self";
		return [this.#list("hottest", title, entries, 25)];
	}

	/** @param {number} func */
	#about(func) {
		const model = this.#model;
		const back = make("button", "link", model.search ? "‹ Matches" : "‹ All functions");
		back.onclick = () => model.choose(-1);
		const cost = model.aggregate.frames().find(({ id }) => id === func);
		if (!cost)
			return [
				back,
				make("h2", "name", model.nameOf(func)),
				make("p", "note", "None of its samples pass the filters."),
			];
		/** @type {HTMLElement[]} */
		const parts = [back, ...functionCard(model, func, cost.total, cost.self)];
		if (model.data.isFlat) {
			parts.push(make("p", "note", "To see callers and callees, record with operf -g."));
		} else {
			for (const relation of /** @type {const} */ (["callers", "callees"])) {
				const entries = model.aggregate
					.relatives(func, relation)
					.map(({ id, amount }) => this.#entry(id, amount));
				if (entries.length)
					parts.push(
						this.#list(
							relation,
							relation === "callers" ? "Callers" : "Callees",
							entries,
							10,
						),
					);
			}
		}
		const lines = model.aggregate
			.lines()
			.filter(({ id }) => model.data.lines[id].func === func)
			.map(({ id, amount }) => ({ label: lineLabel(model, id), func, amount, line: id }));
		return lines.length ? [...parts, this.#list("hot-lines", "Lines", lines, 10)] : parts;
	}

	/**
	 * Shares are of the whole profile, but bars are beside the list's largest.
	 * @param {string} id
	 * @param {string} title
	 * @param {Entry[]} entries
	 * @param {number} limit
	 * @returns {HTMLElement}
	 */
	#list(id, title, entries, limit) {
		const model = this.#model;
		const heat = (/** @type {Entry} */ { amount }) =>
			Math.abs(amount.weight - amount.oldWeight);
		entries.sort((a, b) => heat(b) - heat(a));
		const section = make("section", "", make("h3", "", title));
		section.id = id;
		for (const { label, func, amount, line, wait } of entries.slice(0, limit)) {
			const bar = shareBar(model, amount, entries[0].amount, model.placeOf(func).kind);
			const button = make(
				"button",
				"entry",
				bar,
				" ",
				(line === undefined ? clipped : clippedAtStart)(label),
			);
			button.onclick = () => {
				if (line !== undefined) this.#links.showLine(line);
				else if (wait) model.choose(functionOfWait(model, wait));
				else if (model.search && id === "hottest") this.#links.showMatch(func);
				else model.choose(func);
			};
			section.append(button);
		}
		if (entries.length > limit) {
			const more = make("button", "link", `${formatCount(entries.length - limit)} more`);
			more.onclick = () => {
				const longer = this.#list(id, title, entries, limit * 4);
				section.replaceWith(longer);
				longer.querySelectorAll("button")[limit].focus();
			};
			section.append(more);
		}
		if (!entries.length) section.append(make("p", "note", "None."));
		return section;
	}
}
