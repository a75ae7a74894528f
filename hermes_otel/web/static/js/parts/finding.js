import { h } from "../dom.js";
import { ago, capital, words } from "../format.js";
import { incidentLink, sessionLink, traceLink } from "../url.js";
import { badge, when } from "./cards.js";
import { icon } from "./icons.js";

export const TONES = { alert: "bad", suspect: "warn", notice: "info" };
const LAYERS = {
  environment: "Look first at the machine, the network or the provider",
  harness: "Look first at Hermes and its settings",
  model: "Look first at the model and its prompt",
};

const DETAILS = /^hermes-otel findings\b/;

let homeArguments = new Map();

/** By instance: the flags with which a command reads its homes as the sidecar does. */
export function setHomeArguments(byInstance) {
  homeArguments = new Map(Object.entries(byInstance));
}

export const kindName = (kind) => capital(words(kind)).replace("Mcp", "MCP");

const heading = (finding, title) =>
  h(
    "header",
    h("h3", title),
    badge(finding.severity, TONES[finding.severity]),
    h("span.badge", { title: LAYERS[finding.layer] }, finding.layer),
    finding.condition && finding.resolved_ts === null && badge("ongoing", "bad"),
    finding.resolved_ts !== null && badge(`resolved ${ago(finding.resolved_ts)}`, "good"),
    when(finding.ts),
  );

const frame = (finding, ...body) =>
  h(
    "article.finding",
    {
      class: finding.resolved_ts === null ? `is-${TONES[finding.severity]}` : "is-good",
      "data-key": finding.id,
    },
    icon(finding.resolved_ts === null ? "finding" : "ok"),
    h("div", body),
  );

export const findingInFull = (finding, { linked = true, inIncident = false } = {}) =>
  frame(
    finding,
    heading(finding, kindName(finding.kind)),
    h("p", finding.summary),
    finding.evidence.length > 0 &&
      h(
        "ul.evidence",
        { "aria-label": "Evidence" },
        finding.evidence.map((line) => h("li", line)),
      ),
    !inIncident && nextStep(finding),
    h(
      "footer",
      !inIncident &&
        finding.incident_id &&
        h(
          "a",
          { href: incidentLink(finding.incident_id) },
          finding.cause_id ? "See its cause" : "Open the incident",
        ),
      linked && whereabouts(finding),
    ),
  );

export function nextStep({ next_step, instance }) {
  const flags = homeArguments.get(instance);
  const command = (text) =>
    h("code", flags ? text.replace(DETAILS, (words) => `${words} ${flags}`) : text);
  const parts = next_step.split("`").map((part, index) => (index % 2 ? command(part) : part));
  return h("p.next", h("strong", "Next step "), parts);
}

/** Links to where a finding or an incident happened, and whose it is. */
export function whereabouts(about) {
  const { instance, profile, job_name, subject, model, session_id, trace_id, span_id } = about;
  const names = new Set([job_name, subject, model, `${instance} / ${profile}`]);
  return [
    trace_id && h("a", { href: traceLink(about) }, span_id ? "Open the span" : "Open the trace"),
    session_id && h("a.mono", { href: sessionLink(session_id) }, session_id),
    [...names].filter(Boolean).map((text) => h("span", text)),
  ];
}
