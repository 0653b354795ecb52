// The upper part of the timeline: the chosen profile over time, and the JVM's counters.
"use strict";

const CHART_ROW = 30;
const AXIS_ROW = 18;
const BIN_WIDTH = 2;

/** @typedef {{title: string, unit: string, bins: Float64Array, marked?: Float64Array}} Chart */

/** A histogram over time. It stores differences, so adding a span of any length takes O(1). */
class Bins {
  /** @param {Axis} axis */
  constructor(axis) {
    this.count = Math.max(Math.floor(axis.width / BIN_WIDTH), 1);
    this.fromMs = axis.fromMs;
    this.binMs = (axis.toMs - axis.fromMs) / this.count;
    this.steps = new Float64Array(this.count + 2);
  }

  /**
   * Adds `rate` to every bin from `place` on. `place` may be a fraction.
   * @param {number} place @param {number} rate
   */
  step(place, rate) {
    const at = place < 0 ? 0 : place > this.count ? this.count : place, bin = at | 0;
    this.steps[bin] += rate * (1 - (at - bin));
    this.steps[bin + 1] += rate * (at - bin);
  }

  /** @param {number} ms @param {number} lengthMs 0 for an instant. @param {number} amount */
  add(ms, lengthMs, amount) {
    const place = (ms - this.fromMs) / this.binMs, length = lengthMs / this.binMs;
    const start = length ? place : Math.floor(place);
    const width = length || 1, rate = amount / width;
    this.step(start, rate);
    this.step(start + width, -rate);
  }

  /** The amount per millisecond in each bin. */
  rates() {
    const rates = new Float64Array(this.count);
    for (let bin = 0, sum = 0, most = 0; bin < this.count; bin++) {
      sum += this.steps[bin];
      most = Math.max(most, sum);
      rates[bin] = sum > most * 1e-9 ? sum / this.binMs : 0;
    }
    return rates;
  }
}

/**
 * Bins a metric: its value, or for a counter (`isTotal`) its growth per millisecond.
 * @param {Table} series @param {Axis} axis @param {boolean} isTotal
 */
function binSeries({ms, value}, axis, isTotal) {
  const bins = new Bins(axis);
  for (let i = 1; i < ms.length; i++) {
    const length = ms[i] - ms[i - 1];
    bins.add(ms[i - 1], length,
      isTotal ? Math.max(value[i] - value[i - 1], 0) : value[i - 1] * length);
  }
  return bins.rates();
}

/** @param {Data} data @param {Axis} axis @returns {Chart[]} */
function counterCharts(data, axis) {
  const has = (/** @type {string} */ name) => data.series[name].ms.length > 1;
  const timeShare = (/** @type {string} */ name) =>
    binSeries(data.series[name], axis, true).map(rate => rate / NS_PER_MS);
  const periods = binSeries(data.series.cgroup_cpu_periods, axis, true);
  const throttled = binSeries(data.series.cgroup_throttled_periods, axis, true)
    .map((rate, bin) => periods[bin] && rate / periods[bin]);
  return [
    has("process_cpu") && {title: "CPU", unit: "cores", bins: timeShare("process_cpu")},
    periods.some(rate => rate > 0) && {title: "Throttled", unit: "share", bins: throttled},
    has("gc_time") && {title: "GC pauses", unit: "share", bins: timeShare("gc_time")},
    has("heap_used") &&
      {title: "Heap", unit: "bytes", bins: binSeries(data.series.heap_used, axis, false)},
    has("resident_memory") && {title: "Resident memory", unit: "bytes",
      bins: binSeries(data.series.resident_memory, axis, false)},
    has("threads") &&
      {title: "Threads", unit: "count", bins: binSeries(data.series.threads, axis, false)},
  ].flatMap(chart => (chart ? [chart] : []));
}

/**
 * The chart of the samples that pass every filter except the time range. Matches are marked.
 * @param {Page} page @param {Axis} axis @returns {Chart}
 */
