// Requests to the daemon. The secret is the one in the page's own address.

import { $ } from "./dom.js";

const token = new URLSearchParams(location.search).get("token");
let toastTimer;

export const address = (path, query = {}) => `/api/${path}?${new URLSearchParams({ ...query, token })}`;

export function tell(message, level = "info") {
  Object.assign($("#toast"), { textContent: message, className: level, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), level === "info" ? 3000 : 10000);
}

// Gives the response, or null after telling the operator why there is none.
export async function post(path, body = {}) {
  try {
    const response = await fetch(address(path), { method: "POST", body: JSON.stringify(body) });
    if (response.ok) return response;
    tell(await response.text(), "error");
  } catch {
    tell("The daemon cannot be reached, so that was not done.", "error");
  }
  return null;
}
