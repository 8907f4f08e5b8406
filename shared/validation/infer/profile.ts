// The second pass over the samples: what each column's values could be.
import type { Contract } from '../../contract/model.js';
import { formatColumnType, isNestedType } from '../../core/column-type.js';
import type { FileSource } from '../../core/ports/bytes.js';
import { readRecords } from '../../readers/file/read-records.js';
import { CellKind, type CellColumn, type RecordBatch } from '../../readers/records.js';
import { readOptionsOf } from '../columns/binder.js';
import { patternsOf, SkippedRows } from '../rules/skipped-rows.js';
import { cellText, withoutRows } from '../values/cells.js';
import { DEFAULT_NULLS } from '../values/column-parser.js';
import type { DateOrder, DecimalMark } from '../values/dialect.js';
import { BooleanCandidate, MomentCandidate, NumberCandidate, CandidatePair } from './candidate-types.js';
import type { SampleOptions } from './draft.js';
import { ParseCandidates, Signs } from './spellings.js';
import type { Table } from './table.js';

/** A leading zero, a telephone's prefix, or a letter between digits: a number's value would not keep them. */
const CODE = /^\(?0\d|^\+\d[\d ]{7,}$|^\d{1,6}e\d+$/i;

/** One column of one sample. */
export class ColumnProfile {
  /** Cells that are neither empty nor a word for null. */
  valueCount = 0;
  hasNested = false;
  hasErrors = false;
  /** Whether the file's schema has it as bytes, which may or may not be text. */
  isBytes = false;
  /** The first value that parses as a number but is spelt as a code. */
  code: string | undefined;
  /** Whether a format that has numbers chose text for a value. */
  hasTypedText = false;
  hasTypedNumber = false;
  /** The types that the file's own schema gives it. */
  readonly declared = new Set<string | undefined>();
  readonly signs = new Signs();
  readonly parses = new ParseCandidates();
  readonly booleans = new BooleanCandidate();
  readonly numbers = new CandidatePair<DecimalMark, NumberCandidate>(['.', ','], (mark) => new NumberCandidate(mark));
  readonly moments: CandidatePair<DateOrder, MomentCandidate>;

  constructor(declaredOrder: DateOrder | undefined) {
    this.moments = new CandidatePair(['dmy', 'mdy'], (order) => new MomentCandidate(order, declaredOrder));
  }

  add(cells: CellColumn, { rowCount, lines, delimiter, isGrid, sheet }: RecordBatch, isXml: boolean): void {
    const type = cells.declaredType;
    this.declared.add(type && (isNestedType(type) ? 'json' : formatColumnType(type)));
    this.isBytes ||= cells.isBytes ?? false;
    const hasNumbers = delimiter === undefined && (!isGrid || sheet !== undefined) && !isXml;
    for (let row = 0; row < rowCount; row++)
      this.take(cellText(cells, row), cells.kinds?.[row] ?? CellKind.Text, lines[row], hasNumbers);
  }

  /** `hasNumbers` says that the format could have written a number as one. */
  take(cell: string, kind: number, line: number, hasNumbers: boolean): void {
    const text = cell.trim();
    this.hasErrors ||= kind === CellKind.Error;
    if (text === '' || kind === CellKind.Error || DEFAULT_NULLS.includes(text)) return;
    this.valueCount++;
    this.hasNested ||= kind === CellKind.Nested;
    this.hasTypedText ||= kind === CellKind.Text && hasNumbers;
    this.hasTypedNumber ||= kind === CellKind.Number;
    if (kind === CellKind.Text && CODE.test(text)) this.code ??= text;
    if (this.booleans.misses === 0) this.booleans.take(text, line, false);
    const mayHaveSigns = kind === CellKind.Text && !/^[-\d.,]*$/.test(text) && !this.numbers.isAbandoned;
    this.numbers.take(text, line, kind === CellKind.Number, mayHaveSigns ? this.signs.note(text) : undefined);
    this.parses.take(text, kind);
    this.moments.take(text, line, false);
  }
}

export interface SampleProfile {
  rowCount: number;
  delimiters: Set<string | undefined>;
  /** In the order of the wanted columns. */
  columns: ColumnProfile[];
}

/** Leaves out the records that the contract does not load. */
export async function profileSample(
  sample: FileSource,
  contract: Contract,
  sampleOptions: SampleOptions,
  tables: Table[],
  isXml: boolean,
): Promise<SampleProfile> {
  // Every type is still string, which would make text of Avro's bytes. In XML it picks an element's text, as is meant.
  const { wanted, ...declared } = readOptionsOf(contract);
  const untyped = wanted.map((column) => ({ ...column, type: isXml ? column.type : undefined }));
  const columns = contract.columns.map(() => new ColumnProfile(contract.format.dateOrder));
  const profile: SampleProfile = { rowCount: 0, delimiters: new Set(), columns };
  const skipped = new SkippedRows(contract.format, patternsOf(contract), { skipped: 0 });
  for await (const records of readRecords(sample, { ...sampleOptions, ...declared, wanted: untyped, warn() {} })) {
    const trailerLine = tables.find(
      (table) => table.sample === sample && table.member === records.member && table.sheet === records.sheet,
    )?.trailerLine;
    const row = trailerLine ? records.lines.subarray(0, records.rowCount).lastIndexOf(trailerLine) : -1;
    const batch = await skipped.byPattern(skipped.byType(withoutRows(records, new Set(row < 0 ? [] : [row]))));
    profile.rowCount += batch.rowCount;
    profile.delimiters.add(batch.delimiter);
    for (const cells of batch.columns) if (cells.wanted >= 0) columns[cells.wanted].add(cells, batch, isXml);
  }
  return profile;
}
