// A trace's spans as a tree, against time.

import { h, svg } from "../dom.js";
import { compact, duration, plural, words } from "../format.js";
import { go, here, param } from "../url.js";
import { badge } from "./cards.js";
import { TONES, kindName } from "./finding.js";
import { icon } from "./icons.js";
import { asTree, endOf, failure, spanName, spanTime, waitingFor } from "./spans.js";

const TICK_STEPS_S = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600,
];
const MOST_TICKS = 5;
const folded = new Set();

export const withSpan = (id) => here({ span: id, offset: param("offset") });
export const rowOf = (id) => document.querySelector(`.span-row[data-key="${CSS.escape(id)}"]`);

/** `subagent` is the session id of one to mark among the others. */
export function waterfall({ spans, findings }, subagent = null) {
  const start = Math.min(...spans.map((span) => span.start_ts));
  const length = Math.max(...spans.map(endOf)) - start;
  const share = (ts) => (length ? (100 * (ts - start)) / length : 0);
  const raised = Map.groupBy(findings, (finding) => finding.span_id);
  const timed = spans.some((span) => span.timing !== "unknown" || span.running) && length > 0;
  const ticks = timed
    ? roundTimes(length).map((s) => ({
        x: `${share(start + s)}%`,
        label: s ? duration(s * 1000) : "0",
      }))
    : [];
  const bars = (span) => [
    ticks.map(({ x }) => svg("line.grid", { x1: x, x2: x, y2: "100%" })),
    bar(span, share),
  ];
  return h(
    "div.waterfall",
    { onkeydown: moveByArrows },
    h(
      "div.axis",
      h("span", "Span"),
      svg(
        "svg.ticks",
        ticks.map(({ x, label }) => svg("text", { x, y: 12 }, label)),
      ),
    ),
    asTree(spans, (span) => folded.has(span.span_id)).map((node) =>
      row(node, bars(node.span), marks(node.span, spans, raised, subagent), subagent),
    ),
  );
}

function roundTimes(length) {
  const shortest = length / MOST_TICKS;
  const step = TICK_STEPS_S.find((one) => one > shortest) ?? Math.ceil(shortest / 3600) * 3600;
  return Array.from({ length: Math.floor(length / step) + 1 }, (_, index) => index * step);
}

export const waterfallKey = () =>
  h(
    "span.legend",
    [
      ["measured", "Measured"],
      ["inferred", "~ Inferred"],
      ["running", "Running"],
      ["kind-wait", "Waiting"],
    ].map(([look, name]) =>
      h(
        "span",
        svg(
          "svg.key.kind-turn",
          svg("rect.span-bar", { class: look, x: 1, y: 1, width: 16, height: 8, rx: 2 }),
        ),
        name,
      ),
    ),
  );

function row({ span, depth, children }, drawing, badges, subagent) {
  const chosen = span.span_id === param("span");
  const href = withSpan(chosen ? null : span.span_id);
  const own = subagent && span.session_id === subagent;
  const classes = [`kind-${span.kind}`, `status-${span.status}`, chosen && "chosen", own && "own"];
  return h(
    "div.span-row",
    { class: classes.filter(Boolean).join(" "), "data-key": span.span_id },
    h(
      "div.span-name",
      Array.from({ length: depth }, () => h("i.guide")),
      children ? foldButton(span, children) : h("i.fold"),
      icon(span.kind),
      h(
        "div.label",
        h(
          "a.row-link",
          { href, "data-replace": true, "aria-current": chosen && "true" },
          spanName(span),
        ),
        badges,
      ),
    ),
    svg("svg.track", { "aria-hidden": "true" }, drawing),
    h("span.span-time", { class: span.timing !== "measured" && "muted" }, spanTime(span)),
  );
}

function bar(span, share) {
  const x = share(span.start_ts);
  if (span.timing === "unknown" && !span.running)
    return svg("circle.span-bar.inferred", { cx: `${x}%`, cy: "50%", r: 3.5 });
  const width = Math.max(0.5, share(endOf(span)) - x);
  const place = { x: `${Math.min(x, 100 - width)}%`, width: `${width}%` };
  const shape = { y: "50%", height: 12, rx: 3, transform: "translate(0 -6)" };
  const kind = span.running ? "running" : span.timing;
  return svg("rect.span-bar", { class: kind, ...place, ...shape });
}

function marks(span, spans, raised, subagent) {
  const { kind, attributes, status, running } = span;
  const [command, waitMs, outcome] = [
    attributes["hermes.tool.command"],
    attributes["hermes.tool.wait_ms"],
    attributes["hermes.task.outcome"],
  ];
  const [input, output] = [
    attributes["gen_ai.usage.input_tokens"],
    attributes["gen_ai.usage.output_tokens"],
  ];
  return [
    command && command !== "other" && h("small.muted.mono", command),
    kind === "turn" && subagent && span.session_id === subagent && badge("this subagent", "info"),
    running && badge((kind === "turn" && waitingFor(span, spans)) || "running", "accent"),
    waitMs > 0 && badge(`waited ${duration(waitMs)}`),
    outcome && badge(words(outcome)),
    status === "error" && badge(failure(span), "bad"),
    status === "cancelled" && badge("cancelled"),
    status === "unfinished" && !running && badge("never ended", "warn"),
    attributes["hermes.llm.attempt"] > 1 &&
      badge(`attempt ${attributes["hermes.llm.attempt"]}`, "warn"),
    "hermes.llm.fallback_from" in attributes && badge("fallback", "warn"),
    attributes["hermes.tool.redundant"] === true && badge("redundant"),
    input !== undefined &&
      h(
        "small.muted.minor",
        { title: "Tokens in and out" },
        `${compact(input)} → ${compact(output)}`,
      ),
    (raised.get(span.span_id) ?? []).map((finding) =>
      h("span.badge.solid", { class: TONES[finding.severity] }, kindName(finding.kind)),
    ),
  ];
}

function foldButton({ span_id }, children) {
  const onclick = () => {
    if (!folded.delete(span_id)) folded.add(span_id);
    dispatchEvent(new Event("redraw"));
  };
  const state = {
    "aria-expanded": String(!folded.has(span_id)),
    "aria-label": plural(children, "child span"),
  };
  return h("button.plain.fold", { onclick, ...state }, icon("chevron"));
}

/** From a row, the arrows move the focus. From the span panel, they choose the next span. */
export function moveByArrows(event) {
  const move = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
  const next = move && (event.target.closest(".span-row") ?? rowOf(param("span")))?.[move];
  if (!next?.matches(".span-row")) return;
  event.preventDefault();
  if (param("span")) go(withSpan(next.dataset.key), { replace: true });
  else next.querySelector(".row-link").focus();
}
