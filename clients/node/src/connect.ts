// The commands that initialize a connection.

import type { Address } from "./address";
import { sendCommand } from "./call";
import type { CommandTable } from "./command-table";
import type { Connection } from "./connection";
import { ServerError } from "./errors";
import { isTransientError } from "./retry-policy";

/** The server does not implement COMMAND PROPERTIES. */
export class ServerTooOldError extends Error {
  constructor(cause: ServerError) {
    super(`the server is too old for this client: COMMAND PROPERTIES got ${cause.message}`, {
      cause,
    });
  }
}

/** Sends AUTH and SELECT, if `address` needs them. AUTH is queued before this function returns. */
export async function logIn(connection: Connection, { credentials, database }: Address) {
  if (credentials.length) await sendCommand(connection, "AUTH", ...credentials);
  if (database) await sendCommand(connection, "SELECT", database);
}

/** Leaves `commands` unchanged if the connection is not authenticated yet. */
export async function fetchCommandProperties(connection: Connection, commands: CommandTable) {
  try {
    commands.loadProperties(await sendCommand(connection, "COMMAND", "PROPERTIES"));
  } catch (error) {
    if (!(error instanceof ServerError) || isTransientError(error)) throw error;
    if (error.code !== "NOAUTH") throw new ServerTooOldError(error);
  }
}
