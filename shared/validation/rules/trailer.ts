import type { Contract } from '../../contract/model.js';
import type { Spelling } from '../../contract/spelling.js';
import type { Vector } from '../../core/batch.js';
import type { ColumnType } from '../../core/column-type.js';
import { fieldAt, type TrailerOptions, type Position } from '../../core/format-options.js';
import { formatDecimal, printLeaf } from '../../core/value-text.js';
import { valueAt } from '../../core/vectors.js';
import { CellKind, type MisshapenRecord, type RecordBatch } from '../../readers/records.js';
import { cutValue, type Findings } from '../report/findings.js';
import { fieldsOf, withoutRows, Fault } from '../values/cells.js';
import type { CheckedColumn } from '../values/column-parser.js';
import type { Dialect } from '../values/dialect.js';
import { readNumber, readPlainNumber, unscaled, shifted, type ExactNumber } from '../values/numbers.js';

export interface Trailer {
  line: number;
  fields: string[];
  /** The positions, from 0, of the fields that the file typed as numbers. */
  typed: number[];
}

/**
 * Finds one table's trailer and checks its totals. The trailer is the last record that starts with the contract's
 * text. A row of data can start that way too, so after more than one the file is read again, knowing which is last.
 */
export class TrailerCheck {
  found: Trailer | undefined;
  /** True when a record was taken for the trailer, and was not. */
  wasMistaken = false;
  private rowCount = 0;
  private lastLine = 0;
  private readonly sums: { name: string; index: number; position: Position; spelling: Spelling; sum: ExactSum }[];
  /** Among typed records, and in fixed width, the trailer has already been told from the rows. */
  private readonly mayBeRow: boolean;

  constructor(
    private readonly options: TrailerOptions,
    { columns, format }: Contract,
    private readonly known: Trailer | undefined,
  ) {
    this.mayBeRow = format.records === undefined && format.type !== 'fixed';
    this.sums = Object.entries(options.sums).map(([name, position]) => {
      const index = columns.findIndex((column) => column.name === name);
      return { name, index, position, spelling: columns[index], sum: new ExactSum(columns[index].type) };
    });
  }

  /** The batch without the trailer. */
  strip(batch: RecordBatch): RecordBatch {
    const isMarked = (fields: string[]): boolean => fields.join(batch.delimiter).startsWith(this.options.startsWith);
    const misshapen = batch.misshapen.filter(
      ({ problem, fields }) => !(isMarked(fields) && this.take({ line: problem.line, fields, typed: [] })),
    );
    const dropped = new Set<number>();
    for (const row of this.mayBeRow ? this.candidates(batch) : []) {
      const fields = fieldsOf(batch, row);
      if (!isMarked(fields)) continue;
      const line = batch.lines[row];
      const typed = batch.columns.flatMap(({ kinds }, at) => (kinds?.[row] === CellKind.Number ? [at] : []));
      if (this.take({ line, fields, typed })) {
        dropped.add(row);
      } else if (fields[0] === this.known?.fields[0]) {
        dropped.add(row);
        misshapen.push(earlyTrailer(line, fields));
      }
    }
    return { ...withoutRows(batch, dropped), misshapen };
  }

  /** Rejected rows count too: the totals cover every row that was sent. */
  add({ rowCount, lines, misshapen }: RecordBatch, columns: CheckedColumn[]): void {
    this.rowCount += rowCount + misshapen.length;
    if (rowCount > 0) this.lastLine = Math.max(this.lastLine, lines[rowCount - 1]);
    for (const { problem } of misshapen) this.lastLine = Math.max(this.lastLine, problem.line);
    for (const { index, sum } of this.sums) sum.add(columns[index].vector, rowCount);
  }

