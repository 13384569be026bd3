// The HTTP API client. Arguments and replies are byte strings: see bytes.js.

import { quoteArgument, toDisplayText, toBytes } from "./bytes.js";
import { getCurrentDatabase } from "./route.js";

const TOKEN_STORAGE_KEY = "troupe-token";

/** The server replied with status 401. */
export class AuthenticationError extends Error {}

/** Converts an error reply to a message for the user. */
function formatErrorReply(text) {
  const [, slot, node] = text.match(/^MOVED (\d+) (\S+)/) ?? [];
  if (node) return `Use the dashboard of ${node}, which leads the shard for this (slot ${slot}).`;
  if (text.startsWith("READONLY ")) return "This is a replica. Make changes on its leader.";
  return text.replace(/^ERR /, "");
}

async function postRequest(path, lines, { authorization, signal, db = getCurrentDatabase() } = {}) {
  const token = sessionStorage.getItem(TOKEN_STORAGE_KEY);
  authorization ??= token && `Bearer ${token}`;
  const response = await fetch(`api/${path}`, {
    method: "POST",
    headers: { "Troupe-Database": db, ...(authorization && { Authorization: authorization }) },
    body: lines.map((args) => args.map((arg) => quoteArgument(String(arg))).join(" ")).join("\n"),
    signal,
  }).catch((cause) => {
    throw new Error("The server cannot be reached.", { cause });
  });
  if (response.ok) return response;
  const reason = (await response.text()).trim() || response.statusText;
  if (response.status !== 401) throw new Error(formatErrorReply(reason));
  // The token changed while the request was in flight, so retry with the new one.
  if (sessionStorage.getItem(TOKEN_STORAGE_KEY) !== token)
    return postRequest(path, lines, { signal, db });
  if (path !== "sign-in") sessionStorage.removeItem(TOKEN_STORAGE_KEY);
  throw new AuthenticationError(reason);
}

/** Returns `replies`, any of which may be `{ error }`, and the server-side `roundTrip`. */
export const sendCommands = async (commands, options) =>
  (await postRequest("commands", commands, options)).json();

/** Returns a reply, or throws if it is an error. */
export function checkReply(reply) {
  if (reply?.error) throw new Error(formatErrorReply(toDisplayText(reply.error)));
  return reply;
}

/** Returns a reply, or null if it is an error. */
export const ignoreErrorReply = (reply) => (reply?.error ? null : reply);

export const callBatch = async (commands) =>
  commands.length > 0 ? (await sendCommands(commands)).replies : [];

export const call = async (...args) => checkReply((await callBatch([args]))[0]);

/** Returns a `call` bound to the current database, for work that continues after navigation. */
export function bindCurrentDatabase() {
  const db = getCurrentDatabase();
  return async (...args) => checkReply((await sendCommands([args], { db })).replies[0]);
}

/**
 * Returns the first `limit` `queues` ranked by QUEUE.SCAN, with `stats`, and the matching `total`.
 */
export const rankQueues = async (limit, ...options) =>
  (await postRequest("queues", [[limit, ...options]])).json();

/** Subscribes and yields batches of messages. The first batch is empty. */
export async function* streamMessages(command, name, signal) {
  const response = await postRequest("tail", [[command, name]], { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  yield [];
  let partialLine = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = (partialLine + chunk.value).split("\n");
    partialLine = lines.pop();
    yield lines.map((line) => JSON.parse(line));
  }
}

export const isSignedIn = () => sessionStorage.getItem(TOKEN_STORAGE_KEY) !== null;

export async function signIn(user, password) {
  const authorization = `Basic ${btoa(toBytes(`${user}:${password}`))}`;
  sessionStorage.setItem(
    TOKEN_STORAGE_KEY,
    await (await postRequest("sign-in", [], { authorization })).text(),
  );
}

export const signOut = () =>
  postRequest("sign-out", []).finally(() => sessionStorage.removeItem(TOKEN_STORAGE_KEY));
