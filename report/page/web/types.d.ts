// The shapes that the scripts share. The C files beside this folder write the data.

/** As report/page/columns.h packs a table. */
interface Packed { rows: number; columns: string[]; data: string }
type Sheet = Record<string, Float64Array | Int32Array>;

/** `part` is what one unit of a comparison's levels stands for. */
interface Profile { id: number; name: string; unit: string; part?: number }

/** The stacks of a finding, or of a change: then `sign` is 1 for a rise and -1 for a fall. */
interface Focus { profile: string; methods: number[]; sign?: number }

/** A comparison has `levels`; a capture has what follows it. */
interface Source {
  texts: string[];
  methods: Packed;
  frames: Packed;
  nodes: Packed;
  profiles: Profile[];
  focuses: Focus[];
  levels?: Packed;
  samples?: Packed;
  threads?: Packed;
  lanes?: Packed;
  series?: Record<string, Packed>;
  dumps?: {number: number; ms: number; threads: Packed}[];
  states?: string[];
  fromMs?: number;
  toMs?: number;
  start?: Partial<State>;
}

/** All stacks as a prefix tree. Node 0 is the empty stack; a parent comes before its children. */
interface Tree {
  parent: Int32Array;
  method: Int32Array;
  firstChild: Int32Array;
  nextSibling: Int32Array;
  /** 1 if no caller of the node is the same method. */
  isOutermost: Uint8Array;
}

interface Method { name: string; shortName: string; hue: string }
interface Pool { name: string; lanes: number[] }

/** Rows `first` to `end` of the samples, or of the levels, are those of the profile. */
interface Run extends Profile { first: number; end: number }

interface Data {
  isDiff: boolean;
  texts: string[];
  methods: Method[];
  frames: Sheet;
  frameOfNode: Sheet[string];
  tree: Tree;
  profiles: Run[];
  focuses: Focus[];
  rows: Sheet;
  threads: Sheet;
  lanes: Sheet;
  pools: Pool[];
  series: Record<string, Sheet>;
  dumps: {number: number; ms: number; threads: Sheet}[];
  states: string[];
  fromMs: number;
  toMs: number;
  start: Partial<State>;
  /** Every choice of samples is made in this, since fresh memory costs more than the sums do. */
  room: {rows: Int32Array; pair: [Tally, Tally]};
}

/** The view, as the URL's fragment has it. "" is off, or all. */
type State = Record<
  "profile" | "view" | "value" | "fold" | "search" | "zoom" | "focus" | "sort" | "thread" | "pool" |
  "lane" | "idle" | "from" | "to" | "window" | "dump" | "theme", string>;

/** By node: the weight of the stack that ends there, and of all that pass through. */
interface Tally { self: Float64Array; total: Float64Array }

/** What the filters leave of a profile. `size` gives widths. */
interface Choice {
  profile: Run;
  unit: string;
  size: Tally;
  /** For a capture, samples and weight; for a comparison, before and after. */
  pair: [Tally, Tally];
  /** The samples that pass every filter but that of time. */
  rows: Int32Array;
  /** How many independent observations the whole is worth. */
  draws: number;
}

interface Matches { isActive: boolean; ofMethod: Uint8Array; ofNode: Uint8Array }

/** A method at one place in the graph: these nodes, which owe their weight to those `sources`. */
interface Box {
  method: number;
  nodes: number[];
  sources: number[];
  size: number;
  parent: Box | null;
  children: Box[] | null;
}

/** A box as it is drawn. `folded` counts the frames that the row stands for instead. */
interface Tile { box: Box; x: number; width: number; row: number; folded: number; rest: number }

/** The part of the timeline that is in sight, and where it is drawn. */
interface Axis { fromMs: number; toMs: number; left: number; width: number }

interface LaneRow { label: string; lanes: number[]; pool: Pool; isPool: boolean }

/** Threads of one dump that are shown together; `members` are its rows. */
interface Group { members: number[]; waiters: number }

// TypeScript 4 does not know it yet.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: string);
}
