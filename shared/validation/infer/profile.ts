// The second pass over the samples: what each column's values could be.
import type { Contract } from '../../contract/model.js';
import { formatColumnType } from '../../core/column-type.js';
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

  add(cells: CellColumn, { rowCount, lines, delimiter, isGrid, sheet }: RecordBatch): void {
    this.declared.add(cells.declaredType && formatColumnType(cells.declaredType));
    for (let row = 0; row < rowCount; row++) {
      const kind = cells.kinds?.[row] ?? CellKind.Text;
      const text = cellText(cells, row).trim();
      if (text === '' || kind === CellKind.Error || DEFAULT_NULLS.includes(text)) continue;
      this.valueCount++;
      this.hasNested ||= kind === CellKind.Nested;
      this.hasTypedText ||= kind === CellKind.Text && delimiter === undefined && (!isGrid || sheet !== undefined);
      this.hasTypedNumber ||= kind === CellKind.Number;
      if (kind === CellKind.Text && CODE.test(text)) this.code ??= text;
      if (this.booleans.misses === 0) this.booleans.take(text, lines[row], false);
      const mayHaveSigns = kind === CellKind.Text && !/^[-\d.,]*$/.test(text) && !this.numbers.isAbandoned;
      this.numbers.take(text, lines[row], kind === CellKind.Number, mayHaveSigns ? this.signs.note(text) : undefined);
      this.parses.take(text, kind);
      this.moments.take(text, lines[row], false);
    }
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
): Promise<SampleProfile> {
  const columns = contract.columns.map(() => new ColumnProfile(contract.format.dateOrder));
  const profile: SampleProfile = { rowCount: 0, delimiters: new Set(), columns };
  const skipped = new SkippedRows(contract.format, patternsOf(contract), { skipped: 0 });
  for await (const records of readRecords(sample, { ...sampleOptions, ...readOptionsOf(contract), warn() {} })) {
    const trailerLine = tables.find(
      (table) => table.sample === sample && table.member === records.member && table.sheet === records.sheet,
    )?.trailerLine;
    const row = trailerLine ? records.lines.subarray(0, records.rowCount).lastIndexOf(trailerLine) : -1;
    const batch = await skipped.byPattern(skipped.byType(withoutRows(records, new Set(row < 0 ? [] : [row]))));
    profile.rowCount += batch.rowCount;
    profile.delimiters.add(batch.delimiter);
    for (const cells of batch.columns) if (cells.wanted >= 0) columns[cells.wanted].add(cells, batch);
  }
  return profile;
}
