// Finds the records that problems tell of, among the batches that the validator's own readers give.
import type { Contract } from '../../contract/model.js';
import type { Problem } from '../../core/report.js';
import type { RecordBatch } from '../../readers/records.js';
import { cutValue } from '../../validation/report/findings.js';
import { fieldsOf } from '../../validation/values/cells.js';
import { CONTEXT_ROWS, type Excerpt, type ExcerptRow } from './excerpt.js';

const HEADER_RULES = ['unknown_column', 'missing_column'];

interface Entry {
  line: number;
  /** A row's index in its batch, or the fields of a misshapen record. */
  at: number | string[];
}

export class RecordExcerpts {
  readonly excerpts: Excerpt[] = [];
  /** The problems whose records have not been met. */
  readonly pending: Set<Problem>;
  private member: string | undefined;
  /** The last excerpt while the rows that follow can still join it, and how many of them it is owed. */
  private open: { excerpt: Excerpt; owed: number } | undefined;
  private recent: ExcerptRow[] = [];

  constructor(
    problems: Problem[],
    private readonly contract: Contract,
  ) {
    this.pending = new Set(problems);
  }

  get isComplete(): boolean {
    return this.pending.size === 0 && !this.open?.owed;
  }

  take(batch: RecordBatch): void {
    if (batch.member !== this.member) [this.member, this.open, this.recent] = [batch.member, undefined, []];
    const own = [...this.pending].filter(({ member }) => member === batch.member);
    this.takeHeader(batch, own);
    const entries = entriesOf(batch);
    const lines = new Set(own.filter((problem) => this.pending.has(problem)).map(({ line }) => line));
    entries.forEach((entry, index) => {
      const isNear = (offset: number): boolean => lines.has(entries[index + offset]?.line ?? -1);
      const mayShow = this.open !== undefined || index >= entries.length - CONTEXT_ROWS;
      if (!mayShow && !isNear(0) && !isNear(1) && !isNear(CONTEXT_ROWS)) return;
      const sharesLine = [index - 1, index + 1].some((other) => entries[other]?.line === entry.line);
      this.takeRow(batch, this.rowOf(batch, entry, own, sharesLine));
    });
  }

  private takeHeader(batch: RecordBatch, own: Problem[]): void {
    const ofHeader = own.filter(
      ({ code, line }) => HEADER_RULES.includes(code) && batch.columns.some(({ firstLine }) => firstLine === line),
    );
    if (ofHeader.length === 0) return;
    const header = { ...headerOf(batch), problems: ofHeader.map((problem) => this.placed(batch, problem)) };
    for (const problem of ofHeader) this.pending.delete(problem);
    this.recent = [];
    this.open = { excerpt: this.begin(header), owed: CONTEXT_ROWS };
  }

  /** Where records share a line, as in compact JSON, the value tells which of them is meant. */
  private rowOf(batch: RecordBatch, { line, at }: Entry, own: Problem[], sharesLine: boolean): ExcerptRow {
    const isRow = typeof at === 'number';
    const cells = (isRow ? fieldsOf(batch, at) : at).map(cutValue);
    const problems = own.flatMap((problem) => {
      if (problem.line !== line || !this.pending.has(problem)) return [];
      const placed = isRow ? this.placed(batch, problem) : { ...problem, cell: undefined };
      const value = placed.cell === undefined ? '' : cells[placed.cell];
      if (sharesLine && problem.value !== (isRow ? value : undefined)) return [];
      this.pending.delete(problem);
      return [placed];
    });
    return { line, kind: isRow ? 'row' : 'misshapen', cells, problems };
  }

  private takeRow(batch: RecordBatch, row: ExcerptRow): void {
    if (row.problems.length > 0) {
      const header = headerOf(batch);
      const joins = this.open?.excerpt.header?.cells.join('\n') === header.cells.join('\n');
      const excerpt = this.open && joins ? this.open.excerpt : this.begin(header);
      excerpt.rows.push(...this.recent.splice(0), row);
      this.open = { excerpt, owed: CONTEXT_ROWS };
    } else if (this.open?.owed) {
      this.open.excerpt.rows.push(row);
      this.open.owed--;
    } else if (this.recent.push(row) > CONTEXT_ROWS) {
      this.recent.shift();
      this.open = undefined;
    }
  }

  private begin(header: ExcerptRow): Excerpt {
    const excerpt = { member: this.member, header, rows: [] };
    this.excerpts.push(excerpt);
    return excerpt;
  }

  /** A problem names the contract's column, which the file may spell otherwise. */
  private placed({ columns }: RecordBatch, problem: Problem): Problem & { cell?: number } {
    const cell = columns.findIndex(({ name, wanted }, position) => {
      const known = wanted >= 0 ? this.contract.columns[wanted].name : cutValue(name) || `field ${position + 1}`;
      return known === problem.column;
    });
    return { ...problem, cell: cell < 0 ? undefined : cell };
  }
}

function entriesOf({ rowCount, lines, misshapen }: RecordBatch): Entry[] {
  const entries = Array.from({ length: rowCount }, (_, row): Entry => ({ line: lines[row], at: row }));
  if (misshapen.length === 0) return entries;
  const others = misshapen.map(({ problem, fields }) => ({ line: problem.line, at: fields }));
  return [...entries, ...others].sort((a, b) => a.line - b.line);
}

function headerOf({ columns }: RecordBatch): ExcerptRow {
  const cells = columns.map(({ name }) => cutValue(name));
  return { line: columns[0]?.firstLine ?? 0, kind: 'row', cells, problems: [] };
}
