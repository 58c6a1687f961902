// The switch that hides language runtimes. The file then holds the profile twice, and the second
// is what --hide-runtime makes. The two number their functions differently, so a change reloads.

import { byId } from "./dom.js";

export const RUNTIME_KEY = "hide-runtime";
const FOLDED_DATA = "data-without-runtime";
/** These keys of the address are numbers of functions or lines. */
const NUMBERED_KEYS = ["function", "line", "zoom"];

function addressFields() {
	return new URLSearchParams(location.hash.slice(1));
}

export class RuntimeSwitch {
	#isOffered = document.getElementById(FOLDED_DATA) !== null;
	isOn = this.#isOffered && addressFields().has(RUNTIME_KEY);

	constructor() {
		const button = byId("hide-runtime");
		button.hidden = !this.#isOffered;
		button.ariaPressed = String(this.isOn);
		button.onclick = () => this.toggle();
	}

	get packedData() {
		return byId(this.isOn ? FOLDED_DATA : "data").textContent ?? "";
	}

	toggle() {
		if (!this.#isOffered) return;
		const fields = addressFields();
		for (const key of [...NUMBERED_KEYS, RUNTIME_KEY]) fields.delete(key);
		if (!this.isOn) fields.set(RUNTIME_KEY, "true");
		history.pushState(null, "", `#${fields}`);
		this.follow();
	}

	/** Reloads if the address asks for the other profile, and tells whether it does. */
	follow() {
		const differs = this.#isOffered && addressFields().has(RUNTIME_KEY) !== this.isOn;
		if (differs) location.reload();
		return differs;
	}
}
