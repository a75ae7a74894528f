// The time range, profile and instance.

import { now } from "../clock.js";
import { h } from "../dom.js";
import {
  day,
  dayAndMinute,
  fieldTime,
  fromFieldTime,
  fullDate,
  minute,
  second,
} from "../format.js";
import { go, here, param } from "../url.js";
import { named, segments, select } from "./fields.js";

const RANGES = [
  ...named(["15m", "1h"]),
  ["today", "Today"],
  ...named(["24h", "7d", "30d"]),
  ["all", "All"],
];
const DAY_S = 86400;

/** The URL's range and filters as the API takes them. */
export function resolveScope({ since, ...rest }, frame) {
  if (since === "today") since = String(new Date(now() * 1000).setHours(0, 0, 0, 0) / 1000);
  return { ...rest, since: since ?? (rest.until || !frame ? "all" : defaultSince(frame)) };
}

/** The last day; or more, where a day would be empty although there is history. */
function defaultSince({ last_ts, running }) {
  const idle = running || last_ts === null ? 0 : now() - last_ts;
  if (idle < DAY_S - 60) return "24h";
  return idle < 6 * DAY_S ? "7d" : "all";
}

export function scopeControls({ frame, scope }) {
  const preset = scope.until ? null : (param("since") ?? scope.since);
  const filter = (name, label, values) =>
    (values.length > 0 || param(name) !== null) &&
    select(name, label, [["", `All ${name}s`], ...named(values)]);
  return h(
    "div.scope",
    filter("instance", "Instance", frame.instances),
    filter("profile", "Profile", frame.profiles),
    segments("Time range", RANGES, preset, (since) => ({ since, until: null, split: null })),
    customRange(scope, !RANGES.some(([value]) => value === preset)),
  );
}

const openPicker = () => document.querySelector(".custom[open]");

addEventListener("click", ({ target }) => {
  if (!target.closest(".custom")) openPicker()?.removeAttribute("open");
});
addEventListener("keydown", ({ key }) => key === "Escape" && closePicker());

function closePicker() {
  openPicker()?.querySelector("summary").focus();
  openPicker()?.removeAttribute("open");
}

const isEpoch = (value) => /^\d{9,11}(\.\d+)?$/.test(value);

export function rangeName({ since, until }) {
  if (isEpoch(since) && isEpoch(until) && fullDate(since) === fullDate(until)) {
    const time = until - since < 60 ? second : minute;
    return `${day(since)}, ${time(since)} – ${time(until)}`;
  }
  const name = (value) => {
    if (isEpoch(value)) return dayAndMinute(value);
    return /^[\d.]+[a-z]$/.test(value) ? `${value} ago` : value;
  };
  return since === "all"
    ? `Until ${name(until ?? "now")}`
    : `${name(since)} – ${name(until ?? "now")}`;
}

function applyRange(event) {
  event.preventDefault();
  const fields = [...event.target.querySelectorAll("input")];
  const [from, to] = fields.map(({ value }) => fromFieldTime(value));
  if (from && to && to <= from) {
    fields[1].setCustomValidity("Choose an end that is after the start.");
    fields[1].reportValidity();
    return;
  }
  closePicker();
  go(here({ since: from ?? "all", until: to, split: null }));
}

function customRange({ since, until }, active) {
  const field = (label, value) =>
    h(
      "label",
      label,
      h("input", { type: "datetime-local", value: isEpoch(value) && fieldTime(Number(value)) }),
    );
  const oninput = ({ currentTarget: form }) => form.elements[1].setCustomValidity("");
  return h(
    "details.custom",
    h(
      "summary.button",
      { class: active && "chosen" },
      active ? rangeName({ since, until }) : "Custom",
    ),
    h(
      "form.card",
      { onsubmit: applyRange, oninput, "data-key": `${since} ${until}` },
      field("From", since),
      field("To", until),
      h("button.button.primary", "Apply"),
    ),
  );
}
