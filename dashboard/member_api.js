// Calls the member's HTTP API.

import { takeToken } from "./address.js";

const TIMEOUT_MS = 8000;

export class ApiError extends Error {
  // `reason` is "no-token", "wrong-token", "gone" or "refused".
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }
}

function authorization() {
  const token = takeToken();
  if (!token) throw new ApiError("no-token", "There is no token.");
  try {
    return new Headers({ Authorization: `Bearer ${token}` });
  } catch {
    throw new ApiError("wrong-token", "The token is wrong.");
  }
}

// A double would round a user's 64-bit id. As raw JSON, it is shown with the digits that it has.
function keepDigits(_key, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context?.source ? JSON.rawJSON(context.source) : value;
}

async function call(path, query, options) {
  const headers = authorization();
  const search = String(new URLSearchParams(query));
  const address = `api/${path.map(encodeURIComponent).join("/")}${search && "?"}${search}`;
  let response, body;
  try {
    response = await fetch(address, { headers, cache: "no-store", ...options });
    body = await response.text();
  } catch {
    throw new ApiError("gone", "The member does not answer.");
  }
  if (response.status === 401) throw new ApiError("wrong-token", "The token is wrong.");
  if (!response.ok) throw new ApiError("refused", body.trim() || `HTTP status ${response.status}`);
  const mayRound = ["topics", "item"].includes(path[0]) && /[:,[]-?\d{16}/.test(body);
  return JSON.parse(body, mayRound ? keepDigits : undefined);
}

export const get = (path, query) => call(path, query, { signal: AbortSignal.timeout(TIMEOUT_MS) });

// What cannot be read spoils only its own panel, which gets {error}.
export const getForPanel = (path, query) =>
  get(path, query).catch((error) => ({ error: error.message }));

// It has no timeout, because the member answers once the job has committed.
export const post = (path, query) => call(path, query, { method: "POST" });
