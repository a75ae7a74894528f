// Refreshes the page when the store changes. A hidden tab asks for nothing.

import { get } from "./api.js";

const RETRY_MS = 3000;
// The pause between refreshes grows with their cost, to spare a busy sidecar.
const PAUSE = { shortestMs: 700, longestMs: 3000, perMsOfWork: 4 };

const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const visibilityChange = () =>
  new Promise((done) => document.addEventListener("visibilitychange", done, { once: true }));

export async function follow(refresh, onTimeout) {
  let version = null;
  let waiting = null;
  // A browser has few connections to a host, so a tab in the background gives its own back.
  document.addEventListener("visibilitychange", () => waiting?.abort());
  for (;;) {
    waiting = new AbortController();
    try {
      ({ version } = await get("page/changes", { after: version }, waiting.signal));
    } catch (error) {
      version = null;
      if (error.name === "TimeoutError") onTimeout();
    }
    const started = performance.now();
    await refresh().catch(reportError); // one failed drawing must not end the updates
    const pause = (performance.now() - started) * PAUSE.perMsOfWork;
    await sleep(version ? Math.min(PAUSE.longestMs, Math.max(PAUSE.shortestMs, pause)) : RETRY_MS);
    while (document.hidden) await visibilityChange();
  }
}
