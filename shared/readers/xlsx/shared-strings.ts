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
const SPILL_READ_BYTES = 64 * 1024;

/**
 * The workbook's table of texts. Excel numbers them in order of first use, so those that recur are early and stay in
 * memory, and the rest are spilled to disk and mostly read back in order.
 */
export class SharedStrings {
  private count = 0;
  /** String i is at [offsets[i], offsets[i + 1]) of the resident text followed by the spilled. */
  private offsets = new Uint32Array(1024);
  private readonly resident = new TextBuffer();
  private spill: ScratchFile | undefined;
  private owed: { index: number; to: number }[] = [];

  constructor(
    private readonly options: ReadOptions,
    private readonly residentBytes: number = 32 * MB,
  ) {}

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
      this.owed.push({ index, to: out.length });
      out.reserve(end - start);
      out.length += end - start;
    }
    return true;
  }

  async settle(out: TextBuffer): Promise<void> {
    const { spill, owed } = this;
    if (!spill) return;
    this.owed = [];
    let block: Uint8Array = new Uint8Array(0);
    let blockStart = 0;
    for (const { index, to } of owed.sort((a, b) => a.index - b.index)) {
      const start = this.offsets[index] - this.resident.length;
      const end = this.offsets[index + 1] - this.resident.length;
      if (end > blockStart + block.length) {
        blockStart = start;
        block = await spill.read(start, Math.max(end, Math.min(spill.size, start + SPILL_READ_BYTES)));
      }
      out.bytes.set(block.subarray(start - blockStart, end - blockStart), to);
    }
  }

  async discard(): Promise<void> {
    await this.spill?.discard();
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
