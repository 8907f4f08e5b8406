import { ByteQueue } from '../byte-queue.js';
import { countLineEnds, CR, LF, TextFault } from '../lines.js';

const SPACE = 0x20;
const CTRL_Z = 0x1a;
/** A small file needs no more, and a megabyte for each would keep the garbage collector busy. */
const FIRST_ROOM = 16 * 1024;

/** The part of the text that is being read, in a buffer of its own so that quotes can be unescaped in place. */
export class TextWindow {
  bytes: Uint8Array;
  /** Where the first unread record starts, and its line. */
  start = 0;
  line = 1;
  /** The end of the last whole line. */
  limit = 0;
  end = 0;
  /** Whether the text ends at `end`. Its last line is then whole. */
  isLast = false;

  private readonly input: ByteQueue;

  constructor(
    utf8: AsyncIterable<Uint8Array>,
    private capacity: number,
  ) {
    this.input = new ByteQueue(utf8);
    this.bytes = allocate(Math.min(capacity, FIRST_ROOM));
  }

  /** Drops what was read and fills the rest. It doubles for a long record, so rescanning that record stays linear. */
  async advance(): Promise<void> {
    this.bytes.copyWithin(0, this.start, this.end);
    this.end -= this.start;
    this.start = 0;
    if (2 * this.end > this.capacity) this.capacity *= 2;
    await this.fill();
    if (this.isLast) this.finishLastLine();
    this.limit = this.lastLineEnd();
  }

  /** Takes effect at the next `advance`. */
  wantCapacity(size: number): void {
    this.capacity = Math.max(this.capacity, size);
  }

  /** The end of a line about `size` bytes on, or the limit. */
  lineEndAfter(size: number): number {
    const found = this.bytes.subarray(0, this.limit).indexOf(LF, this.start + size);
    return found < 0 ? this.limit : found + 1;
  }

  /** Reads on to the end, since checksums come last, and counts the lines that are not blank. */
  async skipRest(): Promise<number> {
    let count = 0;
    for (let isBlank = true; ; await this.advance()) {
      for (const byte of this.bytes.subarray(this.start, this.end)) {
        if (isBlank && byte > SPACE) count++;
        isBlank = byte === LF || byte === CR || (isBlank && byte <= SPACE);
      }
      if (this.isLast) return count;
      this.line += countLineEnds(this.bytes.subarray(this.start, this.end));
      this.start = this.end;
    }
  }

  close(): Promise<void> {
    return this.input.close();
  }

  private async fill(): Promise<void> {
    try {
      while (this.end < this.capacity && !this.isLast) {
        const chunk = await this.input.takeUpTo(this.capacity - this.end);
        if (this.end + chunk.length >= this.bytes.length) this.grow();
        this.bytes.set(chunk, this.end);
        this.end += chunk.length;
        this.isLast = chunk.length === 0;
      }
    } catch (error) {
      if (!(error instanceof TextFault)) throw error;
      throw error.onLine(this.line + countLineEnds(this.bytes.subarray(0, this.end)));
    }
  }

  private grow(): void {
    const held = this.bytes.subarray(0, this.end);
    this.bytes = allocate(this.capacity);
    this.bytes.set(held);
  }

  /** Ctrl-Z is the end-of-file mark of DOS, which some exports still write. */
  private finishLastLine(): void {
    const last = this.bytes.subarray(0, this.end).findLastIndex((byte) => byte !== LF && byte !== CR);
    if (this.bytes[last] === CTRL_Z) this.end = last;
    while (this.bytes[this.end - 1] === CTRL_Z) this.end--;
    this.bytes[this.end++] = LF;
  }

  private lastLineEnd(): number {
    const { bytes, end } = this;
    // A CR at the very end may be half of a CRLF.
    let at = bytes[end - 1] === CR ? end - 1 : end;
    while (at > 0 && bytes[at - 1] !== LF && bytes[at - 1] !== CR) at--;
    return at;
  }
}

/** With room for the line end that the last line may lack. */
function allocate(capacity: number): Uint8Array {
  return new Uint8Array(capacity + 1);
}
