const CAPACITY_BYTES = 1 << 20;
const HEADER_BYTES = 8;
const GENERATION_INDEX = 0;
const LENGTH_INDEX = 1;

/**
 * A shared-memory copy of the JOB.ACK, JOB.FAIL and JOB.RELEASE frames that the main thread has not
 * written yet. Writes are batched, so a handler that blocks the event loop delays the frames of
 * earlier handlers. The renewal thread then sends the copy, which is safe: they are idempotent.
 *
 * Invariant: bytes below the length are overwritten only after the generation has changed.
 */
export class SettlementBuffer {
  readonly #header: Int32Array;
  readonly #bytes: Uint8Array;
  /** On the main thread, the bytes written. On the renewal thread, the bytes already taken. */
  #offset = 0;
  #seenGeneration = -1;

  constructor(readonly memory = new SharedArrayBuffer(HEADER_BYTES + CAPACITY_BYTES)) {
    this.#header = new Int32Array(memory, 0, 2);
    this.#bytes = new Uint8Array(memory, HEADER_BYTES);
  }

  /** For the main thread. A frame that does not fit is skipped; its lease is still renewed. */
  appendFrame(frame: Uint8Array) {
    if (this.#offset + frame.length > CAPACITY_BYTES) return;
    if (!this.#offset) setImmediate(() => this.#clear());
    this.#bytes.set(frame, this.#offset);
    Atomics.store(this.#header, LENGTH_INDEX, (this.#offset += frame.length));
  }

  /** For the renewal thread. Returns new frames if the generation is the same as last time. */
  takeDelayedFrames(): Buffer | undefined {
    const generation = Atomics.load(this.#header, GENERATION_INDEX);
    const length = Atomics.load(this.#header, LENGTH_INDEX);
    if (generation !== this.#seenGeneration) {
      if (length) this.#seenGeneration = generation;
      this.#offset = 0;
      return undefined;
    }
    if (length <= this.#offset) return undefined;
    const frames = Buffer.from(this.#bytes.subarray(this.#offset, length));
    this.#offset = length;
    return Atomics.load(this.#header, GENERATION_INDEX) === generation ? frames : undefined;
  }

  #clear() {
    Atomics.store(this.#header, LENGTH_INDEX, (this.#offset = 0));
    Atomics.add(this.#header, GENERATION_INDEX, 1);
  }
}
