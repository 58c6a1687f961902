// Finding and making elements. Text is only ever added as text.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function findAs(id, type) {
	const element = document.getElementById(id);
	if (!(element instanceof type)) throw new Error(`its part "${id}" is missing`);
	return element;
}

/** @param {string} id */
export function byId(id) {
	return findAs(id, HTMLElement);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
	const element = document.createElement(tag);
	if (className) element.className = className;
	element.append(...children);
	return element;
}

/**
 * Text that may be cut short, and so has itself for a tooltip.
 * @param {string} text
 */
export function clipped(text) {
	const element = make("span", "clipped", text);
	element.title = text;
	return element;
}

/**
 * The same, but it loses its start, so that a line keeps its number.
 * @param {string} text
 */
export function clippedAtStart(text) {
	const element = make("span", "clipped at-start", make("bdi", "", text));
	element.title = text;
	return element;
}

/**
 * Clears a canvas and gives it a size in CSS pixels, sharp on any screen.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
	canvas.width = Math.round(width * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	const context = canvas.getContext("2d");
	if (!context) throw new Error("this browser cannot draw on a canvas");
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
	context.textBaseline = "middle";
	return context;
}

/** @param {KeyboardEvent} event */
export function isBrowserKey(event) {
	return event.ctrlKey || event.metaKey || event.altKey;
}

/**
 * Runs the action of a key that is pressed in an element, and keeps the key from all else.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
export function onKeys(element, actions) {
	element.addEventListener("keydown", (event) => {
		if (isBrowserKey(event) || !Object.hasOwn(actions, event.key)) return;
		event.preventDefault();
		event.stopPropagation();
		actions[event.key](event);
	});
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
	return Math.max(low, Math.min(high, value));
}
