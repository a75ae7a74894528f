// Reading a chart's values and choosing a range on it, by mouse, finger or keyboard.

import { h, svg } from "../dom.js";
import { day, minute, second } from "../format.js";
import { go, here } from "../url.js";
import { showTooltip } from "./tooltip.js";

const DAY_S = 86400;

// { label, anchor, head, dragging }. Both ends are [since, until] and not column numbers, because
// the columns of a live chart move on.
let selection = null;

const selectedRange = ({ anchor, head }) => ({
  since: Math.min(anchor[0], head[0]),
  until: Math.max(anchor[1], head[1]),
});

function select(next) {
  const changed = JSON.stringify(next) !== JSON.stringify(selection);
  selection = next;
  // Later, since a blur can come from within a drawing.
  if (changed) queueMicrotask(() => dispatchEvent(new Event("redraw")));
}

for (const event of ["moved", "popstate"]) addEventListener(event, () => (selection = null));

/** One for each interval, unseen unless it is hovered or selected. */
export function columns({ label, edges }) {
  const width = 100 / (edges.length - 1);
  const range = selection?.label === label && selectedRange(selection);
  return edges.slice(0, -1).map((since, index) =>
    svg("rect.column", {
      class: range && since < range.until && edges[index + 1] > range.since && "selected",
      x: `${index * width}%`,
      width: `${width}%`,
      height: "100%",
    }),
  );
}

export function rangeHandlers(chart) {
  const { label, edges } = chart;
  const clamped = (index) => Math.min(edges.length - 2, Math.max(0, index));
  const interval = (index) => edges.slice(index, index + 2);
  const own = () => (selection?.label === label ? selection : null);
  const read = ({ currentTarget }, index) =>
    showTooltip(currentTarget.querySelectorAll(".column")[index], ...values(chart, index));
  const under = ({ currentTarget, clientX }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    return clamped(Math.floor(((clientX - left) / width) * (edges.length - 1)));
  };
  const narrow = () => go(here({ ...selectedRange(selection), split: null }));
  return {
    onpointerdown(event) {
      if (event.button) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      const start = interval(under(event));
      select({ label, anchor: start, head: start, dragging: true });
    },
    onpointermove(event) {
      if (own()?.dragging) select({ ...selection, head: interval(under(event)) });
      read(event, under(event));
    },
    onpointerup(event) {
      if (!own()?.dragging) return;
      // A finger cannot hover, so its tap only reads the values.
      const tapped = event.pointerType === "touch" && selection.anchor[0] === selection.head[0];
      if (tapped) select(null);
      else narrow();
    },
    onclick: (event) => event.pointerType === "touch" && read(event, under(event)),
    onpointercancel: () => select(null),
    onblur: () => own() && !selection.dragging && select(null),
    onkeydown(event) {
      if (event.key === "Enter" && own()) narrow();
      if (event.key === "Escape") select(null);
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!move) return;
      event.preventDefault();
      const from = own() ? edges.findLastIndex((ts) => ts <= selection.head[0]) : edges.length;
      const index = clamped(from + move);
      const head = interval(index);
      select({ label, anchor: event.shiftKey && own() ? selection.anchor : head, head });
      read(event, index);
    },
  };
}

function values({ edges, series, format, marks }, index) {
  const [since, until] = [edges[index], edges[index + 1]];
  const time = until - since < 60 ? second : minute;
  const title =
    until - since > DAY_S / 2
      ? `${day(since)} – ${day(until)}`
      : `${day(since)}, ${time(since)} – ${time(until)}`;
  return [
    h("strong", title),
    ...series.map(({ name, tone, values }) =>
      h("div", h("i.swatch", { class: tone }), name, h("b", format(values[index]))),
    ),
    ...marks
      .filter(({ ts }) => ts >= since && ts < until)
      .map(({ ts, label }) => h("div.muted", `${time(ts)} ${label}`)),
  ];
}