  check(findings: Findings, dialect: Dialect, member: string | undefined): void {
    const { found, options } = this;
    if (!found) {
      const message =
        `The file has no trailer line starting with "${options.startsWith}", so it may have been cut short. ` +
        'Send the whole file, or correct format.trailer in the contract.';
      return findings.quarantineUnlessWaived({ code: 'missing_trailer', member, message });
    }
    const report = (code: string, message: string, where = {}): void =>
      findings.quarantineUnlessWaived({ code, line: found.line, member, ...where, message });
    if (this.lastLine > found.line) {
      report(
        'rows_after_trailer',
        `Rows follow the trailer, up to line ${this.lastLine}. Make the trailer the last line, ` +
          'or declare what follows it in format.footer or format.records.skip.',
      );
    }
    const compare = (
      position: Position,
      actual: string,
      agrees: (total: ExactNumber) => boolean,
      column?: string,
      spelling: Spelling = {},
    ): void => {
      const value = fieldAt(found.fields, position);
      const isTyped = typeof position === 'number' && found.typed.includes(position - 1);
      const total = isTyped ? readPlainNumber(value) : readNumber(value, dialect.decimal, undefined, spelling);
      const place = typeof position === 'number' ? `Field ${position}` : `The field at ${position.join(' to ')}`;
      const field = `${place} of the trailer, "${cutValue(value)}",`;
      if (total instanceof Fault) {
        report('invalid_trailer', `${field} ${total.reason}`, { column, value });
      } else if (!agrees(shifted(total, -(spelling.scale ?? 0)))) {
        const mayCountAll = column === undefined && [1, 2].some((more) => isCount(total, this.rowCount + more));
        const message =
          `${field} disagrees with the file: ${actual}. Rows may be lost or changed: send the file again.` +
          (mayCountAll
            ? ' If the vendor always counts the header or trailer too, remove format.trailer.row_count.'
            : '');
        report(column === undefined ? 'trailer_row_count' : 'trailer_sum', message, { column, value });
      }
    };
    if (options.rowCount !== undefined) {
      compare(options.rowCount, `it has ${this.rowCount} ${this.rowCount === 1 ? 'row' : 'rows'}`, (total) =>
        isCount(total, this.rowCount),
      );
    }
    for (const { name, position, spelling, sum } of this.sums) {
      compare(position, `${name} adds up to ${sum.toString()}`, (total) => sum.equals(total), name, spelling);
    }
  }

  private take(candidate: Trailer): boolean {
    if (this.known && candidate.line !== this.known.line) return false;
    this.wasMistaken ||= this.found !== undefined && !this.known;
    if (candidate.line > (this.found?.line ?? 0)) this.found = candidate;
    return true;
  }

  private candidates({ columns, rowCount, delimiter = ',' }: RecordBatch): number[] {
    const rows: number[] = [];
    if (columns.length === 0) return rows;
    const { bytes, starts, ends } = columns[0];
    const prefix = Buffer.from(this.options.startsWith.split(delimiter)[0]);
    for (let row = 0; row < rowCount; row++) {
      if (ends[row] - starts[row] >= prefix.length && hasPrefix(bytes, starts[row], prefix)) rows.push(row);
    }
    return rows;
  }
}

function isCount({ negative, digits, exponent }: ExactNumber, count: number): boolean {
  return !negative && exponent >= 0 && Number(`0${digits}e${exponent}`) === count;
}

function earlyTrailer(line: number, fields: string[]): MisshapenRecord {
  const message = 'This line is a trailer, but is not the last one. If it is a subtotal, set format.skip_when.';
  return { problem: { code: 'repeated_trailer', line, message }, fields };
}

function hasPrefix(bytes: Uint8Array, start: number, prefix: Uint8Array): boolean {
  for (let at = 0; at < prefix.length; at++) if (bytes[start + at] !== prefix[at]) return false;
  return true;
}

/** No double has a digit further from the point than this. */
const MAX_PLACES = 400;

/** The sum of a numeric column, with no rounding. A float counts as the shortest decimal that names it. */
class ExactSum {
  private total = 0n;
  private scale: number;
  private finite = true;

  constructor(private readonly type: ColumnType) {
    this.scale = type.kind === 'decimal' ? type.scale : 0;
  }

  add(vector: Vector, rowCount: number): void {
    const floating = this.type.kind === 'float' || this.type.kind === 'double';
    for (let row = 0; row < rowCount; row++) {
      const value = valueAt(vector, row);
      if (value === null) continue;
      if (floating) this.addDecimal(readPlainNumber(String(printLeaf(this.type, value))));
      else this.total += BigInt(value);
    }
  }

  equals(number: ExactNumber): boolean {
    const comparable = this.finite && number.exponent + this.scale >= 0 && number.exponent <= MAX_PLACES;
    return comparable && unscaled(number, this.scale) === this.total;
  }

  toString(): string {
    return this.finite ? formatDecimal(this.total, this.scale) : 'no finite number';
  }

  private addDecimal(number: ExactNumber | Fault): void {
    if (number instanceof Fault) {
      this.finite = false;
      return;
    }
    for (; this.scale < -number.exponent; this.scale++) this.total *= 10n;
    this.total += unscaled(number, this.scale);
  }
}
