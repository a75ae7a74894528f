// How a span is named and timed, wherever it is shown.

import { now } from "../clock.js";
import { duration, elapsed, words } from "../format.js";

const ORIGINS = {
  subagent: "Subagent",
  background_review: "Background review",
  notification: "Notification",
};

// By a wait's reason, or by what a turn says that it waits for.
const AWAITED = {
  approval: "approval",
  queue: "its place in the queue",
  backoff: "a retry",
  model: "the model",
  tool: "a tool",
  subagent: "a subagent",
  compression: "compression",
  user: "a person",
};
const WAIT_NAMES = { approval: "Waiting for approval", queue: "Queued", backoff: "Back-off" };

export function spanName({ kind, name, attributes }) {
  if (kind === "turn") return ORIGINS[attributes["hermes.turn.origin"]] ?? "Turn";
  if (kind === "tool") return attributes["gen_ai.tool.name"] ?? name;
  if (kind === "llm") return attributes["gen_ai.request.model"] ?? "model call";
  if (kind === "wait") return WAIT_NAMES[attributes["hermes.wait.reason"]] ?? "Waiting";
  if (kind === "task") return `Task ${attributes["hermes.task.id"] ?? ""}`.trim();
  return name;
}

/** What holds up a running span, such as "waiting for approval"; null if nothing shows it. */
export function waitingFor(span, spans) {
  const open = Map.groupBy(
    spans.filter((one) => one.running),
    (one) => one.parent_id,
  );
  const children = (one) => open.get(one.span_id) ?? [];
  const below = (one) => children(one).flatMap((child) => [child, ...below(child)]);
  const wait = below(span).find(({ kind }) => kind === "wait");
  const reason =
    wait?.attributes["hermes.wait.reason"] ?? span.attributes["hermes.turn.waiting_for"];
  const names = children(span).map((one) => (one.kind === "llm" ? AWAITED.model : spanName(one)));
  const named = [...new Set(names)].join(", ");
  const awaited = reason === "tool" ? named || AWAITED.tool : (AWAITED[reason] ?? named);
  return awaited ? `waiting for ${awaited}` : null;
}

export const endOf = (span) => (span.running ? Math.max(span.end_ts, now()) : span.end_ts);

/** Only a measured time is stated flatly. */
export function spanTime(span) {
  if (span.running) return elapsed(endOf(span) - span.start_ts);
  if (span.timing === "unknown") return "untimed";
  return `${span.timing === "inferred" ? "~" : ""}${duration(span.duration_ms)}`;
}

export function failure({ attributes }) {
  const code = attributes["hermes.tool.exit_code"];
  if (code) return `exit ${code}`;
  const reason = words(attributes["error.type"] ?? "error");
  return [attributes["http.response.status_code"], reason].filter(Boolean).join(" ");
}

export const sourceOf = ({ attributes }) =>
  attributes["hermes.job.name"] ?? attributes["hermes.platform"] ?? null;

/** Depth first, as { span, depth, children }. A span whose parent is absent is a root. */
export function asTree(spans, isFolded = () => false) {
  const ids = new Set(spans.map((span) => span.span_id));
  const families = Map.groupBy(spans, (span) => (ids.has(span.parent_id) ? span.parent_id : null));
  const under = (parent, depth) =>
    (families.get(parent) ?? []).flatMap((span) => [
      { span, depth, children: families.get(span.span_id)?.length ?? 0 },
      ...(isFolded(span) ? [] : under(span.span_id, depth + 1)),
    ]);
  return under(null, 0);
}
