import { get } from "../api.js";
import { h } from "../dom.js";
import { compact, moment, plural, sum } from "../format.js";
import { badge, card, pager } from "../parts/cards.js";
import { findingInFull } from "../parts/finding.js";
import { loadChosen, withPanel } from "../parts/span-panel.js";
import { sourceOf } from "../parts/spans.js";
import { waterfall, waterfallKey } from "../parts/waterfall.js";
import { param, sessionLink } from "../url.js";

const PAGE = 1000;

export const title = "Trace";
export const parent = "/sessions";

export async function load(_scope, id) {
  const page = { capture: "metadata", offset: param("offset"), limit: PAGE };
  const trace = await get(`v1/traces/${encodeURIComponent(id)}`, page);
  return { trace, chosen: await loadChosen(id) };
}

export function render({ trace, chosen }, { frame }) {
  if (!trace.spans.length) return pager(trace, PAGE);
  const elsewhere = trace.findings.filter((finding) => finding.span_id !== chosen?.span.span_id);
  const body = [
    card(summary(trace), waterfallKey(), waterfall(trace)),
    pager(trace, PAGE),
    elsewhere.length > 0 &&
      card(
        "Findings",
        null,
        elsewhere.map((finding) => findingInFull(finding)),
      ),
  ];
  return [identity(trace), withPanel(body, chosen, frame)];
}

let revealed = null;

/** A link can name a span far down a long trace. */
export function afterRender() {
  if (revealed !== param("span"))
    document.querySelector(".span-row.chosen")?.scrollIntoView({ block: "nearest" });
  revealed = param("span");
}

function identity({ trace_id, spans }) {
  const [root] = spans;
  const session = spans.find((span) => span.session_id)?.session_id;
  return h(
    "div.identity",
    h("strong", moment(root.start_ts)),
    spans.some((span) => span.running) && badge("running", "accent"),
    sourceOf(root) && badge(sourceOf(root)),
    session && h("a.mono", { href: sessionLink(session) }, session),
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
