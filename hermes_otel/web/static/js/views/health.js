// Every check with its state, since when and why; and each job with its recent runs.

import { get } from "../api.js";
import { now } from "../clock.js";
import { h } from "../dom.js";
import { UNKNOWN, clockTime, count, duration, elapsed, moment, words } from "../format.js";
import { badge, card, when } from "../parts/cards.js";
import { kindName } from "../parts/finding.js";
import { statusBanner } from "../parts/health.js";
import { isCurrent } from "../parts/shell.js";
import { table } from "../parts/table.js";
import { incidentLink, link } from "../url.js";

const TONES = { ok: "good", failing: "bad", unknown: "warn" };
const OUTCOMES = {
  ok: "succeeded",
  failed: "failed",
  undelivered: "not delivered",
  unknown: "never finished",
};
const TYPES = {
  gateway: "Gateway",
  platform: "Platform",
  provider: "Model",
  tasks: "Task queue",
  mcp: "MCP server",
  agent: "Agent",
  storage: "Store",
  source: "Source",
};

export const title = "Health";
export const icon = "health";

/** Beside its name in the sidebar. */
export const tally = ({ failing_checks }) =>
  failing_checks > 0 && badge(count(failing_checks), "bad");

export const load = (scope) => get("page/status", scope);

export function render(status, state) {
  const { checks, cleared, cleared_total } = status;
  const owners = new Set(checks.map(ownerOf));
  const view = { live: isCurrent(state), showsOwner: owners.size > 1 };
  const section = (heading, wanted, columns) => {
    const rows = checks.filter(wanted);
    return rows.length > 0 && card(heading, tallyOf(rows), table(columns(view), rows));
  };
  return [
    statusBanner(status, state),
    h(
      "div.checks",
      section("Hermes", ({ type }) => type !== "job" && type !== "source", partColumns),
      section("Jobs", ({ type }) => type === "job", jobColumns),
      cleared.length > 0 && clearedCard(cleared, cleared_total),
      section("What the sidecar can see", ({ type }) => type === "source", partColumns),
    ),
  ];
}

const ownerOf = ({ instance, profile }) =>
  profile === "default" ? instance : `${instance}, ${profile}`;

const tallyOf = (rows) =>
  [...Map.groupBy(rows, ({ state }) => state)]
    .map(([state, some]) => `${count(some.length)} ${state}`)
    .join(" · ");

const stateColumn = ({ live }) => ({
  name: "State",
  class: "state",
  cell: ({ state }) => badge(state, live && TONES[state]),
});

const nameColumn = ({ showsOwner }, name, label) => ({
  name,
  class: "main wrapped",
  cell: (check) => [
    label(check),
    showsOwner && h("span.muted.beside", ownerOf(check)),
    h("span.why", check.summary, incident(check)),
  ],
});

const incident = ({ incident_id, incident_state }) =>
  incident_id && [
    " ",
    h("a", { href: incidentLink(incident_id) }, "Incident"),
    incident_state && incident_state !== "open" && ` (${words(incident_state)})`,
  ];

const timeColumn = (name, cell, more = "") => ({
  name,
  class: `time ${more}`,
  cell: (check) => {
    const value = cell(check);
    return value === UNKNOWN ? h("span.none", value) : [h("span.label", `${name} `), value];
  },
});

const past = (ts) => (ts ? when(ts) : UNKNOWN);

const sinceColumn = timeColumn("For", ({ since_ts }) =>
  since_ts ? h("time", { title: moment(since_ts) }, rough(now() - since_ts)) : UNKNOWN,
);

function checkName(type, name) {
  if (type === "gateway") return TYPES.gateway;
  // That of the agent begins with a kind of finding.
  return type === "agent" ? name.replace(/^\w+/, kindName) : name;
}

const partColumns = (view) => [
  stateColumn(view),
  nameColumn(view, "Check", ({ type, name }) => [
    h("strong", checkName(type, name)),
    type !== "gateway" && type !== "source" && h("span.muted.beside", TYPES[type]),
  ]),
  sinceColumn,
  timeColumn("Last worked", ({ last_ok_ts }) => past(last_ok_ts)),
];

const jobColumns = (view) => [
  stateColumn(view),
  nameColumn(view, "Job", ({ name }) =>
    h("a.job", { href: link("/sessions", { job: name }) }, h("strong", name)),
  ),
  { name: "Recent runs", class: "recent", cell: recentRuns },
  timeColumn("Last run", ({ last_run_ts }) => past(last_run_ts)),
  timeColumn("Took", ({ duration_ms }) => duration(duration_ms), "number"),
  timeColumn("Last success", ({ last_ok_ts, runs }) =>
    last_ok_ts || !runs.length ? past(last_ok_ts) : "none seen",
  ),
  timeColumn("Next run", nextRun),
];

function recentRuns({ runs }) {
  const describe = ({ end_ts, outcome, exit_code, duration_ms }) =>
    [
      `${clockTime(end_ts)}: ${OUTCOMES[outcome]}`,
      exit_code && `exit code ${exit_code}`,
      duration_ms !== null && duration(duration_ms),
    ]
      .filter(Boolean)
      .join(", ");
  const mark = (run) =>
    h("i.run", {
      class: `was-${run.outcome}`,
      role: "img",
      title: describe(run),
      "aria-label": describe(run),
    });
  return h("span.runs", runs.map(mark));
}

function nextRun({ next_run_ts: ts }) {
  if (!ts) return UNKNOWN;
  const wait = ts - now();
  // The scheduler ticks once a minute.
  const text = wait > 0 ? `in ${rough(wait)}` : wait > -90 ? "now" : `${rough(-wait)} overdue`;
  return h("time", { title: moment(ts) }, text);
}

const rough = (seconds) => (seconds < 60 ? "<1 min" : elapsed(Math.round(seconds / 60) * 60));

const clearedCard = (cleared, total) =>
  card(
    "Cleared in this range",
    h("a", { href: link("/findings", { state: "resolved" }) }, `See all ${count(total)}`),
    table(
      [
        {
          name: "What was wrong",
          class: "main wrapped",
          cell: ({ id, sentence }) => h("a.job", { href: incidentLink(id) }, sentence),
        },
        timeColumn("Began", ({ opened_ts }) => clockTime(opened_ts)),
        timeColumn("Cleared", ({ resolved_ts }) => when(resolved_ts)),
      ],
      cleared,
    ),
  );
