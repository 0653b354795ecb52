// The timeline's axis, and selecting a time range on it.
"use strict";

const MIN_DRAG = 3;
/** Space for the lanes' scroll bar. */
const RIGHT_MARGIN = 16;

class Timeline {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.lanes = new Lanes(page);
    /** @type {Chart[]} */
    this.charts = [];
    /** @type {number | undefined} Where the drag began. */
    this.anchor = undefined;
    byId("timeline").hidden = false;
    for (const id of ["charts", "lanes"]) this.listen(byId(id));
    onKeys("charts", {
      ArrowLeft: event => this.moveSelection(-1, event.shiftKey),
      ArrowRight: event => this.moveSelection(1, event.shiftKey),
      Escape: () => page.change({from: "", to: "", window: ""}),
    });
    byId("magnify").addEventListener("click", () => {
      const {from, to} = timeRangeOf(page.state);
      page.change({window: page.state.window ? "" : `${from}-${Math.min(to, page.data.toMs)}`});
    });
  }

  /** @returns {Axis} */
  axis() {
    const {data, state, width: whole} = this.page;
    const [from, to] = state.window.split("-").map(Number), left = whole < 600 ? 104 : 190;
    const isMagnified = to > from && to <= data.toMs;
    return {fromMs: isMagnified ? from : data.fromMs, toMs: isMagnified ? to : data.toMs, left,
      width: Math.max(whole - left - RIGHT_MARGIN, BIN_WIDTH)};
  }

  /** @param {number} x */
  timeAt(x) {
    const {fromMs, toMs, left, width} = this.axis();
    return fromMs + Math.min(Math.max((x - left) / width, 0), 1) * (toMs - fromMs);
  }

  /** @param {HTMLElement} canvas */
  listen(canvas) {
    const rangeTo = (/** @type {number} */ x) =>
      [this.timeAt(this.anchor || 0), this.timeAt(x)].sort((a, b) => a - b);
    canvas.addEventListener("pointerdown", event => {
      if (event.button) return;
      this.anchor = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", event => {
      if (this.anchor === undefined) {
        this.describe(canvas, event);
        return;
      }
      const [from, to] = rangeTo(event.offsetX);
      this.showRange(from, to);
      showTooltip([`${formatSeconds(from)} to ${formatSeconds(to)}`], event.clientX, event.clientY);
    });
    canvas.addEventListener("pointerup", event => {
      if (this.anchor === undefined) return;
      const [from, to] = rangeTo(event.offsetX);
      const isDrag = Math.abs(event.offsetX - this.anchor) >= MIN_DRAG && to - from >= 1;
      this.anchor = undefined;
      if (isDrag) this.page.change(timeRangeState(from, to));
      else if (event.offsetX >= this.axis().left) this.page.change({from: "", to: ""});
      else if (canvas.id === "lanes") this.lanes.click(event.offsetY);
      this.showSelection();
    });
    canvas.addEventListener("pointercancel", () => {
      this.anchor = undefined;
      this.showSelection();
    });
  }

  /** @param {HTMLElement} canvas @param {PointerEvent} event */
  describe(canvas, event) {
    const axis = this.axis(), ms = this.timeAt(event.offsetX);
    const at = (/** @type {Float64Array} */ bins) => bins[Math.min(bins.length - 1,
      Math.floor((ms - axis.fromMs) / (axis.toMs - axis.fromMs) * bins.length))];
    const row = canvas.id === "lanes" && this.lanes.rowAt(event.offsetY);
    const lines = row ? this.lanes.binsOf(row).map((bins, kind) => (at(bins) < 0.005 ? "" :
      LANE_STATES[kind][1] + (row.isPool ? `: ${formatAmount(at(bins), "threads")}` : ""))) :
      this.charts.map(chart => `${chart.title}: ${formatAmount(at(chart.bins), chart.unit)}`);
    const isOnTrack = event.offsetX >= axis.left;
    if (!isOnTrack && !row) hideTooltip();
    else showTooltip([row ? row.label : "", ...isOnTrack ? [formatSeconds(ms), ...lines] : []],
      event.clientX, event.clientY);
  }

  /** @param {number} direction @param {boolean} isEndOnly */
  moveSelection(direction, isEndOnly) {
    const {fromMs, toMs} = this.axis(), step = Math.max(Math.round((toMs - fromMs) / 50), 1);
    let {from, to} = timeRangeOf(this.page.state);
    if (to === Infinity) {
      [from, to] = [fromMs, fromMs + step];
    } else if (isEndOnly) {
      to = Math.min(Math.max(to + direction * step, from + 1), toMs);
    } else {
      const shift = Math.min(Math.max(direction * step, fromMs - from), toMs - to);
      [from, to] = [from + shift, to + shift];
    }
    this.page.change(timeRangeState(from, to), false);
  }

  /** @param {number} from @param {number} to */
  showRange(from, to) {
    const {fromMs, toMs, left, width} = this.axis(), range = byId("range");
    const [start, end] = [from, to].map(
      ms => Math.min(Math.max((ms - fromMs) / (toMs - fromMs), 0), 1) * width);
    range.hidden = false;
    range.style.left = `${left + start}px`;
    range.style.width = `${end - start}px`;
  }

  showSelection() {
    const {state, data} = this.page, {from, to} = timeRangeOf(state);
    const isWhole = !from && to === Infinity;
    this.showRange(from, to);
    byId("range").hidden = isWhole;
    control("magnify").disabled = isWhole && !state.window;
    byId("magnify").textContent = state.window ? "Show all" : "Magnify";
    control("from").placeholder = String(data.fromMs / 1000);
    control("to").placeholder = String(data.toMs / 1000);
  }

  updateCharts() {
    const axis = this.axis(), {data, aggregate} = this.page;
    const hasChart = data.profiles.length && !aggregate.profile.isWalk;
    this.charts = [...counterCharts(data, axis),
      ...hasChart ? [profileChart(this.page, axis)] : []];
    drawCharts(this.charts, axis);
  }
}
