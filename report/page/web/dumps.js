// Shows a thread dump, with threads grouped by identical stack.
"use strict";

const LISTED_GROUPS = 100;
const LISTED_NAMES = 50;

class Dump {
  /** @param {Data} data @param {Table} rows */
  constructor(data, rows) {
    this.data = data;
    this.rows = rows;
    /** By row: the number of threads that wait for it. */
    this.waiters = new Int32Array(rows.thread.length);
    rows.holder.forEach(holder => holder >= 0 && this.waiters[holder]++);
  }

  /** @param {number} row */
  nameOf(row) {
    const thread = this.rows.thread[row];
    if (thread < 0) return "a thread excluded by --thread";
    return this.data.texts[this.data.threads.name[thread]] || "unnamed";
  }

  /** @param {Group} group */
  titleOf({members}) {
    return members.length === 1 ? this.nameOf(members[0]) :
      `${formatCount(members.length)} threads, such as ${this.nameOf(members[0])}`;
  }

  /**
   * The class of the lock that the thread waits for, without its package.
   * @param {number} row
   */
  subjectOf(row) {
    return this.data.texts[this.rows.subject[row]].replace(/^([a-z]\w*\.)+/, "") || "a lock";
  }

  /**
   * The nodes of the thread's stack, leaf first.
   * @param {number} row
   */
  stackOf(row) {
    const nodes = [];
    for (let node = this.rows.node[row]; node; node = this.data.tree.parent[node]) nodes.push(node);
    return nodes;
  }

  /**
   * The application's innermost frame, or else a library's, or else the leaf.
   * @param {number} row
   */
  siteOf(row) {
    const {methods, tree} = this.data, nodes = this.stackOf(row);
    const [site] = [...["application", "library"].flatMap(
      wanted => nodes.filter(node => methods[tree.method[node]].category === wanted)), ...nodes];
    return site ? methods[tree.method[site]].shortName : "no Java stack";
  }

  /**
   * Lock holders come first, each in its own group; then working threads; then idle threads.
   * @param {(row: number) => boolean} passes @returns {Group[]}
   */
  group(passes) {
    const {node, state, holder, idle} = this.rows;
    /** @type {Map<string, Group>} */
    const groups = new Map();
    this.waiters.forEach((waiters, row) => {
      if (!passes(row)) return;
      const key = waiters ? String(row) : [node[row], state[row], holder[row], idle[row]].join();
      const group = groups.get(key) || {members: [], waiters};
      group.members.push(row);
      groups.set(key, group);
    });
    return [...groups.values()].sort((a, b) => b.waiters - a.waiters ||
      idle[a.members[0]] - idle[b.members[0]] || b.members.length - a.members.length);
  }

  /** @param {Group} group @param {boolean} isOpen */
  render(group, isOpen) {
    const {data, rows} = this, [row] = group.members, more = group.members.length - LISTED_NAMES;
    const notes = [
      data.states[rows.state[row]], rows.idle[row] && !group.waiters ? "idle" : "",
      this.siteOf(row),
      group.waiters ? `blocks ${formatPlural(group.waiters, "thread")}` : "",
      rows.holder[row] < 0 ? "" :
        `waits for ${this.subjectOf(row)}, held by ${this.nameOf(rows.holder[row])}`];
    const details = /** @type {HTMLDetailsElement} */ (element("details", "", element("summary", "",
      element("b", "", this.titleOf(group)), " ",
      element("span", "quiet", notes.filter(note => note).join(" \u00b7 ")))));
    details.addEventListener("toggle", () => {
      const names = group.members.slice(0, LISTED_NAMES).map(member => this.nameOf(member));
      if (names.length > 1) {
        details.append(element("p", "quiet", names.join(", "), more > 0 ? ` and ${more} more` :
          ""));
      }
      details.append(element("ol", "", ...this.stackOf(row).map(node => {
        const method = data.methods[data.tree.method[node]], place = locationOf(data, node);
        return element("li", method.category, method.name, place && ` (${place})`);
      })));
    }, {once: true});
    details.open = isOpen;
    return details;
  }
}

/** @param {Dump} dump @param {Group[]} groups @param {number} first */
function listGroups(dump, groups, first) {
  const list = byId("groups"), end = first + LISTED_GROUPS;
  list.append(...groups.slice(first, end).map(group => dump.render(group, groups.length === 1)));
  if (groups.length <= end) return;
  const more = list.appendChild(button("", () => {
    more.remove();
    listGroups(dump, groups, end);
  }, `Show more: ${formatPlural(groups.length - end, "group")} left`));
}

/** @param {Page} page */
function showDump(page) {
  const {data, state} = page;
  const chosen = data.dumps.find(one => String(one.number) === state.dump) ||
    data.dumps[data.dumps.length - 1];
  control("dump").value = String(chosen.number);
  const rows = chosen.threads, dump = new Dump(data, rows);
  const threads = filterThreads(data, state), nodes = nodesInFocus(data, focusOf(data, state));
  const groups = dump.group(row => Boolean(threads[rows.thread[row]] && nodes[rows.node[row]]));
  const isShown = (/** @type {Group} */ group) =>
    state.idle || group.waiters || !rows.idle[group.members[0]];
  const count = (/** @type {Group[]} */ some) =>
    some.reduce((sum, group) => sum + group.members.length, 0);
  const shown = groups.filter(isShown), hidden = count(groups) - count(shown);

  const line = element("p", "", `${formatPlural(count(shown), "thread")} in ` +
    `${formatPlural(shown.length, "group")} of identical stacks. `);
  if (hidden) {
    line.append(button("link", () => page.change({idle: "1"}),
      `Show ${formatPlural(hidden, "idle thread")}`));
  }
  if (focusOf(data, state)) {
    line.append(" ",
      button("link", () => page.change({focus: ""}), "Show threads outside the finding too"));
  }
  byId("groups").replaceChildren(line);
  listGroups(dump, shown, 0);
  drawWaits(dump);
}
