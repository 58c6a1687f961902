// Samples added up: one sum as an object, and many in one flat array.

import { RUNNABLE } from "./data.js";

/**
 * @typedef {object} Amount
 * @property {number} weight
 * @property {number} count
 * @property {number} waiting The part of the weight that was spent off the CPU.
 * @property {number} runnable The part of that which was spent ready to run.
 * @property {number} oldWeight
 * @property {number} oldCount
 * @property {boolean} [isMarked] Whether its change exceeds noise, if that was tested.
 */

/** @returns {Amount} */
export function noAmount() {
	return { weight: 0, count: 0, waiting: 0, runnable: 0, oldWeight: 0, oldCount: 0 };
}

/**
 * Uses both sides of a comparison, so that a function that is gone still has a width.
 * @param {Amount} amount
 */
export function sizeOf(amount) {
	return amount.weight + amount.oldWeight;
}

/** A weight and a count, and then the old two in a comparison, or else the waiting and runnable parts. */
const STRIDE = 4;

export class Amounts {
	/**
	 * @param {number} length
	 * @param {boolean} hasOld
	 */
	constructor(length, hasOld) {
		this.hasOld = hasOld;
		this.values = new Float64Array(length * STRIDE);
	}

	/**
	 * @param {number} index
	 * @param {boolean} isOld
	 * @param {number} weight
	 * @param {number} count
	 * @param {number} state Always running in a comparison.
	 */
	addSamples(index, isOld, weight, count, state) {
		const at = index * STRIDE + (isOld ? 2 : 0);
		this.values[at] += weight;
		this.values[at + 1] += count;
		if (state) this.values[at + 2] += weight;
		if (state === RUNNABLE) this.values[at + 3] += weight;
	}

	/**
	 * @param {number} index
	 * @param {Amounts} other
	 * @param {number} otherIndex
	 */
	addFrom(index, other, otherIndex) {
		for (let i = 0; i < STRIDE; i++)
			this.values[index * STRIDE + i] += other.values[otherIndex * STRIDE + i];
	}

	/** @param {number} index */
	has(index) {
		const at = index * STRIDE;
		return this.values[at] > 0 || this.values[at + 1] > 0 || this.values[at + 3] > 0;
	}

	/**
	 * @param {number} index
	 * @param {Amount} sum Which is changed, and returned.
	 */
	addTo(index, sum) {
		const at = index * STRIDE;
		sum.weight += this.values[at];
		sum.count += this.values[at + 1];
		if (this.hasOld) {
			sum.oldWeight += this.values[at + 2];
			sum.oldCount += this.values[at + 3];
		} else {
			sum.waiting += this.values[at + 2];
			sum.runnable += this.values[at + 3];
		}
		return sum;
	}

	/** @param {number} index */
	at(index) {
		return this.addTo(index, noAmount());
	}
}
