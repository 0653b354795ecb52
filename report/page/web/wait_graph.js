// Draws the wait-for graph of a thread dump: each waiting thread is below its lock holder, with an
// arrow to it.
"use strict";

const WAIT_BOX = 42;
const WAIT_GAP = 12;
const WAIT_INDENT = 26;
const MAX_WAIT_BOXES = 40;
const MAX_WAIT_INDENTS = 5;

/** @typedef {{group: Group, depth: number, isInCycle: boolean}} WaitBox */

/**
 * @param {string} tag @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function shape(tag, attributes, ...children) {
  const created = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) created.setAttribute(name, String(value));
  created.append(...children);
  return created;
}

/**
 * Orders the boxes from top to bottom. A chain of waits ends at a thread that is not waiting, or in
 * a cycle.
 * @param {Dump} dump
 */
function arrangeWaits(dump) {
  const holder = dump.rows.holder;
  const groups = dump.group(row => holder[row] >= 0 || dump.waiters[row] > 0);
  /** @type {Map<number, Group[]>} */
  const below = new Map();
  for (const group of groups) {
    const above = holder[group.members[0]];
    if (!below.has(above)) below.set(above, []);
    (below.get(above) || []).push(group);
  }
  /** @type {WaitBox[]} */
  const boxes = [];
  const placed = new Set();
  for (const start of groups) {
    if (placed.has(start) || boxes.length >= MAX_WAIT_BOXES) continue;
    let top = start.members[0];
    for (const seen = new Set(); holder[top] >= 0 && !seen.has(top); top = holder[top]) {
      seen.add(top);
    }
    const cycle = new Set();
    for (let row = top; holder[top] >= 0 && !cycle.has(row); row = holder[row]) cycle.add(row);

    const due = groups.filter(group => group.members[0] === top).map(group => ({group, depth: 0}));
    for (let next; (next = due.pop()) && boxes.length < MAX_WAIT_BOXES;) {
      const {group, depth} = next;
      if (placed.has(group)) continue;
      placed.add(group);
      boxes.push({group, depth, isInCycle: cycle.has(group.members[0])});
      const waiters = (below.get(group.members[0]) || []).slice(0, MAX_WAIT_BOXES).reverse();
      due.push(...waiters.map(one => ({group: one, depth: depth + 1})));
    }
  }
  // Threads that were read at different times can form a cycle that never existed.
  const isCertain =
    boxes.every(box => !box.isInCycle || !dump.rows.uncertain[box.group.members[0]]);
  return {boxes, isCertain, left: groups.length - boxes.length};
}

/** @param {Dump} dump */
function drawWaits(dump) {
  const {boxes, isCertain, left} = arrangeWaits(dump), holder = dump.rows.holder;
  byId("waits").replaceChildren();
  if (!boxes.length) return;
  const width = Math.min(byId("waits").clientWidth, 760);
  const ctx = /** @type {CanvasRenderingContext2D} */ (
    document.createElement("canvas").getContext("2d"));
  const xOf = (/** @type {WaitBox} */ box) =>
    1 + Math.min(box.depth, MAX_WAIT_INDENTS) * WAIT_INDENT;
  const yOf = (/** @type {WaitBox} */ box) => 1 + boxes.indexOf(box) * (WAIT_BOX + WAIT_GAP);
  const right = width - WAIT_INDENT;

  const picture = shape("svg", {width, height: boxes.length * (WAIT_BOX + WAIT_GAP), role: "list"});
  for (const box of boxes) {
    const [row] = box.group.members, x = xOf(box), y = yOf(box), isDeadlocked = box.isInCycle &&
      isCertain;
    const lines = [(isDeadlocked ? "Deadlocked: " : "") + dump.titleOf(box.group), holder[row] < 0 ?
      `blocks them in  ${dump.siteOf(row)}` :
      `waits for ${dump.subjectOf(row)} in ${dump.siteOf(row)}`];
    const item = shape("g", {class: isDeadlocked ? "cycle" : "", role: "listitem"},
      shape("title", {}, lines.join(" ")),
      shape("rect", {x, y, width: right - x, height: WAIT_BOX, rx: 5}),
      ...lines.map((line, i) => {
        ctx.font = `${i ? 400 : 600} 12.5px system-ui, sans-serif`;
        return shape("text", {x: x + 8, y: y + 17 + 17 * i}, fitText(ctx, line, right - x - 16));
      }));
    const target = boxes.find(other => other.group.members[0] === holder[row]);
    if (target) {
      const middle = y + WAIT_BOX / 2;
      item.append(shape("path", {d: yOf(target) < y ?
        `M${x} ${middle}H${xOf(target) + 12}V${yOf(target) + WAIT_BOX + 2}m-5 7l5-7l5 7` :
        `M${right} ${middle}h18V${yOf(target) + WAIT_BOX / 2}h-16m7-5l-7 5l7 5`}));
    }
    picture.append(item);
  }
  byId("waits").append(element("h3", "", "Who waits for whom"), element("p", "quiet",
    "Each arrow points from a waiting thread to the lock holder.",
    left ? ` ${formatPlural(left, "more group")} did not fit; all are listed below.` : ""),
  picture);
}
