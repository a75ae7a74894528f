// Incidents by default; or single findings, which can also be filtered by layer, model and session.

import { get } from "../api.js";
import { h } from "../dom.js";
import { capital, count, percent, plural, sum } from "../format.js";
import { badge, empty, pager } from "../parts/cards.js";
import { chip, segments, select } from "../parts/fields.js";
import { TONES, findingInFull, kindName } from "../parts/finding.js";
import { incidentCard, justJudged, stateName } from "../parts/incident.js";
import { isCurrent } from "../parts/shell.js";
import { here, link, param, params } from "../url.js";

const PAGE = 25;
const STATES = ["open", "acknowledged", "resolved", "false_alarm", "ignored"];
const OF_FINDINGS = ["layer", "model", "session"];
const FILTERS = ["severity", "kind", ...OF_FINDINGS];

export const title = "Findings";
export const icon = "finding";

/** Beside its name in the sidebar: the incidents that are open and current. */
export function tally({ incidents }) {
  const worst = ["alert", "suspect", "notice"].find((severity) => incidents[severity]);
  return worst && badge(count(sum(Object.values(incidents))), TONES[worst]);
}

const listsFindings = () => param("list") === "findings" || OF_FINDINGS.some(param);
const chosenState = () => param("state") ?? "open";

export const load = (scope, _id, previous) =>
  listsFindings() ? loadFindings(scope) : loadIncidents(scope, previous);

async function loadFindings(scope) {
  const asked = { ...scope, ...params([...FILTERS, "state", "offset"]), limit: PAGE };
  const data = await get("v1/findings", asked);
  const { kinds } = asked.kind
    ? await get("v1/findings", { ...asked, kind: null, limit: 1 })
    : data;
  return { ...data, kinds };
}

async function loadIncidents(scope, previous) {
  const data = await get("v1/incidents", {
    ...scope,
    ...params(["severity", "kind", "offset"]),
    state: chosenState() === "all" ? null : chosenState(),
    limit: PAGE,
  });
  // One that was just judged keeps its place, although it may no longer pass the filter.
  const incidents = data.incidents.filter(({ id }) => !justJudged.has(id));
  const kept = [...(previous?.incidents ?? []).entries()].filter(([, { id }]) =>
    justJudged.has(id),
  );
  const current = await Promise.all(
    kept.map(
      async ([, { id }]) =>
        data.incidents.find((one) => one.id === id) ??
        (await get(`v1/incidents/${encodeURIComponent(id)}`, { limit: 1 })).incident,
    ),
  );
  kept.forEach(([position], index) => incidents.splice(position, 0, current[index]));
  return { ...data, incidents };
}

export function render(data, state) {
  const { incidents, findings } = data;
  const listed =
    incidents?.map((one) => incidentCard(one)) ?? findings.map((one) => findingInFull(one));
  const list = h("div.card", listed.length ? listed : nothing(data, state));
  return [
    filters(data),
    Object.keys(data.kinds).length ? h("div.with-index", list, kindIndex(data)) : list,
    pager(data, PAGE),
  ];
}

const choose = (name, any, values) =>
  select(name, capital(name), [["", any], ...values.map((value) => [value, capital(value)])]);

function filters({ incidents, states, total }) {
  const lists = [
    ["incidents", "Incidents"],
    ["findings", "Each finding"],
  ];
  const toList = (list) => ({
    ...Object.fromEntries([...OF_FINDINGS, "state"].map((name) => [name, null])),
    list: list === "findings" && list,
  });
  return h(
    "div.filters",
    segments("List", lists, incidents ? "incidents" : "findings", toList),
    incidents && stateTabs(states),
    choose("severity", "Any severity", ["alert", "suspect", "notice"]),
    !incidents && [
      choose("layer", "Any layer", ["environment", "harness", "model"]),
      choose("state", "Open or resolved", ["open", "resolved"]),
    ],
    ["model", "session"].map(chip),
    h("span.muted.total", plural(total, incidents ? "incident" : "finding")),
  );
}

function stateTabs(counts) {
  // The counts are of all kinds and severities, so beside a filter they would mislead.
  const label = (name, number) => (FILTERS.some(param) ? name : `${name} ${count(number)}`);
  const tabs = STATES.filter((state) => state !== "ignored" || counts.ignored).map((state) => [
    state,
    label(stateName(state), counts[state] ?? 0),
  ]);
  const all = ["all", label("All", sum(Object.values(counts)))];
  return segments("State", [...tabs, all], chosenState(), (state) => ({ state }));
}

function kindIndex({ kinds, incidents }) {
  const entry = (kind, name, ...figures) =>
    h(
      "a",
      { href: here({ kind }), "aria-current": kind === param("kind") && "true", "data-key": name },
      name,
      figures,
    );
  const figures = (found) =>
    incidents
      ? [h("b", count(found.incidents)), found.false_alarms > 0 && falseAlarms(found)]
      : h("b", count(found));
  return h(
    "nav.card.index",
    { "aria-label": "Kinds" },
    entry(null, "All kinds", incidents && h("small.muted", "Counts are of every state")),
    Object.entries(kinds).map(([kind, found]) => entry(kind, kindName(kind), figures(found))),
  );
}

const falseAlarms = ({ incidents, false_alarms }) =>
  h("small.muted", `${plural(false_alarms, "false alarm")} (${percent(false_alarms / incidents)})`);

function nothing({ incidents, kinds }, state) {
  const noun = incidents ? "incident" : "finding";
  if (FILTERS.some(param) || (param("state") && (!incidents || Object.keys(kinds).length))) {
    const href = link("/findings", incidents ? { state: "all" } : { list: "findings" });
    return empty(`No ${noun} matches`, h("a", { href }, "Clear the filters"));
  }
  if (Object.keys(kinds).length) {
    return empty("No open incident", h("a", { href: here({ state: "all" }) }, "Show the others"));
  }
  const hasLooked = isCurrent(state) && !state.frame.health.catching_up && state.frame.last_ts;
  return empty(
    hasLooked ? "No silent failure found in this range" : "Nothing found so far",
    "False claims, stalled turns, lost replies and missed jobs show here as they happen. ",
    state.scope.since !== "all" &&
      h("a", { href: here({ since: "all", until: null }) }, "Show all time"),
  );
}
