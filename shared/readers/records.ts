import type { ColumnType } from '../core/column-type.js';
import { BadFileError } from '../core/errors.js';
import type { FormatOptions, Position } from '../core/format-options.js';
import { limitSetting, type Limits } from '../core/limits.js';
import type { Scratch } from '../core/ports/bytes.js';
import type { Secrets } from '../core/ports/secrets.js';
import type { Problem } from '../core/report.js';
import type { ByteQueue } from './byte-queue.js';

/** A column that the contract asks for. */
export interface WantedColumn {
  /** Its name first, then its other spellings. */
  names: string[];
  /** Keys that lead into nested JSON. */
  path?: string[];
  /** Paths, of which the first with a value counts. */
  firstOf?: string[][];
  /** With `firstOf`: the words that are no value. */
  nulls?: string[];
  /** Only a name that this matches can be the column's, however alike another is. */
  only?: RegExp;
  /** Binds it to a field, whatever the header says. Formats whose values have keys take no notice. */
  position?: Position;
  /** Whether its type is string, so that a fixed-width line may end inside it. */
  isText?: boolean;
  /** Among other things, it tells a typed file which of its bytes are wanted as hex, and not as text. */
  type?: ColumnType;
}

/** The code of a BadFileError that is no verdict: the file is to be read again, in the next of its encodings. */
export const NEXT_ENCODING = 'next_encoding';

/** A source's `decrypt`, which names secrets, and where to find them. */
export interface Decryption {
  pgpKey: string;
  signedBy?: string;
  secrets?: Pick<Secrets, 'get'>;
  /** Set by the reader, if the whole file was one message: the hash of what it held. */
  contentSha256?: string;
}

export interface ReadOptions {
  /** Empty when a contract is being inferred: the reader then finds the header by its shape. */
  wanted: WantedColumn[];
  /** Of the wanted columns. When they are given, a typed file may answer with binary cells. */
  types?: ColumnType[];
  format: FormatOptions;
  /** A glob for the members of an archive that are read. */
  member?: string;
  /** Lets a header repeat a name that no wanted column has, and a file with no header have more fields than those. */
  allowsOtherColumns?: boolean;
  /** Whether the file can take the place of rows that it does not hold, so that an error reply must never pass. */
  mayRemoveRows?: boolean;
  /** While nested types are inferred: a lone JSON object with an `id` is a record, whatever lists it holds. */
  keepsLists?: boolean;
  limits: Limits;
  scratch: Scratch;
  decryption?: Decryption;
  /**
   * By member, how many of the encodings to try have failed. The readers add to it and throw NEXT_ENCODING, and the
   * caller starts again with the same map. A caller that cannot start again leaves it out, at the cost of one more read.
   */
  failedEncodings?: Map<string | undefined, number>;
  warn(warning: Problem): void;
}

/** A zip or tar archive. */
export interface Archive {
  /** Its files, without its folders, in the archive's order. */
  names: string[];
  /** The member's bytes. A zip's length and CRC are checked when they end. */
  stream(name: string): AsyncIterable<Uint8Array>;
}

/** A file once it is out of its containers. */
export interface Part {
  /** Its path through the archives that hold it. */
  member: string | undefined;
  /** Its first bytes, as Latin-1 text. They are still in `input`. */
  head: string;
  input: ByteQueue;
  /** In place of `input`, for a zip archive that is a workbook. */
  workbook?: Archive;
  /** For a format that decompresses its own blocks. */
  budget: { grow(bytes: number): void };
  options: ReadOptions;
}

/** What a format knows of a cell beyond its text. */
export const CellKind = {
  /** Spelt as a person or an export wrote it, so the file's dialect and null words apply. */
  Text: 0,
  /** Null, or a key that the record lacks. */
  Null: 1,
  /** A typed number: an optional minus, digits, a decimal point, an exponent; or NaN, Infinity, -Infinity. */
  Number: 2,
  /** `true` or `false`. */
  Boolean: 3,
  /** A typed date or time in ISO 8601, with `Z` when it is an instant. */
  Temporal: 4,
  /** A nested object or array, as JSON text. */
  Nested: 5,
  /** A value that the file itself marks as broken, such as a spreadsheet's #REF!. No column accepts it. */
  Error: 6,
} as const;

