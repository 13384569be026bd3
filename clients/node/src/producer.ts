import { randomBytes } from "node:crypto";
import { Call, type ReplyCallback, type CallSender } from "./call";
import { ConnectionFailed, ServerError } from "./errors";
import { Fifo } from "./fifo";

/** The number of sequence numbers per producer that the server keeps for deduplication. */
const ONCE_WINDOW = 4096;

/**
 * Gives each JOB.ADD a sequence number, so that the server can deduplicate a resend.
 *
 * Invariant: add n is not sent until add n - ONCE_WINDOW and all earlier adds have completed.
 */
export class Producer {
  readonly #name = randomBytes(12).toString("base64url");
  #nextSequence = 1;
  /** The lowest sequence number whose add has not completed. */
  #oldestSequence = 1;
  /** Holds only sequence numbers above `#oldestSequence`. */
  readonly #completedSequences = new Set<number>();
  /** The adds with the highest sequence numbers, which are outside the window. */
  readonly #unsentCalls = new Fifo<Call>();

  constructor(private readonly sender: CallSender) {}

  addJob(queue: string, payload: unknown, options: readonly unknown[], onComplete: ReplyCallback) {
    const sequenceNumber = this.#nextSequence;
    const args = [queue, payload, "ONCE", this.#name, sequenceNumber, ...options];
    const onReply: ReplyCallback = (error, result) => {
      this.#advanceWindow(sequenceNumber, error);
      onComplete(error, result);
    };
    this.#unsentCalls.push(new Call("JOB.ADD", args, onReply, true));
    this.#nextSequence++;
    this.#sendCallsInWindow();
  }

  #advanceWindow(sequenceNumber: number, error: Error | null) {
    if (sequenceNumber === this.#oldestSequence) {
      do this.#oldestSequence++;
      while (this.#completedSequences.delete(this.#oldestSequence));
    } else {
      this.#completedSequences.add(sequenceNumber);
    }
    // Otherwise each window of adds would wait for its own connect timeout.
    if (error && !(error instanceof ServerError))
      for (const call of this.#unsentCalls.takeAll())
        call.onComplete(new ConnectionFailed(`an earlier add failed: ${error.message}`));
    this.#sendCallsInWindow();
  }

  #sendCallsInWindow() {
    while (
      this.#unsentCalls.length &&
      this.#nextSequence - this.#unsentCalls.length < this.#oldestSequence + ONCE_WINDOW
    )
      this.sender.send(this.#unsentCalls.shift()!);
  }
}
