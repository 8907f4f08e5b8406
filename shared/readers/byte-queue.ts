const NOTHING = new Uint8Array(0);

/** A stream of chunks, read in pieces of the caller's choosing. Whoever makes one must close it. */
export class ByteQueue {
  private readonly chunks: AsyncIterator<Uint8Array>;
  private held: Uint8Array = NOTHING;

  constructor(chunks: AsyncIterable<Uint8Array>) {
    this.chunks = chunks[Symbol.asyncIterator]();
  }

  /** The next `count` bytes, or fewer at the end, without consuming them. */
  async peek(count: number): Promise<Buffer> {
    const parts = this.held.length > 0 ? [this.held] : [];
    for (let size = this.held.length; size < count;) {
      const next = await this.chunks.next();
      if (next.done) break;
      parts.push(next.value);
      size += next.value.length;
    }
    this.held = parts.length === 1 ? parts[0] : Buffer.concat(parts);
    return Buffer.from(this.held.buffer, this.held.byteOffset, Math.min(count, this.held.length));
  }

  /** The next `count` bytes, or fewer at the end. */
  async take(count: number): Promise<Buffer> {
    const bytes = await this.peek(count);
    this.held = this.held.subarray(bytes.length);
    return bytes;
  }

  /** From 1 to `count` bytes, or none at the end. Never copies. */
  async takeUpTo(count: number): Promise<Buffer> {
    await this.peek(1);
    return this.take(Math.min(count, this.held.length));
  }

  async *rest(): AsyncGenerator<Uint8Array> {
    for (let bytes; (bytes = await this.takeUpTo(Infinity)).length > 0;) yield bytes;
  }

  async drain(): Promise<void> {
    while (!(await this.chunks.next()).done);
  }

  async close(): Promise<void> {
    await this.chunks.return?.();
  }
}
