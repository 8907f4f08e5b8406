import { BadFileError } from '../../core/errors.js';
import { kernels, type Address } from '../../core/kernels.js';
import { limitSetting, type Limits } from '../../core/limits.js';
import { copyIn, reserve, wordsAt } from '../../core/workspace.js';

export interface ScannedRecord {
  /** How many fields it has, and how many up to the last that is not empty. */
  count: number;
  extent: number;
  /** Where the next record starts. */
  next: number;
  lineCount: number;
  /** Whether text follows a closing quote in it. */
  hasStrayQuote: boolean;
  /** Whether that happens in a field of several lines, which is how a quote that was never closed shows itself. */
  hasRunawayQuote: boolean;
}

/** Points the kernels at `bytes[start..limit)`, which must end with a line. It lasts only as long as its workspace. */
export class Scanner {
  /** The address that the first of all the bytes would have. */
  readonly origin: Address;
  private readonly text: Buffer;
  /** Where each field of the last record starts and ends. */
  private readonly offsets: Address;

  constructor(
    bytes: Uint8Array,
    { start, limit }: { start: number; limit: number },
    delimiter: number,
    private readonly maxFields: number,
  ) {
    this.text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    this.origin = copyIn(bytes.subarray(start, limit)) - start;
    this.offsets = reserve(8 * maxFields);
    kernels.attachText(this.origin, limit, delimiter);
  }

  /** Undefined if a quote is still open at the limit. */
  scan(from: number): ScannedRecord | undefined {
    const count = kernels.scanRecord(from, this.offsets, 4, this.maxFields);
    if (count < 0) return undefined;
    return {
      count,
      extent: kernels.extent.value,
      next: kernels.nextRecord.value,
      lineCount: kernels.lineCount.value,
      hasStrayQuote: kernels.hasStrayQuote.value === 1,
      hasRunawayQuote: kernels.hasRunawayQuote.value === 1,
    };
  }

  /** Of the record just scanned, as far as there is room for them. */
  fieldsOf({ count }: ScannedRecord): string[] {
    const offsets = wordsAt(this.offsets, 2 * Math.min(count, this.maxFields));
    return Array.from({ length: offsets.length / 2 }, (_, field) => {
      const [start, end] = [offsets[2 * field], offsets[2 * field + 1]];
      if (end >= 0) return this.text.toString('utf8', start, end);
      return this.text.toString('utf8', start, ~end).replaceAll('""', '"');
    });
  }

  /** The same, but the fields that have no room of their own are kept as one. */
  allFieldsOf(record: ScannedRecord): string[] {
    const fields = this.fieldsOf(record);
    if (record.count <= this.maxFields) return fields;
    const [lastStart] = wordsAt(this.offsets + 8 * (this.maxFields - 1), 1);
    return fields.with(-1, this.text.toString('utf8', lastStart, record.next).trimEnd());
  }
}

export function unclosedQuote(line: number): BadFileError {
  const message =
    'A quote that opens in this record is not closed, so the lines after it cannot be told apart. ' +
    'Close the quote, and write a quote inside a value as two ("").';
  return new BadFileError('unclosed_quote', message, { line });
}

export function recordTooLarge(line: number, { maxRecordBytes }: Limits): BadFileError {
  const message =
    `The record is longer than ${maxRecordBytes} bytes. Look for an unclosed quote or missing line ends, ` +
    `or raise ${limitSetting('maxRecordBytes')}.`;
  return new BadFileError('record_too_large', message, { line });
}
