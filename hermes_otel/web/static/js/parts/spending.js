// Tokens and cost in the chosen range, by one grouping.

import { h } from "../dom.js";
import {
  capital,
  compact,
  minute,
  money,
  percent,
  ratio,
  tokensOf,
  weekday,
  words,
} from "../format.js";
import { here, link, param, sessionLink } from "../url.js";
import { card, empty } from "./cards.js";
import { segments } from "./fields.js";
import { meter, rowLink, table } from "./table.js";

const SOURCES = {
  hermes: "recorded by Hermes",
  settings: "by the prices setting",
  price_list: "by Hermes' price list",
};

const GROUPS = new Map([
  ["job", { heading: "Job, or else platform", name: jobName }],
  ["model", { heading: "Model", name: modelName }],
  ["task", { heading: "Kind of call", name: ({ task }) => capital(words(task ?? "conversation")) }],
  ["session", { heading: "Session", name: sessionName }],
  ["day", { heading: "Day", name: dayName, rest: "Earlier days" }],
]);

export const grouping = () => (GROUPS.has(param("by")) ? param("by") : "job");
export const cacheShare = (spend) => ratio(spend.cached_tokens, spend.input_tokens);

export const costSources = ({ cost_sources }) =>
  Object.entries(cost_sources)
    .map(([source, usd]) => `${money(usd)} ${SOURCES[source]}`)
    .join(", ");

/** A cost that leaves out tokens of unknown price ends in a plus. */
export const cost = (spend) =>
  money(spend.cost_usd) + (spend.cost_usd !== null && spend.unpriced_tokens ? "+" : "");

export function pricedShare(spend) {
  if (spend.cost_usd === null) return "no price is known";
  if (!spend.unpriced_tokens) return "all of it is priced";
  return `${percent(spend.unpriced_tokens / tokensOf(spend))} of tokens have no price`;
}

export function spending({ spend, breakdown, others }) {
  const { heading, name, rest = "Others" } = GROUPS.get(grouping());
  const rows = others ? [...breakdown, others] : breakdown;
  const most = Math.max(...rows.map(tokensOf));
  const columns = [
    { name: heading, class: "main", cell: (row) => (row === others ? rest : name(row)) },
    { name: "", class: "gauge minor", cell: (row) => meter(tokensOf(row), most, "llm") },
    { name: "In", class: "number", cell: (row) => compact(row.input_tokens) },
    { name: "Cached", class: "number minor", cell: (row) => percent(cacheShare(row)) },
    { name: "Out", class: "number", cell: (row) => compact(row.output_tokens) },
    {
      name: "Cost",
      class: "number",
      cell: (row) => h("span", { title: costSources(row) }, cost(row)),
    },
  ];
  const choices = [...GROUPS.keys()].map((key) => [key, `By ${key}`]);
  return card(
    "Tokens and cost",
    segments("Group by", choices, grouping(), (key) => ({ by: key })),
    rows.length
      ? [table(columns, rows), h("p.footnote", footnote(spend))]
      : empty("No tokens counted", "They are counted as model calls end."),
  );
}

function footnote(spend) {
  const saved = spend.cache_saving_usd > 0 ? `, which saved ${money(spend.cache_saving_usd)}` : "";
  return [
    spend.cost_usd !== null && `Cost: ${costSources(spend)}. `,
    spend.unpriced_tokens > 0 &&
      `${compact(spend.unpriced_tokens)} tokens have no price: add their model to the prices setting. `,
    spend.cached_tokens > 0 &&
      `The cache served ${percent(cacheShare(spend))} of the input${saved}.`,
  ];
}

function jobName({ job, platform }) {
  if (job) return rowLink(link("/sessions", { job }), job, h("small.muted.beside", "cron job"));
  return rowLink(link("/sessions", { platform }), platform ?? "Not recorded");
}

function modelName({ model }) {
  return model ? rowLink(link("/models", { model }), model) : "Not recorded";
}

function sessionName({ session_id, prompt }) {
  return rowLink(sessionLink(session_id), prompt ?? h("span.mono", session_id));
}

/** The range may cover only a part of the day, from `since` to `until`. */
function dayName({ start_ts, end_ts, since, until }) {
  const part = [
    since > start_ts && `from ${minute(since)}`,
    until < end_ts && `until ${minute(until)}`,
  ]
    .filter(Boolean)
    .join(" ");
  const href = here({ since: start_ts, until: end_ts });
  return rowLink(href, weekday(start_ts), part && h("small.muted.beside", part));
}
