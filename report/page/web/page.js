// The entry point. Page owns the data and the UI state, and redraws the parts that a change of
// state affects.
"use strict";

/** @type {ProfileRows} For a capture that has only thread dumps. */
const NO_PROFILE = {id: -1, name: "", unit: "count", first: 0, end: 0};

/** @type {(keyof State)[]} */
const THREAD_KEYS = ["thread", "pool", "lane", "idle"];
/** @type {(keyof State)[]} */
const ROW_KEYS = [...THREAD_KEYS, "profile", "focus"];
/** @type {(keyof State)[]} */
const AGGREGATE_KEYS = [...ROW_KEYS, "value", "from", "to"];

class Page {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.defaults = defaultState(data);
    this.state = readState(this.defaults);
    this.aggregate = this.computeAggregate();
    this.columns = methodColumns(data, this.aggregate);
    this.graph = new Graph(data, this.aggregate, this.state.view === "callers");
    this.matches = findMatches(data, this.state.search);

    const hasTimeline = data.toMs > data.fromMs;
    byId("explorer").hidden = false;
    byId("stacks").hidden = !data.profiles.length;
    byId("dumps").hidden = !data.dumps.length;
    setUpControls(this);
    this.flame = new Flame(this);
    this.timeline = hasTimeline ? new Timeline(this) : undefined;
    /** Cached, because reading clientWidth forces the browser to lay out the page. */
    this.width = byId("explorer").clientWidth;
    this.draw(() => true);

    addEventListener("hashchange", () => this.setState(readState(this.defaults)));
    addEventListener("scroll", hideTooltip);
    addEventListener("resize", () => {
      // A phone changes the height whenever its address bar slides away.
      if (this.width === byId("explorer").clientWidth) return;
      this.width = byId("explorer").clientWidth;
      this.draw(() => true);
    });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
      this.draw(() => true));
  }

  /** @param {Int32Array} [rows] */
  computeAggregate(rows) {
    const {data, state} = this;
    const profile = data.profiles.find(one => one.name === state.profile) || data.profiles[0];
    return data.isDiff ? aggregateLevels(data, state, profile) :
      aggregateSamples(data, state, profile || NO_PROFILE, rows);
  }

  /** @param {Partial<State>} changes @param {boolean} addsHistory Whether Back undoes it. */
  change(changes, addsHistory = true) {
    this.setState({...this.state, ...changes});
    writeState(this.state, this.defaults, addsHistory);
  }

  /** @param {State} state */
  setState(state) {
    const old = this.state;
    const differs = (/** @type {(keyof State)[]} */ ...keys) =>
      keys.some(key => old[key] !== state[key]);
    this.state = state;
    if (differs(...AGGREGATE_KEYS)) {
      const rows = differs(...ROW_KEYS) ? undefined : this.aggregate.rows;
      this.aggregate = this.computeAggregate(rows);
      this.columns = methodColumns(this.data, this.aggregate);
    }
    if (differs(...AGGREGATE_KEYS, "view")) {
      this.graph = new Graph(this.data, this.aggregate, state.view === "callers");
    }
    if (differs("search")) this.matches = findMatches(this.data, state.search);
    this.draw(differs);
  }

  /** @param {(...keys: (keyof State)[]) => boolean} differs */
  draw(differs) {
    document.documentElement.dataset.theme = this.state.theme;
    if (differs("theme")) colours.clear();
    hideTooltip();
    showControls(this);
    if (this.data.profiles.length) {
      showSums(this);
      this.flame.update(differs("profile", "focus", "view", "zoom", "fold", "search", "from", "to",
        ...THREAD_KEYS));
    }
    if (this.timeline) {
      const {timeline} = this;
      if (differs(...ROW_KEYS, "window", "theme", "search")) timeline.updateCharts();
      if (differs(...THREAD_KEYS, "window", "theme")) timeline.lanes.update(timeline.axis());
      timeline.showSelection();
    }
    if (this.data.dumps.length && differs(...THREAD_KEYS, "dump", "focus")) showDump(this);
    if (this.data.profiles.length && differs(...AGGREGATE_KEYS, "search", "sort")) {
      showMethods(this);
    }
  }
}

addEventListener("DOMContentLoaded", async () => {
  try {
    const data = await loadData(JSON.parse(byId("data").textContent || ""));
    document.documentElement.classList.add("ready");
    new Page(data);
    performance.mark("drawn");
  } catch (error) {
    byId("failure").hidden = false;
    byId("failure").textContent =
      `The graphs cannot be shown: ${error}. The file may be damaged, ` +
      "or the browser may be older than 2024.";
    throw error;
  }
});
