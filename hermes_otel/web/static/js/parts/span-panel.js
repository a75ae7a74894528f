// All that is known of the chosen span.

import { get } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { go, here, param, sessionLink } from "../url.js";
import { badge, facts } from "./cards.js";
import { CONTENT, contentSections } from "./content.js";
import { findingInFull } from "./finding.js";
import { icon } from "./icons.js";
import { failure, spanName, spanTime } from "./spans.js";

const TIMINGS = {
  measured: "measured, from Hermes' log",
  inferred: "inferred from neighbouring events, and left out of latency figures",
  unknown: "only the order is known",
};

const closed = () => here({ span: null, offset: param("offset") });

addEventListener(
  "keydown",
  ({ key }) => key === "Escape" && param("span") && go(closed(), { replace: true }),
);

/** The span that the URL names, with its content and findings; or null. */
export async function loadChosen(traceId) {
  if (!traceId || !param("span")) return null;
  const { spans, findings } = await get(`v1/traces/${encodeURIComponent(traceId)}`, {
    span: param("span"),
  });
  if (!spans.length) return null;
  return { span: spans[0], findings: findings.filter((one) => one.span_id === spans[0].span_id) };
}

export const withPanel = (body, chosen, frame) =>
  h(
    "div.explorer",
    { class: chosen && "has-panel" },
    h("div.stack", body),
    chosen && panel(chosen, frame),
  );

function panel({ span, findings }, { capture }) {
  const attributes = Object.entries(span.attributes).filter(
    ([name]) => !Object.hasOwn(CONTENT, name),
  );
  return h(
    "aside.card.panel",
    { "aria-label": "The chosen span", "data-key": span.span_id },
    h(
      "header",
      { class: `kind-${span.kind}` },
      icon(span.kind),
      h("h2", spanName(span)),
      status(span),
      h("a.plain", { href: closed(), "data-replace": true, "aria-label": "Close" }, icon("close")),
    ),
    findings.map((finding) => findingInFull(finding, { linked: false })),
    h(
      "section",
      facts([
        [
          "Duration",
          [
            h("b", spanTime(span)),
            " ",
            h("span.muted", span.running ? "so far" : TIMINGS[span.timing]),
          ],
        ],
        ["Started", moment(span.start_ts)],
        [
          "Session",
          span.session_id && h("a.mono", { href: sessionLink(span.session_id) }, span.session_id),
        ],
        ["Span", h("span.mono", span.span_id)],
      ]),
    ),
    contentSections(span.attributes),
    h(
      "section.attributes",
      h("h3", "Attributes"),
      facts(attributes.map(([name, value]) => [name, String(value)])),
    ),
    capture === "metadata" &&
      h(
        "section",
        h(
          "p.muted",
          "Prompts, arguments and results are not shown. To keep them from now on, redacted, run with ",
          h("code", "--capture content"),
          ".",
        ),
      ),
  );
}

function status(span) {
  if (span.running) return badge("running", "accent");
  if (span.status === "error") return badge(failure(span), "bad");
  return badge(span.status, span.status === "ok" ? "good" : "warn");
}
