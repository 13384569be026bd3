import type { Address } from "./address";
import type { CommandTable } from "./command-table";
import type { Topology } from "./topology";

export interface RouterOptions {
  /** The milliseconds that a call waits for a connection. */
  connectTimeout: number;
  /** The milliseconds that a sent call may make no progress. Infinity disables the timeout. */
  callTimeout: number;
  onError: (error: Error) => void;
  onPush?: (kind: string, params: unknown[]) => void;
}

/** The state that the sessions of one router share. */
export interface RoutingContext {
  /** Includes the changes of the latest AUTH and SELECT. */
  address: Address;
  readonly options: RouterOptions;
  readonly topology: Topology;
  readonly commands: CommandTable;
  readonly isClosed: boolean;
  /** True if there is a slot map, but calls are not routed by slot yet. */
  readonly canStartRouting: boolean;
  /** Routes later calls by slot, and reroutes the unsent ones. */
  startRouting(): void;
}
