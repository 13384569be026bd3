/** The argument of a handler. */
export interface Job<Payload = unknown> {
  readonly queue: string;
  readonly id: string;
  /** Starts at 1. */
  readonly attempt: number;
  readonly payload: Buffer;
  readonly text: string;
  json(): Payload;
  /** Aborts with a JobInterrupted on cancellation, lease loss, timeout or shutdown. */
  readonly signal: AbortSignal;
  /** Returns immediately. The latest value is sent in the background. */
  progress(value: unknown): void;
}
