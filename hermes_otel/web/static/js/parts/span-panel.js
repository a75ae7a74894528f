// All that is known of the chosen span.

import { get } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { go, param, sessionLink } from "../url.js";
import { badge, facts } from "./cards.js";
import { CONTENT, contentSections } from "./content.js";
import { findingInFull } from "./finding.js";
import { icon } from "./icons.js";
import { failure, spanName, spanTime } from "./spans.js";
import { moveByArrows, rowOf, withSpan } from "./waterfall.js";

const TIMINGS = {
  measured: "measured, from Hermes' log",
  inferred: "inferred from neighbouring events, and left out of latency figures",
  unknown: "only the order is known",
};

const HAS_CONTENT = ["turn", "llm", "tool"];

addEventListener(
  "keydown",
  ({ key }) => key === "Escape" && param("span") && go(withSpan(null), { replace: true }),
);

let revealed = null;

// A newly chosen span's row comes into sight and its panel takes the focus, until it is closed.
addEventListener("drawn", () => {
  const open = document.querySelector(".panel");
  const id = open?.dataset.key ?? null;
  if (id === revealed) return;
  if (open) {
    rowOf(id)?.scrollIntoView({ block: "nearest" });
    open.focus({ preventScroll: true });
  } else {
    rowOf(revealed)?.querySelector(".row-link").focus();
  }
  revealed = id;
});

/** The span that the URL names, with its content and findings; or null. */
export async function loadChosen(traceId) {
  const asked = param("span");
  if (!traceId || !asked) return null;
  const { spans, findings, span_offset } = await get(`v1/traces/${encodeURIComponent(traceId)}`, {
    span: asked,
  });
  if (!spans.length) return null;
  // The span may have had another id while it ran.
  if (param("span") === asked && spans[0].span_id !== asked)
    history.replaceState(history.state, "", withSpan(spans[0].span_id));
  const own = findings.filter((one) => one.span_id === spans[0].span_id);
  return { span: spans[0], findings: own, offset: span_offset };
}

export function withPanel(body, chosen, { frame, connection }) {
  const open = chosen?.span.span_id === param("span");
  const missing = param("span") && !chosen && connection === "live";
  return [
    missing && h("p.notice.sample", "The span that this link names is not here."),
    h(
      "div.explorer",
      { class: open && "has-panel" },
      h("div.stack", body),
      open && panel(chosen, frame),
    ),
  ];
}

function panel({ span, findings }, frame) {
  const attributes = Object.entries(span.attributes).filter(
    ([name]) => !Object.hasOwn(CONTENT, name),
  );
  return h(
    "aside.card.panel",
    {
      "aria-label": "The chosen span",
      "data-key": span.span_id,
      tabindex: -1,
      onkeydown: (event) => event.target === event.currentTarget && moveByArrows(event),
    },
    h(
      "header",
      { class: `kind-${span.kind}` },
      icon(span.kind),
      h("h2", spanName(span)),
      status(span),
      h(
        "a.plain",
        { href: withSpan(null), "data-replace": true, "aria-label": "Close" },
        icon("close"),
      ),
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
          span.session_id &&
            h(
              "a.mono",
              { href: sessionLink(span.session_id, { span: span.span_id }) },
              span.session_id,
            ),
        ],
        ["Span", h("span.mono", span.span_id)],
      ]),
    ),
    contentSections(span.attributes),
    HAS_CONTENT.includes(span.kind) && frame.capture === "metadata" && captureAdvice(frame),
    h(
      "section.attributes",
      h("h3", "Attributes"),
      facts(attributes.map(([name, value]) => [name, String(value)])),
    ),
  );
}

const captureAdvice = ({ capture_set_for_web }) =>
  h(
    "section.advice",
    h(
      "p",
      "Prompts, arguments and results are not shown. ",
      capture_set_for_web
        ? [
            "To see them, redacted, set ",
            h("code", 'capture = "content"'),
            " under ",
            h("code", "[web]"),
            " in the settings file.",
          ]
        : ["To keep them from now on, redacted, run with ", h("code", "--capture content"), "."],
    ),
  );

function status(span) {
  if (span.running) return badge("running", "accent");
  if (span.status === "error") return badge(failure(span), "bad");
  return badge(span.status, span.status === "ok" ? "good" : "warn");
}
