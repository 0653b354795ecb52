// The flame graph's tree of boxes and their layout. The children of a box are computed only when it
// is drawn.
"use strict";

const MIN_TILE_WIDTH = 2;
const MIN_FOLDED_FRAMES = 3;
/** The share of the graph's width that may branch off from folded frames. It is not drawn. */
const MAX_HIDDEN_BY_FOLD = 0.015;

/** In an inverted graph ("Callers first"), the roots are the leaves of the stacks. */
class Graph {
  /** @param {Data} data @param {Aggregate} aggregate @param {boolean} isInverted */
  constructor(data, aggregate, isInverted) {
    this.data = data;
    this.aggregate = aggregate;
    this.isInverted = isInverted;
    /** @type {Box} */
    this.root = {method: 0, nodes: [0], sources: [0], size: aggregate.size.total[0], parent: null,
      children: null};
  }

  /**
   * Returns the children, widest first.
   * @param {Box} box
   */
  childrenOf(box) {
    if (box.children) return box.children;
    const {parent, method, firstChild, nextSibling} = this.data.tree;
    const {self, total} = this.aggregate.size;
    /** @type {Map<number, Box>} */
    const found = new Map();
    const add = (/** @type {number} */ node, /** @type {number} */ source) => {
      let child = found.get(method[node]);
      if (!child) {
        child = {method: method[node], nodes: [], sources: [], size: 0, parent: box,
          children: null};
        found.set(method[node], child);
      }
      child.nodes.push(node);
      child.sources.push(source);
      child.size += this.isInverted ? self[source] : total[source];
    };
    if (this.isInverted && box === this.root) {
      for (let node = 1; node < self.length; node++) if (self[node]) add(node, node);
    } else if (this.isInverted) {
      box.nodes.forEach((node, i) => parent[node] && add(parent[node], box.sources[i]));
    } else {
      for (const node of box.nodes) {
        for (let at = firstChild[node]; at; at = nextSibling[at]) if (total[at]) add(at, at);
      }
    }
    box.children = [...found.values()].sort((a, b) => b.size - a.size || a.method - b.method);
    return box.children;
  }

  /**
   * The box's total and self weight in `sums`.
   * @param {Box} box @param {NodeSums} sums
   */
  measure(box, sums) {
    let total = 0, self = 0;
    box.sources.forEach((source, i) => {
      total += this.isInverted && box !== this.root ? sums.self[source] : sums.total[source];
      self += source === box.nodes[i] ? sums.self[source] : 0;
    });
    return {total, self};
  }

  /**
   * The box at a path from pathOf(). If that does not exist, its nearest ancestor that does.
   * @param {string} path
   */
  follow(path) {
    let box = this.root;
    for (const step of path ? path.split(".") : []) {
      const child = this.childrenOf(box).find(one => one.method === parseInt(step, 36));
      if (!child) break;
      box = child;
    }
    return box;
  }

  /** @param {Box} box */
  pathOf(box) {
    const steps = [];
    for (let at = box; at.parent; at = at.parent) steps.push(at.method.toString(36));
    return steps.reverse().join(".");
  }

  /**
   * Finds the chain of foldable frames that starts at `box`, in which each frame spends nearly all
   * its time in one callee. Returns the chain's last box and its length.
   * @param {Box} box @param {number} slack @param {(box: Box) => boolean} isFoldable
   */
  findRun(box, slack, isFoldable) {
    const least = Math.max(box.size - slack, box.size * 0.9);
    let last = box, length = 0;
    for (let at = box; isFoldable(at); length++) {
      const [next] = this.childrenOf(at);
      if (!next || next.size < least) break;
      last = at;
      at = next;
    }
    return {last, length};
  }

  /**
   * Returns the tiles by row. The root and the caller of `top` come first, for zooming out.
   * @param {Box} top @param {number} width @param {(box: Box) => boolean} isFoldable
   */
  layOut(top, width, isFoldable) {
    const above = top.parent ? [...new Set([this.root, top.parent])] : [];
    /** @type {Tile[][]} */
    const rows = above.map((box, row) => [{box, x: 0, width, row, folded: 0, rest: 0}]);
    const scale = width / top.size;
    let tiles = [{box: top, x: 0, width, row: rows.length, folded: 0, rest: 0}];
    while (tiles.length) {
      rows.push(tiles);
      const parents = tiles;
      tiles = [];
      for (const tile of parents) {
        // The first frame in a library shows what the application called, so it is never folded.
        const mayFold = !tile.folded && (!tile.box.parent || isFoldable(tile.box));
        let x = tile.x;
        for (const box of this.childrenOf(tile.box)) {
          const own = box.size * scale;
          if (own < MIN_TILE_WIDTH) {
            tile.rest += own;
            continue;
          }
          const run = mayFold && this.findRun(box, top.size * MAX_HIDDEN_BY_FOLD, isFoldable);
          const folded = run && run.length >= MIN_FOLDED_FRAMES ? run.length : 0;
          tiles.push({box: run && folded ? run.last : box, x, width: own, row: rows.length, folded,
            rest: 0});
          x += own;
        }
      }
    }
    return rows;
  }
}
