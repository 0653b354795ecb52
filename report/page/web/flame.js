// Draws the flame graph, and handles its pointer and keyboard input.
"use strict";

const FLAME_ROW = 19;
const MIN_FLAME_ROWS = 14;
const MIN_LABEL_WIDTH = 26;
/** A box inside a listed change is coloured only if its own level changed by this factor. */
const MIN_TINTED_FACTOR = 1.1;

const CAPTURE_LEGEND = [["application", "Application"], ["library", "Library"], ["jdk", "JDK"],
  ["native", "Native"], ["kernel", "Kernel"], ["broken", "Broken stack"],
  ["label", "Class or thread"]];
const DIFF_LEGEND = [
  ["more", "\u25b2 An increase starts here"], ["more-within", "Part of an increase"],
  ["less", "\u25bc A decrease starts here"], ["less-within", "Part of a decrease"],
  ["unchanged", "No change starts here"],
  ["", "Crossed out: only in BEFORE. Width: the larger of before and after."]];

/**
 * Shorter and shorter forms of a name: "Outer$Inner.run", "Inner.run" and "run".
 * @param {string} name
 */
function shortNames(name) {
  const parts = /^(?:.*\$(?=[A-Z]))?([A-Z]\w*\.([\w$<>]+))$/.exec(name);
  return parts ? [name, parts[1], parts[2]] : [name];
}

