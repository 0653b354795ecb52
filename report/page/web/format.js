// Formats numbers for display.
"use strict";

/** @param {number} count */
function formatCount(count) {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} count @param {string} noun */
function formatPlural(count, noun) {
  return `${formatCount(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
}

/**
 * Rounds to three significant digits.
 * @param {number} value
 */
function formatNumber(value) {
  return value >= 99.95 || !value ? formatCount(value) : value.toFixed(value >= 9.995 ? 1 : 2);
}

/** @param {number} value @param {string[]} units Each is 1000 times the previous one. */
function formatScaled(value, units) {
  let step = 0;
  for (; value >= 999.5 && step < units.length - 1; step++) value /= 1000;
  return value ? `${formatNumber(value)} ${units[step]}` : "0";
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
  const percent = whole > 0 ? 100 * part / whole : 0;
  if (!percent || percent >= 99.95) return `${Math.round(percent)}%`;
  return percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} value @param {string} unit As the JSON report names it. @returns {string} */
function formatAmount(value, unit) {
  switch (unit) {
    case "nanoseconds": return formatScaled(value, ["ns", "\u00b5s", "ms", "s"]);
    case "bytes": return formatScaled(value, ["B", "KB", "MB", "GB", "TB"]);
    case "bytes/s": return value ? `${formatAmount(value, "bytes")}/s` : "0";
    case "share": return formatShare(value, 1);
    case "count": return formatCount(value);
    default: return `${value && value < 0.1 ? value.toFixed(3) : formatNumber(value)} ${unit}`;
  }
}

/** @param {number} before @param {number} after */
function formatRatio(before, after) {
  if (!before || !after) return after ? "new" : "gone";
  if (after >= 2 * before) return `\u00d7${(after / before).toFixed(after < 10 * before ? 1 : 0)}`;
  const percent = Math.max(Math.round(100 * (after / before - 1)), -99);
  return `${percent < 0 ? "" : "+"}${percent}%`;
}

/** @param {number} ms */
function formatSeconds(ms) {
  return `${Math.round(ms) / 1000} s`;
}

/**
 * The margin of error of a share: the wider side of the 95% Wilson interval, as in the verdict.
 * @param {number} share @param {number} effectiveCount
 */
function marginOf(share, effectiveCount) {
  const n = Math.max(effectiveCount, 1), z2 = 1.96 * 1.96;
  const centre = (share + z2 / (2 * n)) / (1 + z2 / n);
  const half = Math.sqrt(z2 * (share * (1 - share) / n + z2 / (4 * n * n))) / (1 + z2 / n);
  return half + Math.abs(centre - share);
}
