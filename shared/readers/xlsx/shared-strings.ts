import { BadFileError } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import type { ScratchFile } from '../../core/ports/bytes.js';
import { TextBuffer } from '../../core/text-buffer.js';
import { checkRecordSize, type ReadOptions, type Archive } from '../records.js';
import { StringItem, trimFrom } from './cell-text.js';
import { nameCode, Token, XmlScanner } from './xml-scanner.js';

const ITEM = nameCode('si');
/** Each string costs four bytes of memory wherever its text is. */
const MAX_STRINGS = 2 ** 24;
const MAX_TEXT_BYTES = 2 ** 32 - 1;
const PAGE_BYTES = 256 * 1024;
/** Reading is wasteful once it takes this many times the text that is wanted, after the first few pages. */
const MAX_WASTE = 4;
const FREE_PAGES = 4;
/** The memory that a place takes. */
const PLACE_BYTES = 32;

/** The strings that are still to be read from one page of the spilled text. */
interface OwedPage {
  start: number;
  end: number;
  /** Three numbers for each: its index, which of the outputs it goes to, and where. */
  places: number[];
}

/**
 * The workbook's table of texts. Excel numbers them in order of first use, so those that recur are early and stay in
 * memory, and the rest are spilled to disk and mostly read back in order. Other writers sort or shuffle them, and the
 * caller then asks for many at once, so that one reading of the disk serves them all.
 */
export class SharedStrings {
  private count = 0;
  /** String i is at [offsets[i], offsets[i + 1]) of the resident text followed by the spilled. */
  private offsets = new Uint32Array(1024);
  private readonly resident = new TextBuffer();
  private spill: ScratchFile | undefined;
  private readonly owed = new Map<number, OwedPage>();
  private outputs: TextBuffer[] = [];
  private owedCount = 0;
  private owedBytes = 0;
  private readonly room = new TextBuffer();

  constructor(
    private readonly options: ReadOptions,
    private readonly residentBytes: number = 32 * MB,
  ) {}

  /** Whether `settle` would read far more than it needs. */
  get isScattered(): boolean {
    return (this.owed.size - FREE_PAGES) * PAGE_BYTES > MAX_WASTE * this.owedBytes;
  }

  /** What it takes to remember the strings that are owed. */
  get memoryBytes(): number {
    return PLACE_BYTES * this.owedCount;
  }

  async load(zip: Archive, part: string): Promise<void> {
    const chunks = zip.stream(part)[Symbol.asyncIterator]();
    const xml = new XmlScanner(chunks, part, this.options.limits);
    const item = new StringItem();
    const text = new TextBuffer();
    try {
      while (await xml.refill()) await this.store(text, this.scan(xml, item, text));
    } finally {
      await chunks.return?.();
    }
  }

  /** Appends a string, or for a spilled one leaves room that `settle` fills. False when there is no such string. */
  write(index: number, out: TextBuffer): boolean {
    if (!(index >= 0 && index < this.count)) return false;
    const start = this.offsets[index];
    const end = this.offsets[index + 1];
    if (end <= this.resident.length) {
      out.copy(this.resident.bytes, start, end);
    } else if (end > start) {
      this.owe(index, out);
      out.reserve(end - start);
      out.length += end - start;
    }
    return true;
  }

  async settle(): Promise<void> {
    const { spill, offsets, outputs, room } = this;
    for (const [, { start, end, places }] of [...this.owed].sort((a, b) => a[0] - b[0])) {
      room.reserve(end - start);
      const read = await spill!.read(start - this.resident.length, end - this.resident.length, room.bytes);
      // A plain array makes subarrays faster than a Buffer does.
      const text = new Uint8Array(read.buffer, read.byteOffset, read.length);
      for (let at = 0; at < places.length; at += 3) {
        const index = places[at];
        outputs[places[at + 1]].bytes.set(
          text.subarray(offsets[index] - start, offsets[index + 1] - start),
          places[at + 2],
        );
      }
    }
    this.owed.clear();
    this.outputs = [];
    this.owedCount = this.owedBytes = 0;
  }

  async discard(): Promise<void> {
    await this.spill?.discard();
  }

  private owe(index: number, out: TextBuffer): void {
    const [start, end] = [this.offsets[index], this.offsets[index + 1]];
    const number = Math.floor(start / PAGE_BYTES);
    let page = this.owed.get(number);
    if (!page) this.owed.set(number, (page = { start, end, places: [] }));
    page.start = Math.min(page.start, start);
    page.end = Math.max(page.end, end);
    if (this.outputs.at(-1) !== out) this.outputs.push(out);
    page.places.push(index, this.outputs.length - 1, out.length);
    this.owedCount++;
    this.owedBytes += end - start;
  }

  /** Returns how much of `text` belongs to items that have ended. */
  private scan(xml: XmlScanner, item: StringItem, text: TextBuffer): number {
    let whole = 0;
    for (let token = xml.next(); token !== Token.More; token = xml.next()) {
      if (token !== Token.Close || xml.name !== ITEM) {
        item.take(token, xml, text);
        continue;
      }
      trimFrom(text, whole);
      this.add(text.length - whole);
      whole = text.length;
    }
    checkRecordSize(text.length - whole, this.options.limits);
    return whole;
  }

  private add(length: number): void {
    const end = this.offsets[this.count] + length;
    if (this.count + 1 === MAX_STRINGS || end > MAX_TEXT_BYTES) {
      const message = `The workbook has more than ${MAX_STRINGS} different texts, or 4 GB of them. Send it as CSV.`;
      throw new BadFileError('file_too_large', message);
    }
    if (++this.count === this.offsets.length) {
      const grown = new Uint32Array(this.count * 2);
      grown.set(this.offsets);
      this.offsets = grown;
    }
    this.offsets[this.count] = end;
  }

  private async store(text: TextBuffer, whole: number): Promise<void> {
    if (this.resident.length + whole > this.residentBytes) this.spill ??= await this.options.scratch.create();
    if (this.spill) await this.spill.append(text.bytes.subarray(0, whole));
    else this.resident.copy(text.bytes, 0, whole);
    text.bytes.copyWithin(0, whole, text.length);
    text.length -= whole;
  }
}
