// Models, versions or periods, in columns. Each figure comes with the size of its sample.

import { h } from "../dom.js";
import { compact, count, duration, money, percent, plural, ratio, sum } from "../format.js";
import { link } from "../url.js";
import { badge } from "./cards.js";
import { kindName } from "./finding.js";
import { cacheShare, costSources, pricedShare } from "./spending.js";
import { meter } from "./table.js";

const FEW_TURNS = 30;

const perHundred = (share) => (share === null ? count(null) : (share * 100).toFixed(1));
const turnsOf = (model) => model.turns.calls;
const raised = (model, layer) => sum(Object.values(model.findings[layer]));

// A row is { name, format, of(model) }, where `of` gives the value and a note on its sample.
const share = (name, part, whole, noun, format = percent) => ({
  name,
  format,
  of: (model) => [
    ratio(part(model), whole(model)),
    `${count(part(model))} in ${plural(whole(model), noun)}`,
  ],
});
const latency = (name, kind, key, noun) => ({
  name,
  format: duration,
  of: (model) => [model[kind][key], plural(model[kind].measured, `measured ${noun}`)],
});
const tokensPerTurn = (name, key) => ({
  name,
  format: compact,
  of: (model) =>
    model[key] === null
      ? [null, "not known"]
      : [ratio(model[key], model.turns_with_tokens), `${compact(model[key])} in all`],
});
const costPerTurn = {
  name: "Cost per priced turn",
  format: money,
  of: (model) => [
    model.cost_usd && ratio(model.cost_usd, model.priced_turns),
    model.cost_usd !== null && model.priced_turns < model.turns_with_tokens
      ? `${count(model.priced_turns)} of ${plural(model.turns_with_tokens, "turn")} priced`
      : pricedShare(model),
  ],
};
const cache = {
  name: "Input from the cache",
  format: percent,
  of: (model) => [
    cacheShare(model),
    model.cache_saving_usd > 0 && `saved ${money(model.cache_saving_usd)}`,
  ],
};
const findings = (name, layer) => ({
  ...share(name, (model) => raised(model, layer), turnsOf, "turn", perHundred),
  layer,
});

const timePerTurn = (name, key) => ({
  name,
  format: duration,
  of: ({ time }) => [ratio(time[key], time.split_turns), plural(time.split_turns, "turn")],
});

const TIME = [
  "Time of a turn, on average",
  "turn",
  [
    timePerTurn("Model", "model_ms"),
    timePerTurn("Tools", "tool_ms"),
    timePerTurn("Waits", "wait_ms"),
    timePerTurn("Hermes' overhead", "overhead_ms"),
  ],
];
const GROUPS = [
  [
    "Latency of a call",
    "tool",
    ["p50", "p95", "p99"].map((name) => latency(name, "calls", `${name}_ms`, "call")),
  ],
  [
    "Tokens and cost",
    "llm",
    [
      tokensPerTurn("Tokens in, per turn", "input_tokens"),
      tokensPerTurn("Tokens out, per turn", "output_tokens"),
      cache,
      costPerTurn,
      { name: "Cost", format: money, of: (model) => [model.cost_usd, costSources(model)] },
    ],
  ],
  [
    "The model's own conduct",
    "warn",
    [
      findings("Findings per 100 turns", "model"),
      share(
        "Text sent with a tool call",
        (model) => model.text_with_tool_call,
        (model) => model.answers_with_tool_call,
        "answer",
      ),
      share(
        "Redundant tool calls",
        (model) => model.redundant_calls,
        (model) => model.tool_calls,
        "tool call",
      ),
    ],
  ],
  [
    "Around the model, and not its fault",
    "quiet",
    [
      findings("Harness findings per 100 turns", "harness"),
      findings("Environment findings per 100 turns", "environment"),
      share(
        "Failed attempts at a call",
        ({ calls }) => calls.errors,
        ({ calls }) => calls.calls,
        "attempt",
      ),
    ],
  ],
];

/** A column is { label, figures, range }. */
export const comparison = (columns, scope) =>
  h(
    "div.scroller",
    { tabindex: 0, role: "region", "aria-label": "Comparison" },
    h(
      "table.comparison",
      h("thead", h("tr", h("td"), columns.map(heading))),
      (columns[0].figures.time ? [TIME, ...GROUPS] : GROUPS).map(([name, tone, rows]) =>
        h(
          "tbody",
          h("tr.group", h("th", { scope: "rowgroup" }, name), h("td", { colspan: columns.length })),
          rows.map((row) => line(row, tone, columns, scope)),
        ),
      ),
    ),
  );

const heading = ({ label, figures }) =>
  h(
    "th",
    { scope: "col" },
    h("strong", label),
    h(
      "small.below",
      `${plural(turnsOf(figures), "turn")} · ${plural(figures.calls.calls, "call")} `,
      turnsOf(figures) < FEW_TURNS && badge("small sample", "warn"),
    ),
  );

function line({ name, format, of, layer }, tone, columns, scope) {
  const cells = columns.map(({ figures }) => of(figures));
  const most = Math.max(...cells.map(([value]) => value));
  const cell = ([value, note], index) =>
    h(
      "td",
      h("div", h("b", format(value)), h("small.muted", note)),
      columns.length > 1 && meter(value, most, tone),
      layer && commonest(columns[index], layer, scope),
    );
  return h("tr", h("th", { scope: "row" }, name), cells.map(cell));
}

function commonest({ figures, range }, layer, scope) {
  const kinds = Object.entries(figures.findings[layer]).sort((a, b) => b[1] - a[1]);
  const href = (kind) =>
    link("/findings", { ...scope, ...range, model: figures.model, layer, kind });
  return h(
    "div.kinds",
    kinds
      .slice(0, 3)
      .map(([kind, number]) => h("a", { href: href(kind) }, `${kindName(kind)} ${count(number)}`)),
  );
}
