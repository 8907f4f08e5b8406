import { createHash } from 'node:crypto';
import { InfraError } from '../core/errors.js';
import type { FileSource } from '../core/ports/bytes.js';

/** A source that hashes each of its bytes once, however often it is streamed, and checks each stream's size. */
export class HashedSource implements FileSource {
  readonly name: string;
  readonly size: number;
  /** How far the latest stream has come. */
  position = 0;
  private readonly hash = createHash('sha256');
  private hashed = 0;
  private reachedEnd = false;
  private failure: { error: unknown } | undefined;
  private readonly streams: AsyncGenerator<Uint8Array, void>[] = [];

  constructor(
    private readonly source: FileSource,
    private readonly signal?: AbortSignal,
  ) {
    this.name = source.name;
    this.size = source.size;
  }

  /** A reader that stops early leaves the stream open, so that `digest` can finish it rather than start again. */
  stream(): AsyncIterable<Uint8Array> {
    const chunks = this.open();
    return { [Symbol.asyncIterator]: () => ({ next: () => chunks.next() }) };
  }

  /** An error in fetching the bytes is not the file's fault, even if a reader then called the file corrupt. */
  throwIfFailed(): void {
    if (this.failure) throw this.failure.error;
  }

  /** Reads whatever the readers left unread. */
  async digest(): Promise<string> {
    const chunks = this.streams.at(-1) ?? this.open();
    while (!this.reachedEnd && !this.failure) await chunks.next();
    this.throwIfFailed();
    return this.hash.digest('hex');
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.streams.splice(0).map((chunks) => chunks.return()));
  }

  private open(): AsyncGenerator<Uint8Array, void> {
    const chunks = this.read();
    this.streams.push(chunks);
    return chunks;
  }

  private async *read(): AsyncGenerator<Uint8Array, void> {
    let position = 0;
    try {
      for await (const chunk of this.source.stream()) {
        this.signal?.throwIfAborted();
        const end = position + chunk.length;
        if (end > this.size) throw this.wrongSize(end);
        if (end > this.hashed) this.hash.update(chunk.subarray(this.hashed - position));
        this.hashed = Math.max(this.hashed, end);
        this.position = position = end;
        yield chunk;
      }
      if (position < this.size) throw this.wrongSize(position);
      this.reachedEnd = true;
    } catch (error) {
      this.failure ??= { error };
      throw error;
    }
  }

  private wrongSize(read: number): InfraError {
    const message = `Reading ${this.name} gave ${read} bytes, but its size is ${this.size}. Try again.`;
    return new InfraError('size_mismatch', message);
  }
}
