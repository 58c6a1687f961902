// The profile as report/export/page_json.c writes it. Numbers that name a thing are indexes of its list.

/**
 * @typedef {"user" | "kernel" | "module" | "idle" | "recorder" | "other"} Kind
 * @typedef {{name: string, kind: Kind}} Place A program, a library, the kernel or a module.
 * @typedef {{name: string, place: number, role: "app" | "image" | "function"}} Func
 * @typedef {{name: string, unit: "events" | "clock" | "wall"}} ProfileEvent
 *
 * @typedef {object} Rows The samples, as a list for each field.
 * @property {number[]} side The recording.
 * @property {number[]} event
 * @property {number[]} process
 * @property {number[]} bin Of the timeline.
 * @property {number[]} node Where the stack ends.
 * @property {number[]} line An index plus 1, or 0 for none.
 * @property {number[]} count
 * @property {number[]} weight Events, or nanoseconds.
 * @property {number[]} waiting The part of the weight that was spent off the CPU.
 *
 * @typedef {"nodes" | "functionSelf" | "functionTotal" | "placeSelf" | "placeTotal"} MarkList
 * @typedef {{pace: number, whole: boolean} & Record<MarkList, number[]>} Marks What changed by more
 * than noise. The pace is new over old for what did not.
 *
 * @typedef {"all" | "program" | "process"} Scope
 *
 * @typedef {object} CallRow The calls of one probed function. Times are in nanoseconds.
 * @property {Scope} scope Whose calls they are.
 * @property {number} process One of those that made them.
 * @property {number} probe The same for one function in every scope.
 * @property {string} name
 * @property {string} image
 * @property {boolean} isExact No record was lost.
 * @property {number} calls
 * @property {number} timed
 * @property {number} errors
 * @property {number} probeCost What probing adds to the time of each.
 * @property {number[]} times Wall, self and CPU in all; the least, median, p99 and most of one.
 * @property {[least: number, count: number][]} buckets In order.
 *
 * @typedef {object} ProfileData
 * @property {{name: string, duration: number, info: string}[]} recordings One, or old and new.
 * @property {string[]} scope How it differs from one whole recording: runs, filters and scalings.
 * @property {string[]} warnings
 * @property {boolean} isFlat Its stacks are only application, image and function.
 * @property {{start: number, end: number, step: number}} time In seconds.
 * @property {ProfileEvent[]} events
 * @property {Place[]} places
 * @property {Func[]} functions
 * @property {{name: string, line: number, func: number}[]} lines
 * @property {{name: string, pid: number}[]} processes
 * @property {{depth: number[], func: number[]}} nodes Depth first, from a root whose func is -1.
 * @property {Rows} rows
 * @property {CallRow[]} calls
 * @property {Marks[]} marks For each event of a comparison.
 */

/**
 * @param {string} packed JSON, in gzip, in base 64.
 * @returns {Promise<ProfileData>}
 */
export function unpackData(packed) {
	const text = atob(packed);
	const bytes = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
	const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
	return new Response(stream).json();
}
