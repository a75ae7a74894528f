// What surrounds every view.

import { h } from "../dom.js";
import { capital, elapsed, second } from "../format.js";
import { switchTheme } from "../theme.js";
import { backTo, link } from "../url.js";
import { VIEWS } from "../views.js";
import { icon } from "./icons.js";
import { scopeControls } from "./scope.js";

const STALLED_AFTER_S = 30;

/** `state.frame` is absent until the sidecar has answered once. */
export function shell(state, body) {
  const { view, frame, connection } = state;
  const parent = VIEWS.find(({ path }) => path === view.parent);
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
      outOfDateNotice(state),
      frame?.health.sample && sampleNotice(),
      h(
        "header.top",
        h(
          "h1",
          parent && [
            h("a.muted", { href: backTo(parent.path) }, parent.title),
            h("span.slash", "/"),
          ],
          view.title,
        ),
        frame && view.icon && scopeControls(state),
      ),
      h(
        "div.view",
        { "data-key": view.title, class: connection !== "live" && "out-of-date" },
        body,
      ),
    ),
  );
}

function sidebar(state) {
  const { view, frame } = state;
  const current = view.parent ?? view.path;
  const [tone, text] = condition(state);
  return h(
    "aside.sidebar",
    { "aria-label": "Sidebar" },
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
          frame && one.tally?.(frame),
        ),
      ),
    ),
    h(
      "footer",
      h(
        "span.condition",
        { title: frame && `hermes-otel ${frame.version} on ${frame.instance}` },
        h("i.dot", { class: tone }),
        text,
      ),
      frame?.needs_token &&
        h(
          "form",
          { method: "post", action: "/sign-out" },
          h("button.plain", { "aria-label": "Sign out", title: "Sign out" }, icon("leave")),
        ),
      h(
        "button.plain",
        { onclick: switchTheme, "aria-label": "Switch between light and dark" },
        icon("theme"),
      ),
    ),
  );
}

/** For how long the sidecar has read nothing although it serves the page; 0 if it is reading. */
function stalledFor({ now, health }) {
  const lastSign = Math.max(health.last_pass_ts, health.started_ts);
  return lastSign && now - lastSign > STALLED_AFTER_S ? now - lastSign : 0;
}

/** Whether what the page shows can be taken for the present. */
export const isCurrent = ({ frame, connection }) =>
  connection === "live" && frame.health.status !== "failing" && !stalledFor(frame);

function condition(state) {
  if (state.connection === "offline") return ["bad", "Offline"];
  if (state.connection === "stale") return ["warn", "Reconnecting"];
  if (!isCurrent(state)) return ["bad", "Not reading"];
  const { health } = state.frame;
  if (health.catching_up) return ["warn", "Catching up"];
  if (!health.last_pass_ts) return ["warn", "Starting"];
  return health.status === "ok" ? ["good", "Live"] : ["warn", "Live, with problems"];
}

function outOfDateNotice(state) {
  if (isCurrent(state)) return null;
  const { frame, connection, reason, loadedAt } = state;
  const notice = (title, ...text) =>
    h("p.notice.pinned", { role: "alert" }, h("strong", title), " ", text);
  const asOf = loadedAt && `This is what it showed at ${second(loadedAt / 1000)}. `;
  if (connection === "stale") return notice("Reconnecting to the sidecar.", asOf);
  if (connection === "offline") {
    const title = reason ? capital(reason) : "The sidecar does not answer.";
    return notice(title, asOf, "The page keeps trying.");
  }
  const why =
    frame.health.status === "failing"
      ? frame.health.problems[0]
      : `Nothing has been read for ${elapsed(stalledFor(frame))}.`;
  return notice("The sidecar is not reading Hermes' files.", why);
}

const sampleNotice = () =>
  h(
    "p.notice.sample",
    h("strong", "Sample data."),
    " This is a replayed recording, not your agent. To watch your own, run ",
    h("code", "hermes-otel run"),
    ".",
  );
