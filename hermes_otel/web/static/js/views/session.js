import { get } from "../api.js";
import { h } from "../dom.js";
import { clockTime, compact, count, dayAndMinute, money, plural, tokensOf } from "../format.js";
import { at, badge, card, pager, tile, tiles } from "../parts/cards.js";
import { segments } from "../parts/fields.js";
import { rangeName } from "../parts/scope.js";
import { loadChosen, withPanel } from "../parts/span-panel.js";
import { waterfall, waterfallKey } from "../parts/waterfall.js";
import { here, link, param, params, sessionLink, traceLink } from "../url.js";

const PAGE = 10;

export const title = "Session";
export const parent = "/sessions";

export async function load(scope, id, previous) {
  // A page keeps the traces that it first showed, however many new ones arrive.
  const kept = previous?.traces.map(({ trace_id }) => trace_id) ?? [];
  const data = await get("page/session", {
    ...scope,
    ...params(["offset", "sort", "span"]),
    since: param("since") && scope.since,
    session_id: id,
    limit: PAGE,
    first: previous?.offset ? kept[0] : null,
    last: kept.at(-1),
  });
  return { ...data, chosen: await loadChosen(data.span_trace_id) };
}

export function render(data, state) {
  const { session, traces } = data;
  const spans = traces.flatMap((trace) => trace.spans);
  const asSubagent = spans.find(
    ({ session_id, attributes }) =>
      session_id === session.session_id && attributes["hermes.turn.origin"] === "subagent",
  );
  const outlines = traces.map((trace) => outline(trace, asSubagent?.session_id));
  return [
    identity(session, asSubagent, spans),
    totals(session),
    choices(data, state.scope),
    withPanel([outlines, pager(data, PAGE)], data.chosen, state),
  ];
}

const identity = (session, asSubagent, spans) =>
  h(
    "div.identity",
    h("strong.mono", session.session_id),
    asSubagent && badge("subagent", "info"),
    session.running && badge("running", "accent"),
    [session.platform, session.job, session.model, `${session.instance} / ${session.profile}`]
      .filter(Boolean)
      .map((text) => badge(text)),
    session.parent_id && h("a", { href: parentLink(session, asSubagent, spans) }, "Parent session"),
    session.chat && h("a", { href: link("/sessions", { q: session.chat }) }, "All of this chat"),
  );

/** For a subagent, to the call that delegated to it; failing that, to the time when it began. */
function parentLink({ parent_id, start_ts }, asSubagent, spans) {
  if (!asSubagent) return sessionLink(parent_id);
  const call = spans.find(({ span_id }) => span_id === asSubagent.parent_id);
  return call?.session_id
    ? sessionLink(call.session_id, { span: call.span_id })
    : sessionLink(parent_id, { since: Math.floor(start_ts - 60), until: Math.ceil(start_ts + 1) });
}

function choices({ total, all_traces }, scope) {
  const orders = [
    ["recent", "Latest first"],
    ["slowest", "Slowest first"],
  ];
  return h(
    "div.filters",
    all_traces > 1 &&
      segments("Order", orders, param("sort") ?? "recent", (sort) => ({ sort, span: null })),
    total < all_traces &&
      h(
        "span.in-range",
        `${rangeName(scope)}: ${count(total)} of ${plural(all_traces, "trace")}. `,
        h("a", { href: here({ since: null, until: null }) }, "Show the whole session"),
      ),
    waterfallKey(),
  );
}

function totals(session) {
  const findings = link("/findings", { session: session.session_id, since: "all", until: null });
  return tiles(
    tile("Turns", count(session.turns), `since ${dayAndMinute(session.start_ts)}`),
    tile(
      "Tool calls",
      count(session.tool_calls),
      `${plural(session.errors, "error")} in the session`,
      session.errors > 0 && "bad",
    ),
    tile(
      "Findings",
      count(session.findings),
      session.findings ? h("a", { href: findings }, "See the evidence") : "none of its own",
    ),
    tile(
      "Tokens",
      compact(tokensOf(session)),
      `${compact(session.input_tokens)} in · ${compact(session.output_tokens)} out`,
    ),
    tile(
      "Cost",
      money(session.cost_usd),
      session.cost_usd === null ? "no price is known" : "subagents have their own",
    ),
  );
}

function outline(trace, subagent) {
  const href = traceLink({ trace_id: trace.trace_id });
  const { start_ts } = trace.spans[0];
  const more = trace.total - trace.spans.length;
  const section = card(
    trace.prompt ?? clockTime(start_ts),
    [trace.prompt && at(start_ts), h("a", { href }, "Open the trace")],
    waterfall(trace, subagent),
    more > 0 && h("p.footnote", h("a", { href }, `${plural(more, "more span")} in this trace`)),
  );
  section.dataset.key = trace.trace_id;
  return section;
}
