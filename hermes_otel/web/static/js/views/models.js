import { get } from "../api.js";
import { h } from "../dom.js";
import { dayAndMinute, fieldTime, fromFieldTime, plural } from "../format.js";
import { empty, nothingHere } from "../parts/cards.js";
import { comparison } from "../parts/comparison.js";
import { segments, select } from "../parts/fields.js";
import { go, here, param, params } from "../url.js";

export const title = "Models";
export const icon = "llm";

const COMPARED = [
  ["model", "Models"],
  ["version", "Hermes versions"],
];
const compared = () => (param("by") === "version" ? "version" : "model");
const hidden = () => param("hide")?.split("|") ?? [];

export const load = (scope) =>
  param("model")
    ? get("page/periods", { ...scope, ...params(["model", "split"]) })
    : get("v1/models", { ...scope, by: compared(), limit: 1000 });

export const render = (data, state) => (data.periods ? overTwoPeriods : sideBySide)(data, state);

function sideBySide({ models, unattributed_findings: stray }, state) {
  if (!models.length) return h("div.card", nothingHere("model calls", state));
  const by = compared();
  const columns = models.map((figures) => ({ label: figures[by] || "Not recorded", figures }));
  const shown = columns.filter(({ label }) => !hidden().includes(label));
  return [
    h(
      "div.filters",
      kindSwitch(),
      by === "model" && modelSelect(models.map(({ model }) => model).filter(Boolean)),
    ),
    columns.length > 1 && h("fieldset.choices", h("legend", "Show"), columns.map(checkbox)),
    h(
      "div.card",
      shown.length ? comparison(shown, state.scope) : empty("None is chosen", "Tick one above."),
    ),
    h(
      "p.muted",
      "Columns that were given different work are not comparable by these figures alone. ",
      stray > 0 && `Left out: ${plural(stray, "finding")} about no ${by} in particular.`,
    ),
  ];
}

function overTwoPeriods({ names, bounds: [start, end], split, periods }, state) {
  const filters = h("div.filters", kindSwitch(), modelSelect(names), splitField(split));
  const notice = (...words) => [filters, h("div.card", empty(...words))];
  if (param("split") && (split < start || split > end)) {
    return notice(
      `${dayAndMinute(split)} is outside the range`,
      `Choose a time from ${dayAndMinute(start)} to ${dayAndMinute(end)}, or widen the range.`,
    );
  }
  const columns = [
    { label: `Before ${dayAndMinute(split)}`, range: { until: split }, figures: periods[0] },
    { label: `From ${dayAndMinute(split)}`, range: { since: split }, figures: periods[1] },
  ];
  const present = columns.filter(({ figures }) => figures);
  if (!present.length) return notice("This model did nothing in this range", "Widen the range.");
  const missing = columns.find(({ figures }) => !figures);
  return [
    missing
      ? notice(`${missing.label}: this model did nothing`, "Move the dividing time.")
      : filters,
    h("div.card", comparison(present, state.scope)),
  ];
}

const kindSwitch = () =>
  segments("Compare what", COMPARED, compared(), (by) => ({ by, model: null, hide: null }));

const modelSelect = (names) =>
  select("model", "Compare", [
    ["", "Models side by side"],
    ...names.map((name) => [name, `${name}, over two periods`]),
  ]);

function checkbox({ label }) {
  const onchange = ({ target }) => {
    const others = hidden().filter((name) => name !== label);
    const hide = target.checked ? others : [...others, label];
    go(here({ hide: hide.join("|") }), { replace: true });
  };
  const checked = !hidden().includes(label);
  const box = h("input", { type: "checkbox", checked, onchange });
  return h("label.inline", { "data-key": label }, box, label);
}

function splitField(split) {
  const onchange = ({ target }) =>
    go(here({ split: fromFieldTime(target.value) }), { replace: true });
  return h(
    "label.inline",
    "Divided at",
    h("input", { type: "datetime-local", value: fieldTime(split), onchange }),
  );
}
