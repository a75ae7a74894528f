// What Hermes is doing now: a line for each piece of open work, with what it is waiting for.

import { h } from "../dom.js";
import { plural } from "../format.js";
import { traceLink } from "../url.js";
import { badge, card, empty } from "./cards.js";
import { TONES, kindName } from "./finding.js";
import { icon } from "./icons.js";
import { asTree, sourceOf, spanName, spanTime, waitingFor } from "./spans.js";

const LISTED = 6;
const NOUNS = { cron: "job", task: "task" };

/** A tree for each trace, oldest first. A GUI's connection is open, but is no work. */
function openWork(open) {
  const spans = open
    .filter(({ kind }) => kind !== "connection")
    .map((span) => ({ ...span, running: true }));
  return [...Map.groupBy(spans, (span) => span.trace_id).values()]
    .map((one) => asTree(one))
    .sort((a, b) => a[0].span.start_ts - b[0].span.start_ts);
}

/** The card's lines, counted: "2 turns and 1 job are running". Null if it has none. */
export function runningSummary(open) {
  const traces = openWork(open);
  if (!traces.length) return null;
  const counts = [...Map.groupBy(traces, ([{ span }]) => NOUNS[span.kind] ?? "turn")].map(
    ([noun, some]) => plural(some.length, noun),
  );
  const listed = new Intl.ListFormat("en-GB").format(counts);
  return `${listed} ${traces.length === 1 ? "is" : "are"} running`;
}

export function runningNow({ running, running_findings: findings }) {
  const traces = openWork(running);
  return card(
    "Running now",
    traces.length > LISTED && `the oldest ${LISTED} of ${traces.length}`,
    traces.length
      ? h(
          "ul.running",
          traces.slice(0, LISTED).map((nodes) => work(nodes, findings)),
        )
      : empty("Nothing is running", "A turn shows here as soon as it starts."),
  );
}

function work(nodes, findings) {
  const root = nodes[0].span;
  const session = nodes.find(({ span }) => span.session_id)?.span.session_id;
  const worry = findings.findLast(({ trace_id }) => trace_id === root.trace_id);
  const spans = nodes.map(({ span }) => span);
  const working = spans.slice(1).filter(({ kind }) => kind !== "wait");
  const steps = working.filter((span) => !working.some((one) => one.parent_id === span.span_id));
  const waiting = waitingFor(spans.find(({ kind }) => kind === "turn") ?? root, spans);
  return h(
    "li",
    { "data-key": root.trace_id },
    h(
      "div",
      h("i.dot.accent.beating"),
      h(
        "a.row-link",
        { href: traceLink({ trace_id: root.trace_id }) },
        sourceOf(root) ?? spanName(root),
      ),
      h("span.mono.muted.minor", session),
      h("b", spanTime(root)),
    ),
    (waiting || worry) &&
      h(
        "div.step",
        waiting && h("span.muted", waiting),
        worry && badge(kindName(worry.kind), TONES[worry.severity]),
      ),
    steps
      .slice(0, 3)
      .map((span) =>
        h(
          "div.step",
          { class: `kind-${span.kind}` },
          icon(span.kind),
          h("span", spanName(span)),
          h("b", spanTime(span)),
        ),
      ),
  );
}
