import { get } from "../api.js";
import { h } from "../dom.js";
import { dayAndMinute, fieldTime, fromFieldTime, plural } from "../format.js";
import { empty, nothingHere } from "../parts/cards.js";
import { comparison } from "../parts/comparison.js";
import { named, select } from "../parts/fields.js";
import { go, here, param } from "../url.js";

export const title = "Models";
export const icon = "llm";

export async function load(scope) {
  const whole = await get("page/models", scope);
  if (!param("model")) return { whole };
  const [start, end] = whole.bounds;
  const asked = Number(param("split"));
  const split = asked > start && asked < end ? asked : Math.round((start + end) / 2);
  const period = async (label, range) => {
    const { models } = await get("page/models", { ...scope, ...range });
    return { label, range, figures: models.find(({ model }) => model === param("model")) };
  };
  const periods = await Promise.all([
    period(`Before ${dayAndMinute(split)}`, { until: split }),
    period(`From ${dayAndMinute(split)}`, { since: split }),
  ]);
  return { whole, split, periods };
}

export function render({ whole, split, periods }, state) {
  if (!whole.models.length) return h("div.card", nothingHere("model calls", state));
  const names = whole.models.map(({ model }) => model).filter(Boolean);
  const columns =
    periods ??
    whole.models.map((figures) => ({ label: figures.model || "Model not recorded", figures }));
  const present = columns.filter(({ figures }) => figures);
  const missing = periods?.find(({ figures }) => !figures);
  const stray = whole.unattributed_findings;
  return [
    h(
      "div.filters",
      select("model", "Compare", [
        ["", "All models, side by side"],
        ...named(names).map(([name]) => [name, `${name}, over two periods`]),
      ]),
      periods && splitField(split),
    ),
    missing &&
      h(
        "div.card",
        empty(
          `${missing.label}: this model did nothing`,
          "Move the dividing time, or widen the range.",
        ),
      ),
    present.length > 0 && h("div.card", comparison(present, state.scope)),
    h(
      "p.muted",
      "Models that were given different work are not comparable by these figures alone. ",
      stray > 0 && `Left out: ${plural(stray, "finding")} about no model in particular.`,
    ),
  ];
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
