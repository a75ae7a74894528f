// Loads the view that the URL names, draws it, and keeps it current.

import { ApiError, get } from "./api.js";
import { setClock } from "./clock.js";
import { patch } from "./dom.js";
import { follow } from "./live.js";
import { setHomeArguments } from "./parts/finding.js";
import { apiProblem, noSuchPage, notLoaded, pastTheEnd, unknownOwner } from "./parts/problems.js";
import { resolveScope } from "./parts/scope.js";
import { shell } from "./parts/shell.js";
import { keepingPlace, scrollOnArrival } from "./scroll.js";
import { restoreTheme } from "./theme.js";
import { SCOPE, here, onMove, param, params } from "./url.js";
import { VIEWS } from "./views.js"; // made by the server, from web/views.py

const NOT_FOUND = { title: "Not found" };
const LOADING_AFTER_MS = 300;
const STALE_AFTER_MS = 30_000;

// What is on the screen: { view, id, frame, scope, query, loadedAt, connection }, with the view's
// `data` or a `problem` to draw in its place.
let shown = null;
let newest = 0;
let moving = false; // the URL has changed, and `shown` is still of the one before

function route() {
  const [, section, ...rest] = location.pathname.split("/");
  const id = rest.join("/");
  const view = VIEWS.find(({ path }) => path === `/${section}${id && "/{id}"}`) ?? NOT_FOUND;
  return { view, id, query: here({ span: null, offset: param("offset") }) };
}

async function load() {
  const place = route();
  const frame = await get("page/frame", params(["instance", "profile"]));
  setClock(frame.now);
  setHomeArguments(frame.home_arguments);
  const scope = resolveScope(params(SCOPE), frame);
  const content = await loadView(place, scope, frame);
  return { ...place, ...content, frame, scope, loadedAt: Date.now(), connection: "live" };
}

async function loadView({ view, id, query }, scope, frame) {
  if (view === NOT_FOUND) return { problem: noSuchPage };
  if (unknownOwner(frame)) return { problem: () => unknownOwner(frame) };
  try {
    const previous = shown?.query === query ? shown.data : undefined;
    const data = await view.load(scope, decodeURIComponent(id), previous);
    const offset = data.offset ?? Number(param("offset"));
    return offset > 0 && offset >= data.total ? { problem: () => pastTheEnd(data) } : { data };
  } catch (error) {
    if (error instanceof URIError) return { problem: noSuchPage };
    if (error instanceof ApiError && error.status < 500)
      return { problem: () => apiProblem(error) };
    throw error;
  }
}

/** The last answer stays on the screen only under the URL that it was given for. */
function offline(failure) {
  const place = route();
  const kept = shown?.query === place.query ? shown : { frame: shown?.frame, problem: notLoaded };
  const scope = kept.scope ?? resolveScope(params(SCOPE), kept.frame);
  const reason = failure instanceof ApiError ? failure.message : null;
  return { ...kept, ...place, scope, connection: "offline", reason };
}

async function refresh() {
  const attempt = ++newest;
  const state = await load().catch(offline);
  if (attempt === newest) show(state); // otherwise the reader has moved on
}

function show(state) {
  const arrived = moving || !shown?.data;
  [shown, moving] = [state, false];
  draw({ arrived });
}

function draw({ arrived = false } = {}) {
  if (moving || !shown) return;
  const { view, data, problem } = shown;
  document.title = `${view.title} · hermes-otel`;
  const page = shell(shown, problem ? problem() : view.render(data, shown));
  const focused = document.activeElement;
  const update = () => patch(document.getElementById("app"), page);
  if (arrived) update();
  else keepingPlace(update);
  if (!focused.isConnected) document.querySelector("main").focus({ preventScroll: true });
  if (arrived) scrollOnArrival();
  dispatchEvent(new Event("drawn"));
}

function move() {
  moving = true;
  const query = route().query;
  setTimeout(() => {
    if (moving && query !== shown?.query)
      document.querySelector(".view")?.setAttribute("aria-busy", "true");
  }, LOADING_AFTER_MS);
  if (shown?.connection === "offline") show(offline());
  refresh();
}

function tick() {
  if (document.hidden || shown?.connection !== "live") return;
  // As after a sleep, or a while in the background.
  if (Date.now() - shown.loadedAt > STALE_AFTER_MS) shown.connection = "stale";
  if (shown.frame.running || shown.connection === "stale") draw();
}

restoreTheme();
onMove(move);
addEventListener("redraw", () => draw());
addEventListener("reload", refresh);
document.addEventListener("visibilitychange", tick);
setInterval(tick, 1000);
follow(refresh, () => show(offline()));
