// Bars and lines over time. Every position is a percentage, so nothing has to be measured.

import { h, svg } from "../dom.js";
import { day, dayAndMinute, minute, second, sum } from "../format.js";
import { go, here } from "../url.js";
import { showTooltip } from "./tooltip.js";

const DAY_S = 86400;
const GRID = [0, 0.5, 1];
const TIME_LABELS = 5;
const LABEL_GAPS_S = [0.5, 1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 360, 720, 1440].map(
  (m) => m * 60,
);

// A series is { name, tone, values }, with a value or null for each interval between `edges`.

export function barChart(label, edges, series, format) {
  const totals = series[0].values.map((_, index) => sum(series.map(({ values }) => values[index])));
  const top = roundUp(Math.max(...totals, 2));
  const width = 100 / totals.length;
  const bars = totals.map((_, index) => {
    let y = 100;
    return series.map(({ tone, values }) => {
      if (!values[index]) return null;
      const height = Math.max(1, (100 * values[index]) / top);
      y -= height;
      const place = {
        x: `${(index + 0.14) * width}%`,
        y: `${y}%`,
        width: `${0.72 * width}%`,
        height: `${height}%`,
      };
      return svg("rect.bar", { class: tone, rx: 1, ...place });
    });
  });
  return chart(label, edges, series, format, top, bars);
}

export function lineChart(label, edges, series, format) {
  const top = roundUp(Math.max(...series.flatMap(({ values }) => values), 2));
  const lines = series.map(({ tone, values }) => {
    const points = values.map((value, index) =>
      value === null ? null : [(100 * (index + 0.5)) / values.length, 100 - (100 * value) / top],
    );
    // A line breaks where nothing was measured. Dots keep a lone value visible.
    const d = points
      .map((point, index) => (point ? `${points[index - 1] ? "L" : "M"}${point}` : ""))
      .join("");
    const alone = points.filter(
      (point, index) => point && !points[index - 1] && !points[index + 1],
    );
    return [
      svg(
        "svg",
        { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        svg("path.line", { class: tone, d }),
      ),
      alone.map(([x, y]) => svg("circle.bar", { class: tone, cx: `${x}%`, cy: `${y}%`, r: 3 })),
    ];
  });
  return chart(label, edges, series, format, top, lines);
}

/** Calls and errors at a glance, for a table's cell. */
export function sparkBars({ calls = [], errors = [] } = {}) {
  const top = Math.max(...calls);
  const bars = (values) =>
    values
      .map((value, x) => (value ? `M${x} 1v-${Math.max(0.1, value / top)}h0.75V1z` : ""))
      .join("");
  return svg(
    "svg.spark",
    { viewBox: `0 0 ${calls.length} 1`, preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("path.tool", { d: bars(calls) }),
    svg("path.bad", { d: bars(errors) }),
  );
}

export const legend = (series) =>
  h(
    "span.legend",
    series.map(({ name, tone }) => h("span", h("i.swatch", { class: tone }), name)),
  );

function chart(label, edges, series, format, top, marks) {
  const grid = GRID.map((share) => {
    const y = `${100 - 100 * share}%`;
    return [
      svg("line.grid", { x1: 0, x2: "100%", y1: y, y2: y }),
      svg("text", { x: -8, y, dy: 4, "text-anchor": "end" }, share ? format(top * share) : "0"),
    ];
  });
  const hint = `${label}. Arrow keys read the values, and Enter narrows the range to one interval.`;
  return h(
    "div.chart",
    svg(
      "svg",
      { role: "group", "aria-label": hint, tabindex: 0, onkeydown: stepThrough },
      grid,
      timeAxis(edges),
      svg("g", marks),
      svg("g", columns(edges, series, format)),
    ),
  );
}

function timeAxis(edges) {
  const [intervals, step] = [edges.length - 1, edges[1] - edges[0]];
  const long = edges.at(-1) - edges[0] > 1.5 * DAY_S;
  const name = step > DAY_S / 2 ? day : long ? dayAndMinute : step < 60 ? second : minute;
  const fewest = Math.ceil(intervals / (name === dayAndMinute ? TIME_LABELS - 2 : TIME_LABELS));
  const gap = LABEL_GAPS_S.find((one) => one >= fewest * step && one % step === 0);
  const onTheClock = (ts) => ts - new Date(ts * 1000).getTimezoneOffset() * 60;
  const hasLabel = (ts, index) => (gap ? onTheClock(ts) % gap < step : index % fewest === 0);
  return edges.slice(0, -1).map((ts, index) => {
    const place = {
      x: `${(100 * index) / intervals}%`,
      y: "100%",
      dy: 18,
      "text-anchor": "middle",
    };
    return hasLabel(ts, index) && index <= 0.9 * intervals && svg("text", place, name(ts));
  });
}

/** Unseen columns that answer the pointer. */
function columns(edges, series, format) {
  const width = 100 / (edges.length - 1);
  const step = edges[1] - edges[0];
  return edges.slice(0, -1).map((since, index) => {
    const until = edges[index + 1];
    const end = step < 60 ? second : minute;
    const title =
      step > DAY_S / 2
        ? `${day(since)} – ${day(until)}`
        : `${day(since)}, ${end(since)} – ${end(until)}`;
    const rows = () =>
      series.map(({ name, tone, values }) =>
        h("div", h("i.swatch", { class: tone }), name, h("b", format(values[index]))),
      );
    return svg("rect.column", {
      x: `${index * width}%`,
      width: `${width}%`,
      height: "100%",
      onpointermove: ({ target }) => showTooltip(target, h("strong", title), ...rows()),
      // A finger has no way to hover, so its tap only reads the values.
      onclick: (event) =>
        event.pointerType === "touch"
          ? event.target.onpointermove(event)
          : go(here({ since, until })),
    });
  });
}

const reading = new WeakMap();

function stepThrough(event) {
  const all = [...event.currentTarget.querySelectorAll(".column")];
  const at = Math.min(reading.get(event.currentTarget) ?? all.length, all.length);
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.key === "Enter") all[at]?.onclick(event);
  if (!move) return;
  event.preventDefault();
  const next = Math.min(all.length - 1, Math.max(0, at + move));
  reading.set(event.currentTarget, next);
  all[next].onpointermove({ target: all[next] });
}

/** The next round number whose half is round too. */
function roundUp(value) {
  const magnitude = 10 ** Math.floor(Math.log10(value));
  const steps = magnitude > 1 ? [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10] : [2, 4, 6, 8, 10];
  return magnitude * steps.find((step) => step * magnitude >= value);
}
