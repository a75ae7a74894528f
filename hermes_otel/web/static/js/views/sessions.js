import { get } from "../api.js";
import { h } from "../dom.js";
import { compact, count, money, plural, tokensOf } from "../format.js";
import { badge, empty, nothingHere, pager, when } from "../parts/cards.js";
import { chip, named, searchBox, select } from "../parts/fields.js";
import { rowLink, table } from "../parts/table.js";
import { link, param, params, sessionLink } from "../url.js";

const PAGE = 50;
const FILTERS = ["q", "platform", "job", "has"];

export const title = "Sessions";
export const icon = "sessions";
export const load = (scope) =>
  get("v1/sessions", { ...scope, ...params([...FILTERS, "sort", "offset"]), limit: PAGE });

const marks = (row) =>
  h(
    "span.marks",
    row.findings > 0 && badge(plural(row.findings, "finding"), "warn"),
    row.errors > 0 && badge(plural(row.errors, "error"), "bad"),
  );

const COLUMNS = [
  { name: "Session", class: "main", cell: name },
  { name: "", class: "number", cell: marks },
  { name: "Model", class: "minor muted clipped", cell: (row) => row.model },
  { name: "Turns", class: "number minor", cell: (row) => count(row.turns) },
  { name: "Tools", class: "number minor", cell: (row) => count(row.tool_calls) },
  { name: "Tokens", class: "number minor", cell: (row) => compact(tokensOf(row)) },
  { name: "Cost", class: "number minor", cell: (row) => money(row.cost_usd) },
  {
    name: "Last active",
    class: "number muted",
    cell: (row) => (row.running ? badge("running", "accent") : when(row.end_ts)),
  },
];

export const render = (data, state) => [
  h(
    "div.filters",
    searchBox("q", "Search by session, chat id, job, model or tool"),
    select("platform", "Platform", [["", "All platforms"], ...named(data.platforms)]),
    select("has", "Show", [
      ["", "Any state"],
      ["running", "Running"],
      ["errors", "With errors"],
      ["findings", "With findings"],
    ]),
    select("sort", "Order", [
      ["", "Latest first"],
      ["cost", "Highest cost"],
      ["tokens", "Most tokens"],
      ["errors", "Most errors"],
    ]),
    chip("job"),
    h("span.muted.total", plural(data.total, "session")),
  ),
  h("div.card", data.sessions.length ? table(COLUMNS, data.sessions) : nothing(state)),
  pager(data, PAGE),
];

function name(row) {
  const id = h("span.mono", row.session_id);
  const about = [
    row.platform,
    row.job,
    row.profile !== "default" && `profile ${row.profile}`,
  ].filter(Boolean);
  return [
    rowLink(sessionLink(row.session_id), row.prompt ?? id),
    h("small.muted.below", about.join(" · "), row.prompt && [about.length ? " · " : "", id]),
  ];
}

function nothing(state) {
  if (![...FILTERS, "offset"].some(param)) return nothingHere("sessions", state);
  const all = link("/sessions", { ...params(FILTERS), since: "all", until: null });
  return empty(
    "No session matches",
    "Conversation text is not searched. ",
    state.scope.since !== "all" && [h("a", { href: all }, "Search all time"), " · "],
    h("a", { href: link("/sessions") }, "Clear the filters"),
  );
}