class Flame {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {Tile[][]} */
    this.rows = [];
    /** @type {Tile | undefined} The tile that the keyboard has selected. */
    this.cursor = undefined;
    /** @type {Map<number, number>} In a diff: 1 or -1 for each changed method. */
    this.signs = new Map();
    /** @type {Uint8Array[]} The nodes inside a decrease, and those inside an increase. */
    this.within = [];
    /** @type {number[]} The methods of the finding that is shown. */
    this.sites = [];
    this.height = 0;
    showLegend("flame-legend", page.data.isDiff ? DIFF_LEGEND : CAPTURE_LEGEND);
    this.listen();
  }

  listen() {
    const canvas = byId("flame");
    byId("flame-scroller").addEventListener("scroll", () => this.draw());
    canvas.addEventListener("pointermove", event => {
      const tile = this.tileAt(event.offsetX, event.offsetY);
      if (tile) showTooltip(this.describe(tile), event.clientX, event.clientY);
      else hideTooltip();
    });
    canvas.addEventListener("click", event => {
      const tile = this.tileAt(event.offsetX, event.offsetY);
      this.open(tile);
      if (tile && !tile.folded) showTooltip(this.describe(tile), event.clientX, event.clientY);
    });
    const up = () => (this.page.state.view === "flame" ? 1 : -1);
    onKeys("flame", {
      ArrowUp: () => this.move(up(), 0),
      ArrowDown: () => this.move(-up(), 0),
      ArrowLeft: () => this.move(0, -1),
      ArrowRight: () => this.move(0, 1),
      Enter: () => this.open(this.cursor),
      Escape: () => this.page.change({zoom: ""}),
    });
  }

  /** @param {Tile | undefined} tile */
  open(tile) {
    if (tile) this.page.change(tile.folded ? {fold: ""} : {zoom: this.page.graph.pathOf(tile.box)});
  }

  /** @param {number} rows Away from the root. @param {number} places To the right. */
  move(rows, places) {
    const from = this.cursor;
    if (!this.rows.length) return;
    if (!from) {
      this.cursor = this.rows[0][0];
    } else if (places) {
      this.cursor = this.rows[from.row][this.rows[from.row].indexOf(from) + places] || from;
    } else {
      this.cursor = (this.rows[from.row + rows] || []).find(
        tile => tile.x + tile.width > from.x + 0.5 && tile.x < from.x + from.width - 0.5) || from;
    }
    const tile = /** @type {Tile} */ (this.cursor);
    reveal("flame", this.topOf(tile.row), FLAME_ROW);
    this.draw();
    const {left, top} = byId("flame").getBoundingClientRect();
    showTooltip(this.describe(tile), left + tile.x,
      top + this.topOf(tile.row) - byId("flame-scroller").scrollTop + FLAME_ROW / 2);
  }

  rowCount() {
    return Math.max(this.rows.length + 1, MIN_FLAME_ROWS);
  }

  /** @param {number} row */
  topOf(row) {
    return FLAME_ROW * (this.page.state.view === "flame" ? this.rowCount() - 1 - row : row);
  }

  /** @param {number} x @param {number} y */
  tileAt(x, y) {
    const place = Math.floor((y + byId("flame-scroller").scrollTop) / FLAME_ROW);
    const row = this.rows[this.topOf(place) / FLAME_ROW] || [];
    return row.find(tile => x >= tile.x && x < tile.x + tile.width);
  }

  findChanges() {
    const {data, aggregate} = this.page;
    const changes = data.focuses.filter(focus => focus.profile === aggregate.profile.name);
    this.signs = new Map(changes.map(focus => [focus.methods[0], focus.sign || 0]));
    this.within = [-1, 1].map(sign => nodesInFocus(data, {profile: "",
      methods: changes.filter(focus => focus.sign === sign).map(focus => focus.methods[0])}));
  }

  /** @param {boolean} scrolls Whether to scroll to the widest highlighted tile. */
  update(scrolls) {
    const {data, graph, matches, state} = this.page;
    if (data.isDiff) this.findChanges();
    const focus = focusOf(data, state), top = graph.follow(state.zoom);
    this.sites = focus ? focus.methods : [];
    const isHighlighted = (/** @type {Box} */ box) => Boolean(matches.ofMethod[box.method] ||
      this.signs.has(box.method) || this.sites.includes(box.method));
    const isFoldable = (/** @type {Box} */ box) => Boolean(state.fold) && !isHighlighted(box) &&
      ["library", "jdk", "native", "kernel"].includes(data.methods[box.method].category);
    const width = byId("flame").clientWidth;
    this.rows = top.size ? graph.layOut(top, width, isFoldable) : [];
    this.height = sizeScroller("flame", this.rowCount() * FLAME_ROW,
      Math.max(Math.floor(innerHeight * 0.62 / FLAME_ROW), MIN_FLAME_ROWS) * FLAME_ROW);
    if (width !== byId("flame").clientWidth && top.size) { // a scroll bar came or went
      this.rows = graph.layOut(top, byId("flame").clientWidth, isFoldable);
    }
    const tiles = this.rows.flat(), before = this.cursor;
    this.cursor = before && tiles.find(tile => tile.box === before.box);
    if (scrolls) {
      const [widest] = tiles.filter(tile => isHighlighted(tile.box))
        .sort((a, b) => b.width - a.width);
      reveal("flame", this.topOf(0), FLAME_ROW);
      if (widest) reveal("flame", this.topOf(widest.row) - 6 * FLAME_ROW, 13 * FLAME_ROW);
    }
    this.draw();
  }

  /**
   * The colour of a box in a diff, and the mark before its name.
   * @param {Box} box
   */
  diffStyle(box) {
    const {graph, aggregate} = this.page;
    const [before, after] = aggregate.pair.map(sums => graph.measure(box, sums).total);
    const rises = after > before, name = rises ? "more" : "less", isGone = !after;
    const within = this.within[Number(rises)];
    const isPart = box.parent && Math.max(before, after) >= Math.min(before, after) *
      MIN_TINTED_FACTOR && box.sources.some(node => within[node]);
    if (isPart && this.signs.get(box.method) === (rises ? 1 : -1)) {
      return {fill: name, mark: rises ? "\u25b2 " : "\u25bc ", isGone};
    }
    return {fill: isPart ? `${name}-within` : "unchanged", mark: "", isGone: isGone && isPart};
  }

  /** @param {CanvasRenderingContext2D} ctx @param {Tile} tile @param {number} y */
  drawTile(ctx, tile, y) {
    const {data, matches} = this.page, {box, x} = tile;
    const method = data.methods[box.method], width = tile.width - (tile.width > 4 ? 1 : 0.4);
    const style = data.isDiff ? this.diffStyle(box) :
      {fill: method.category, mark: "", isGone: false};
    const isMatch = matches.ofMethod[box.method], isPlain = tile.folded || !box.parent;
    ctx.fillStyle = colourOf(isMatch ? "match" : isPlain ? "unchanged" : style.fill);
    ctx.fillRect(x, y, width, FLAME_ROW - 1);
    ctx.fillStyle = colourOf("text");
    for (let at = x; style.fill === "broken" && at < x + width; at += 6) { // a ragged edge
      ctx.fillRect(at, y + FLAME_ROW - 3, Math.min(3, x + width - at), 2);
    }
    ctx.strokeStyle = colourOf("text");
    if (this.sites.includes(box.method)) ctx.strokeRect(x + 0.5, y + 0.5, width - 1, FLAME_ROW - 2);
    if (width < MIN_LABEL_WIDTH) return;
    const names = tile.folded ? [`\u22ef ${tile.folded} frames`] :
      shortNames(box.parent ? method.shortName : "all").map(name => style.mark + name);
    const text = names.find(name => ctx.measureText(name).width <= width - 8) ||
      fitText(ctx, names[names.length - 1], width - 8);
    ctx.fillStyle = colourOf(isMatch ? "page" : isPlain ? "quiet" : "text");
    ctx.fillText(text, x + 4, y + FLAME_ROW / 2);
    if (style.isGone) ctx.fillRect(x + 4, y + FLAME_ROW / 2 - 1, ctx.measureText(text).width, 1);
  }

  draw() {
    const ctx = beginDrawing("flame", this.height);
    const scrolled = byId("flame-scroller").scrollTop;
    this.rows.forEach((tiles, row) => {
      const y = this.topOf(row) - scrolled;
      if (y < -2 * FLAME_ROW || y > this.height + FLAME_ROW) return;
      for (const tile of tiles) this.drawTile(ctx, tile, y);

      // Boxes that are too narrow to draw become one grey box. A gap would look like self time.
      ctx.fillStyle = colourOf("unchanged");
      for (const tile of tiles.filter(one => one.rest >= 1)) {
        const children = this.page.graph.childrenOf(tile.box);
        const end = tile.width * children.reduce((sum, box) => sum + box.size, 0) / tile.box.size;
        ctx.fillRect(tile.x + end - tile.rest, this.topOf(row + 1) - scrolled, tile.rest - 0.4,
          FLAME_ROW - 1);
      }
    });
    ctx.strokeStyle = ctx.fillStyle = colourOf("text");
    ctx.lineWidth = 2;
    if (this.cursor) {
      ctx.strokeRect(this.cursor.x + 1, this.topOf(this.cursor.row) - scrolled,
        this.cursor.width - 2, FLAME_ROW - 1);
    }
    if (!this.rows.length) ctx.fillText("No samples match these filters.", 8, FLAME_ROW);
  }

  /**
   * The three source lines with the most weight in the box.
   * @param {Box} box
   */
  locationsOf(box) {
    const {data, graph, aggregate} = this.page;
    const weights = graph.isInverted ? aggregate.size.self : aggregate.size.total;
    /** @type {Map<string, number>} */
    const places = new Map();
    box.nodes.forEach((node, i) => {
      const place = locationOf(data, node);
      if (place) places.set(place, (places.get(place) || 0) + weights[box.sources[i]]);
    });
    return [...places].sort((a, b) => b[1] - a[1]).slice(0, 3).map(([place, weight]) =>
      (places.size > 1 ? `${place} (${formatShare(weight, box.size)})` : place)).join(", ");
  }

  /** @param {Tile} tile */
  describe(tile) {
    const {data, graph, aggregate} = this.page, box = tile.box;
    const name = box.parent ? data.methods[box.method].name : "All stacks";
    if (tile.folded) {
      return [`${tile.folded} folded library frames`, `The last is ${name}`,
        "Click to unfold all frames."];
    }
    const format = (/** @type {number} */ value) => formatAmount(value, aggregate.unit);
    const [first, second] = aggregate.pair.map(sums => graph.measure(box, sums));
    if (data.isDiff) {
      return [name, `Total: ${format(first.total)} \u2192 ${format(second.total)}, ` +
        formatRatio(first.total, second.total),
      `Self: ${format(first.self)} \u2192 ${format(second.self)}`,
      this.diffStyle(box).fill === "unchanged" ? "No change starts here." : ""];
    }
    const {total, self} = graph.measure(box, aggregate.size), whole = graph.root.size;
    const noun = countedIn(aggregate.profile);
    return [name, this.locationsOf(box),
      `Total: ${format(total)}, ${formatShare(total, whole)}` +
        `${formatMargin(aggregate, total / whole)}, ${formatPlural(first.total, noun)}`,
      `Self: ${format(self)}, ${formatShare(self, whole)}, ${formatPlural(first.self, noun)}`];
  }
}
