/** The assumed total capacity of the socket buffers of both hosts. */
const MAX_BUFFERED_BYTES = 16 << 20;

/**
 * Samples a connection's output at each timer tick. Bytes in the kernel's buffers are not visible,
 * so a slow upload is assumed to continue at its mean rate until those buffers would be empty.
 */
export class UploadProgress {
  #sentOffset = 0;
  /** The offset at which the latest slow upload began, and the ticks in which it has advanced. */
  #slowOffset = 0;
  #slowTickCount = 0;
  #drainTickCount = 0;

  /** Returns the offset beyond which output is in transit, or Infinity if none is. */
  addSample(sentOffset: number, hasBacklog: boolean): number {
    const previousOffset = this.#sentOffset;
    this.#sentOffset = sentOffset;
    const hasAdvanced = sentOffset > previousOffset;
    if (hasBacklog && hasAdvanced) {
      if (!this.#slowTickCount++) this.#slowOffset = previousOffset;
    } else if (!hasBacklog && this.#slowTickCount) {
      const bufferedFraction = Math.min(1, MAX_BUFFERED_BYTES / (sentOffset - this.#slowOffset));
      this.#drainTickCount = Math.ceil(this.#slowTickCount * bufferedFraction);
      this.#slowTickCount = 0;
    }
    if (!this.#drainTickCount) return hasAdvanced ? previousOffset : Infinity;
    this.#drainTickCount--;
    return this.#slowOffset;
  }
}
