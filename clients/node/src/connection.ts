import net from "node:net";
import tls from "node:tls";
import type { Node } from "./address";
import type { Call } from "./call";
import { ServerError } from "./errors";
import { Fifo } from "./fifo";
import { Framer } from "./framer";
import { UploadProgress } from "./upload-progress";
import { decodeFrames } from "./wire";

export interface PushListener {
  deliverPush(kind: string, params: unknown[]): void;
  /** If false, an idle connection does not keep the process alive. */
  readonly isListening: boolean;
}

const REPLY_FRAME_TYPE = 1;
const KEEPALIVE_MS = 15_000;
const RESP_ERROR_PREFIX = "-".charCodeAt(0);
// This much output is written before the end of the tick, so that the server can start on it.
const EARLY_FLUSH_BYTES = 32 << 10;
// A socket reports only whole writes, so a large upload is split to make its progress visible.
const MAX_WRITE_BYTES = 64 << 10;

function openSocket({ host, port }: Node, options?: tls.ConnectionOptions): net.Socket {
  if (port === undefined) return net.connect(host);
  const socket = options
    ? tls.connect({ host, port, servername: net.isIP(host) ? undefined : host, ...options })
    : net.connect(port, host);
  return socket.setNoDelay().setKeepAlive(true, KEEPALIVE_MS);
}

/** One socket. It matches replies to calls, and does not reconnect. */
export class Connection {
  /** The calls without a reply, in the order sent. */
  readonly calls = new Map<number, Call>();
  onClosed = (reason: Error, calls: Call[]) => calls.forEach((call) => call.onComplete(reason));
  /** Receives the error replies, and all replies while `isDraining` is true. */
  onSlowPathReply = (call: Call, error: Error | null, result: unknown) =>
    call.onComplete(error, result);
  isDraining = false;
  closeReason?: NodeJS.ErrnoException;
  readonly #socket: net.Socket;
  readonly #pushListener: PushListener;
  readonly #framer = new Framer();
  #outputFrames: Buffer[] = [];
  #outputBytes = 0;
  readonly #unwrittenChunks = new Fifo<Buffer>();
  readonly #uploadProgress = new UploadProgress();
  #queuedOffset = 0;
  #writtenOffset = 0;
  #hasReceivedFirstChunk = false;
  // The next three fields are reset by `takeProgressOffset`.
  #minAnsweredOffset = Infinity;
  #hasReceivedBytes = false;
  #hasReceivedFrame = false;

  constructor(
    readonly node: Node,
    options: tls.ConnectionOptions | undefined,
    pushListener: PushListener,
  ) {
    this.#pushListener = pushListener;
    this.#socket = openSocket(node, options)
      .on("data", (chunk: Buffer) => this.#receiveChunk(chunk))
      .on("error", (error) => this.close(error))
      .on("close", () => this.close(new Error("the server closed the connection")));
  }

  /** Whether the connection was closed by a TLS error that a retry would repeat. */
  get hasPermanentTlsError(): boolean {
    const code = this.closeReason?.code ?? "";
    const certificateError: unknown = (this.#socket as tls.TLSSocket).authorizationError;
    return code.startsWith("ERR_SSL_") || code === certificateError;
  }

  send(call: Call) {
    if (this.closeReason) return call.onComplete(this.closeReason);
    while (this.calls.has(call.id)) call.assignNextId();
    this.calls.set(call.id, call);
    call.sendCount++;
    call.endOffset = this.#queuedOffset += call.frame.length;
    call.idleMs = -1;
    if (this.#outputFrames.push(call.frame) === 1) process.nextTick(this.#flushOutput);
    this.#outputBytes += call.frame.length;
    if (this.#outputBytes >= EARLY_FLUSH_BYTES) this.#flushOutput();
  }

  /**
   * A call has made progress since the last invocation if its `endOffset` exceeds the result: it or
   * an earlier call was being uploaded, an earlier call got its reply, or a frame is arriving.
   */
  takeProgressOffset(): number {
    const sentOffset = this.#writtenOffset - this.#socket.writableLength;
    const uploadOffset = this.#uploadProgress.addSample(
      sentOffset,
      sentOffset < this.#queuedOffset,
    );
    const isReceivingFrame = this.#hasReceivedBytes && !this.#hasReceivedFrame;
    const offset = isReceivingFrame ? 0 : Math.min(uploadOffset, this.#minAnsweredOffset);
    this.#minAnsweredOffset = Infinity;
    this.#hasReceivedBytes = this.#hasReceivedFrame = false;
    return offset;
  }

  /** Closes the socket immediately, and passes the calls without a reply to `onClosed`. */
  close(reason: Error) {
    if (this.closeReason) return;
    this.closeReason = reason;
    this.#socket.destroy();
    const calls = [...this.calls.values()];
    this.calls.clear();
    this.onClosed(reason, calls);
  }

  #flushOutput = () => {
    if (this.closeReason || !this.#outputBytes) return;
    const output = Buffer.concat(this.#outputFrames, this.#outputBytes);
    for (let offset = 0; offset < output.length; offset += MAX_WRITE_BYTES)
      this.#unwrittenChunks.push(output.subarray(offset, offset + MAX_WRITE_BYTES));
    this.#outputFrames = [];
    this.#outputBytes = 0;
    this.#socket.ref();
    this.#writeChunks();
  };

  #writeChunks = () => {
    const socket = this.#socket;
    while (
      this.#unwrittenChunks.length &&
      socket.writableLength < MAX_WRITE_BYTES &&
      !this.closeReason
    ) {
      const chunk = this.#unwrittenChunks.shift()!;
      this.#writtenOffset += chunk.length;
      socket.write(chunk, this.#writeChunks);
    }
  };

  #receiveChunk(chunk: Buffer) {
    // A server at `maxclients` sends a RESP error.
    if (!this.#hasReceivedFirstChunk && chunk[0] === RESP_ERROR_PREFIX)
      return this.close(new Error(chunk.toString("utf8", 1, 200).trim()));
    this.#hasReceivedFirstChunk = this.#hasReceivedBytes = true;
    try {
      const frames = this.#framer.pushChunk(chunk);
      this.#hasReceivedFrame ||= !!frames;
      if (frames) for (const frame of decodeFrames(frames)) this.#dispatchFrame(frame);
    } catch (error) {
      this.close(new Error(`the server sent an invalid frame: ${String(error)}`));
    }
    if (!this.calls.size && !this.#pushListener.isListening) this.#socket.unref();
  }

  #dispatchFrame(frame: unknown[]) {
    if (frame[0] === REPLY_FRAME_TYPE) {
      const call = this.calls.get(frame[1] as number);
      const error = frame[2] as [string, string] | null;
      this.calls.delete(frame[1] as number);
      if (call && call.endOffset < this.#minAnsweredOffset)
        this.#minAnsweredOffset = call.endOffset;
      if (!error && !this.isDraining) call?.onComplete(null, frame[3]);
      else if (call) this.onSlowPathReply(call, error && new ServerError(...error), frame[3]);
    } else if (!Array.isArray(frame[2])) {
      throw new TypeError("a frame is neither a reply nor a push");
    } else if (frame[1] === "error") {
      this.close(new Error(frame[2].join(" ")));
    } else {
      this.#pushListener.deliverPush(frame[1] as string, frame[2]);
    }
  }
}
