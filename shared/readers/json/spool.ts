import { MB } from '../../core/limits.js';
import type { Scratch, ScratchFile } from '../../core/ports/bytes.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { BATCH_ROWS } from './record-parser.js';
import { COMMA } from './scanner.js';

/** Up to a batch of JSON values, each followed by a comma, as the fast path expects in an array. */
export interface Page {
  text: Uint8Array;
  /** Where each value ends, after its comma. */
  ends: Float64Array;
  lines: Float64Array;
  /** How many rows the file had given when each value ended. */
  rowsSoFar: Float64Array;
}

interface Stored {
  count: number;
  rowsSoFar: number;
  /** The page, or its range in the scratch file. */
  place: Uint8Array | [start: number, end: number];
}

const MOST_BYTES_IN_MEMORY = 2 * MB;
const NUMBER_BYTES = 3 * Float64Array.BYTES_PER_ELEMENT;

/** A queue of JSON values that wait for the end of their record. It goes to local disk when it grows long. */
export class Spool {
  private readonly text = new TextBuffer();
  private readonly numbers = new Float64Array(3 * BATCH_ROWS);
  private count = 0;
  private readonly pages: Stored[] = [];
  private file: ScratchFile | undefined;

  constructor(private readonly scratch: Scratch) {}

  add(bytes: Uint8Array, start: number, end: number, line: number, rowsSoFar: number): void {
    const { text, numbers } = this;
    text.copy(bytes, start, end);
    text.byte(COMMA);
    numbers[this.count] = text.length;
    numbers[BATCH_ROWS + this.count] = line;
    numbers[2 * BATCH_ROWS + this.count] = rowsSoFar;
    if (++this.count === BATCH_ROWS) this.seal();
  }

  /** Ends the page that is being filled, so that it can be taken. */
  seal(): void {
    const { text, numbers, count } = this;
    if (count === 0) return;
    const place = Buffer.allocUnsafeSlow(count * NUMBER_BYTES + text.length);
    const packed = new Float64Array(place.buffer, 0, 3 * count);
    for (const part of [0, 1, 2])
      packed.set(numbers.subarray(part * BATCH_ROWS, part * BATCH_ROWS + count), part * count);
    text.bytes.copy(place, count * NUMBER_BYTES, 0, text.length);
    this.pages.push({ count, rowsSoFar: packed[3 * count - 1], place });
    this.count = text.length = 0;
  }

  /** The oldest page, unless it has values that came after the first `rows` rows. */
  async take(rows = Infinity): Promise<Page | undefined> {
    if (this.pages.length === 0 || this.pages[0].rowsSoFar > rows) return undefined;
    const { count, place } = this.pages.shift() as Stored;
    const bytes = Array.isArray(place) ? await (this.file as ScratchFile).read(...place) : place;
    // Copied, since what is read from disk need not be aligned.
    const numbers = new Float64Array(new Uint8Array(bytes.subarray(0, count * NUMBER_BYTES)).buffer);
    const [ends, lines, rowsSoFar] = [0, 1, 2].map((part) => numbers.subarray(part * count, (part + 1) * count));
    return { text: bytes.subarray(count * NUMBER_BYTES), ends, lines, rowsSoFar };
  }

  /** Call once all that can be taken has been. */
  async spill(): Promise<void> {
    const held = this.pages.slice(this.pages.findLastIndex(({ place }) => Array.isArray(place)) + 1);
    if (held.length === this.pages.length) await this.discard();
    if (held.reduce((size, { place }) => size + place.length, 0) <= MOST_BYTES_IN_MEMORY) return;
    const file = (this.file ??= await this.scratch.create());
    for (const page of held) {
      const start = file.size;
      await file.append(page.place as Uint8Array);
      page.place = [start, file.size];
    }
  }

  async discard(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await file?.discard();
  }
}
