// The lower part of the timeline: one lane for each thread, showing its state over time. Lanes are
// grouped by thread pool.
"use strict";

const LANE_ROW = 18;
const MAX_LANE_ROWS = 8;
const LANE_STATES = [["running", "Running"], ["blocked", "Blocked on a monitor"],
  ["waiting", "Waiting or sleeping"], ["io", "Waiting in native code, such as I/O"],
  ["line", "Idle"]];
const IDLE_STATE = LANE_STATES.length - 1;

/** @type {Record<string, number>} */
const LANE_STATE_OF = {BLOCKED: 1, WAITING: 2, TIMED_WAITING: 2, NATIVE_WAIT: 3};

const INTERVAL_FIELDS = 3;

/**
 * Packs each sample as three numbers: start, length and index into LANE_STATES. The samples of one
 * lane are contiguous, from `starts[lane]`.
 * @param {Data} data
 */
function collectIntervals(data) {
  const {start, span, weight, state, idle, thread} = data.rows, laneOf = data.threads.lane;
  const [{first, end}] = [...["wall", "cpu", "lock"].flatMap(
    name => data.profiles.filter(one => one.name === name && one.end)), NO_PROFILE];
  const starts = new Int32Array(data.lanes.name.length + 1), work = new Float64Array(starts.length);
  for (let i = first; i < end; i++) starts[laneOf[thread[i]] + 1] += INTERVAL_FIELDS;
  for (let lane = 1; lane < starts.length; lane++) starts[lane] += starts[lane - 1];

  const intervals = new Float64Array((end - first) * INTERVAL_FIELDS), next = starts.slice();
  const laneStates = data.states.map(name => LANE_STATE_OF[name] || 0);
  for (let i = first; i < end; i++) {
    const lane = laneOf[thread[i]];
    intervals[next[lane]++] = start[i] / NS_PER_MS;
    intervals[next[lane]++] = (span[i] || weight[i]) / NS_PER_MS;
    intervals[next[lane]++] = idle[i] ? IDLE_STATE : laneStates[state[i]];
    work[lane] += idle[i] ? 0 : weight[i];
  }
  return {intervals, starts, work};
}

class Lanes {
  /** @param {Page} page */
  constructor(page) {
    const data = page.data, {intervals, starts, work} = collectIntervals(data);
    this.page = page;
    this.intervals = intervals;
    this.starts = starts;
    this.pools = data.pools
      .map(pool => ({pool, work: pool.lanes.reduce((sum, lane) => sum + work[lane], 0)}))
      .sort((a, b) => b.work - a.work).map(one => one.pool);
    this.work = work;
    /** @type {Set<Pool>} */
    this.opened = new Set();
    /** @type {LaneRow[]} */
    this.rows = [];
    this.cursor = -1;
    this.height = 0;
    /** @type {Axis} */
    this.axis = {fromMs: 0, toMs: 1, left: 0, width: 1};
    showLegend("lanes-legend",
      [...LANE_STATES, ["", "Click a pool to expand it, or a thread to show only that thread."]]);
    this.listen();
  }

  listen() {
    byId("lanes-scroller").addEventListener("scroll", () => this.draw());
    const step = (/** @type {number} */ rows) => {
      this.cursor = Math.max(Math.min(this.cursor + rows, this.rows.length - 1), 0);
      reveal("lanes", this.cursor * LANE_ROW, LANE_ROW);
      this.draw();
      const {left, top} = byId("lanes").getBoundingClientRect();
      showTooltip([this.rows[this.cursor].label], left + this.axis.left,
        top + this.cursor * LANE_ROW - byId("lanes-scroller").scrollTop);
    };
    onKeys("lanes", {
      ArrowUp: () => step(-1),
      ArrowDown: () => step(1),
      ArrowRight: () => this.toggle(this.rows[this.cursor], true),
      ArrowLeft: () => this.toggle(this.rows[this.cursor], false),
      Enter: () => this.filterBy(this.rows[this.cursor]),
      Escape: () => this.page.change({lane: "", pool: ""}),
    });
  }

  /** @param {LaneRow | undefined} row @param {boolean} opens */
  toggle(row, opens) {
    if (!row || !row.isPool) return;
    this.opened[opens ? "add" : "delete"](row.pool);
    this.update(this.axis);
  }

  /** @param {LaneRow | undefined} row */
  filterBy(row) {
    if (!row) return;
    const {state} = this.page, lane = String(row.lanes[0]);
    if (row.isPool) this.page.change({lane: "", pool: state.pool ? "" : row.pool.name});
    else this.page.change({lane: state.lane === lane ? "" : lane});
  }

