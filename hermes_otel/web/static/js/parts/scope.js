// The time range, profile and instance.

import { h } from "../dom.js";
import { dayAndMinute, fieldTime, fromFieldTime } from "../format.js";
import { go, here, param } from "../url.js";
import { named, segments, select } from "./fields.js";

const RANGES = [...named(["15m", "1h", "24h", "7d", "30d"]), ["all", "All"]];
const DAY_S = 86400;

/** The last day; or more, where a day would be empty although there is history. */
export function defaultSince({ now, last_ts, running }) {
  const idle = running || last_ts === null ? 0 : now - last_ts;
  if (idle < DAY_S - 60) return "24h";
  return idle < 6 * DAY_S ? "7d" : "all";
}

export function scopeControls({ frame, scope }) {
  const preset = scope.until ? null : scope.since;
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

addEventListener("click", ({ target }) => {
  if (!target.closest(".custom")) document.querySelector(".custom")?.removeAttribute("open");
});

function customRange({ since, until }, active) {
  const isEpoch = (value) => /^\d{9,11}(\.\d+)?$/.test(value);
  const name = (value) => (isEpoch(value) ? dayAndMinute(Number(value)) : value);
  const onsubmit = (event) => {
    event.preventDefault();
    const [from, to] = [...event.target.querySelectorAll("input")].map(({ value }) =>
      fromFieldTime(value),
    );
    event.target.closest("details").open = false;
    go(here({ since: from ?? "all", until: to, split: null }));
  };
  const field = (label, value) =>
    h(
      "label",
      label,
      h("input", { type: "datetime-local", value: isEpoch(value) && fieldTime(Number(value)) }),
    );
  return h(
    "details.custom",
    h(
      "summary.button",
      { class: active && "chosen" },
      active ? `${name(since)} – ${name(until ?? "now")}` : "Custom",
    ),
    h(
      "form.card",
      { onsubmit, "data-key": `${since} ${until}` },
      field("From", since),
      field("To", until),
      h("button.button.primary", "Apply"),
    ),
  );
}
