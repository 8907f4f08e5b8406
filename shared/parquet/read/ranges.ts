import type { RandomAccess } from '../../core/ports/bytes.js';

export interface ByteRange {
  start: number;
  end: number;
}

interface Fetched extends ByteRange {
  bytes: Uint8Array;
}

/** Below this, a second request costs more than the whole file. */
export const SMALL_FILE_BYTES = 128 * 1024;
/** Holds the footer, unless the file has hundreds of chunks. */
const TAIL_BYTES = 32 * 1024;
const MAX_GAP_BYTES = 8 * 1024;
const CONCURRENT_READS = 8;

/** Reads ranges of a file in few requests, starting with one for its tail. */
export class RangeReader implements RandomAccess {
  private constructor(
    private readonly file: RandomAccess,
    private readonly tail: Fetched,
  ) {}

  static async open(file: RandomAccess): Promise<RangeReader> {
    const start = file.size <= SMALL_FILE_BYTES ? 0 : file.size - TAIL_BYTES;
    return new RangeReader(file, { start, end: file.size, bytes: await file.read(start, file.size) });
  }

  get size(): number {
    return this.file.size;
  }

  async read(start: number, end: number): Promise<Uint8Array> {
    return start >= this.tail.start ? cut(this.tail, { start, end }) : this.file.read(start, end);
  }

  /** The bytes of each range, in the order given. */
  async readAll(ranges: ByteRange[]): Promise<Uint8Array[]> {
    const spans = coalesce(ranges);
    const fetched: Fetched[] = [];
    for (let at = 0; at < spans.length; at += CONCURRENT_READS) {
      const wave = spans.slice(at, at + CONCURRENT_READS);
      fetched.push(
        ...(await Promise.all(wave.map(async (span) => ({ ...span, bytes: await this.read(span.start, span.end) })))),
      );
    }
    return ranges.map((range) => cut(fetched[fetched.findIndex((span) => span.end >= range.end)], range));
  }
}

function coalesce(ranges: ByteRange[]): ByteRange[] {
  const spans: ByteRange[] = [];
  for (const { start, end } of ranges.toSorted((a, b) => a.start - b.start)) {
    const last = spans.at(-1);
    if (last && start - last.end <= MAX_GAP_BYTES) last.end = Math.max(last.end, end);
    else spans.push({ start, end });
  }
  return spans;
}

function cut(span: Fetched, { start, end }: ByteRange): Uint8Array {
  return span.bytes.subarray(start - span.start, end - span.start);
}
