// Numbers as text.

/** @import {Amount} from "./amounts.js" */
/** @import {ProfileEvent} from "./data.js" */

const groupedDigits = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number} number */
export function formatCount(number) {
	return groupedDigits.format(number);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
	return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
	const percent = whole ? (100 * part) / whole : 0;
	return percent > 0 && percent < 0.005 ? "<0.01%" : `${percent.toFixed(2)}%`;
}

/**
 * To three digits.
 * @param {number} nanoseconds
 */
export function formatTime(nanoseconds) {
	const units = ["ns", "µs", "ms", "s"];
	let value = nanoseconds;
	let unit = 0;
	for (; value >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
	return `${unit && value < 99.95 ? value.toPrecision(3) : formatCount(value)} ${units[unit]}`;
}

/**
 * A moment of the recording, as --from and --to take it.
 * @param {number} nanoseconds
 */
export function formatMoment(nanoseconds) {
	const seconds = Math.round(nanoseconds / 1000) / 1e6;
	if (seconds < 120 || !Number.isInteger(seconds)) return `${seconds}s`;
	const parts = {
		h: Math.floor(seconds / 3600),
		m: Math.floor(seconds / 60) % 60,
		s: seconds % 60,
	};
	return Object.entries(parts)
		.map(([unit, value]) => (value ? value + unit : ""))
		.join("");
}

/** @param {{name: string, tid: number}} thread */
export function threadLabel({ name, tid }) {
	return `${name} (${tid})`;
}

/**
 * @param {number} weight
 * @param {ProfileEvent} event
 */
export function formatWeight(weight, event) {
	return event.unit === "events" ? formatCount(weight) : formatTime(weight);
}

/**
 * An off-CPU interval is one sample whatever its length, so wall time has no sample count. Nor has
 * the time of probed calls.
 * @param {Pick<Amount, "weight" | "count">} amount
 * @param {ProfileEvent} event
 */
export function formatAmount({ weight, count }, event) {
	if (event.unit === "wall" || event.unit === "calls") return formatTime(weight);
	const unit = event.unit === "events" ? ` ${event.measure ?? "events"}` : "";
	return `${counted(count, "sample")}, ${formatWeight(weight, event)}${unit}`;
}

/**
 * A C++ or Rust name in ever shorter forms: whole, without its types, and without its outer scopes.
 * @param {string} name
 */
export function shorterNames(name) {
	if (!name.includes("::") || name.includes("operator") || name.startsWith("<")) return [name];
	let bare = name.replaceAll("(anonymous namespace)::", "");
	for (let before = ""; before !== bare; ) {
		before = bare;
		bare = bare.replace(/<[^<>]*>|\([^()]*\)( const)?/g, "");
	}
	const scopes = bare.trim().replace(/^.* /, "").split("::");
	return [name, scopes.join("::"), scopes.slice(-2).join("::"), scopes.slice(-1).join("")];
}
