import { Call, ignoreReply, type CallSender } from "./call";
import { ConnectionFailed } from "./errors";

/** Tracks a session's WATCH, and fails the transaction if that WATCH ended with its connection. */
export class WatchState {
  /** The number of WATCH calls since the last EXEC or UNWATCH. */
  #watchCount = 0;
  #isLost = false;

  get isActive() {
    return this.#isLost || this.#watchCount > 0;
  }

  onConnectionLost() {
    this.#isLost = this.isActive;
    this.#watchCount = 0;
  }

  onCallRejected({ command }: Call) {
    if (command === "WATCH") this.#watchCount = Math.max(0, this.#watchCount - 1);
  }

  /** Sends `call`, unless it is a transaction whose WATCH was lost. */
  sendCall(call: Call, connection: CallSender) {
    const { command } = call;
    if (command !== "WATCH" && command !== "UNWATCH" && command !== "EXEC")
      return connection.send(call);
    const isAborted = command === "EXEC" && (this.#isLost || call.dependsOnWatch);
    if (command === "EXEC" && this.#watchCount) call.dependsOnWatch = true;
    this.#watchCount = command === "WATCH" ? this.#watchCount + 1 : 0;
    this.#isLost &&= this.#watchCount > 0;
    connection.send(isAborted ? new Call("UNWATCH", [], ignoreReply, false) : call);
    if (isAborted) call.onComplete(new ConnectionFailed("the WATCH was lost with its connection"));
  }
}
