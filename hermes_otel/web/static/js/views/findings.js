import { get } from "../api.js";
import { h } from "../dom.js";
import { capital, count, plural } from "../format.js";
import { empty, pager } from "../parts/cards.js";
import { chip, select } from "../parts/fields.js";
import { findingInFull, kindName } from "../parts/finding.js";
import { here, link, param, params } from "../url.js";

const PAGE = 25;
const FILTERS = ["severity", "layer", "state", "kind", "model", "session"];

export const title = "Findings";
export const icon = "finding";
export const load = (scope) =>
  get("v1/findings", { ...scope, ...params([...FILTERS, "offset"]), limit: PAGE });

const choose = (name, any, values) =>
  select(name, capital(name), [["", any], ...values.map((value) => [value, capital(value)])]);

export const render = (data, { scope }) => [
  h(
    "div.filters",
    choose("severity", "Any severity", ["alert", "suspect", "notice"]),
    choose("layer", "Any layer", ["environment", "harness", "model"]),
    choose("state", "Open or resolved", ["open", "resolved"]),
    ["kind", "model", "session"].map(chip),
    h("span.muted.total", plural(data.total, "finding")),
  ),
  data.findings.length
    ? h(
        "div.with-index",
        h(
          "div.card",
          data.findings.map((finding) => findingInFull(finding)),
        ),
        kinds(data.kinds),
      )
    : h("div.card", nothing(scope)),
  pager(data, PAGE),
];

const kinds = (counts) =>
  h(
    "nav.card.index",
    { "aria-label": "Kinds" },
    Object.entries(counts).map(([kind, number]) =>
      h("a", { href: here({ kind }) }, kindName(kind), h("b", count(number))),
    ),
  );

function nothing(scope) {
  if ([...FILTERS, "offset"].some(param)) {
    return empty("No finding matches", h("a", { href: link("/findings") }, "Clear the filters"));
  }
  return empty(
    "No silent failure found in this range",
    "False claims, stalled turns, lost replies and missed jobs show here as they happen. ",
    scope.since !== "all" && h("a", { href: here({ since: "all", until: null }) }, "Show all time"),
  );
}
