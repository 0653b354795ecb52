// Decodes the data that report/page/tables.c wrote into the page, and builds indexes over it.
"use strict";

/** In the order of enum frame_category in report/page/tables.h. */
const CATEGORIES = ["application", "library", "jdk", "native", "kernel", "broken", "label"];
/** The columns that may not fit in 32 bits. */
const WIDE_COLUMNS = ["+ms", "span", "excess", "count", "effectiveCount", "+value", "before",
  "after"];

/** @param {Packed | undefined} packed @returns {Promise<Table>} */
async function unpack(packed) {
  /** @type {Table} */
  const table = {};
  if (!packed) return table;
  const text = atob(packed.data);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const inflater = new DecompressionStream("gzip");
  const writer = inflater.writable.getWriter();
  writer.write(deflated).then(() => writer.close());
  const bytes = new Uint8Array(await new Response(inflater.readable).arrayBuffer());

  let at = 0;
  for (const name of packed.columns) {
    const column = new Float64Array(packed.rows);
    const isDelta = name.startsWith("+");
    for (let row = 0; row < packed.rows; row++) {
      const isNegative = bytes[at] & 1;
      let value = (bytes[at] & 127) >> 1;
      for (let factor = 64; bytes[at++] & 128; factor *= 128) value += (bytes[at] & 127) * factor;
      column[row] = (isNegative ? -value - 1 : value) + (isDelta && row ? column[row - 1] : 0);
    }
    // Integer arrays are several times faster to use as indexes.
    table[name.replace("+", "")] = WIDE_COLUMNS.includes(name) ? column : new Int32Array(column);
  }
  return table;
}

/** @param {Table} nodes @param {Table} frames @param {number} methodCount @returns {Tree} */
function buildTree(nodes, frames, methodCount) {
  const count = nodes.parent.length;
  const parent = new Int32Array(nodes.parent);
  const method = new Int32Array(count);
  const firstChild = new Int32Array(count);
  const nextSibling = new Int32Array(count);
  for (let node = count - 1; node > 0; node--) {
    method[node] = frames.method[nodes.frame[node]];
    nextSibling[node] = firstChild[parent[node]];
    firstChild[parent[node]] = node;
  }

  const isOutermost = new Uint8Array(count);
  const open = new Int32Array(methodCount);
  for (let node = firstChild[0]; node;) {
    isOutermost[node] = open[method[node]]++ ? 0 : 1;
    let next = firstChild[node];
    for (; node && !next; node = parent[node]) {
      open[method[node]]--;
      next = nextSibling[node];
    }
    node = next;
  }
  return {parent, method, firstChild, nextSibling, isOutermost};
}

/** @param {Table} lanes @param {string[]} texts @returns {Pool[]} */
function groupIntoPools(lanes, texts) {
  /** @type {Map<number, Pool>} */
  const pools = new Map();
  (lanes.pool || []).forEach((name, lane) => {
    const pool = pools.get(name) || {name: texts[name], lanes: []};
    pool.lanes.push(lane);
    pools.set(name, pool);
  });
  const order = new Intl.Collator("en", {numeric: true}).compare;
  for (const pool of pools.values()) {
    pool.lanes.sort((a, b) => order(texts[lanes.name[a]], texts[lanes.name[b]]));
    pool.name = (pool.lanes.length > 1 ? `${pool.name}N` : texts[lanes.name[pool.lanes[0]]]) ||
      "unnamed";
  }
  return [...pools.values()].sort((a, b) => order(a.name, b.name));
}

/**
 * Computes `start` and `weight` in place, from the columns that were chosen to compress well.
 * @param {Table} samples
 */
function completeSamples(samples) {
  const {ms: start, ns, span, excess: weight} = samples;
  for (let i = 0; i < start.length; i++) {
    start[i] = start[i] * NS_PER_MS + ns[i];
    weight[i] += span[i];
  }
  Object.assign(samples, {start, weight});
  for (const name of ["ms", "ns", "excess"]) delete samples[name];
}

/** @param {Source} source @returns {Promise<Data>} */
async function loadData(source) {
  const texts = source.texts;
  const [names, frames, nodes, rows, threads, lanes] = await Promise.all([
    source.methods, source.frames, source.nodes, source.samples || source.levels, source.threads,
    source.lanes].map(unpack));
  const methods = Array.from(names.category, (category, i) => {
    const shortName = texts[names.class[i]] + texts[names.name[i]];
    return {name: texts[names.package[i]] + shortName, shortName, category: CATEGORIES[category]};
  });
  /** @type {Record<string, Table>} */
  const series = {};
  for (const [name, packed] of Object.entries(source.series || {})) {
    series[name] = await unpack(packed);
  }
  if (source.samples) completeSamples(rows);
  const profiles = source.profiles.map(profile => {
    const first = Math.max(rows.profile.indexOf(profile.id), 0);
    return {...profile, first, end: rows.profile.lastIndexOf(profile.id) + 1};
  });
  const dumps = await Promise.all((source.dumps || []).map(
    async dump => ({...dump, threads: await unpack(dump.threads)})));
  const hasTimes = rows.start && (rows.start.some(start => start > 0) ||
    rows.span.some(span => span > 0) || Object.values(series).some(one => one.ms.length > 1));
  return {
    isDiff: Boolean(source.levels),
    texts, methods, frames, profiles, rows, threads, lanes, series, dumps,
    frameOfNode: nodes.frame,
    tree: buildTree(nodes, frames, methods.length),
    focuses: source.focuses,
    pools: groupIntoPools(lanes, texts),
    states: source.states || [],
    fromMs: source.fromMs || 0,
    toMs: hasTimes && source.toMs || 0,
    start: source.start || {},
    scratch: {rows: new Int32Array(rows.node.length),
      pair: [emptySums(nodes.frame.length), emptySums(nodes.frame.length)]},
  };
}

/**
 * "File.java:12", or "".
 * @param {Data} data @param {number} node
 */
function locationOf(data, node) {
  const frame = data.frameOfNode[node];
  const file = data.texts[data.frames.file[frame]], line = data.frames.line[frame];
  if (line <= 0) return file;
  return file ? `${file}:${line}` : `line ${line}`;
}
