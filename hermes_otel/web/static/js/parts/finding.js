import { h } from "../dom.js";
import { ago, capital, words } from "../format.js";
import { link, sessionLink, traceLink } from "../url.js";
import { badge, when } from "./cards.js";
import { icon } from "./icons.js";

export const TONES = { alert: "bad", suspect: "warn", notice: "info" };
const LAYERS = {
  environment: "Look first at the machine, the network or the provider",
  harness: "Look first at Hermes and its settings",
  model: "Look first at the model and its prompt",
};

export const kindName = (kind) => capital(words(kind)).replace("Mcp", "MCP");

/** Where a finding happened, as exactly as is known. */
function placeOf(finding) {
  if (finding.trace_id) return traceLink(finding);
  return finding.session_id ? sessionLink(finding.session_id) : null;
}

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
    { class: finding.resolved_ts === null ? `is-${TONES[finding.severity]}` : "is-good" },
    icon(finding.resolved_ts === null ? "finding" : "ok"),
    h("div", body),
  );

export function findingLine(finding) {
  const href = placeOf(finding) ?? link("/findings", { kind: finding.kind });
  return frame(
    finding,
    heading(finding, h("a.row-link", { href }, kindName(finding.kind))),
    h("p.muted", finding.summary),
  );
}

export const findingInFull = (finding, { linked = true } = {}) =>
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
    h("p.next", h("strong", "Next step "), withCommands(finding.next_step)),
    linked && context(finding),
  );

function context(finding) {
  const { instance, profile, job_name, subject, model, session_id, cause_id } = finding;
  const about = new Set([job_name, subject, model, `${instance} / ${profile}`]);
  return h(
    "footer",
    finding.trace_id &&
      h("a", { href: traceLink(finding) }, finding.span_id ? "Open the span" : "Open the trace"),
    session_id && h("a.mono", { href: sessionLink(session_id) }, session_id),
    [...about].filter(Boolean).map((text) => h("span", text)),
    cause_id && h("span", "a consequence of another finding"),
  );
}

const withCommands = (text) =>
  text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
