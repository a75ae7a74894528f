// An incident: one cause with its repeats and consequences, and what a person can say of it.

import { ApiError, get, post } from "../api.js";
import { now } from "../clock.js";
import { h } from "../dom.js";
import { ago, capital, clockTime, count, elapsed, plural, words } from "../format.js";
import { incidentLink, link } from "../url.js";
import { badge, card, empty, when } from "./cards.js";
import { TONES, kindName, nextStep, whereabouts } from "./finding.js";
import { icon } from "./icons.js";

const STATE_TONES = { acknowledged: "info", resolved: "good" };
// The state that each button gives, its label, and its label while it would take that back.
const VERDICTS = [
  ["acknowledged", "Acknowledge", "Unacknowledge"],
  ["resolved", "Resolve", "Reopen"],
  ["false_alarm", "False alarm", "Not a false alarm"],
];

const saving = new Set();
const failures = new Map();
/** The ids of those judged since the URL last changed. A list keeps them, so that one can undo. */
export const justJudged = new Set();

for (const event of ["moved", "popstate"]) {
  addEventListener(event, () => [justJudged, failures].forEach((each) => each.clear()));
}

export const stateName = (state) => capital(words(state));

const needsAttention = ({ state }) => state === "open" || state === "acknowledged";

const article = (incident, ...body) =>
  h(
    "article.finding.incident",
    {
      class: needsAttention(incident) ? `is-${TONES[incident.severity]}` : "is-good",
      "data-key": incident.id,
    },
    icon(needsAttention(incident) ? "finding" : "ok"),
    h("div", body),
  );

function heading(incident, title) {
  const { state, severity, job_name, subject } = incident;
  return h(
    "header",
    h("h2", title),
    (job_name ?? subject) && h("span", job_name ?? subject),
    badge(severity, TONES[severity]),
    state !== "open" && badge(words(state), STATE_TONES[state]),
    needsAttention(incident) && incident.ongoing && badge("ongoing", "bad"),
    state === "open" && hasRecurred(incident) && badge("recurred", "warn"),
    when(incident.last_ts),
  );
}

const hasRecurred = ({ opened_ts, first_ts }) => opened_ts > first_ts;

// An incident is current if it lasts, or last happened within this range.
export const CURRENT = { since: "24h", until: null };

export const loadCurrentIncidents = (scope) =>
  get("v1/incidents", { ...scope, ...CURRENT, current: "true", limit: 5 });

export const currentIncidents = ({ incidents, total }) =>
  card(
    "Open incidents",
    total > 0 && h("a", { href: link("/findings", CURRENT) }, `See all ${count(total)}`),
    total
      ? incidents.map(incidentLine)
      : empty("None in the last day", "False claims, stalled turns and lost replies show here."),
  );

const incidentLine = (incident) =>
  article(
    incident,
    heading(
      incident,
      h("a.row-link", { href: incidentLink(incident.id) }, kindName(incident.kind)),
    ),
    h("p.muted", incident.summary, incident.count > 1 && ` (${plural(incident.count, "finding")})`),
  );

export function incidentCard(incident, { linked = true } = {}) {
  const [href, name] = [incidentLink(incident.id), kindName(incident.kind)];
  const consequences = Object.entries(incident.consequences).map(([kind, number], index) => [
    index > 0 && ", ",
    h("a", { href }, kindName(kind)),
    number > 1 && ` × ${count(number)}`,
  ]);
  return article(
    incident,
    heading(incident, linked ? h("a", { href }, name) : name),
    h("p", incident.summary),
    h("p.extent", extent(incident)),
    linked && consequences.length > 0 && h("p.next", h("strong", "Led to "), consequences),
    needsAttention(incident) ? nextStep(incident) : h("p.next", outcome(incident)),
    h(
      "div.verdicts",
      buttons(incident),
      h("footer", whereabouts({ ...incident, job_name: null, subject: null })),
    ),
    failures.has(incident.id) && h("p.bad", { role: "alert" }, failures.get(incident.id)),
  );
}

/** Its count, and how long it has lasted since it last opened. */
function extent(incident) {
  const {
    count: findings,
    first_ts,
    opened_ts,
    last_ts,
    ongoing,
    resolved_ts,
    verdict_ts,
  } = incident;
  const end = ongoing ? now() : verdict_ts ? last_ts : (resolved_ts ?? last_ts);
  const length = end - opened_ts >= 1 && elapsed(end - opened_ts);
  return [
    plural(findings, "finding"),
    length && (ongoing ? `for ${length} so far` : `lasted ${length}`),
    `${length ? "from" : "at"} ${clockTime(opened_ts)}`,
    hasRecurred(incident) && `first seen ${clockTime(first_ts)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function outcome({ state, resolution, resolved_ts, verdict_ts }) {
  if (state === "ignored")
    return ["A rule ignores it. See ", h("code", "hermes-otel ignore --list"), "."];
  return [h("strong", `Closed ${ago(verdict_ts ?? resolved_ts)} `), resolution];
}

function buttons(incident) {
  const { id, state, verdict_ts } = incident;
  if (state === "ignored") return null;
  const resolvedItself = state === "resolved" && !verdict_ts;
  return VERDICTS.filter(([verdict]) => !resolvedItself || verdict === "false_alarm").map(
    ([verdict, give, takeBack]) =>
      h(
        "button.button",
        {
          "data-key": verdict,
          "aria-disabled": saving.has(id) && "true",
          // The second click of a double one would take back the first.
          onclick: ({ detail }) => detail < 2 && judge(id, verdict === state ? "open" : verdict),
        },
        verdict === state ? takeBack : give,
      ),
  );
}

async function judge(id, state) {
  if (saving.has(id)) return;
  saving.add(id);
  justJudged.add(id);
  failures.delete(id);
  dispatchEvent(new Event("redraw"));
  try {
    await post(`v1/incidents/${encodeURIComponent(id)}`, { state });
  } catch (error) {
    failures.set(
      id,
      error instanceof ApiError
        ? `Not saved: ${error.message}`
        : "The sidecar did not answer, so this may not have been saved.",
    );
    dispatchEvent(new Event("redraw"));
  }
  saving.delete(id);
  dispatchEvent(new Event("reload"));
}
