// A table that sorts by any column, shows its rows a page at a time, and works from the keyboard.

import { clamp, make, onKeys } from "./dom.js";
import { formatCount } from "./format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {"number" | "share" | "text" | "name" | "chart"} style Text sorts upwards at first.
 * @property {boolean} [isMinor] It gives way to the names where room is short.
 * @property {(row: Row) => number | string} value
 * @property {(row: Row) => (Node | string)[]} cell
 */

const ROWS_AT_A_TIME = 100;

/** @param {{style: string, isMinor?: boolean}} column */
function classOfColumn({ style, isMinor }) {
	return isMinor ? `${style} minor` : style;
}

/** @template Row */
export class SortedTable {
	#body = make("tbody", "");
	#more = make("button", "more-rows");
	#note = make("p", "note");
	/** @type {Row[]} */
	#rows = [];
	/** @type {(row: Row) => boolean} */
	isChosen = () => false;
	/** The row that takes the focus, in place of the first. @type {(row: Row) => boolean} */
	isSought = () => false;
	#isDescending = true;
	#headings;
	#columns;
	#sortedBy;

	/**
	 * @param {HTMLElement} parent
	 * @param {Column<Row>[]} columns
	 * @param {(row: Row) => void} open
	 * @param {number} [sortedBy]
	 */
	constructor(parent, columns, open, sortedBy = 0) {
		this.#columns = columns;
		this.#sortedBy = sortedBy;
		this.#headings = columns.map((column, index) => {
			const button = make("button", "", column.title);
			button.onclick = () => {
				this.#isDescending =
					index === this.#sortedBy
						? !this.#isDescending
						: !["text", "name"].includes(column.style);
				this.#sortedBy = index;
				this.#refill();
			};
			return make("th", classOfColumn(column), button);
		});
		const table = make(
			"table",
			"",
			make("thead", "", make("tr", "", ...this.#headings)),
			this.#body,
		);
		parent.append(table, this.#more, this.#note);
		this.#more.onclick = () => this.#focusRow(this.#body.rows.length);
		const current = () => document.activeElement?.closest("tr")?.sectionRowIndex ?? 0;
		this.#body.onclick = (event) => {
			const line = event.target instanceof Element && event.target.closest("tr");
			if (line) open(this.#rows[line.sectionRowIndex]);
		};
		onKeys(this.#body, {
			ArrowDown: () => this.#focusRow(current() + 1),
			ArrowUp: () => this.#focusRow(current() - 1),
			Home: () => this.#focusRow(0),
			Enter: () => open(this.#rows[current()]),
		});
	}

	/**
	 * @param {Row[]} rows
	 * @param {string} note
	 */
	show(rows, note) {
		this.#rows = rows;
		this.#note.textContent = note;
		this.#refill();
	}

	markChosen() {
		for (const line of this.#body.rows)
			line.classList.toggle("chosen", this.isChosen(this.#rows[line.sectionRowIndex]));
	}

	focus() {
		this.#focusRow(
			Math.max(
				0,
				this.#rows.findIndex((row) => this.isSought(row)),
			),
		);
	}

	/** @param {number} wanted */
	#focusRow(wanted) {
		const index = clamp(wanted, 0, this.#rows.length - 1);
		while (index >= this.#body.rows.length && this.#rows.length) this.#addRows();
		for (const line of this.#body.rows) line.tabIndex = line.sectionRowIndex === index ? 0 : -1;
		this.#body.rows[index]?.focus();
	}

	#refill() {
		const { value } = this.#columns[this.#sortedBy];
		const sign = this.#isDescending ? -1 : 1;
		this.#rows = this.#rows
			.map((row) => ({ row, key: value(row) }))
			.sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0))
			.map(({ row }) => row);
		this.#headings.forEach((heading, index) => {
			heading.ariaSort =
				index !== this.#sortedBy ? null : this.#isDescending ? "descending" : "ascending";
		});
		this.#body.replaceChildren();
		this.#addRows();
	}

	#addRows() {
		const shown = this.#body.rows.length;
		for (const row of this.#rows.slice(shown, shown + ROWS_AT_A_TIME)) {
			const line = make(
				"tr",
				"",
				...this.#columns.map((column) =>
					make("td", classOfColumn(column), ...column.cell(row)),
				),
			);
			line.tabIndex = this.#body.firstChild ? -1 : 0;
			this.#body.append(line);
		}
		const rest = this.#rows.length - this.#body.rows.length;
		this.#more.hidden = !rest;
		this.#more.textContent = `Show more (${formatCount(rest)} left)`;
		this.markChosen();
	}
}
