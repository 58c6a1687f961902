// The flame graph's zoom, pointer and keys. Its canvas is only as tall as the window.

import { pathToFunction, rootBox } from "./boxes.js";
import { describeAmount, functionCard, showTooltip } from "./describe.js";
import { byId, findAs, freshContext, make, onKeys } from "./dom.js";
import { FlamePainter, ROW_HEIGHT, layOutFlame } from "./flame_paint.js";
import { Palette, legendOf } from "./palette.js";

/** @import {Box} from "./boxes.js" */
/** @import {Extent, Placed} from "./flame_paint.js" */
/** @import {Model} from "./model.js" */

/** In pixels. A match that is narrower is zoomed to. */
const READABLE_WIDTH = 80;
const ZOOM_MILLISECONDS = 160;
/** How far below the window the graph is laid out. It grows as it is scrolled. */
const ROWS_AHEAD = 150;

export class FlameView {
	#canvas = findAs("flame-canvas", HTMLCanvasElement);
	#scroller = byId("flame-scroller");
	#options = { inverted: false, widestFirst: false };
	/** @type {Placed[][]} */
	#rows = [];
	/** @type {Box | null} */
	#hovered = null;
	/** @type {{from: Extent, began: number} | null} */
	#motion = null;
	/** The path that the zoom was last found by. @type {number[]} */
	#path = [];
	#model;
	#aggregate;
	#root;
	#zoom;
	#cursor;

