import { get } from "../api.js";
import { zone } from "../clock.js";
import { h } from "../dom.js";
import { compact, count, duration, percent, plural, sum, tokensOf } from "../format.js";
import { card, empty, nothingHere, tile, tiles } from "../parts/cards.js";
import { barChart, legend } from "../parts/chart.js";
import { overviewBanner } from "../parts/health.js";
import { currentIncidents, loadCurrentIncidents } from "../parts/incident.js";
import { runningNow, runningSummary } from "../parts/running.js";
import { cacheShare, cost, grouping, pricedShare, spending } from "../parts/spending.js";
import { errorCell, meter, rowLink, table } from "../parts/table.js";
import { timeSplit, wholeOf } from "../parts/time-split.js";
import { link } from "../url.js";

const WAITS = { approval: "for approval", backoff: "before a retry", queue: "in the queue" };

export const title = "Overview";
export const icon = "overview";

export async function load(scope) {
  const [figures, current, status] = await Promise.all([
    get("page/overview", { ...scope, tz: zone, by: grouping() }),
    loadCurrentIncidents(scope),
    get("page/status", scope),
  ]);
  return { ...figures, current, status };
}

export function render(data, state) {
  const banner = overviewBanner(data, state);
  const [findings, running] = [currentIncidents(data.current), runningNow(data)];
  if (!data.sessions && !data.tool_calls.calls) {
    const busy = data.current.total > 0 || runningSummary(data.running) !== null;
    return [
      banner,
      busy && h("div.pair", findings, running),
      h("div.card", nothingHere("sessions", state)),
    ];
  }
  return [
    banner,
    totals(data),
    charts(data),
    h("div.pair", findings, running),
    h("div.pair", whereTimeWent(data), slowestTools(data.tools)),
    spending(data),
  ];
}

function totals({ turns, sessions, replies, tool_calls: tools, spend }) {
  const failed = sum(turns.errors);
  return tiles(
    tile("Turns", count(sum(turns.calls)), [
      `in ${plural(sessions, "session")}`,
      failed > 0 && h("span.bad", ` · ${count(failed)} failed`),
    ]),
    tile(
      "Wait for a reply",
      duration(replies.p50_ms),
      replies.measured
        ? `median of ${count(replies.measured)} · p95 ${duration(replies.p95_ms)}`
        : "none was measured",
    ),
    tile("Tool calls", count(tools.calls), [
      `p95 ${duration(tools.p95_ms)} · `,
      tools.errors
        ? h("span.bad", `${count(tools.errors)} failed (${percent(tools.error_rate)})`)
        : "none failed",
    ]),
    tile(
      "Tokens",
      compact(tokensOf(spend)),
      tokensOf(spend)
        ? `${compact(spend.input_tokens)} in, ${percent(cacheShare(spend))} cached · ${compact(spend.output_tokens)} out`
        : "none counted",
    ),
    tile("Cost", cost(spend), pricedShare(spend)),
  );
}

function whereTimeWent({ time, waits }) {
  if (!time.split_turns) return null;
  const waited = waits.map(
    (one) => `${duration(one.total_ms)} ${WAITS[one.reason] ?? one.reason} (${count(one.waits)})`,
  );
  const queued = waits.some(({ reason }) => reason === "queue");
  return card(
    "Where the time went",
    `${duration(wholeOf(time))} in ${plural(time.split_turns, "turn")}`,
    timeSplit(time),
    waits.length > 0 &&
      h(
        "p.footnote",
        `Waits: ${waited.join(", ")}. `,
        queued && "A queued message waits outside its turn, so the bar leaves that out.",
      ),
  );
}

function charts({ edges, marks, turns, tokens_over_time: used }) {
  const outcomes = [
    {
      name: "No error",
      tone: "turn",
      values: turns.calls.map((calls, index) => calls - turns.errors[index]),
    },
    { name: "Failed", tone: "bad", values: turns.errors },
  ];
  const tokens = [
    { name: "Cached in", tone: "quiet", values: used.cached },
    { name: "Other in", tone: "llm", values: used.input.map((all, i) => all - used.cached[i]) },
    { name: "Out", tone: "warn", values: used.output },
  ];
  return h(
    "div.pair",
    card("Turns", legend(outcomes), barChart("Turns over time", edges, outcomes, compact, marks)),
    card("Tokens", legend(tokens), barChart("Tokens over time", edges, tokens, compact, marks)),
  );
}

function slowestTools(tools) {
  const slowest = tools.toSorted((a, b) => (b.p95_ms ?? -1) - (a.p95_ms ?? -1)).slice(0, 8);
  const columns = [
    {
      name: "Tool",
      class: "main wrapped",
      cell: ({ tool }) => rowLink(link("/tools", { tool }), tool),
    },
    { name: "", class: "gauge minor", cell: (row) => meter(row.p95_ms, slowest[0].p95_ms, "tool") },
    { name: "p95", class: "number", cell: (row) => duration(row.p95_ms) },
    { name: "Calls", class: "number", cell: (row) => count(row.calls) },
    { name: "Errors", class: "number", cell: errorCell },
  ];
  return card(
    "Slowest tools",
    h("a", { href: link("/tools") }, "All tools"),
    slowest.length
      ? table(columns, slowest)
      : empty("No tool calls", "They are counted as they end."),
  );
}
