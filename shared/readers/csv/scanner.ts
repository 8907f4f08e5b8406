import { BadFileError } from '../../core/errors.js';
import type { FormatOptions } from '../../core/format-options.js';
import { kernels, type Address } from '../../core/kernels.js';
import { limitSetting, type Limits } from '../../core/limits.js';
import { bytesAt, copyIn, reserve, wordsAt } from '../../core/workspace.js';
import { LF } from '../json/scanner.js';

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

/**
 * Points the kernels at `bytes[start..limit)`, which must end with a line. It lasts only as long as its workspace.
 * `origin` is given when the text is in the workspace already.
 */
export class Scanner {
  /** The address that the first of all the bytes would have. */
  readonly origin: Address;
  /** Where each field of the last record starts and ends. */
  private readonly offsets: Address;

  constructor(
    private readonly bytes: Uint8Array,
    { start, limit, origin }: { start: number; limit: number; origin?: Address },
    delimiter: string,
    { quote = '"', escape = '', comment = '', footer = '', padsShortRows = false }: FormatOptions,
    private readonly maxFields: number,
  ) {
    this.origin = origin ?? copyIn(bytes.subarray(start, limit)) - start;
    bytesAt(this.origin + start - 1, this.origin + start)[0] = LF;
    this.offsets = reserve(8 * maxFields);
    kernels.attachText(this.origin, limit);
    kernels.setDialect(...loadText(delimiter), byteOf(quote), escape === quote ? -1 : byteOf(escape));
    kernels.setRowRules(...loadText(comment), ...loadText(footer), padsShortRows);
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

  /** Of the record just scanned, as far as there is room for them. It cannot be scanned again afterwards. */
  fieldsOf({ count }: ScannedRecord): string[] {
    const offsets = wordsAt(this.offsets, 2 * Math.min(count, this.maxFields));
    return Array.from({ length: offsets.length / 2 }, (_, field) => {
      const [start, end] = [offsets[2 * field], offsets[2 * field + 1]];
      const first = this.origin + start;
      return textOf(bytesAt(first, end >= 0 ? this.origin + end : kernels.unescapeField(first, this.origin + ~end)));
    });
  }

  /** The same, but the fields that have no room of their own are kept as one. */
  allFieldsOf(record: ScannedRecord): string[] {
    const fields = this.fieldsOf(record);
    if (record.count <= this.maxFields) return fields;
    const [lastStart] = wordsAt(this.offsets + 8 * (this.maxFields - 1), 1);
    return fields.with(-1, textOf(this.bytes.subarray(lastStart, record.next)).trimEnd());
  }
}

function loadText(text: string): [Address, number] {
  const bytes = Buffer.from(text);
  return [copyIn(bytes), bytes.length];
}

function byteOf(character: string): number {
  return character === '' ? -1 : character.charCodeAt(0);
}

function textOf(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
}

/** The settings that would read a quote which does not follow the rules. */
export const QUOTE_REMEDY =
  'If quotes are plain text in this file, set format.quote to none. If a backslash stands before them, set ' +
  'format.escape to "\\\\". Otherwise the value needs quotes around it, and each quote inside it doubled ("").';

export function unclosedQuote(line: number): BadFileError {
  const message =
    'A quote that opens in this record is not closed, so the lines after it cannot be told apart. ' + QUOTE_REMEDY;
  return new BadFileError('unclosed_quote', message, { line });
}

export function recordTooLarge(line: number, { maxRecordBytes }: Limits): BadFileError {
  const message =
    `The record is longer than ${maxRecordBytes} bytes. Look for an unclosed quote or missing line ends, ` +
    `or raise ${limitSetting('maxRecordBytes')}.`;
  return new BadFileError('record_too_large', message, { line });
}
