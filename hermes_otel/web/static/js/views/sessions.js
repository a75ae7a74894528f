import { get } from "../api.js";
import { h } from "../dom.js";
import { UNKNOWN, compact, count, money, plural, tokensOf } from "../format.js";
import { at, badge, empty, nothingHere, pager } from "../parts/cards.js";
import { chip, named, searchBox, select } from "../parts/fields.js";
import { spanTime } from "../parts/spans.js";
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
    row.running && badge("running", "accent"),
    row.findings > 0 && badge(plural(row.findings, "finding"), "warn"),
    row.errors > 0 && badge(plural(row.errors, "error"), "bad"),
  );

const COLUMNS = [
  { name: "Session", class: "main", cell: name },
  { name: "", class: "number", cell: marks },
  { name: "Model", class: "minor muted clipped", cell: (row) => row.model },
  { name: "Slowest turn", class: "number", cell: slowestTurn },
  { name: "Turns", class: "number minor", cell: (row) => count(row.turns) },
  { name: "Tools", class: "number minor", cell: (row) => count(row.tool_calls) },
  { name: "Tokens", class: "number minor", cell: (row) => compact(tokensOf(row)) },
  { name: "Cost", class: "number minor", cell: (row) => money(row.cost_usd) },
  {
    name: "Last active",
    class: "number muted minor",
    cell: (row) => at(row.active_ts),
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
      ["slowest", "Slowest turn"],
      ["cost", "Highest cost"],
      ["tokens", "Most tokens"],
      ["errors", "Most errors"],
    ]),
    chip("job"),
    h("span.muted.total", plural(data.total, "session")),
  ),
  h("div.card", data.sessions.length ? table(COLUMNS, data.sessions) : nothing(state)),
  data.sessions.length > 0 &&
    h(
      "p.muted",
      "The slowest turn and the last activity are within the range. The totals are of the whole session.",
    ),
  pager(data, PAGE),
];

function name(row) {
  const id = h("span.mono", row.session_id);
  const sort = param("sort") === "slowest" ? "slowest" : null;
  const about = [
    row.platform,
    row.job,
    row.profile !== "default" && `profile ${row.profile}`,
  ].filter(Boolean);
  return [
    rowLink(sessionLink(row.session_id, { sort }), row.prompt ?? id),
    h("small.muted.below", about.join(" · "), row.prompt && [about.length ? " · " : "", id]),
  ];
}

function slowestTurn({ session_id, slowest_turn: turn }) {
  if (!turn) return UNKNOWN;
  const href = sessionLink(session_id, { span: turn.span_id });
  return [h("a.above-row", { href }, spanTime(turn)), h("small.muted.below", at(turn.start_ts))];
}

function nothing(state) {
  if (!FILTERS.some(param)) return nothingHere("sessions", state);
  const all = link("/sessions", { ...params(FILTERS), since: "all", until: null });
  return empty(
    "No session matches",
    "Conversation text is not searched. ",
    state.scope.since !== "all" && [h("a", { href: all }, "Search all time"), " · "],
    h("a", { href: link("/sessions") }, "Clear the filters"),
  );
}
