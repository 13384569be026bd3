const BIN8_TYPE = 0xc4;
const ARRAY16_TYPE = 0xdc;
const MAP16_TYPE = 0xde;
// For each type byte from 0xc4 to 0xdf: the size of its length field, and of its fixed-size data.
// prettier-ignore
const LENGTH_FIELD_SIZES =
  [1, 2, 4, 1, 2, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 4, 2, 4, 2, 4];
// prettier-ignore
const FIXED_DATA_SIZES =
  [0, 0, 0, 1, 1, 1, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17, 0, 0, 0, 0, 0, 0, 0];

/**
 * Finds the boundaries of MessagePack values in a stream. The decoder's streaming API copies an
 * incomplete value again for every chunk, which takes minutes for a large payload.
 */
export class Framer {
  #incompleteChunks: Buffer[] = [];
  #remainingValues = 1;
  #remainingBytes = 0;
  #remainingLengthBytes = 0;
  #length = 0;
  #typeByte = 0;

  /** Returns the bytes of the values that `chunk` completes, if there are any. */
  pushChunk(chunk: Buffer): Buffer | undefined {
    const endOffset = this.#findLastFrameEnd(chunk);
    let frames;
    if (endOffset > 0) {
      frames = chunk.subarray(0, endOffset);
      if (this.#incompleteChunks.length)
        frames = Buffer.concat([...this.#incompleteChunks.splice(0), frames]);
    }
    if (endOffset < chunk.length) this.#incompleteChunks.push(chunk.subarray(endOffset));
    return frames;
  }

  #findLastFrameEnd(chunk: Buffer): number {
    let endOffset = 0;
    for (let offset = 0; offset < chunk.length;) {
      if (this.#remainingLengthBytes) {
        this.#readLengthByte(chunk[offset++]!);
      } else if (this.#remainingBytes) {
        const skippedBytes = Math.min(this.#remainingBytes, chunk.length - offset);
        this.#remainingBytes -= skippedBytes;
        offset += skippedBytes;
      } else {
        this.#readTypeByte(chunk[offset++]!);
      }
      if (!this.#remainingValues && !this.#remainingBytes && !this.#remainingLengthBytes) {
        endOffset = offset;
        this.#remainingValues = 1;
      }
    }
    return endOffset;
  }

  #readTypeByte(byte: number) {
    this.#remainingValues--;
    if (byte < 0x80 || byte >= 0xe0) return; // A fixint.
    if (byte < 0x90) this.#remainingValues += 2 * (byte & 0x0f);
    else if (byte < 0xa0) this.#remainingValues += byte & 0x0f;
    else if (byte < 0xc0) this.#remainingBytes = byte & 0x1f;
    else if (byte >= BIN8_TYPE) {
      this.#typeByte = byte;
      this.#length = 0;
      this.#remainingLengthBytes = LENGTH_FIELD_SIZES[byte - BIN8_TYPE]!;
      this.#remainingBytes = FIXED_DATA_SIZES[byte - BIN8_TYPE]!;
    }
  }

  #readLengthByte(byte: number) {
    this.#length = this.#length * 256 + byte;
    if (--this.#remainingLengthBytes) return;
    if (this.#typeByte >= MAP16_TYPE) this.#remainingValues += 2 * this.#length;
    else if (this.#typeByte >= ARRAY16_TYPE) this.#remainingValues += this.#length;
    else this.#remainingBytes += this.#length;
  }
}
