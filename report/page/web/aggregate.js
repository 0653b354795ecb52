// Filters the samples and sums them by stack. The sums equal those of `jdiag report --format
// folded` with the same filters.
"use strict";

const NS_PER_MS = 1e6;

/** @param {number} nodeCount @returns {NodeSums} */
function emptySums(nodeCount) {
  return {self: new Float64Array(nodeCount), total: new Float64Array(nodeCount)};
}

/**
 * Matches as fnmatch(3) does, which --thread uses.
 * @param {string} glob @returns {(name: string) => boolean}
 */
function globTest(glob) {
  const source = glob.replace(/\[[!^]?\]?[^\]]*\]|\\?[^]/gu, token => {
    if (token === "*" || token === "?") return token === "*" ? "[^]*" : "[^]";
    if (token.length > 2 && token[0] === "[") return token.replace(/^\[!/, "[^");
    return token.replace(/^\\(?=[^])/, "").replace(/[$()*+./?[\\\]^{|}]/, "\\$&");
  });
  try {
    const pattern = new RegExp(`^${source}$`, "u");
    return name => name === glob || pattern.test(name);
  } catch (error) {
    return name => name === glob;
  }
}

/**
 * Returns 1 for each thread that passes the filters.
 * @param {Data} data @param {State} state
 */
function filterThreads(data, state) {
  const {name, lane} = data.threads;
  const passes = state.thread ? globTest(state.thread) : () => true;
  const pool = data.pools.find(one => one.name === state.pool);
  const members = new Set(state.lane ? [Number(state.lane)] : pool && pool.lanes);
  return Uint8Array.from(name || [], (text, thread) => Number(
    (!members.size || members.has(lane[thread])) && passes(data.texts[text])));
}

/**
 * Returns 1 for each node whose stack has a marked method.
 * @param {Tree} tree @param {Uint8Array} marks
 */
function nodesWith(tree, marks) {
  const {parent, method} = tree;
  const has = new Uint8Array(parent.length);
  for (let node = 1; node < has.length; node++) has[node] = has[parent[node]] | marks[method[node]];
  return has;
}

/** @param {Data} data @param {State} state @returns {Focus | undefined} */
function focusOf(data, state) {
  return state.focus ? data.focuses[Number(state.focus) - 1] : undefined;
}

/** @param {Data} data @param {Focus | undefined} focus */
function nodesInFocus(data, focus) {
  if (!focus) return new Uint8Array(data.tree.parent.length).fill(1);
  const marks = new Uint8Array(data.methods.length);
  for (const method of focus.methods) marks[method] = 1;
  return nodesWith(data.tree, marks);
}

/** @param {Data} data @param {string} search Text in any case, or a /regular expression/. */
function findMatches(data, search) {
  const text = search.toLowerCase();
  let passes = (/** @type {string} */ name) => Boolean(text) && name.toLowerCase().includes(text);
  try {
    const pattern = /^\/.+\/$/.test(search) && new RegExp(search.slice(1, -1));
    if (pattern) passes = name => pattern.test(name);
  } catch (error) {
    passes = () => false; // the user is still typing the expression
  }
  const ofMethod = Uint8Array.from(data.methods, (method, i) => Number(i && passes(method.name)));
  return {isActive: Boolean(search), ofMethod, ofNode: nodesWith(data.tree, ofMethod)};
}

/**
 * Sets the totals from `self`.
 * @param {Tree} tree @param {NodeSums} sums
 */
function addUp({parent}, {self, total}) {
  total.set(self);
  for (let node = total.length - 1; node > 0; node--) total[parent[node]] += total[node];
}

/**
 * The part of an amount that lies in a span's first `elapsed` ns, rounded down as jdiag does.
 * @param {number} amount @param {number} elapsed @param {number} span
 */
function partBefore(amount, elapsed, span) {
  if (elapsed <= 0 || elapsed >= span) return elapsed <= 0 ? 0 : amount;
  return Number(BigInt(amount) * BigInt(elapsed) / BigInt(span));
}

/**
 * The rows of a profile that pass every filter except the time range.
 * @param {Data} data @param {State} state @param {ProfileRows} profile
 */
