// Samples added up: one sum as an object, and many in one flat array.

/**
 * @typedef {object} Amount
 * @property {number} weight
 * @property {number} count
 * @property {number} oldWeight
 * @property {number} oldCount
 * @property {boolean} [isMarked] Whether its change exceeds noise, if that was tested.
 */

/** @returns {Amount} */
export function noAmount() {
	return { weight: 0, count: 0, oldWeight: 0, oldCount: 0 };
}

/**
 * Uses both sides of a comparison, so that a function that is gone still has a width.
 * @param {Amount} amount
 */
export function sizeOf(amount) {
	return amount.weight + amount.oldWeight;
}

export class Amounts {
	/**
	 * @param {number} length
	 * @param {boolean} hasOld
	 */
	constructor(length, hasOld) {
		this.stride = hasOld ? 4 : 2;
		this.values = new Float64Array(length * this.stride);
	}

	/**
	 * @param {number} index
	 * @param {boolean} isOld
	 * @param {number} weight
	 * @param {number} count
	 */
	addSamples(index, isOld, weight, count) {
		const at = index * this.stride + (isOld ? 2 : 0);
		this.values[at] += weight;
		this.values[at + 1] += count;
	}

	/**
	 * @param {number} index
	 * @param {Amounts} other
	 * @param {number} otherIndex
	 */
	addFrom(index, other, otherIndex) {
		const { stride, values } = this;
		for (let i = 0; i < stride; i++)
			values[index * stride + i] += other.values[otherIndex * stride + i];
	}

	/** @param {number} index */
	has(index) {
		const at = index * this.stride;
		return this.values[at + 1] > 0 || (this.stride === 4 && this.values[at + 3] > 0);
	}

	/**
	 * @param {number} index
	 * @param {Amount} sum Which is changed, and returned.
	 */
	addTo(index, sum) {
		const at = index * this.stride;
		sum.weight += this.values[at];
		sum.count += this.values[at + 1];
		if (this.stride === 4) {
			sum.oldWeight += this.values[at + 2];
			sum.oldCount += this.values[at + 3];
		}
		return sum;
	}

	/** @param {number} index */
	at(index) {
		return this.addTo(index, noAmount());
	}
}
