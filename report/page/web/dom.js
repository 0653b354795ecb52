// Helpers for elements, canvases and the tooltip. Text is only ever inserted as text nodes, never
// as HTML.
"use strict";

const FONT = "12px system-ui, sans-serif";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * An input or a select.
 * @param {string} id
 */
function control(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {string} tag @param {string} className @param {...(Node | string)} children */
function element(tag, className, ...children) {
  const created = document.createElement(tag);
  if (className) created.className = className;
  created.append(...children);
  return created;
}

/** @param {string} className @param {() => void} action @param {...(Node | string)} children */
function button(className, action, ...children) {
  const created = element("button", className, ...children);
  created.addEventListener("click", action);
  return created;
}

/** @param {string} colour The name of a variable in page.css. */
function swatch(colour) {
  const created = element("span", "swatch");
  created.style.background = `var(--${colour})`;
  return created;
}

/** @param {string} id @param {string[][]} entries A colour, and what it means. */
function showLegend(id, entries) {
  byId(id).replaceChildren(...entries.map(
    ([colour, meaning]) => element("span", "", colour ? swatch(colour) : "", meaning)));
}

/** @type {Map<string, string>} Emptied when the theme changes. */
const colours = new Map();

/**
 * A canvas cannot use a variable of page.css, so an element resolves it.
 * @param {string} name
 */
function colourOf(name) {
  if (!colours.has(name)) {
    const probe = document.body.appendChild(swatch(name));
    colours.set(name, getComputedStyle(probe).backgroundColor);
    probe.remove();
  }
  return /** @type {string} */ (colours.get(name));
}

/**
 * Clears a canvas, and returns a context that draws in CSS pixels.
 * @param {string} id @param {number} height
 */
function beginDrawing(id, height) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId(id));
  canvas.style.height = `${height}px`;
  const [across, down] = [canvas.clientWidth, height].map(
    size => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) {
    canvas.width = across;
    canvas.height = down;
  }
  const ctx = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  ctx.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  ctx.clearRect(0, 0, across / devicePixelRatio, height);
  ctx.lineWidth = 1;
  ctx.font = FONT;
  ctx.textBaseline = "middle";
  return ctx;
}

/**
 * Sizes a scroll area. Its canvas covers only the visible part, whose height is returned.
 * @param {string} id @param {number} whole @param {number} most
 */
function sizeScroller(id, whole, most) {
  const height = Math.min(whole, most);
  byId(`${id}-scroller`).style.height = `${height}px`;
  /** @type {HTMLElement} */ (byId(id).parentElement).style.height = `${whole}px`;
  return height;
}

/**
 * Scrolls as little as possible to make a range of rows visible.
 * @param {string} id @param {number} top @param {number} height
 */
function reveal(id, top, height) {
  const scroller = byId(`${id}-scroller`);
  scroller.scrollTop = Math.max(Math.min(scroller.scrollTop, top),
    top + height - scroller.clientHeight);
}

/** @param {CanvasRenderingContext2D} ctx @param {string} text @param {number} width */
function fitText(ctx, text, width) {
  const whole = ctx.measureText(text).width;
  if (whole <= width) return text;
  let length = Math.floor(text.length * width / whole);
  while (length > 1 && ctx.measureText(`${text.slice(0, length)}\u2026`).width > width) length--;
  return length > 1 ? `${text.slice(0, length)}\u2026` : "";
}

/**
 * Shows the tooltip beside a point, given in window coordinates.
 * @param {string[]} lines @param {number} x @param {number} y
 */
function showTooltip(lines, x, y) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...lines.filter(line => line).map(line => element("p", "", line)));
  tooltip.hidden = false;
  const space = document.documentElement.clientWidth - tooltip.offsetWidth - 8;
  const isLow = y + 18 + tooltip.offsetHeight > innerHeight;
  tooltip.style.left = `${Math.max(8, Math.min(x + 12, space))}px`;
  tooltip.style.top = `${isLow ? y - 18 - tooltip.offsetHeight : y + 18}px`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

/** @param {string} id @param {Record<string, (event: KeyboardEvent) => void>} actions By key. */
function onKeys(id, actions) {
  byId(id).addEventListener("keydown", event => {
    if (!(event.key in actions) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key](event);
  });
  byId(id).addEventListener("blur", hideTooltip);
  byId(id).addEventListener("pointerleave", event => {
    if (event.pointerType !== "touch") hideTooltip();
  });
}