/** How a typed file's numbers or times are kept, where they can go into their column without being spelt. */
export interface BinaryForm {
  /** Integers are in two's complement. A float has the column's own width. */
  layout: 'little-endian' | 'big-endian' | 'float';
  /** Cells have this many bytes, and lie end to end. */
  width: number;
  /** The power of ten that turns an integer into the column's unit. */
  shift: number;
  /** The CellKind of those that are not null. */
  kind: number;
  /** The text that the cell would otherwise have had. */
  spell(bytes: Uint8Array, start: number): string;
}

/** One column of the file. Row i is the valid UTF-8 text `bytes[starts[i]..ends[i])`, unquoted and unescaped. */
export interface CellColumn {
  /** As the file spells it. */
  name: string;
  /** Of a field of the record around the row, while a contract is inferred. */
  path?: string[];
  /** Its index in `ReadOptions.wanted`, or -1. */
  wanted: number;
  /** The line of the header, or of the first record that has this key. */
  firstLine: number;
  /** Set on a field that the contract leaves out on purpose, so that it is no unknown column. */
  isIgnored?: boolean;
  /** Set on the field that `format.records` names. */
  isRecordType?: boolean;
  bytes: Uint8Array;
  starts: Int32Array;
  ends: Int32Array;
  /** A CellKind per row; undefined when every cell is Text. */
  kinds: Uint8Array | undefined;
  /** Why its Error cells are such, where the file did not mark them: they have no text, or a path cannot enter them. */
  errorCause?: 'no_text' | 'path';
  /** The type that the file's own schema gives it, in a format that has one. */
  declaredType?: ColumnType;
  /** Set on Parquet's bytes with no annotation, which old writers use for text. */
  isBytes?: boolean;
  /** When the cells are not text. Only a reader that was given `types` sets it. */
  binary?: BinaryForm;
}

/** A record that does not have the table's shape: a wrong field count, a junk line, a trailer, broken JSON. */
export interface MisshapenRecord {
  problem: Problem & { line: number };
  fields: string[];
}

/**
 * What every format is read into. Buffers are reused: a batch is valid until the next is asked for. Columns can
 * differ between batches (a late JSON key, the next zip member), and a table with a header but no rows gives one
 * empty batch.
 */
export interface RecordBatch {
  /** The member of a zip archive. */
  member?: string;
  /** The sheet of a workbook. */
  sheet?: string;
  /** Of delimited text only. It hints at the file's decimal mark. */
  delimiter?: string;
  rowCount: number;
  lines: Float64Array;
  columns: CellColumn[];
  /** Not counted in `rowCount`. */
  misshapen: MisshapenRecord[];
  /** Whether all records have their fields in one order, as in CSV, and not under keys or a schema. */
  isGrid?: boolean;
  /** In JSON: the key of the list that was taken for the records, when the contract names none. */
  guessedList?: string;
  /** How many records the reader left out, such as a footer's. */
  skipped?: number;
}

/** For formats with typed rows. In CSV and JSON the likely cause is another, and so is the remedy. */
export function rowTooLarge({ maxRecordBytes }: Limits, line?: number): BadFileError {
  const message = `A row holds more than ${maxRecordBytes} bytes. Shorten it, or raise ${limitSetting('maxRecordBytes')}.`;
  return new BadFileError('record_too_large', message, { line });
}

export function checkRecordSize(size: number, limits: Limits, line?: number): void {
  if (size > limits.maxRecordBytes) throw rowTooLarge(limits, line);
}

/** With `format.sheets`, a line number means nothing without its sheet, so reports name the sheet as a member. */
export function withSheetAsMember(batch: RecordBatch, { sheets }: FormatOptions): RecordBatch {
  if (sheets === undefined || batch.sheet === undefined) return batch;
  return { ...batch, member: batch.member === undefined ? batch.sheet : `${batch.member}/${batch.sheet}` };
}

/** Puts the member's name on a refusal that comes while it is read. */
export async function* namingMember<T>(member: string | undefined, items: AsyncIterable<T>): AsyncGenerator<T, void> {
  try {
    yield* items;
  } catch (error) {
    if (member === undefined || !(error instanceof BadFileError) || error.where.member === member) throw error;
    const path = error.where.member === undefined ? member : `${member}/${error.where.member}`;
    throw new BadFileError(error.code, error.message, { ...error.where, member: path }, { cause: error });
  }
}
