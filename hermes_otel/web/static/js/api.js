// Asking the sidecar.

import { address } from "./url.js";

/** The sidecar answered, and said no. Any other failure means that it was not reached. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function get(path, values = {}, signal = undefined) {
  const response = await fetch(address(`/api/${path}`, values), { signal });
  if (response.status === 401) location.reload(); // which shows the sign-in form
  const body = await response.json();
  if (!response.ok) throw new ApiError(response.status, body.error);
  return body;
}
