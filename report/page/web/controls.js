// The controls, and the line of sums above the graph.
"use strict";

/** @type {Record<string, string>} */
const PROFILE_TITLES = {cpu: "CPU", wall: "Wall clock", alloc: "Allocation", live: "Live objects",
  lock: "Lock waits", holder: "Lock holders", threads: "Thread starts", dumps: "Thread dumps",
  retained: "Retained heap", resources: "Resources", "retained-before": "Retained heap, first walk",
  "resources-before": "Resources, first walk"};

/**
 * What a profile counts.
 * @param {Profile} profile
 */
function countedIn(profile) {
  return profile.isWalk ? "object" : "sample";
}

/**
 * " \u00b11.5" after a share. The counts of a heap walk are not samples, so they give no margin.
 * @param {Aggregate} aggregate @param {number} share
 */
function formatMargin(aggregate, share) {
  return aggregate.profile.isWalk ? "" :
    ` \u00b1${(100 * marginOf(Math.min(share, 1) || 0, aggregate.effectiveCount)).toFixed(1)}`;
}

/** @type {(keyof State)[]} */
const FIELDS = ["pool", "thread", "from", "to", "view", "value", "search"];
/** @type {(keyof State)[]} */
const SWITCHES = ["idle", "fold"];

/**
 * Filters by a finding or a change, in the first profile that has its stacks, or else in the dump.
 * @param {Page} page @param {number} index
 */
function showFocus(page, index) {
  const {data} = page, focus = data.focuses[index], nodes = nodesInFocus(data, focus);
  const has = (/** @type {ProfileRows} */ run, /** @type {boolean} */ withIdle) =>
    data.rows.node.subarray(run.first, run.end).some((node, i) =>
      nodes[node] && (withIdle || data.isDiff || !data.rows.idle[run.first + i]));
  const profile = [...data.profiles.filter(run => run.name === focus.profile), ...data.profiles]
    .find(run => has(run, true));
  page.change({focus: String(index + 1), profile: profile ? profile.name : page.state.profile,
    idle: profile && !has(profile, false) ? "1" : page.state.idle,
    zoom: "", search: "", thread: "", pool: "", lane: "", from: "", to: ""});
  byId(profile || !data.dumps.length ? "stacks" : "dumps").scrollIntoView();
  if (profile) byId("flame").focus({preventScroll: true});
}

/** @param {Page} page */
function listenToFindings(page) {
  document.querySelectorAll("[data-focus]").forEach(link => {
    (link.closest(".card") || link).addEventListener("click", event => {
      // A click that selects a card's text for copying must not navigate away.
      if (event.target === link || !String(getSelection())) {
        showFocus(page, Number(link.getAttribute("data-focus")));
      }
    });
  });
}

/** @param {Page} page */
function setUpControls(page) {
  const data = page.data;
  byId("profiles").append(...data.profiles.map(({name}) =>
    button("", () => page.change({profile: name, zoom: ""}), PROFILE_TITLES[name])));
  byId("pool").append(new Option("All pools", ""));
  for (const pool of data.pools.filter(one => one.lanes.length > 1)) {
    byId("pool").append(new Option(`${pool.name} (${formatCount(pool.lanes.length)})`, pool.name));
  }
  byId("dump").append(...data.dumps.map(dump =>
    new Option(`Thread dump ${dump.number}, at ${formatSeconds(dump.ms)}`, String(dump.number))));
  byId("value").hidden = data.isDiff;

  for (const key of /** @type {(keyof State)[]} */ ([...FIELDS, "dump"])) {
    const isTyped = control(key).tagName === "INPUT";
    control(key).addEventListener(isTyped ? "input" : "change", () => {
      const inverts = key === "view" && [page.state.view, control(key).value].includes("callers");
      page.change({[key]: control(key).value, ...inverts ? {zoom: ""} : {}}, !isTyped);
    });
  }
  for (const key of SWITCHES) {
    control(key).addEventListener("change", () =>
      page.change({[key]: control(key).checked ? "1" : ""}));
  }
  byId("theme").addEventListener("click", () => {
    const isDark = page.state.theme ? page.state.theme === "dark" :
      matchMedia("(prefers-color-scheme: dark)").matches;
    page.change({theme: isDark ? "light" : "dark"}, false);
  });
  addEventListener("keydown", event => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    byId("search").focus();
  });
  listenToFindings(page);
}

/**
 * Shows a button to remove each active filter that has no control of its own.
 * @param {Page} page
 */
function showChips(page) {
  const {data, state} = page, lane = state.lane && data.lanes.name &&
    data.lanes.name[Number(state.lane)];
  /** @type {[unknown, string, Partial<State>][]} */
  const chips = [
    [focusOf(data, state), `${data.isDiff ? "Change" : "Finding"} ${state.focus}`, {focus: ""}],
    [state.lane, `Thread ${data.texts[lane || 0]}`, {lane: ""}],
    [state.from || state.to, `${state.from || 0} s to ${state.to ? `${state.to} s` : "the end"}`,
      {from: "", to: ""}],
    [state.zoom, "Zoomed", {zoom: ""}],
  ];
  byId("chips").replaceChildren(...chips.filter(([isOn]) => isOn).map(
    ([, text, undoing]) => button("", () => page.change(undoing), `${text} \u00d7`)));
}

/** @param {Page} page */
function showControls(page) {
  const {data, state} = page;
  for (const key of FIELDS) if (control(key).value !== state[key]) control(key).value = state[key];
  for (const key of SWITCHES) control(key).checked = Boolean(state[key]);
  data.profiles.forEach((profile, i) =>
    byId("profiles").children[i].setAttribute("aria-pressed",
      String(profile === page.aggregate.profile)));
  const {isWalk} = page.aggregate.profile;
  for (const id of ["pool", "thread", "idle-switch"]) {
    byId(id).hidden = data.isDiff || Boolean(isWalk);
  }
  byId("value").children[1].textContent = `By ${countedIn(page.aggregate.profile)}s`;
  showChips(page);
}

/**
 * Each sum's exact value is in its `data-value` attribute.
 * @param {Page} page
 */
function showSums({data, state, aggregate, graph, matches}) {
  const whole = aggregate.size.total[0], top = graph.follow(state.zoom);
  /** @type {(id: string, lead: string | false, measure: (sums: NodeSums) => number) => void} */
  const show = (id, lead, measure) => {
    const size = measure(aggregate.size), [first, second] = aggregate.pair.map(measure);
    const format = (/** @type {number} */ value) => formatAmount(value, aggregate.unit);
    const share = id === "shown" ? "" :
      `${formatShare(size, whole)}${formatMargin(aggregate, size / whole)}, `;
    const amount = aggregate.unit === "count" && first === size ? "" : `${format(size)} in `;
    byId(id).textContent = !lead ? "" : data.isDiff ?
      `${lead} ${format(first)} \u2192 ${format(second)}` :
      `${lead} ${share}${amount}${formatPlural(first, countedIn(aggregate.profile))}`;
    byId(id).dataset.value = lead ? String(data.isDiff ? second - first : size) : "";
  };
  show("shown", `${PROFILE_TITLES[aggregate.profile.name] || "Samples"}:`, sums => sums.total[0]);
  show("zoomed", top !== graph.root && `${data.methods[top.method].shortName}:`,
    sums => graph.measure(top, sums).total);
  show("matched", matches.isActive && "Matched:", sums => sumMatched(sums, matches));
}
