import { get } from "../api.js";
import { zone } from "../clock.js";
import { h } from "../dom.js";
import { compact, count, duration, percent, plural } from "../format.js";
import { at, badge, card, empty, nothingHere, tile, tiles } from "../parts/cards.js";
import { barChart, legend, lineChart, sparkBars } from "../parts/chart.js";
import { chip } from "../parts/fields.js";
import { failure, spanName } from "../parts/spans.js";
import { errorCell, meter, rowLink, table } from "../parts/table.js";
import { here, param, params, traceLink } from "../url.js";

export const title = "Tools";
export const icon = "tool";

export async function load(scope) {
  const [{ tools }, detail] = await Promise.all([
    get("v1/tools", { ...scope, limit: 1000 }),
    get("page/tool", { ...scope, tz: zone, ...params(["tool", "command"]) }),
  ]);
  return { tools, detail };
}

export function render({ tools, detail }, state) {
  if (!tools.length) return h("div.card", nothingHere("tool calls", state));
  const of = [param("tool") ?? "all tools", param("command")].filter(Boolean).join(": ");
  const listed = h(
    "div.pair",
    card(`Slowest calls of ${of}`, null, calls(detail.slowest, "No call had a measured duration")),
    card(`Latest errors of ${of}`, null, calls(detail.failed, "No call failed")),
  );
  const every = card("By tool", "Choose one for its slowest calls", byTool(tools, detail.trends));
  const commands =
    detail.commands.length > 0 &&
    card("By command", "The program that a terminal call ran", byCommand(detail.commands));
  const chips = h("div.filters", chip("tool"), chip("command"));
  return param("tool") || param("command")
    ? [chips, totals(detail), charts(detail, of), commands, listed, every]
    : [totals(detail), charts(detail, of), every, commands, listed];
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
      `${count(all.errors)} of ${plural(all.calls, "call")}`,
      all.errors > 0 && "bad",
    ),
    tile("p50", duration(all.p50_ms), `of ${plural(all.measured, "measured call")}`),
    tile("p95", duration(all.p95_ms), "1 in 20 is slower"),
    tile("p99", duration(all.p99_ms), `the longest took ${duration(all.max_ms)}`),
  );

function charts({ edges, intervals, marks }, of) {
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
      lineChart("Latency over time", edges, latency, duration, marks),
    ),
    card(
      `Calls of ${of}`,
      legend(outcomes),
      barChart("Calls over time", edges, outcomes, compact, marks),
    ),
  );
}

function byTool(tools, trends) {
  const isChosen = (row) => row.tool === param("tool");
  const href = (row) => here({ tool: isChosen(row) ? null : row.tool, command: null });
  return sortedTable(tools, isChosen, [
    {
      name: "Tool",
      class: "main wrapped",
      cell: (row) => rowLink(href(row), row.tool || "unnamed"),
    },
    {
      name: "Calls over time",
      class: "trend minor",
      cell: (row) => sparkBars(trends.find(({ tool }) => tool === row.tool)),
    },
  ]);
}

function byCommand(commands) {
  const isChosen = (row) => row.command === param("command");
  const href = (row) => here({ tool: row.tool, command: isChosen(row) ? null : row.command });
  return sortedTable(commands, isChosen, [
    { name: "Command", class: "main", cell: (row) => rowLink(href(row), row.command) },
  ]);
}

function sortedTable(rows, isChosen, firstColumns) {
  const sort = param("sort") ?? "calls";
  const sortable = (name, key, cell, extra = "") => ({
    name: h("a", { href: here({ sort: key }), "data-replace": true }, name),
    sort: key === sort && "descending",
    class: `number ${extra}`,
    cell,
  });
  const latency = (name, key, extra) => sortable(name, key, (row) => duration(row[key]), extra);
  const slowest = Math.max(...rows.map((row) => row.p95_ms));
  const columns = [
    ...firstColumns,
    sortable("Calls", "calls", (row) => count(row.calls)),
    sortable("Errors", "error_rate", errorCell),
    latency("p50", "p50_ms"),
    latency("p95", "p95_ms"),
    { name: "", class: "gauge minor", cell: (row) => meter(row.p95_ms, slowest, "llm") },
    latency("p99", "p99_ms"),
    latency("Longest", "max_ms", "minor"),
    sortable("Not measured", "unmeasured", ({ unmeasured }) =>
      h("span", { class: !unmeasured && "muted" }, count(unmeasured)),
    ),
  ];
  const sorted = rows.toSorted((a, b) => (b[sort] ?? -1) - (a[sort] ?? -1));
  return table(columns, sorted, isChosen);
}

const commandOf = ({ attributes: { "hermes.tool.command": command } }) => command && `: ${command}`;

function took({ latency_ms, attributes }) {
  const waited = attributes["hermes.tool.wait_ms"];
  return [duration(latency_ms), waited > 0 && h("small.muted.below", `+ ${duration(waited)} wait`)];
}

function calls(spans, none) {
  const columns = [
    {
      name: "Call",
      class: "main",
      cell: (span) => [
        rowLink(traceLink(span), spanName(span), commandOf(span)),
        h("small.muted.beside", h("span.mono", span.session_id)),
      ],
    },
    { name: "", cell: (span) => span.status === "error" && badge(failure(span), "bad") },
    { name: "When", class: "number muted minor", cell: (span) => at(span.end_ts) },
    { name: "Took", class: "number", cell: took },
  ];
  return spans.length ? table(columns, spans) : empty(none, "Try another tool, or a wider range.");
}
