// The small pieces that views are laid out with.

import { h } from "../dom.js";
import { ago, clockTime, count, moment } from "../format.js";
import { here, param } from "../url.js";

export const card = (title, aside, ...body) =>
  h("section.card", h("header", h("h2", title), h("div.aside", aside)), body);

export const tiles = (...items) => h("dl.tiles", items);

export const tile = (label, value, note, tone) =>
  h("div.card.tile", h("dt", label), h("dd.value", value), h("dd.note", { class: tone }, note));

export const badge = (text, tone) => h("span.badge", { class: tone }, text);

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

export const when = (ts) => h("time", { title: moment(ts) }, ago(ts));

export const at = (ts) => h("time", { title: ago(ts) }, clockTime(ts));

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs
      .filter(([, value]) => value)
      .map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

/** For a view with nothing in its range: says whether a wider one would help. */
export function nothingHere(what, { frame, scope }) {
  if (frame.last_ts && (scope.since !== "all" || scope.until)) {
    const wider = h("a", { href: here({ since: "all", until: null }) }, "Show all time");
    return empty(
      `No ${what} in this range`,
      `The last activity was ${ago(frame.last_ts)}. `,
      wider,
    );
  }
  return empty(
    `No ${what} yet`,
    "They appear here by themselves as Hermes works. If it has been working, run ",
    h("code", "hermes-otel doctor"),
    ".",
  );
}

export function pager({ total, next_offset, offset = Number(param("offset")) }, size) {
  if (!offset && next_offset === null) return null;
  // Both are always there, so that neither takes the other's place under the focus.
  const step = (text, to) =>
    h(
      "a.button",
      to === null
        ? { role: "link", "aria-disabled": "true", tabindex: -1 }
        : { href: here({ offset: to, span: null }) },
      text,
    );
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    h("span.muted", `${count(offset + 1)}–${count(next_offset ?? total)} of ${count(total)}`),
    step("Previous", offset ? Math.max(0, offset - size) : null),
    step("Next", next_offset),
  );
}
