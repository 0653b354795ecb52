// The table of methods.
"use strict";

const LISTED_METHODS = 50;

/** @typedef {{title: string, values: Float64Array, format: (method: number) => string}} Column */

/**
 * @param {Data} data @param {Aggregate} aggregate
 * @returns {{columns: Column[], sizes: Float64Array}}
 */
function methodColumns(data, aggregate) {
  /** @type {(title: string, values: Float64Array, format: (value: number) => string) => Column} */
  const column = (title, values, format) =>
    ({title, values, format: method => format(values[method])});
  const {self, total} = sumMethods(data, aggregate.size);
  if (!data.isDiff) {
    const share = (/** @type {number} */ value) => formatShare(value, aggregate.size.total[0]);
    return {sizes: total, columns: [column("Self", self, share), column("Total", total, share),
      column(aggregate.profile.isWalk ? "Objects" : "Samples",
        sumMethods(data, aggregate.pair[0]).total, formatCount)]};
  }
  const [before, after] = aggregate.pair.map(sums => sumMethods(data, sums).total);
  const amount = (/** @type {number} */ value) =>
    formatAmount(value, aggregate.unit).replace(/ (cores|threads)$/, "");
  // The methods in which a change starts come first.
  const ranks = after.map((level, method) => Math.abs(level - before[method]));
  for (const focus of data.focuses.filter(one => one.profile === aggregate.profile.name)) {
    ranks[focus.methods[0]] += aggregate.size.total[0];
  }
  return {sizes: total, columns: [column("Before", before, amount), column("After", after, amount),
    {title: "Change", values: ranks,
      format: method => formatRatio(before[method], after[method])}]};
}

/** @param {Page} page @param {string[]} titles @param {string} sorted @param {boolean} ascends */
function showMethodHeads(page, titles, sorted, ascends) {
  const head = /** @type {HTMLTableElement} */ (byId("methods")).createTHead();
  if (head.textContent !== titles.join("")) {
    head.replaceChildren();
    head.append(element("tr", "", ...titles.map(title => element("th", "", button("link", () => {
      const isAgain =
        head.querySelector("[aria-sort]") === head.rows[0].cells[titles.indexOf(title)];
      page.change({sort: isAgain && !page.state.sort.startsWith("-") ? `-${title}` : title});
    }, title)))));
  }
  titles.forEach((title, i) => {
    head.rows[0].cells[i].removeAttribute("aria-sort");
    if (title === sorted) {
      head.rows[0].cells[i].setAttribute("aria-sort", ascends ? "ascending" : "descending");
    }
  });
}

/** @param {Page} page */
function showMethods(page) {
  const {data, state, matches} = page, {columns, sizes} = page.columns;
  const title = state.sort.replace(/^-/, "") || (data.isDiff ? "Change" : "Self");
  const by = columns.find(column => column.title === title), isReversed = state.sort[0] === "-";
  const kind = page.aggregate.profile.isWalk ? "Field or class" : "Method";
  showMethodHeads(page, [kind, ...columns.map(column => column.title)], title,
    Boolean(by) === isReversed);

  const methods = [];
  for (let method = 1; method < sizes.length; method++) {
    if (sizes[method] && (!matches.isActive || matches.ofMethod[method])) methods.push(method);
  }
  const isApp = (/** @type {number} */ method) =>
    Number(data.methods[method].category === "application");
  /** @type {(a: number, b: number) => number} */
  const order = by ?
    (a, b) => by.values[b] - by.values[a] || isApp(b) - isApp(a) || sizes[b] - sizes[a] :
    (a, b) => (data.methods[a].shortName < data.methods[b].shortName ? -1 : 1);
  methods.sort((a, b) => (isReversed ? order(b, a) : order(a, b)));

  const body = /** @type {HTMLTableElement} */ (byId("methods")).tBodies[0];
  const hadFocus = body.contains(document.activeElement);
  body.replaceChildren(...methods.slice(0, LISTED_METHODS).map(method => {
    const {name, shortName, category} = data.methods[method];
    const exact = `/^${name.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")}$/`;
    const link = button("link", () =>
      page.change({search: page.state.search === exact ? "" : exact}),
      data.isDiff ? "" : swatch(category), shortNames(shortName)[1] || shortName);
    link.title = name;
    return element("tr", "", element("td", "", link),
      ...columns.map(column => element("td", "", column.format(method))));
  }));
  if (methods.length > LISTED_METHODS) {
    body.append(element("tr", "quiet", element("td", "",
      `and ${formatCount(methods.length - LISTED_METHODS)} more; use the search to find them`)));
  }
  const first = body.querySelector("button");
  if (hadFocus && first) first.focus();
}