function filterRows(data, state, profile) {
  const {thread, node, idle} = data.rows, {first, end} = profile, focus = focusOf(data, state);
  const threads = filterThreads(data, state), nodes = focus && nodesInFocus(data, focus);
  const hasAll = profile.isWalk || !threads.includes(0), showsIdle = Boolean(state.idle);
  const rows = data.scratch.rows;
  let count = 0;
  for (let i = first; i < end; i++) {
    if ((hasAll || threads[thread[i]]) && (!nodes || nodes[node[i]]) && (showsIdle || !idle[i])) {
      rows[count++] = i;
    }
  }
  return rows.subarray(0, count);
}

/**
 * Adds each row's weight and count within a time range (in ns) to its node. Returns the variance of
 * the total: of the counts if `bySamples`, or else of the weights.
 * @param {Table} samples @param {Int32Array} rows @param {number[]} range
 * @param {Float64Array} weights @param {Float64Array} counts @param {boolean} bySamples
 */
function addRows(samples, rows, [from, to], weights, counts, bySamples) {
  const {start, span, weight: whole, count, effectiveCount, node} = samples;
  const isNarrowed = from > -Infinity || to < Infinity;
  let variance = 0;
  for (let at = 0; at < rows.length; at++) {
    const i = rows[at];
    if (isNarrowed && (start[i] >= to || start[i] + span[i] < from)) continue;
    let weight = whole[i], many = count[i];
    if (isNarrowed && (start[i] < from || start[i] + span[i] > to)) {
      const first = from - start[i], last = to - start[i];
      weight = partBefore(weight, last, span[i]) - partBefore(weight, first, span[i]);
      many = partBefore(many, last, span[i]) - partBefore(many, first, span[i]);
    }
    variance += (bySamples ? many * many : weight * weight) / effectiveCount[i];
    weights[node[i]] += weight;
    counts[node[i]] += many;
  }
  return variance;
}

/**
 * Pass the previous `rows` to reuse them if only the time range or `state.value` has changed.
 * @param {Data} data @param {State} state @param {ProfileRows} profile @returns {Aggregate}
 */
function aggregateSamples(data, state, profile, rows = filterRows(data, state, profile)) {
  // A heap walk is of one moment and of no thread, so those filters do not apply to it.
  const {from, to} = profile.isWalk ? {from: 0, to: Infinity} : timeRangeOf(state);
  const pair = data.scratch.pair, [counts, weights] = pair.map(sums => sums.self.fill(0));
  // Most resources have no known size.
  const bySamples = state.value === "samples" || profile.name.startsWith("resources");
  const variance = addRows(data.rows, rows, [from ? from * NS_PER_MS : -Infinity, to * NS_PER_MS],
    weights, counts, bySamples);
  for (const sums of pair) addUp(data.tree, sums);
  const size = pair[bySamples ? 0 : 1];
  return {profile, unit: bySamples ? "count" : profile.unit, size, pair, rows,
    effectiveCount: variance && size.total[0] ** 2 / variance};
}

/**
 * For a diff. A stack's width is the larger of its two levels, so removed code is still visible.
 * @param {Data} data @param {State} state @param {ProfileRows} profile @returns {Aggregate}
 */
function aggregateLevels(data, state, profile) {
  const nodes = nodesInFocus(data, focusOf(data, state)), part = profile.part || 1;
  const [before, after] = [data.rows.before, data.rows.after].map(levels => {
    const sums = emptySums(nodes.length);
    for (let i = profile.first; i < profile.end; i++) {
      sums.self[data.rows.node[i]] += nodes[data.rows.node[i]] * levels[i] * part;
    }
    return sums;
  });
  const size = emptySums(nodes.length);
  size.self.set(before.self.map((level, i) => Math.max(level, after.self[i])));
  for (const sums of [before, after, size]) addUp(data.tree, sums);
  const rows = new Int32Array();
  return {profile, unit: profile.unit, size, pair: [before, after], rows, effectiveCount: 0};
}

/**
 * The sum of the stacks that have a match.
 * @param {NodeSums} sums @param {Matches} matches
 */
function sumMatched(sums, matches) {
  let sum = 0;
  for (let node = 0; node < sums.self.length; node++) {
    sum += matches.ofNode[node] * sums.self[node];
  }
  return sum;
}

/**
 * Sums by method. A recursive method counts once for each stack.
 * @param {Data} data @param {NodeSums} sums
 */
function sumMethods(data, sums) {
  const {method, isOutermost} = data.tree;
  const self = new Float64Array(data.methods.length), total = new Float64Array(self.length);
  for (let node = 1; node < method.length; node++) {
    self[method[node]] += sums.self[node];
    total[method[node]] += isOutermost[node] * sums.total[node];
  }
  return {self, total};
}
