import { readFileSync } from "node:fs";
import { createSecureContext, type ConnectionOptions } from "node:tls";
import { quoteText } from "./logging";

export interface Node {
  readonly host: string;
  /** If absent, `host` is the path of a Unix socket. */
  readonly port?: number;
}

/** The connection settings of a parsed URL. */
export interface Address {
  readonly nodes: readonly Node[];
  /** Whether to use the only node regardless of its role. */
  readonly isDirect: boolean;
  /** The shard that receives the commands without keys. */
  readonly shard?: string;
  readonly tls?: ConnectionOptions;
  /** In milliseconds. */
  readonly callTimeout?: number;
  readonly database: number;
  /** The arguments of AUTH, if any. */
  readonly credentials: readonly unknown[];
}

const DEFAULT_URL = "troupe://127.0.0.1:6379";
const TLS_SCHEMES = ["troupes:", "rediss:"];
const SCHEMES = ["troupe:", "redis:", "unix:", ...TLS_SCHEMES];
const URL_PARAMETERS = ["db", "direct", "shard", "call-timeout", "ca", "cert", "key"];
const HOSTS_PATTERN = /^(\w+:\/\/(?:[^/?#]*@)?)([^/?#]*)/;

export const formatNode = ({ host, port }: Node) =>
  port === undefined ? host : `${host.includes(":") ? `[${host}]` : host}:${port}`;

/** A % that starts no escape sequence is literal. */
const decodePercentEscapes = (text: string) =>
  text.replace(/(%[0-9a-f]{2})+/gi, decodeURIComponent);

function loadTlsOptions(
  files: Map<string, string>,
  options?: ConnectionOptions,
): ConnectionOptions {
  if (files.size === 0) return options ?? {};
  if (files.has("key") && !files.has("cert")) throw new TypeError("the URL has a key but no cert");
  const [ca, cert, key = cert] = ["ca", "cert", "key"].map((name) =>
    files.has(name) ? readFileSync(files.get(name)!) : undefined,
  );
  createSecureContext({ ca, cert, key }); // Throws if a file is invalid.
  return { ca, cert, key }; // Unlike a context, these can be copied to the renewal thread.
}

function parseParameters(search: string): Map<string, string> {
  const parameters = new Map<string, string>();
  for (const [name, value] of new URLSearchParams(search.replaceAll("+", "%2B"))) {
    if (!URL_PARAMETERS.includes(name)) {
      // With an @ after it, the name may be part of a password that has an unescaped ?.
      const reason = search.includes("@")
        ? "write ? in a password as %3F"
        : `unknown URL parameter ${quoteText(name)}`;
      throw new TypeError(`${reason}; the parameters are ${URL_PARAMETERS.join(", ")}`);
    }
    if (parameters.has(name)) throw new TypeError(`the URL parameter ${name} is repeated`);
    if (!value) throw new TypeError(`the URL parameter ${name} has no value`);
    parameters.set(name, value);
  }
  return parameters;
}

function parseNode(text: string): Node {
  const nodeUrl = `troupe://${text.trim().replace(/^:/, "127.0.0.1:")}`;
  if (!URL.canParse(nodeUrl)) throw new TypeError("the URL's host or port is malformed");
  const { hostname, port } = new URL(nodeUrl);
  return { host: hostname.replace(/^\[|\]$/g, "") || "127.0.0.1", port: Number(port || 6379) };
}

/** Error messages never include the URL, which may contain a password. */
export function parseUrl(urlArgument?: string, tls?: ConnectionOptions): Address {
  const text = (urlArgument || process.env.TROUPE_URL || DEFAULT_URL).trim();
  // The URL class parses only one host.
  const hosts = (HOSTS_PATTERN.exec(text)?.[2] ?? "").split(",");
  const singleHostUrl = text.replace(HOSTS_PATTERN, "$1host");
  const url = URL.canParse(singleHostUrl) ? new URL(singleHostUrl) : undefined;
  if (!url || !SCHEMES.includes(url.protocol))
    throw new TypeError(
      "the URL must be troupe[s]://[user:password@]host[:port][/db] or unix:///path",
    );
  const isUnix = url.protocol === "unix:";
  const isSecure = TLS_SCHEMES.includes(url.protocol);
  if (url.hash || (isUnix && (hosts.join() || !url.pathname)))
    throw new TypeError("the URL is malformed: write unix:///path, and %23 for a #");
  if (hosts.length > 1 && !hosts.every((host) => host.trim()))
    throw new TypeError("the URL's list of nodes has an empty entry");

  const query = parseParameters(url.search);
  const path = isUnix ? "" : url.pathname.replace(/^\/|\/$/g, "");
  if (path && (query.get("db") ?? path) !== path)
    throw new TypeError("the URL's path and its parameter db name different databases");
  const database = query.get("db") ?? (path || "0");
  const direct = (query.get("direct") ?? "no").toLowerCase();
  const shard = query.get("shard");
  const callTimeout = query.get("call-timeout");
  for (const name of ["db", "direct", "shard", "call-timeout"]) query.delete(name);
  if (callTimeout && !/^\d+$/.test(callTimeout))
    throw new TypeError("the URL's call-timeout must be an integer number of milliseconds");
  if (!/^\d+$/.test(database)) throw new TypeError("the URL's database is not a number");
  if (direct !== "yes" && direct !== "no")
    throw new TypeError("the URL parameter direct must be yes or no");
  if (direct === "yes" && (hosts.length > 1 || shard))
    throw new TypeError("a URL with direct=yes must have one node and no shard");
  if ((query.size || tls) && !isSecure) throw new TypeError("TLS settings need a troupes:// URL");
  if (query.size && tls)
    throw new TypeError("TLS settings must be in the URL or in the option tls, not both");

  const [user, password] = [url.username, url.password].map(decodePercentEscapes);
  return {
    nodes: isUnix ? [{ host: decodePercentEscapes(url.pathname) }] : hosts.map(parseNode),
    isDirect: direct === "yes",
    shard,
    tls: isSecure ? loadTlsOptions(query, tls) : undefined,
    callTimeout: callTimeout ? Number(callTimeout) : undefined,
    database: Number(database),
    credentials: user ? [user, password] : password ? [password] : [],
  };
}