	/** @param {Model} model */
	constructor(model) {
		this.#model = model;
		this.#aggregate = model.aggregate;
		this.#root = this.#zoom = this.#cursor = rootBox(model.aggregate, this.#options);
		const kinds = ["user", "kernel", "module", "recorder", "idle"].filter((kind) =>
			model.data.places.some((place) => place.kind === kind),
		);
		if (model.data.sites.length)
			kinds.push(...(model.hasStates ? ["blocked", "runnable"] : ["waiting"]));
		byId("flame-legend").append(
			...legendOf(model.compares ? ["less", "noise", "more"] : kinds),
		);
		byId("zoom-out").onclick = () => this.resetZoom();
		byId("invert").onclick = () => this.toggle("inverted");
		byId("by-size").onclick = () => this.toggle("widestFirst");
		this.#scroller.onscroll = this.#canvas.onfocus = this.#canvas.onblur = () => this.#draw();
		new ResizeObserver(() => this.#draw()).observe(this.#scroller);
		this.#canvas.onpointermove = (event) => this.#hover(event, this.#boxAt(event));
		this.#canvas.onpointerleave = (event) => this.#hover(event, null);
		this.#canvas.onclick = (event) => {
			const box = this.#boxAt(event);
			this.#hover(event, null);
			if (box) this.#zoomTo(box);
		};
		onKeys(this.#canvas, {
			ArrowUp: () => this.#moveTo(this.#cursor.parent),
			ArrowDown: () => this.#moveTo(this.#widestChild()),
			ArrowLeft: () => this.#moveTo(this.#neighbour(-1)),
			ArrowRight: () => this.#moveTo(this.#neighbour(1)),
			Enter: () => this.#zoomTo(this.#cursor),
			Backspace: () => this.#zoomTo(this.#zoom.parent ?? this.#root),
		});
	}

	focus() {
		this.#canvas.focus({ preventScroll: true });
	}

	render() {
		const { aggregate, sight } = this.#model;
		const { inverted, widestFirst } = sight;
		const isTurned = inverted !== this.#options.inverted;
		const isStale =
			aggregate !== this.#aggregate || isTurned || widestFirst !== this.#options.widestFirst;
		if (isStale) {
			this.#options = { inverted, widestFirst };
			this.#aggregate = aggregate;
			this.#root = rootBox(aggregate, this.#options);
			this.#cursor = this.#root.find(isTurned ? [] : this.#cursor.path);
			this.#hovered = this.#motion = null;
		}
		if (isTurned) this.#scroller.scrollTop = 0;
		if (isStale || sight.zoom !== this.#path) this.#zoom = this.#root.find(sight.zoom);
		const isRestored = sight.zoom.join() !== this.#path.join();
		this.#path = sight.zoom;
		byId("invert").ariaPressed = String(inverted);
		byId("by-size").ariaPressed = String(widestFirst);
		if (isRestored) this.#scrollTo(this.#zoom);
		this.#draw();
	}

	/** @param {"inverted" | "widestFirst"} option */
	toggle(option) {
		const { inverted, widestFirst } = this.#model.sight;
		this.#model.setSight(
			option === "inverted"
				? { inverted: !inverted, zoom: [] }
				: { widestFirst: !widestFirst },
		);
	}

	/** Gives whether there was a zoom to undo. */
	resetZoom() {
		if (!this.#path.length) return false;
		this.#zoomTo(this.#root);
		return true;
	}

	/**
	 * Chooses a function and brings its widest box into sight, zooming only as far as that takes.
	 * @param {number} func
	 */
	reveal(func) {
		const box = this.#root.find(pathToFunction(this.#aggregate, func, this.#options.inverted));
		let zoom = box;
		while (
			zoom.parent &&
			(box.size / zoom.parent.size) * this.#scroller.clientWidth >= READABLE_WIDTH
		)
			zoom = zoom.parent;
		this.#path = zoom.path;
		this.#zoom = zoom;
		this.#scrollTo(box);
		this.#model.setSight({ zoom: this.#path, chosen: func, line: -1 });
	}

	/** @param {Box} box */
	#zoomTo(box) {
		if (!matchMedia("(prefers-reduced-motion)").matches)
			this.#motion = { from: this.#extent(), began: performance.now() };
		this.#model.setSight({ zoom: box.path, chosen: box.func, line: -1 });
		if (this.#cursor !== box) this.#moveTo(box);
	}

	/** @returns {Extent} */
	#extent() {
		const { start, size } = this.#zoom;
		const progress = this.#motion
			? (performance.now() - this.#motion.began) / ZOOM_MILLISECONDS
			: 1;
		if (!this.#motion || progress >= 1) {
			this.#motion = null;
			return { start, size };
		}
		const { from } = this.#motion;
		const rest = (1 - progress) ** 3;
		return {
			start: start + (from.start - start) * rest,
			size: size + (from.size - size) * rest,
		};
	}

	/** @param {Box | null | undefined} box */
	#moveTo(box) {
		if (!box) return;
		this.#scrollTo(box);
		this.#model.choose(box.func);
	}

	/** @param {Box} box Which gets the cursor. */
	#scrollTo(box) {
		this.#cursor = box;
		const top = box.depth * ROW_HEIGHT;
		// The graph is laid out only a little past the window, and the box may lie beyond that.
		const spacer = byId("flame-height");
		spacer.style.height = `${Math.max(spacer.clientHeight, top + 2 * ROW_HEIGHT)}px`;
		const { scrollTop, clientHeight } = this.#scroller;
		this.#scroller.scrollTop = Math.min(
			top,
			Math.max(scrollTop, top + 2 * ROW_HEIGHT - clientHeight),
		);
	}

	/** Above the zoomed box, this gives the child on the path to that box. */
	#widestChild() {
		const children = (this.#rows[this.#cursor.depth + 1] ?? []).map(({ box }) => box);
		return children
			.filter((box) => box.parent === this.#cursor)
			.sort((a, b) => b.size - a.size)[0];
	}

	/** @param {1 | -1} direction */
	#neighbour(direction) {
		const boxes = (this.#rows[this.#cursor.depth] ?? []).map(({ box }) => box);
		const { start } = this.#cursor;
		return direction > 0
			? boxes.find((box) => box.start > start)
			: boxes.findLast((box) => box.start < start);
	}

	/** @param {MouseEvent} event */
	#boxAt({ offsetX, offsetY }) {
		const row = this.#rows[Math.floor((offsetY + this.#scroller.scrollTop) / ROW_HEIGHT)];
		return row?.find(({ left, right }) => left <= offsetX && offsetX < right)?.box ?? null;
	}

	/**
	 * @param {MouseEvent} event
	 * @param {Box | null} box
	 */
	#hover(event, box) {
		showTooltip(
			event,
			box ? functionCard(this.#model, box.func, box.seed.amount, box.seed.self) : [],
		);
		if (box === this.#hovered) return;
		this.#hovered = box;
		this.#canvas.style.cursor = box ? "pointer" : "";
		this.#draw();
	}

	#describeCursor() {
		const { func, seed } = this.#cursor;
		const name = make("b", "", this.#model.nameOf(func));
		const text = ` ${describeAmount(this.#model, seed.amount)}`;
		// A screen reader announces every write to a live region, so equal text is not rewritten.
		if (byId("frame").textContent !== name.textContent + text)
			byId("frame").replaceChildren(name, text);
		findAs("zoom-out", HTMLButtonElement).disabled = !this.#path.length;
	}

	#draw() {
		const { clientWidth, clientHeight } = this.#scroller;
		if (!clientWidth) return;
		const rowLimit = (this.#scroller.scrollTop + clientHeight) / ROW_HEIGHT + ROWS_AHEAD;
		this.#rows = this.#root.size
			? layOutFlame(this.#root, this.#extent(), clientWidth, rowLimit)
			: [];
		byId("flame-height").style.height =
			`${Math.max(clientHeight, (this.#rows.length + 1) * ROW_HEIGHT)}px`;
		this.#canvas.style.height = `${clientHeight}px`;
		const context = freshContext(this.#canvas, clientWidth, clientHeight);
		const cursor = this.#canvas.matches(":focus-visible") ? this.#cursor : null;
		const painter = new FlamePainter(context, this.#model, {
			zoom: this.#zoom,
			marked: [this.#hovered, cursor],
		});
		const { scrollTop } = this.#scroller;
		this.#rows.forEach((row, depth) => {
			const top = depth * ROW_HEIGHT - scrollTop;
			if (top > -ROW_HEIGHT && top < clientHeight) painter.paintRow(row, top);
		});
		this.#rows.forEach((row, depth) => {
			const top = depth * ROW_HEIGHT - scrollTop;
			if (top > -2 * ROW_HEIGHT && top < clientHeight) painter.paintHiddenMatches(row, top);
		});
		if (!this.#rows.length) {
			context.fillStyle = new Palette().colour("muted");
			context.fillText("No samples pass these filters.", 0, ROW_HEIGHT);
		}
		this.#describeCursor();
		if (this.#motion) requestAnimationFrame(() => this.#draw());
	}
}
