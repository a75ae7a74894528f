import { get } from "../api.js";
import { h } from "../dom.js";
import { card, empty, pager } from "../parts/cards.js";
import { findingInFull } from "../parts/finding.js";
import { incidentCard } from "../parts/incident.js";
import { param } from "../url.js";

const PAGE = 25;

export const title = "Incident";
export const parent = "/findings";
export const load = (_scope, id) =>
  get(`v1/incidents/${encodeURIComponent(id)}`, { offset: param("offset"), limit: PAGE });

export function render(data) {
  const { incident, findings } = data;
  const isCause = ({ kind, cause_id }) => kind === incident.kind || !cause_id;
  const section = (name, listed) =>
    listed.length > 0 &&
    card(
      name,
      "Newest first",
      listed.map((finding) => findingInFull(finding, { inIncident: true })),
    );
  return [
    h("div.card", incidentCard(incident, { linked: false })),
    section("The cause, and its repeats", findings.filter(isCause)),
    section(
      "What it led to",
      findings.filter((finding) => !isCause(finding)),
    ),
    !findings.length &&
      h(
        "div.card",
        empty("Its findings are no longer stored", "They were older than store.keep_days."),
      ),
    pager(data, PAGE),
  ];
}
