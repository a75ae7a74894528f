import { get } from "../api.js";
import { h } from "../dom.js";
import { compact, count, dayAndMinute, money, plural, tokensOf } from "../format.js";
import { badge, card, pager, tile, tiles, when } from "../parts/cards.js";
import { loadChosen, withPanel } from "../parts/span-panel.js";
import { waterfall, waterfallKey } from "../parts/waterfall.js";
import { link, param, sessionLink, traceLink } from "../url.js";

const PAGE = 10;

export const title = "Session";
export const parent = "/sessions";

export async function load({ instance, profile }, id) {
  const data = await get("page/session", {
    session_id: id,
    instance,
    profile,
    offset: param("offset"),
    limit: PAGE,
  });
  const holder = data.traces.find(({ spans }) =>
    spans.some((span) => span.span_id === param("span")),
  );
  return { ...data, chosen: await loadChosen(holder?.trace_id) };
}

export const render = (data, { frame }) => [
  identity(data.session),
  totals(data.session),
  withPanel([data.traces.map(outline), pager(data, PAGE)], data.chosen, frame),
];

const identity = (session) =>
  h(
    "div.identity",
    h("strong.mono", session.session_id),
    session.running && badge("running", "accent"),
    [session.platform, session.job, session.model, `${session.instance} / ${session.profile}`]
      .filter(Boolean)
      .map((text) => badge(text)),
    session.parent_id && h("a", { href: sessionLink(session.parent_id) }, "Parent session"),
    session.chat && h("a", { href: link("/sessions", { q: session.chat }) }, "All of this chat"),
    waterfallKey(),
  );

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

function outline(trace) {
  const href = traceLink({ trace_id: trace.trace_id });
  const { start_ts } = trace.spans[0];
  const more = trace.total - trace.spans.length;
  return card(
    trace.prompt ?? dayAndMinute(start_ts),
    [when(start_ts), h("a", { href }, "Open the trace")],
    waterfall(trace),
    more > 0 && h("p.footnote", h("a", { href }, `${plural(more, "more span")} in this trace`)),
  );
}
