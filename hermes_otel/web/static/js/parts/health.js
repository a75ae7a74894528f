// Health in one sentence, and the sidecar's own condition behind it.

import { h } from "../dom.js";
import { ago, count, plural, words } from "../format.js";
import { incidentLink, link } from "../url.js";
import { facts } from "./cards.js";
import { icon } from "./icons.js";
import { CURRENT } from "./incident.js";
import { runningSummary } from "./running.js";
import { isCurrent } from "./shell.js";

/** For the Health view, which is about the checks alone. */
export const statusBanner = (status, state) =>
  banner(unreliable(state) ?? [toneOf(status), status.summary], state);

export function overviewBanner(overview, state) {
  const { cleared, cleared_total } = overview.status;
  const more = cleared_total - 1;
  const earlier =
    cleared.length > 0 &&
    h(
      "p.earlier",
      h("a", { href: incidentLink(cleared[0].id) }, cleared[0].sentence),
      ` It cleared ${ago(cleared[0].resolved_ts)}`,
      more > 0 && [", and ", h("a", { href: link("/health") }, `${count(more)} more`), " cleared"],
      ".",
    );
  return banner(unreliable(state) ?? verdict(overview, state), state, earlier);
}

function banner([tone, sentence], { frame }, earlier) {
  const { problems } = frame.health;
  return h(
    "section.card.health",
    { class: `is-${tone}` },
    h(
      "div.verdict",
      icon(tone === "good" ? "ok" : tone === "info" ? "cron" : "finding"),
      h("p", sentence),
    ),
    earlier,
    problems.length > 0 &&
      h(
        "ul.problems",
        problems.map((problem) => h("li", problem)),
      ),
    h("details", h("summary", "Sidecar details"), details(frame)),
  );
}

function unreliable(state) {
  if (state.connection !== "live") return ["warn", "Whether all is well is not known just now."];
  if (!isCurrent(state)) return ["bad", "The sidecar is not reading, so this page is out of date."];
  return null;
}

function toneOf({ state, dealt_with, in_doubt, suspects_a_fault }) {
  if (state === "failing") return dealt_with ? "warn" : "bad";
  if (state !== "ok" || suspects_a_fault) return "warn";
  return in_doubt ? "info" : "good";
}

function verdict({ running, turns, current, status }, state) {
  const { health, last_ts, incidents } = state.frame;
  const { alert, suspect, notice } = incidents;
  const working = runningSummary(running);
  const lastSeen = last_ts ? `Hermes last worked ${ago(last_ts)}` : "Hermes has done nothing yet";
  const activity = working ?? lastSeen;
  const found = (number, severity, noun) =>
    h("a", { href: link("/findings", { ...CURRENT, severity }) }, plural(number, noun));
  const need = (number) => ` ${number === 1 ? "needs" : "need"} a look; ${activity}.`;
  const tone = toneOf(status);
  const byStatus = [tone, h("a.whole", { href: link("/health") }, status.summary)];
  if (tone === "bad") return byStatus;
  if (alert) return ["bad", [found(alert, "alert", "alert"), need(alert)]];
  if (status.state === "failing")
    return [tone, [byStatus[1], " Someone has acknowledged or closed that."]];
  if (tone === "warn") return byStatus;
  if (health.status === "degraded")
    return ["warn", `The sidecar has ${plural(health.problems.length, "problem")}; ${activity}.`];
  if (suspect) return ["warn", [found(suspect, "suspect", "suspected failure"), need(suspect)]];
  if (notice) return ["info", [found(notice, "notice", "notice"), need(notice)]];
  const { acknowledged } = current.states;
  if (acknowledged)
    return [
      "info",
      `${plural(acknowledged, "incident")} acknowledged, not yet resolved; ${activity}.`,
    ];
  if (tone === "info") return byStatus;
  if (health.catching_up)
    return ["info", "Reading Hermes' history; the figures are still growing."];
  // An idle Hermes is seen to be well only by its gateway's heartbeat, or by its jobs.
  const alive = status.checks.some(
    ({ type, state }) => state === "ok" && (type === "gateway" || type === "job"),
  );
  if (!alive && !working && !turns.calls.some(Boolean))
    return ["info", `Nothing to judge in this range; ${lastSeen}.`];
  return ["good", `Everything is healthy; ${activity}.`];
}

function details({ health, version, instance, capture }) {
  const isShared = (profile, home) =>
    health.sources.some((other) => other.profile === profile && other.home !== home);
  const source = ({ home, profile, source: name, present, problem, backlog, last_event_ts }) => [
    `${isShared(profile, home) ? `${home}, ${profile}` : profile}: ${name}`,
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
