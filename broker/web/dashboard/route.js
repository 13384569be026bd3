// Routing by URL fragment: a page path, and parameters that are byte strings.

import { fromUrl, toUrl } from "./bytes.js";

export function getCurrentRoute() {
  const [path, query = ""] = location.hash.slice(1).split("?");
  const pairs = query.split("&").filter(Boolean);
  const params = Object.fromEntries(pairs.map((pair) => pair.split("=").map(fromUrl)));
  return { path: path || "/", params };
}

export const getCurrentDatabase = () => getCurrentRoute().params.db?.match(/^\d+$/)?.[0] ?? "0";

/** Keeps the current database unless `params.db` is set. */
export function makeHref(path, params = {}) {
  const query = Object.entries({ db: getCurrentDatabase(), ...params })
    .filter(([name, value]) => value !== undefined && !(name === "db" && value === "0"))
    .map(([name, value]) => `${toUrl(name)}=${toUrl(value)}`);
  return `#${path}${query.length > 0 ? "?" : ""}${query.join("&")}`;
}