  /** @param {number} y @returns {LaneRow | undefined} */
  rowAt(y) {
    return this.rows[Math.floor((y + byId("lanes-scroller").scrollTop) / LANE_ROW)];
  }

  /**
   * A click on a label opens a pool, or filters by a thread.
   * @param {number} y
   */
  click(y) {
    const row = this.rowAt(y);
    if (row && row.isPool) this.toggle(row, !this.opened.has(row.pool));
    else this.filterBy(row);
  }

  /** @param {Axis} axis */
  update(axis) {
    const {data, state} = this.page;
    const chosen = new Uint8Array(this.starts.length);
    filterThreads(data, {...state, lane: ""}).forEach((passes, thread) => {
      chosen[data.threads.lane[thread]] |= passes;
    });
    this.axis = axis;
    this.rows = this.pools.flatMap(pool => {
      const lanes = pool.lanes.filter(lane => chosen[lane] &&
        (state.idle ? this.starts[lane + 1] > this.starts[lane] : this.work[lane]));
      const own = lanes.map(lane => (
        {label: data.texts[data.lanes.name[lane]] || "unnamed", lanes: [lane], pool,
          isPool: false}));
      if (lanes.length < 2) return own;
      const label = `${pool.name} (${formatCount(lanes.length)})`;
      const head = {label, lanes, pool, isPool: true};
      return this.opened.has(pool) ? [head, ...own] : [head];
    });
    byId("lanes-scroller").hidden = byId("lanes-legend").hidden = !this.rows.length;
    this.height = sizeScroller("lanes", this.rows.length * LANE_ROW + 1,
      MAX_LANE_ROWS * LANE_ROW + 1);
    this.draw();
  }

  /**
   * For each of LANE_STATES, the number of the row's threads in that state over time.
   * @param {LaneRow} row
   */
  binsOf(row) {
    const {intervals, starts} = this, bins = LANE_STATES.map(() => new Bins(this.axis));
    for (const lane of row.lanes) {
      for (let at = starts[lane]; at < starts[lane + 1]; at += INTERVAL_FIELDS) {
        bins[intervals[at + 2]].add(intervals[at], intervals[at + 1], intervals[at + 1]);
      }
    }
    return bins.map(one => one.rates());
  }

  /**
   * A row is scaled to its own peak.
   * @param {CanvasRenderingContext2D} ctx @param {LaneRow} row @param {number} top
   */
  drawRow(ctx, row, top) {
    const bins = this.binsOf(row), working = bins.slice(0, IDLE_STATE), bottom = top + LANE_ROW - 1;
    const peak = bins[0].reduce((most, _, bin) =>
      Math.max(most, working.reduce((sum, rates) => sum + rates[bin], 0)), 1);
    ctx.fillStyle = colourOf("line");
    drawBars(ctx, this.axis, bins[IDLE_STATE].map(rate => rate && 2), bottom);
    const below = new Float64Array(bins[0].length);
    working.forEach((rates, kind) => {
      const heights = rates.map(rate => rate / peak * (LANE_ROW - 3));
      ctx.fillStyle = colourOf(LANE_STATES[kind][0]);
      drawBars(ctx, this.axis, heights, bottom, below);
      heights.forEach((height, bin) => { below[bin] += height; });
    });

    const isChosen = !row.isPool && this.page.state.lane === String(row.lanes[0]);
    const indent = !row.isPool && this.opened.has(row.pool) ? 14 : 0;
    const mark = !row.isPool ? "" : this.opened.has(row.pool) ? "\u25be " : "\u25b8 ";
    const space = this.axis.left - indent - 6, label = mark + row.label;
    const fits = ctx.measureText(label).width <= space, end = fits ? "" : label.slice(-5);
    ctx.fillStyle = colourOf(isChosen || row.isPool ? "accent" : "text");
    ctx.fillText(fitText(ctx, label.slice(0, label.length - end.length),
      space - ctx.measureText(end).width) + end, indent, top + LANE_ROW / 2 + 1);
  }

  draw() {
    const ctx = beginDrawing("lanes", this.height), scrolled = byId("lanes-scroller").scrollTop;
    const first = Math.floor(scrolled / LANE_ROW);
    this.rows.slice(first, first + MAX_LANE_ROWS + 1).forEach((row, i) => {
      const top = (first + i) * LANE_ROW - scrolled;
      ctx.fillStyle = colourOf("unchanged");
      if (first + i === this.cursor) ctx.fillRect(0, top, this.axis.left, LANE_ROW);
      this.drawRow(ctx, row, top);
    });
  }
}
