// Health in one sentence, and the sidecar's own condition behind it.

import { h } from "../dom.js";
import { ago, count, plural, words } from "../format.js";
import { link } from "../url.js";
import { facts } from "./cards.js";
import { icon } from "./icons.js";
import { CURRENT } from "./incident.js";
import { isCurrent } from "./shell.js";

export function healthBanner(overview, state) {
  const { frame } = state;
  const [tone, sentence] = verdict(overview, state);
  const { problems } = frame.health;
  return h(
    "section.card.health",
    { class: `is-${tone}` },
    h(
      "div.verdict",
      icon(tone === "good" ? "ok" : tone === "info" ? "cron" : "finding"),
      h("p", sentence),
    ),
    problems.length > 0 &&
      h(
        "ul.problems",
        problems.map((problem) => h("li", problem)),
      ),
    h("details", h("summary", "Sidecar details"), details(frame)),
  );
}

function verdict({ running, turns, current }, state) {
  const { health, last_ts, incidents } = state.frame;
  const { alert, suspect, notice } = incidents;
  const sessions = new Set(running.map((span) => span.session_id).filter(Boolean)).size;
  const lastSeen = last_ts ? `Hermes last worked ${ago(last_ts)}` : "Hermes has done nothing yet";
  const activity = sessions
    ? `${plural(sessions, "session")} ${sessions === 1 ? "is" : "are"} running`
    : lastSeen;
  const found = (number, severity, noun) =>
    h("a", { href: link("/findings", { ...CURRENT, severity }) }, plural(number, noun));
  const need = (number) => ` ${number === 1 ? "needs" : "need"} a look; ${activity}.`;
  if (state.connection !== "live") return ["warn", "Whether all is well is not known just now."];
  if (!isCurrent(state)) return ["bad", "The sidecar is not reading, so this page is out of date."];
  if (alert) return ["bad", [found(alert, "alert", "alert"), need(alert)]];
  if (health.status === "degraded")
    return ["warn", `The sidecar has ${plural(health.problems.length, "problem")}; ${activity}.`];
  if (suspect) return ["warn", [found(suspect, "suspect", "suspected failure"), need(suspect)]];
  if (notice) return ["info", [found(notice, "notice", "notice"), need(notice)]];
  const { acknowledged, resolved } = current.states;
  if (acknowledged)
    return [
      "info",
      `${plural(acknowledged, "incident")} acknowledged, not yet resolved; ${activity}.`,
    ];
  if (health.catching_up)
    return ["info", "Reading Hermes' history; the figures are still growing."];
  if (!sessions && !turns.calls.some(Boolean))
    return ["info", `Nothing to judge in this range; ${lastSeen}.`];
  if (resolved) return ["good", `Nothing needs a look now; ${activity}.`];
  return ["good", `No silent failure found in the last day; ${activity}.`];
}

function details({ health, version, instance, capture }) {
  const isShared = (profile, home) =>
    health.sources.some((other) => other.profile === profile && other.home !== home);
  const source = ({ home, profile, source: name, present, problem, backlog, last_event_ts }) => [
    `${isShared(profile, home) ? home : profile}: ${name}`,
    problem ?? (present ? progress(backlog, "to read", last_event_ts, "last event") : "absent"),
  ];
  const destination = ({ name, problem, backlog, last_success_ts }) => [
    `to ${name}`,
    problem ?? progress(backlog, "to send", last_success_ts, "last success"),
  ];
  return facts([
    ["Sidecar", `${version} on ${instance}, showing ${capture}`],
    ["Started", health.started_ts && ago(health.started_ts)],
    ...health.sources.map(source),
    ...health.destinations.map(destination),
    ...Object.entries(health.counts).map(([name, number]) => [words(name), count(number)]),
  ]);
}

const progress = (backlog, waiting, ts, event) =>
  (backlog ? `${count(backlog)} ${waiting}` : "up to date") + (ts ? `, ${event} ${ago(ts)}` : "");
