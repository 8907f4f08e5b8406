// What one table of a sample shows of its layout: its first and last records, and those that stand out between them.
import type { FileSource } from '../../core/ports/bytes.js';
import type { RecordBatch } from '../../readers/records.js';
import { TOTAL } from '../columns/closing-rows.js';
import { cellText, fieldsOf } from '../values/cells.js';

export interface Row {
  line: number;
  fields: string[];
  /** The problem's code, if it does not have the table's shape. */
  fault?: string;
}

const FIRST_ROWS = 50;
const LAST_ROWS = 300;
const MOST_LISTED = 5000;
/** A total has its label in one of the first fields, and some of its sums soon after. */
const LABEL_FIELDS = 3;
const SUMMED_FIELDS = 12;
const LONGEST_LABEL = 60;
const MOST_TYPES = 12;

/** A sample, or one member of an archive. */
export class Table {
  readonly member: string | undefined;
  readonly sheet: string | undefined;
  readonly delimiter: string | undefined;
  readonly isGrid: boolean;
  /** In the header's order. For records with keys, all that were seen. */
  readonly names: string[];
  readonly headerLine: number;
  recordCount = 0;
  readonly first: Row[] = [];
  last: Row[] = [];
  readonly misshapen: Row[] = [];
  /** The records that have a word for a total. */
  readonly labelled: Row[] = [];
  /** The first line below the header that repeats it. */
  repeatedHeaderLine: number | undefined;
  /** By field, of all records. */
  readonly sums: number[] = [];
  /** How often each first field comes, until there are too many for them to be record types. */
  types: Map<string, number> | undefined = new Map();
  /** The line of the record that the draft declares as the trailer. */
  trailerLine: number | undefined;

  constructor(
    readonly sample: FileSource,
    { member, sheet, delimiter, isGrid = false, columns }: RecordBatch,
  ) {
    [this.member, this.sheet, this.delimiter, this.isGrid] = [member, sheet, delimiter, isGrid];
    this.names = columns.map(({ name }) => name);
    this.headerLine = columns.at(0)?.firstLine ?? 1;
  }

  add(batch: RecordBatch): void {
    const { rowCount, columns } = batch;
    this.recordCount += rowCount + batch.misshapen.length;
    if (!this.isGrid)
      return void this.names.push(...columns.flatMap(({ name }) => (this.names.includes(name) ? [] : name)));
    const misshapen = misshapenRows(batch);
    this.misshapen.push(...misshapen.slice(0, MOST_LISTED - this.misshapen.length));
    this.first.push(...rowsOf(batch, 0, FIRST_ROWS - this.first.length));
    this.last = inOrder([...this.last, ...misshapen, ...rowsOf(batch, rowCount - LAST_ROWS, rowCount)]).slice(
      -LAST_ROWS,
    );
    for (const row of misshapen)
      this.note(
        (at) => row.fields.at(at) ?? '',
        () => row,
      );
    for (let row = 0; row < rowCount; row++) {
      this.note(
        (at) => (at < columns.length ? cellText(columns[at], row) : ''),
        () => rowsOf(batch, row, row + 1)[0],
      );
    }
  }

  private note(fieldAt: (at: number) => string, rowOf: () => Row): void {
    let isLabelled = false;
    for (let at = 0; at < Math.min(SUMMED_FIELDS, this.names.length); at++) {
      const text = fieldAt(at).trim();
      this.sums[at] = (this.sums[at] ?? 0) + (amountOf(text) ?? 0);
      isLabelled ||= at < LABEL_FIELDS && isTotalLabel(text);
      if (at === 0) this.types?.set(text, (this.types.get(text) ?? 0) + 1);
    }
    if (this.names.length > 1 && this.names.every((name, at) => fieldAt(at).trim() === name)) {
      this.repeatedHeaderLine ??= rowOf().line;
    }
    if (this.types && this.types.size > MOST_TYPES) this.types = undefined;
    if (isLabelled && this.labelled.length < MOST_LISTED) this.labelled.push(rowOf());
  }
}

export function isTotalLabel(text: string): boolean {
  return text.length <= LONGEST_LABEL && TOTAL.test(text);
}

/** Roughly, which is enough to see that a column adds up. */
export function amountOf(text: string): number | undefined {
  if (!/^[-(]?\p{Sc}?-?\d[\d,.' ]*\)?$/u.test(text)) return undefined;
  const size = Number(text.replace(/,(?=\d\d?\)?$)/, '.').replace(/[^\d.]|\.(?=.*\.)/g, ''));
  return /[-(]/.test(text) ? -size : size;
}

export function filledOf({ fields }: Row): string[] {
  return fields.map((field) => field.trim()).filter((field) => field !== '');
}

export function rowsOf(batch: RecordBatch, from: number, to: number): Row[] {
  const start = Math.max(0, from);
  return Array.from({ length: Math.min(to, batch.rowCount) - start }, (_, index) => ({
    line: batch.lines[start + index],
    fields: fieldsOf(batch, start + index),
  }));
}

export function misshapenRows({ misshapen }: RecordBatch): Row[] {
  return misshapen.map(({ problem, fields }) => ({ line: problem.line, fields, fault: problem.code }));
}

export function inOrder(rows: Row[]): Row[] {
  return rows.toSorted((a, b) => a.line - b.line);
}
