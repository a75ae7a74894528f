// What surrounds every view.

import { h } from "../dom.js";
import { link } from "../url.js";
import { switchTheme } from "../theme.js";
import { VIEWS } from "../views.js";
import { icon } from "./icons.js";
import { scopeControls } from "./scope.js";

export function shell(state, body) {
  const { view, id } = state;
  const heading = id
    ? h(
        "h1",
        h("a.muted", { href: link("/sessions") }, "Sessions"),
        h("span.slash", "/"),
        view.title,
      )
    : h("h1", view.title);
  return h(
    "div",
    { id: "app" },
    h(
      "button.button.skip",
      { onclick: () => document.querySelector("main").focus() },
      "Skip to content",
    ),
    sidebar(state),
    h(
      "main",
      { tabindex: -1 },
      h("div.notices", notices(state)),
      h("header.top", heading, !id && scopeControls(state)),
      h("div.view", { "data-key": view.title }, body),
    ),
  );
}

function sidebar({ view, frame, reached }) {
  const current = view.parent ?? view.path;
  const [tone, text] = condition(frame.health, reached);
  return h(
    "aside.sidebar",
    h(
      "a.brand",
      { href: link("/") },
      h("img", { src: "/static/icon.svg", alt: "" }),
      "hermes-otel",
    ),
    h(
      "nav",
      { "aria-label": "Views" },
      VIEWS.filter((one) => one.icon).map((one) =>
        h(
          "a",
          { href: link(one.path), "aria-current": one.path === current && "page" },
          icon(one.icon),
          one.title,
        ),
      ),
    ),
    h(
      "footer",
      h(
        "span.condition",
        { title: `hermes-otel ${frame.version} on ${frame.instance}` },
        h("i.dot", { class: tone }),
        text,
      ),
      h(
        "button.plain",
        { onclick: switchTheme, "aria-label": "Switch between light and dark" },
        icon("theme"),
      ),
    ),
  );
}

function condition(health, reached) {
  if (!reached) return ["bad", "Offline"];
  if (health.status === "failing") return ["bad", "Not reading"];
  if (health.catching_up) return ["warn", "Catching up"];
  return health.status === "ok" ? ["good", "Live"] : ["warn", "Live, with problems"];
}

const notices = ({ frame, reached }) => [
  frame.health.sample &&
    h(
      "p.notice.sample",
      h("strong", "Sample data."),
      " This is a replayed recording, not your agent. To watch your own, run ",
      h("code", "hermes-otel run"),
      ".",
    ),
  !reached &&
    h(
      "p.notice.bad",
      { role: "alert" },
      h("strong", "The sidecar does not answer."),
      " This is what it last showed. The page keeps trying.",
    ),
];
