// The profile as report/export/page_json.c writes it. Numbers that name a thing are indexes of its list.

/**
 * @typedef {"user" | "kernel" | "module" | "idle" | "recorder" | "other"} Kind
 * @typedef {{name: string, kind: Kind}} Place A program, a library, the kernel or a module.
 * @typedef {{name: string, place: number, role: "app" | "image" | "function"}} Func
 * @typedef {{name: string, unit: "events" | "clock" | "wall" | "calls", measure?: string}} ProfileEvent
 *
 * @typedef {object} Rows The samples, as a list for each field.
 * @property {number[]} side The recording.
 * @property {number[]} event
 * @property {number[]} time In nanoseconds. The file has the ticks since the row before.
 * @property {number[]} thread
 * @property {number[]} labels A set of them.
 * @property {number[]} node Where the stack ends.
 * @property {number[]} line An index plus 1, or 0 for none.
 * @property {number[]} site Of a wait, likewise.
 * @property {number[]} state An index of STATES.
 * @property {number[]} flags
 * @property {number[]} count
 * @property {number[]} weight Events, or nanoseconds.
 * @property {number[]} longest Of the waits that were added up in the row, if that is known.
 *
 * @typedef {"nodes" | "functionSelf" | "functionTotal" | "placeSelf" | "placeTotal"} MarkList
 * @typedef {{pace: number, whole: boolean} & Record<MarkList, number[]>} Marks What changed by more
 * than noise. The pace is new over old for what did not.
 *
 * @typedef {"all" | "program" | "process" | "thread"} Scope
 *
 * @typedef {object} CallRow The calls of one probed function. Times are in nanoseconds.
 * @property {Scope} scope Whose calls they are.
 * @property {number} thread One of those that made them.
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
 * @typedef {object} Origin One thread's calls of a probed function from one site or backtrace.
 * @property {"caller" | "backtrace"} kind
 * @property {number} probe
 * @property {number} thread
 * @property {number} calls
 * @property {number} wall
 * @property {number} longest
 * @property {number[]} frames Texts, from the innermost: a function, a position in it, and so on.
 *
 * @typedef {object} ProfileData
 * @property {{name: string, duration: number, info: string}[]} recordings One, or old and new.
 * @property {string[]} scope How it differs from one whole recording: runs, filters and scalings.
 * @property {string[]} warnings
 * @property {boolean} isFlat Its stacks are only application, image and function.
 * @property {{start: number, end: number, step: number, tick: number}} time In nanoseconds.
 * Only intervals have times finer than the step.
 * @property {ProfileEvent[]} events
 * @property {Place[]} places
 * @property {Func[]} functions
 * @property {{name: string, line: number, func: number}[]} lines
 * @property {{name: string, pid: number}[]} processes
 * @property {{name: string, tid: number, process: number}[]} threads
 * @property {{name: string, value: string}[][]} labelSets
 * @property {{name: string, caller: string}[]} sites The calls by which waits were entered.
 * @property {string[]} texts
 * @property {Origin[]} origins
 * @property {{depth: number[], func: number[]}} nodes Depth first, from a root whose func is -1.
 * @property {Rows} rows
 * @property {CallRow[]} calls
 * @property {Marks[]} marks For each event of a comparison.
 */

/** "waiting" is off the CPU for a reason that was not recorded. */
export const STATES = ["running", "waiting", "blocked", "runnable"];
export const RUNNABLE = STATES.indexOf("runnable");
/** A row's flag: it is one wait, from its time on for as long as its weight. */
export const IS_INTERVAL = 1;
/** A row's flag: it goes on with its thread's previous wait. */
export const CONTINUES = 2;

/**
 * @param {string} packed JSON, in gzip, in base 64.
 * @returns {Promise<ProfileData>}
 */
export async function unpackData(packed) {
	const text = atob(packed);
	const bytes = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
	const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
	/** @type {ProfileData} */
	const data = await new Response(stream).json();
	const { time } = data.rows;
	for (let row = 0, ticks = 0; row < time.length; row++)
		time[row] = data.time.start + (ticks += time[row]) * data.time.tick;
	return data;
}
