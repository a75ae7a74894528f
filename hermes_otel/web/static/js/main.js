// Loads the view that the URL names, draws it, and keeps it current.

import { ApiError, get } from "./api.js";
import { setClock } from "./clock.js";
import { patch } from "./dom.js";
import { capital } from "./format.js";
import { follow } from "./live.js";
import { empty } from "./parts/cards.js";
import { defaultSince } from "./parts/scope.js";
import { shell } from "./parts/shell.js";
import { SCOPE, onMove, params } from "./url.js";
import { restoreTheme } from "./theme.js";
import { VIEWS } from "./views.js"; // made by the server, from web/views.py

let shown = null;
let newest = 0;

async function load() {
  const [, section, ...rest] = location.pathname.split("/");
  const id = rest.join("/");
  const view = VIEWS.find(({ path }) => path === `/${section}${id && "/{id}"}`) ?? VIEWS[0];
  const scope = params(SCOPE);
  const frame = await get("page/frame", { instance: scope.instance, profile: scope.profile });
  setClock(frame.now);
  scope.since ??= scope.until ? "all" : defaultSince(frame);
  const state = { view, frame, scope, id, reached: true };
  try {
    return { ...state, data: await view.load(scope, decodeURIComponent(id)) };
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof URIError)) throw error;
    return { ...state, error: error };
  }
}

async function refresh() {
  const turn = ++newest;
  const state = await load().catch(() => shown && { ...shown, reached: false });
  if (turn !== newest) return; // the reader has moved on
  shown = state;
  draw();
}

function draw() {
  const app = document.getElementById("app");
  if (!shown) {
    app.replaceChildren(empty("The sidecar does not answer", "This page keeps trying."));
    return;
  }
  const { view, data, error } = shown;
  document.title = `${view.title} · hermes-otel`;
  const body = error
    ? empty(error.status === 404 ? "Not found" : "This cannot be shown", capital(error.message))
    : view.render(data, shown);
  const focused = document.activeElement;
  patch(app, shell(shown, body));
  if (!focused.isConnected) document.querySelector("main").focus({ preventScroll: true });
  if (!error) view.afterRender?.();
}

restoreTheme();
onMove(refresh);
addEventListener("redraw", draw);
setInterval(() => shown?.frame.running && shown.reached && !document.hidden && draw(), 1000);
follow(refresh);
