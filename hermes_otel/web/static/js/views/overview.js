import { get } from "../api.js";
import { zone } from "../clock.js";
import { h } from "../dom.js";
import { compact, count, duration, money, percent, plural, sum, tokensOf } from "../format.js";
import { card, empty, nothingHere, tile, tiles } from "../parts/cards.js";
import { barChart, legend } from "../parts/chart.js";
import { findingLine } from "../parts/finding.js";
import { healthBanner } from "../parts/health.js";
import { runningNow } from "../parts/running.js";
import { spending } from "../parts/spending.js";
import { meter, rowLink, table } from "../parts/table.js";
import { link } from "../url.js";

export const title = "Overview";
export const icon = "overview";
export const load = (scope) => get("page/overview", { ...scope, tz: zone });

export function render(data, state) {
  const banner = healthBanner(data, state.frame);
  const [findings, running] = [openFindings(data), runningNow(data)];
  if (!data.sessions && !data.tool_calls.calls) {
    const busy = data.findings.length > 0 || data.running.length > 0;
    return [
      banner,
      busy && h("div.pair", findings, running),
      h("div.card", nothingHere("sessions", state)),
    ];
  }
  const columns = [
    h("div.stack", findings, spending(data)),
    h("div.stack", running, slowestTools(data.tools)),
  ];
  return [banner, totals(data), charts(data), h("div.pair", columns)];
}

function totals({ turns, sessions, unpriced_sessions: unpriced, tool_calls: tools, spend }) {
  const failed = sum(turns.errors);
  const costNote =
    spend.cost_usd === null
      ? "no price is known"
      : unpriced
        ? `without ${plural(unpriced, "unpriced session")}`
        : "every session is priced";
  return tiles(
    tile("Turns", count(sum(turns.calls)), [
      `in ${plural(sessions, "session")}`,
      failed > 0 && h("span.bad", ` · ${count(failed)} failed`),
    ]),
    tile(
      "Tool calls",
      count(tools.calls),
      tools.errors ? `${percent(tools.error_rate)} failed` : "none failed",
      tools.errors > 0 && "bad",
    ),
    tile("Tool p95", duration(tools.p95_ms), `of ${plural(tools.measured, "measured call")}`),
    tile(
      "Tokens",
      compact(tokensOf(spend)),
      tokensOf(spend)
        ? `${compact(spend.input_tokens)} in · ${compact(spend.output_tokens)} out`
        : "none counted",
    ),
    tile("Cost", money(spend.cost_usd), costNote),
  );
}

function charts({ edges, turns, spend_over_time: spend }) {
  const outcomes = [
    {
      name: "No error",
      tone: "turn",
      values: turns.calls.map((calls, index) => calls - turns.errors[index]),
    },
    { name: "Failed", tone: "bad", values: turns.errors },
  ];
  const tokens = [
    { name: "In", tone: "llm", values: spend.map((interval) => interval.input_tokens) },
    { name: "Out", tone: "warn", values: spend.map((interval) => interval.output_tokens) },
  ];
  return h(
    "div.pair",
    card("Turns", legend(outcomes), barChart("Turns over time", edges, outcomes, compact)),
    card("Tokens", legend(tokens), barChart("Tokens over time", edges, tokens, compact)),
  );
}

function openFindings({ findings, open_findings }) {
  const total = sum(Object.values(open_findings));
  return card(
    "Open findings",
    total > 0 && h("a", { href: link("/findings", { state: "open" }) }, `See all ${count(total)}`),
    total
      ? findings.map(findingLine)
      : empty("None in this range", "False claims, stalled turns and lost replies show here."),
  );
}

function slowestTools(tools) {
  const slowest = tools.toSorted((a, b) => (b.p95_ms ?? -1) - (a.p95_ms ?? -1)).slice(0, 8);
  const columns = [
    { name: "Tool", class: "main", cell: ({ tool }) => rowLink(link("/tools", { tool }), tool) },
    { name: "", class: "gauge minor", cell: (row) => meter(row.p95_ms, slowest[0].p95_ms, "tool") },
    { name: "p95", class: "number", cell: (row) => duration(row.p95_ms) },
    { name: "Calls", class: "number", cell: (row) => count(row.calls) },
    {
      name: "Errors",
      class: "number",
      cell: (row) => h("span", { class: row.errors ? "bad" : "muted" }, percent(row.error_rate)),
    },
  ];
  return card(
    "Slowest tools",
    h("a", { href: link("/tools") }, "All tools"),
    slowest.length
      ? table(columns, slowest)
      : empty("No tool calls", "They are counted as they end."),
  );
}
