// Reads the member's HTTP API.

import { takeToken } from "./address.js";

const TIMEOUT_MS = 8000;

export class ApiError extends Error {
  // `reason` is "no-token", "wrong-token", "gone" or "refused".
  constructor(reason, detail = "") {
    super(detail);
    this.reason = reason;
  }
}

function authorization() {
  const token = takeToken();
  if (!token) throw new ApiError("no-token");
  try {
    return new Headers({ Authorization: `Bearer ${token}` });
  } catch {
    throw new ApiError("wrong-token");
  }
}

export async function get(...path) {
  const options = {
    headers: authorization(),
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  };
  let response, body;
  try {
    response = await fetch(`api/${path.map(encodeURIComponent).join("/")}`, options);
    body = await response.text();
  } catch {
    throw new ApiError("gone");
  }
  if (response.status === 401) throw new ApiError("wrong-token");
  if (!response.ok) throw new ApiError("refused", body || `HTTP status ${response.status}`);
  return JSON.parse(body);
}
