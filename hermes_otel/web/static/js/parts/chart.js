// Bars and lines over time. Every position is a percentage, so nothing has to be measured.

import { h, svg } from "../dom.js";
import { day, dayAndMinute, minute, second, sum } from "../format.js";
import { columns, rangeHandlers } from "./chart-range.js";

const DAY_S = 86400;
const GRID = [0, 0.5, 1];
const TIME_LABELS = 5;
const OUTLIER_FACTOR = 5;
const LABEL_WIDTH = { mark: 35, outlier: 14 }; // in percent of the chart
const LABEL_GAPS_S = [0.5, 1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 360, 720, 1440].map(
  (m) => m * 60,
);

// A series is { name, tone, values }, with a value or null for each interval between `edges`.
// A mark is { ts, label }: a moment to point out, such as a change of model or version.

export function barChart(label, edges, series, format, marks = []) {
  const totals = series[0].values.map((_, index) => sum(series.map(({ values }) => values[index])));
  const top = axisTop(totals);
  const width = 100 / totals.length;
  const bars = totals.map((total, index) => {
    let y = 100;
    return series.map(({ tone, values }) => {
      if (!values[index]) return null;
      const height = Math.max(1, (100 * values[index]) / Math.max(top, total));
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
  return chart({ label, edges, series, format, marks }, totals, top, bars);
}

export function lineChart(label, edges, series, format, marks = []) {
  const peaks = edges
    .slice(1)
    .map((_, index) => Math.max(...series.map(({ values }) => values[index])));
  const top = axisTop(peaks);
  const y = (value) => 100 - 100 * Math.min(1, value / top);
  const lines = series.map(({ tone, values }) => {
    const points = values.map((value, index) =>
      value === null ? null : [(100 * (index + 0.5)) / values.length, y(value)],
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
      alone.map(([cx, cy]) => svg("circle.bar", { class: tone, cx: `${cx}%`, cy: `${cy}%`, r: 3 })),
    ];
  });
  return chart({ label, edges, series, format, marks }, peaks, top, lines);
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

function chart(spec, peaks, top, drawing) {
  const { label, edges, format, marks } = spec;
  const grid = GRID.map((share) => {
    const y = `${100 - 100 * share}%`;
    return [
      svg("line.grid", { x1: 0, x2: "100%", y1: y, y2: y }),
      svg("text", { x: -8, y, dy: 4, "text-anchor": "end" }, share ? format(top * share) : "0"),
    ];
  });
  const hint = `${label}. Arrow keys read the values, with Shift they select, and Enter narrows the range.`;
  return h(
    "div.chart",
    svg(
      "svg",
      { role: "group", "aria-label": hint, tabindex: 0, ...rangeHandlers(spec) },
      grid,
      timeAxis(edges),
      svg("g", drawing),
      svg("g.outliers", outliers(peaks, top, format)),
      svg("g.changes", markLines(edges, marks)),
      svg("g", columns(spec)),
    ),
  );
}

/** The axis leaves out the few peaks that would flatten all the others. */
function axisTop(peaks) {
  const sorted = peaks.filter((peak) => peak > 0).sort((a, b) => b - a);
  const usual = sorted.length > 2 ? sorted[Math.ceil(sorted.length / 20)] : Infinity;
  return roundUp(Math.max(2, ...sorted.filter((peak) => peak <= OUTLIER_FACTOR * usual)));
}

/** An arrow and the value, above each interval that goes off the axis. */
function outliers(peaks, top, format) {
  const hasRoom = spacing(LABEL_WIDTH.outlier);
  return peaks.map((peak, index) => {
    if (peak <= top) return null;
    const x = (100 * (index + 0.5)) / peaks.length;
    const value = hasRoom(x) ? format(peak) : "";
    const place = x > 85 ? { dx: 4, "text-anchor": "end" } : { dx: -4 };
    return svg("text", { x: `${x}%`, y: -4, ...place }, x > 85 ? `${value} ▲` : `▲ ${value}`);
  });
}

/** Where labels would overlap, only the first is written; the tooltip has them all. */
function markLines(edges, marks) {
  const hasRoom = spacing(LABEL_WIDTH.mark);
  return marks
    .toSorted((a, b) => a.ts - b.ts)
    .map(({ ts, label }) => {
      const share = (100 * (ts - edges[0])) / (edges.at(-1) - edges[0]);
      if (share < 0 || share > 100) return null;
      const x = `${share}%`;
      const side = share > 50 ? { dx: -4, "text-anchor": "end" } : { dx: 4 };
      return [
        svg("line", { x1: x, x2: x, y2: "100%" }),
        hasRoom(share) && svg("text", { x, y: 11, ...side }, label),
      ];
    });
}

/** A test for positions from left to right: is this one far enough from the last that passed? */
function spacing(width) {
  let last = -Infinity;
  return (x) => {
    if (x - last < width) return false;
    last = x;
    return true;
  };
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

/** The next round number whose half is round too. */
function roundUp(value) {
  const magnitude = 10 ** Math.floor(Math.log10(value));
  const steps = magnitude > 1 ? [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10] : [2, 4, 6, 8, 10];
  return magnitude * steps.find((step) => step * magnitude >= value);
}
