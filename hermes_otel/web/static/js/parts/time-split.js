// Where the time of a turn, or of many, went.

import { h, svg } from "../dom.js";
import { duration, percent, ratio, sum } from "../format.js";

const PARTS = [
  ["model_ms", "Model", "llm"],
  ["tool_ms", "Tools", "tool"],
  ["wait_ms", "Waits", "warn"],
  ["overhead_ms", "Overhead", "quiet"],
];

export const wholeOf = (time) => sum(PARTS.map(([key]) => time[key]));

export function timeSplit(time) {
  const whole = wholeOf(time);
  let x = 0;
  const bars = PARTS.map(([key, , tone]) => {
    const width = 100 * (ratio(time[key], whole) ?? 0);
    x += width;
    const place = { x: `${x - width}%`, width: `${width}%`, height: "100%" };
    return svg("rect.bar", { class: tone, ...place });
  });
  const part = ([key, name, tone]) =>
    h(
      "div",
      h("dt", h("i.swatch", { class: tone }), name),
      h("dd", duration(time[key]), h("small.muted.beside", percent(ratio(time[key], whole)))),
    );
  return h("div.time-split", svg("svg", { "aria-hidden": "true" }, bars), h("dl", PARTS.map(part)));
}
