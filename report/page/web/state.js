// The UI state. It is stored in the URL's fragment, so that bookmarks, links and Back work.
"use strict";

/** @param {Data} data @returns {State} */
function defaultState(data) {
  const taken = data.profiles.filter(profile => profile.end);
  const wanted = [data.start.profile, ...data.focuses.map(focus => focus.profile)];
  const profile = wanted.find(name => taken.some(one => one.name === name));
  const [first] = [...taken, ...data.profiles];
  return {
    view: "flame", value: "total", fold: "1", search: "", zoom: "", focus: "", sort: "", thread: "",
    pool: "", lane: "", idle: "", from: "", to: "", window: "", dump: "", theme: "", ...data.start,
    profile: data.start.profile || profile || (first ? first.name : ""),
  };
}

/** @param {State} defaults */
function readState(defaults) {
  const state = {...defaults};
  for (const [key, value] of new URLSearchParams(location.hash.slice(1))) {
    if (Object.keys(state).includes(key)) state[/** @type {keyof State} */ (key)] = value;
  }
  for (const key of /** @type {const} */ (["from", "to"])) {
    if (!/^\d{0,9}\.?\d{1,9}$/.test(state[key])) state[key] = "";
  }
  return state;
}

/** @param {State} state @param {State} defaults @param {boolean} addsHistory */
function writeState(state, defaults, addsHistory) {
  const changed = Object.entries(state).filter(
    ([key, value]) => value !== defaults[/** @type {keyof State} */ (key)]);
  const fragment = `#${new URLSearchParams(changed)}`;
  try {
    if (fragment !== (location.hash || "#")) {
      history[addsHistory ? "pushState" : "replaceState"](null, "", fragment);
    }
  } catch (error) {
    // A sandboxed preview has no history. The page works without it.
    if (!(error instanceof DOMException)) throw error;
  }
}

/**
 * The selected time range in whole milliseconds. 0 and Infinity mean unbounded.
 * @param {State} state
 */
function timeRangeOf(state) {
  const from = Math.max(Math.round(Number(state.from) * 1000), 0) || 0;
  return {from, to: Math.max(Math.round(Number(state.to) * 1000) || Infinity, from)};
}

/** @param {number} from @param {number} to In milliseconds. @returns {Partial<State>} */
function timeRangeState(from, to) {
  return {from: String(Math.round(from) / 1000), to: String(Math.round(to) / 1000)};
}
