// Tokens and cost, by job, session or day.

import { h } from "../dom.js";
import { compact, money, tokensOf, weekday } from "../format.js";
import { here, link, param, sessionLink } from "../url.js";
import { card, empty } from "./cards.js";
import { segments } from "./fields.js";
import { meter, rowLink, table } from "./table.js";

const LISTED = 12;
const largestFirst = (a, b) => b.cost_usd - a.cost_usd || tokensOf(b) - tokensOf(a);

const GROUPS = new Map([
  [
    "job",
    {
      heading: "Job, or else platform",
      rows: (data) => data.by_job.toSorted(largestFirst).slice(0, LISTED),
      name: jobName,
    },
  ],
  [
    "session",
    {
      heading: "Session",
      rows: (data) => data.by_session.filter(tokensOf),
      name: (row) =>
        rowLink(sessionLink(row.session_id), row.prompt ?? h("span.mono", row.session_id)),
      note: "Each session's whole total, also from before this range.",
    },
  ],
  ["day", { heading: "Day", rows: (data) => data.by_day, name: dayName }],
]);

export function spending(data) {
  const by = GROUPS.has(param("by")) ? param("by") : "job";
  const { heading, rows: rowsOf, name, note } = GROUPS.get(by);
  const rows = rowsOf(data);
  const most = Math.max(...rows.map(tokensOf));
  const columns = [
    { name: heading, class: "main", cell: name },
    { name: "", class: "gauge minor", cell: (row) => meter(tokensOf(row), most, "llm") },
    { name: "In", class: "number", cell: (row) => compact(row.input_tokens) },
    { name: "Out", class: "number", cell: (row) => compact(row.output_tokens) },
    { name: "Cost", class: "number", cell: (row) => money(row.cost_usd) },
  ];
  const choices = [...GROUPS.keys()].map((key) => [key, `By ${key}`]);
  return card(
    "Tokens and cost",
    segments("Group by", choices, by, (key) => ({ by: key })),
    rows.length
      ? table(columns, rows)
      : empty("No tokens counted", "They are counted as model calls end."),
    note && h("p.footnote", note),
  );
}

function jobName({ job, platform }) {
  if (job) return rowLink(link("/sessions", { job }), job, h("small.muted.beside", "cron job"));
  return rowLink(link("/sessions", { platform }), platform ?? "other");
}

function dayName({ ts }) {
  const next = new Date(ts * 1000);
  next.setDate(next.getDate() + 1);
  return rowLink(here({ since: ts, until: next / 1000 }), weekday(ts));
}
