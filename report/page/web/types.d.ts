// The types that the scripts share. The C files in the parent directory write the data.

/** A table as report/page/columns.h encodes it. */
interface Packed { rows: number; columns: string[]; data: string }
type Table = Record<string, Float64Array | Int32Array>;

/** In a diff, levels are integers. Multiply them by `part` to get the profile's unit. */
interface Profile { id: number; name: string; unit: string; part?: number; isWalk?: boolean }

/** Selects the stacks of a finding or a change. A change has `sign`: 1 if it grew, else -1. */
interface Focus { profile: string; methods: number[]; sign?: number }

/** The page's JSON. A diff has `levels`; a capture has the fields after it. */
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

interface Method { name: string; shortName: string; category: string }
interface Pool { name: string; lanes: number[] }

/** Rows `first` to `end` of the samples, or of the levels, are those of the profile. */
interface ProfileRows extends Profile { first: number; end: number }

interface Data {
  isDiff: boolean;
  texts: string[];
  methods: Method[];
  frames: Table;
  frameOfNode: Table[string];
  tree: Tree;
  profiles: ProfileRows[];
  focuses: Focus[];
  rows: Table;
  threads: Table;
  lanes: Table;
  pools: Pool[];
  series: Record<string, Table>;
  dumps: {number: number; ms: number; threads: Table}[];
  states: string[];
  fromMs: number;
  toMs: number;
  start: Partial<State>;
  /** Reused for every Aggregate, because allocating takes longer than computing the sums. */
  scratch: {rows: Int32Array; pair: [NodeSums, NodeSums]};
}

/** The UI state, as in the URL's fragment. "" means off, or all. */
type State = Record<
  "profile" | "view" | "value" | "fold" | "search" | "zoom" | "focus" | "sort" | "thread" | "pool" |
  "lane" | "idle" | "from" | "to" | "window" | "dump" | "theme", string>;

/** By node: the weight of the stack that ends there, and of all that pass through. */
interface NodeSums { self: Float64Array; total: Float64Array }

/** The sums of a profile after filtering. `size` gives the widths of the boxes. */
interface Aggregate {
  profile: ProfileRows;
  unit: string;
  size: NodeSums;
  /** For a capture, samples and weight; for a diff, before and after. */
  pair: [NodeSums, NodeSums];
  /** The samples that pass every filter except the time range. */
  rows: Int32Array;
  /** The effective sample size: the number of independent samples with the same variance. */
  effectiveCount: number;
}

interface Matches { isActive: boolean; ofMethod: Uint8Array; ofNode: Uint8Array }

/** A method at one place in the graph. The weight of `nodes[i]` is that of `sources[i]`. */
interface Box {
  method: number;
  nodes: number[];
  sources: number[];
  size: number;
  parent: Box | null;
  children: Box[] | null;
}

/** A box as it is drawn. `folded` is the number of frames folded into it, or 0. */
interface Tile { box: Box; x: number; width: number; row: number; folded: number; rest: number }

/** The visible part of the timeline, and where it is drawn. */
interface Axis { fromMs: number; toMs: number; left: number; width: number }

interface LaneRow { label: string; lanes: number[]; pool: Pool; isPool: boolean }

/** Threads of one dump that are shown together; `members` are its rows. */
interface Group { members: number[]; waiters: number }

// TypeScript 4 has no declaration for it.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: string);
}
