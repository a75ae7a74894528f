// Where the reader is. All that a view shows follows from its URL.

import { saveScroll, setDestination } from "./scroll.js";

export const SCOPE = ["since", "until", "instance", "profile"];

export const param = (name) => new URLSearchParams(location.search).get(name) || null;
export const params = (names) => Object.fromEntries(names.map((name) => [name, param(name)]));

export function address(path, values) {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Another view, with the same range and filters. */
export const link = (path, values = {}) => address(path, { ...params(SCOPE), ...values });

/** This view, with some parameters changed. Any change goes back to the first page. */
export function here(changes) {
  const current = Object.fromEntries(new URLSearchParams(location.search));
  return address(location.pathname, { ...current, offset: null, ...changes });
}

export const sessionLink = (id, values) => link(`/sessions/${encodeURIComponent(id)}`, values);
export const incidentLink = (id) => link(`/incidents/${encodeURIComponent(id)}`);
export const traceLink = ({ trace_id, span_id }) =>
  link(`/traces/${encodeURIComponent(trace_id)}`, { span: span_id });

/** The list at `path` as the reader left it for this detail view, with its search and page. */
export function backTo(path) {
  const left = history.state?.list?.url;
  return left?.split("?")[0] === path ? left : link(path);
}

const isDetail = () => location.pathname.lastIndexOf("/") > 0;

// When one of these changes, what the reader wants next is at the top.
const subject = () => [location.pathname, param("offset"), param("tool")].join(" ");

export function go(url, { replace = false } = {}) {
  const before = subject();
  const current = { url: location.pathname + location.search, scroll: scrollY };
  const list = isDetail() ? history.state?.list : current;
  saveScroll();
  history[replace ? "replaceState" : "pushState"]({ list, scroll: scrollY }, "", url);
  if (before !== subject()) setDestination(url === list?.url ? list.scroll : 0);
  dispatchEvent(new Event("moved"));
}

export function onMove(listener) {
  addEventListener("moved", listener);
  addEventListener("popstate", listener);
  addEventListener("click", (event) => {
    const anchor = event.target.closest("a[href^='/']");
    const elsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (!anchor || anchor.target || elsewhere) return;
    event.preventDefault();
    go(anchor.getAttribute("href"), { replace: "replace" in anchor.dataset });
  });
}