function profileChart({data, aggregate: {profile, rows}, matches}, axis) {
  const {start, span, weight, node} = data.rows, all = new Bins(axis), marked = new Bins(axis);
  const isTime = profile.unit === "nanoseconds", factor = isTime ? 1 / NS_PER_MS : 1000;
  for (let at = 0; at < rows.length; at++) {
    const i = rows[at], ms = start[i] / NS_PER_MS, length = span[i] / NS_PER_MS;
    all.add(ms, length, weight[i] * factor);
    if (matches.isActive && matches.ofNode[node[i]]) marked.add(ms, length, weight[i] * factor);
  }
  const unit = isTime ? (profile.name === "cpu" ? "cores" : "threads") :
    profile.unit === "bytes" ? "bytes/s" : "per second";
  const title = PROFILE_TITLES[profile.name] + (profile.name === "cpu" ? " samples" : "");
  return {title, unit, bins: all.rates(), marked: marked.rates()};
}

/**
 * @param {CanvasRenderingContext2D} ctx @param {Axis} axis @param {Float64Array} heights
 * @param {number} bottom @param {Float64Array} [below] For stacked bars: the heights under them.
 */
function drawBars(ctx, axis, heights, bottom, below) {
  const edge = (/** @type {number} */ bin) =>
    Math.round(axis.left + bin * axis.width / heights.length);
  const tops = heights.map(height => height && Math.max(Math.round(height), 1));
  const floors = below ? below.map(Math.round) : new Float64Array(tops.length);
  for (let bin = 0, end = 1; bin < tops.length; bin = end++) {
    while (tops[end] === tops[bin] && floors[end] === floors[bin]) end++;
    if (tops[bin]) {
      ctx.fillRect(edge(bin), bottom - tops[bin] - floors[bin], edge(end) - edge(bin), tops[bin]);
    }
  }
}

/** @param {CanvasRenderingContext2D} ctx @param {Axis} axis */
function drawAxis(ctx, axis) {
  const length = axis.toMs - axis.fromMs, least = Math.max(length * 70 / axis.width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find(factor => power * factor >= least) || 10);
  ctx.fillStyle = colourOf("quiet");
  for (let ms = Math.ceil(axis.fromMs / step) * step; ms < axis.toMs - step / 2; ms += step) {
    const x = Math.round(axis.left + (ms - axis.fromMs) * axis.width / length);
    ctx.fillRect(x, 3, 1, AXIS_ROW - 3);
    ctx.fillText(formatSeconds(ms), x + 4, AXIS_ROW / 2);
  }
}

/** @param {Chart[]} charts @param {Axis} axis */
function drawCharts(charts, axis) {
  const ctx = beginDrawing("charts", AXIS_ROW + charts.length * CHART_ROW + 2);
  drawAxis(ctx, axis);
  charts.forEach(({title, unit, bins, marked}, row) => {
    const peak = bins.reduce((a, b) => Math.max(a, b)), bottom = AXIS_ROW + (row + 1) * CHART_ROW;
    const scaled = (/** @type {Float64Array} */ values) =>
      values.map(value => value && value / peak * (CHART_ROW - 4));
    ctx.fillStyle = colourOf("line");
    ctx.fillRect(axis.left, bottom, axis.width, 1);
    ctx.fillStyle = colourOf(marked ? "application" : "library");
    drawBars(ctx, axis, scaled(bins), bottom);
    ctx.fillStyle = colourOf("match");
    if (marked) drawBars(ctx, axis, scaled(marked), bottom);

    ctx.fillStyle = colourOf("text");
    ctx.fillText(fitText(ctx, title, axis.left - 6), 0, bottom - 20);
    ctx.fillStyle = colourOf("quiet");
    ctx.font = FONT.replace("12px", "10.5px");
    ctx.fillText(fitText(ctx, `peak ${formatAmount(peak, unit)}`, axis.left - 6), 0, bottom - 7);
    ctx.font = FONT;
  });
}
