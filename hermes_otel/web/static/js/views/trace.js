import { get } from "../api.js";
import { h } from "../dom.js";
import { compact, moment, plural, second, sum } from "../format.js";
import { badge, card, pager } from "../parts/cards.js";
import { findingInFull } from "../parts/finding.js";
import { loadChosen, withPanel } from "../parts/span-panel.js";
import { sourceOf, spanName } from "../parts/spans.js";
import { timeSplit } from "../parts/time-split.js";
import { waterfall, waterfallKey } from "../parts/waterfall.js";
import { go, param, sessionLink, traceLink } from "../url.js";

const PAGE = 1000;

export const title = "Trace";
export const parent = "/sessions";

export async function load(_scope, id, previous) {
  const chosen = await loadChosen(id);
  // The page that holds the chosen span, whichever the link names.
  const offset = chosen
    ? chosen.offset - (chosen.offset % PAGE)
    : (previous?.offset ?? param("offset"));
  const page = { capture: "metadata", offset, limit: PAGE };
  const trace = await get(`v1/traces/${encodeURIComponent(id)}`, page);
  // A subagent's own trace has been joined to that of the turn which delegated to it.
  if (trace.trace_id !== id && location.pathname === `/traces/${id}`)
    go(traceLink({ trace_id: trace.trace_id, span_id: param("span") }), { replace: true });
  return { ...trace, offset: Number(offset), chosen };
}

export function render({ chosen, ...trace }, state) {
  const elsewhere = trace.findings.filter((finding) => finding.span_id !== chosen?.span.span_id);
  const body = [
    card(summary(trace), waterfallKey(), waterfall(trace)),
    pager(trace, PAGE),
    whereTimeWent(trace, chosen?.span),
    elsewhere.length > 0 &&
      card(
        "Findings",
        null,
        elsewhere.map((finding) => findingInFull(finding)),
      ),
  ];
  return [identity(trace), withPanel(body, chosen, state)];
}

/** Of the chosen turn, or the one that the chosen span lies in, or else the first. */
function whereTimeWent({ time_by_turn: times, spans }, chosen) {
  const id = [chosen?.span_id, chosen?.parent_id, Object.keys(times)[0]].find((one) => times[one]);
  const turn = spans.find((span) => span.span_id === id);
  const which = turn && `${spanName(turn)} of ${second(turn.start_ts)}`;
  return id && card("Where the time went", which, timeSplit(times[id]));
}

function identity({ trace_id, spans }) {
  const [root] = spans;
  const turn = spans.find((span) => span.session_id);
  const session = turn?.session_id;
  return h(
    "div.identity",
    h("strong", moment(root.start_ts)),
    spans.some((span) => span.running) && badge("running", "accent"),
    sourceOf(root) && badge(sourceOf(root)),
    session && h("a.mono", { href: sessionLink(session, { span: turn.span_id }) }, session),
    h(
      "a.mono.muted.last",
      { href: `/api/v1/traces/${trace_id}`, target: "_blank", title: "As JSON" },
      trace_id,
    ),
  );
}

function summary({ spans, total }) {
  if (spans.length < total) return plural(total, "span");
  const number = (kind) => spans.filter((span) => span.kind === kind).length;
  const used = (name) =>
    sum(spans.map((span) => span.attributes[`gen_ai.usage.${name}_tokens`] ?? 0));
  const tokens = used("input") + used("output");
  const parts = [
    plural(number("llm"), "model call"),
    plural(number("tool"), "tool call"),
    tokens && `${compact(tokens)} tokens`,
  ];
  return parts.filter(Boolean).join(" · ");
}
