import { get } from "../api.js";
import { zone } from "../clock.js";
import { h } from "../dom.js";
import { compact, count, duration, percent, plural } from "../format.js";
import { badge, card, empty, nothingHere, tile, tiles, when } from "../parts/cards.js";
import { barChart, legend, lineChart, sparkBars } from "../parts/chart.js";
import { chip } from "../parts/fields.js";
import { failure, spanName } from "../parts/spans.js";
import { meter, rowLink, table } from "../parts/table.js";
import { here, param, traceLink } from "../url.js";

export const title = "Tools";
export const icon = "tool";

export async function load(scope) {
  const [{ tools }, detail] = await Promise.all([
    get("v1/tools", { ...scope, limit: 1000 }),
    get("page/tool", { ...scope, tz: zone, tool: param("tool") }),
  ]);
  return { tools, detail };
}

export function render({ tools, detail }, state) {
  if (!tools.length) return h("div.card", nothingHere("tool calls", state));
  const of = param("tool") ?? "all tools";
  const listed = h(
    "div.pair",
    card(`Slowest calls of ${of}`, null, calls(detail.slowest, "No call had a measured duration")),
    card(`Latest errors of ${of}`, null, calls(detail.failed, "No call failed")),
  );
  const every = card("By tool", "Choose one for its slowest calls", byTool(tools, detail.trends));
  return param("tool")
    ? [h("div.filters", chip("tool")), totals(detail), charts(detail, of), listed, every]
    : [totals(detail), charts(detail, of), every, listed];
}

const totals = (all) =>
  tiles(
    tile(
      "Calls",
      count(all.calls),
      all.unmeasured
        ? `${count(all.unmeasured)} had no measured duration`
        : "each with a measured duration",
    ),
    tile(
      "Error rate",
      percent(all.error_rate),
      plural(all.errors, "error"),
      all.errors > 0 && "bad",
    ),
    tile("p50", duration(all.p50_ms), `of ${plural(all.measured, "measured call")}`),
    tile("p95", duration(all.p95_ms), "1 in 20 is slower"),
    tile("p99", duration(all.p99_ms), `the longest took ${duration(all.max_ms)}`),
  );

function charts({ edges, intervals }, of) {
  const series = (name, tone, valueOf) => ({ name, tone, values: intervals.map(valueOf) });
  const latency = [
    series("p99", "warn", (one) => one.p99_ms),
    series("p95", "llm", (one) => one.p95_ms),
    series("p50", "tool", (one) => one.p50_ms),
  ];
  const outcomes = [
    series("No error", "tool", (one) => one.calls - one.errors),
    series("Failed", "bad", (one) => one.errors),
  ];
  return h(
    "div.pair",
    card(
      `Latency of ${of}`,
      legend(latency),
      lineChart("Latency over time", edges, latency, duration),
    ),
    card(`Calls of ${of}`, legend(outcomes), barChart("Calls over time", edges, outcomes, compact)),
  );
}

function byTool(tools, trends) {
  const sort = param("sort") ?? "calls";
  const sortable = (name, key, format, extra = "") => ({
    name: h("a", { href: here({ sort: key }), "data-replace": true }, name),
    sort: key === sort && "descending",
    class: `number ${extra}`,
    cell: (row) => format(row[key]),
  });
  const slowest = Math.max(...tools.map((row) => row.p95_ms));
  const isChosen = (row) => row.tool === param("tool");
  const columns = [
    {
      name: "Tool",
      class: "main",
      cell: (row) =>
        rowLink(here({ tool: isChosen(row) ? null : row.tool }), row.tool || "unnamed"),
    },
    {
      name: "Calls over time",
      class: "trend minor",
      cell: (row) => sparkBars(trends.find(({ tool }) => tool === row.tool)),
    },
    sortable("Calls", "calls", count),
    sortable("Errors", "error_rate", (rate) =>
      h("span", { class: rate ? "bad" : "muted" }, percent(rate)),
    ),
    sortable("p50", "p50_ms", duration),
    sortable("p95", "p95_ms", duration),
    { name: "", class: "gauge minor", cell: (row) => meter(row.p95_ms, slowest, "llm") },
    sortable("p99", "p99_ms", duration),
    sortable("Longest", "max_ms", duration, "minor"),
    sortable("Not measured", "unmeasured", (number) =>
      h("span", { class: !number && "muted" }, count(number)),
    ),
  ];
  return table(
    columns,
    tools.toSorted((a, b) => (b[sort] ?? -1) - (a[sort] ?? -1)),
    isChosen,
  );
}

function calls(spans, none) {
  const columns = [
    {
      name: "Call",
      class: "main",
      cell: (span) => [
        rowLink(traceLink(span), spanName(span)),
        h("small.muted.beside", h("span.mono", span.session_id)),
      ],
    },
    { name: "", cell: (span) => span.status === "error" && badge(failure(span), "bad") },
    { name: "When", class: "number muted minor", cell: (span) => when(span.end_ts) },
    {
      name: "Took",
      class: "number",
      cell: (span) => duration(span.timing === "measured" ? span.duration_ms : null),
    },
  ];
  return spans.length ? table(columns, spans) : empty(none, "Try another tool, or a wider range.");
}
