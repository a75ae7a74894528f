// Requests to the sidecar. Each has a time limit, since a frozen sidecar never refuses one.

import { address } from "./url.js";

const TIME_LIMIT_MS = 15_000; // longer than the server holds a request for changes

/** The sidecar answered with an error. Any other failure means that it was not reached. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const get = (path, values = {}, signal = undefined) =>
  request(address(`/api/${path}`, values), { signal });

export const post = (path, body) =>
  request(`/api/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

async function request(url, { signal, ...options }) {
  const limit = new AbortController();
  const timeOut = () => limit.abort(new DOMException("No answer in time", "TimeoutError"));
  const timer = setTimeout(timeOut, TIME_LIMIT_MS);
  signal?.addEventListener("abort", () => limit.abort());
  try {
    const response = await fetch(url, { ...options, signal: limit.signal });
    if (response.status === 401) location.reload(); // which shows the sign-in form
    const body = await response.json();
    if (!response.ok) throw new ApiError(response.status, body.error ?? response.statusText);
    return body;
  } catch (error) {
    throw limit.signal.reason ?? error;
  } finally {
    clearTimeout(timer);
  }
}
