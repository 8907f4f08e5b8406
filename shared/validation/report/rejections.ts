import type { Problem } from '../../core/report.js';
import { CellKind, type CellColumn, type MisshapenRecord, type RecordBatch } from '../../readers/records.js';
import { cellText, type Fault } from '../values/cells.js';
import { cutValue } from './findings.js';
import type { RejectedRow } from './rejects-file.js';
import { WITHHELD, type Shows, type Veil } from './withholding.js';

interface Reason {
  problem: Problem;
  quarantinesFile: boolean;
}

export interface RejectedRecord {
  reasons: Reason[];
  toRow(): RejectedRow;
}

/** Why a cell is bad. Its message is made later, a row at a time, since every cell of a batch may be bad. */
interface BadCell {
  column: string;
  value: string;
  fault: Fault;
}

/** The batch has more reasons for rejection than were allowed, and must be checked again in smaller steps. */
export class TooManyReasons extends Error {}

/** The rejected rows of one batch, with their reasons. */
export class Rejections {
  /** 1 for a row that is rejected or erased. */
  readonly flags: Uint8Array;
  /** How many reasons have been added. */
  reasonCount = 0;
  /** Past this, `add` throws TooManyReasons. */
  mostReasons = Infinity;
  private readonly reasons = new Map<number, BadCell[]>();
  private readonly erased = new Set<number>();

  constructor(private readonly batch: RecordBatch) {
    this.flags = new Uint8Array(batch.rowCount);
  }

  /** How many rows are not accepted. */
  get rowCount(): number {
    return this.reasons.size + this.erased.size;
  }

  /** The rejected ones. */
  get rows(): number[] {
    return [...this.reasons.keys()];
  }

  /** Takes out rows that an erasure names. Whatever is wrong with them, they are not rejected, and nothing quotes them. */
  erase(rows: number[]): void {
    for (const row of rows) {
      this.erased.add(row);
      this.reasons.delete(row);
      this.flags[row] = 1;
    }
  }

  add(row: number, column: string, text: string, fault: Fault): void {
    if (this.erased.has(row)) return;
    const cell = { column, value: cutValue(text), fault };
    const earlier = this.reasons.get(row);
    if (earlier) earlier.push(cell);
    else this.reasons.set(row, [cell]);
    this.flags[row] = 1;
    if (++this.reasonCount > this.mostReasons) throw new TooManyReasons();
  }

  keptRows(): Int32Array {
    const rows = new Int32Array(this.flags.length - this.rowCount);
    for (let row = 0, at = 0; at < rows.length; row++) if (this.flags[row] === 0) rows[at++] = row;
    return rows;
  }

  /** The rejected rows and the batch's misshapen records, in file order. */
  *records(veil?: Veil): Iterable<RejectedRecord> {
    const { lines, misshapen } = this.batch;
    const all = [
      ...this.rows.sort((a, b) => a - b).map((row) => ({ line: lines[row], make: () => this.recordOf(row, veil) })),
      ...misshapen.map((record) => ({ line: record.problem.line, make: () => this.misshapenRecord(record, veil) })),
    ];
    for (const { make } of all.sort((a, b) => a.line - b.line)) yield make();
  }

  private recordOf(row: number, veil?: Veil): RejectedRecord {
    const { member, lines } = this.batch;
    const found = this.reasons.get(row)!.map((cell) => reasonOf(cell, lines[row], member));
    const shows = veil?.showsIn(
      row,
      found.map(({ problem }) => problem),
    );
    const reasons = veiled(found, veil, shows);
    const values = (): RejectedRow['values'] => valuesOf(this.batch, row, veil, shows);
    return { reasons, toRow: () => ({ line: lines[row], member, reasons: listed(reasons), values: values() }) };
  }

  private misshapenRecord({ problem, fields }: MisshapenRecord, veil?: Veil): RejectedRecord {
    const { member } = this.batch;
    const isShown = veil?.showsMisshapen ?? true;
    const found = [{ problem: { member, ...problem }, quarantinesFile: false }];
    const reasons = veiled(found, veil, isShown ? (): boolean => true : undefined);
    const shown = isShown ? fields : fields.map(() => WITHHELD);
    return { reasons, toRow: () => ({ line: problem.line, member, reasons: listed(reasons), fields: shown }) };
  }
}

function reasonOf({ column, value, fault }: BadCell, line: number, member: string | undefined): Reason {
  const { code, reason, quarantinesFile, part } = fault;
  const place = column + cutValue(part?.path ?? '');
  const subject = value === '' ? `The value of ${place}` : `${JSON.stringify(value)} in ${place}`;
  return { problem: { code, line, column, value, member, message: `${subject} ${reason}` }, quarantinesFile };
}

function veiled(reasons: Reason[], veil?: Veil, shows?: Shows): Reason[] {
  return veil ? reasons.map((reason) => ({ ...reason, problem: veil.problem(reason.problem, shows) })) : reasons;
}

function listed(reasons: Reason[]): RejectedRow['reasons'] {
  return reasons.map(({ problem: { code, column, message } }) => ({ code, column, message }));
}

function valuesOf({ columns }: RecordBatch, row: number, veil?: Veil, shows?: Shows): Record<string, string | null> {
  const names = new Set(['']);
  // A name that is absent or repeated would lose its value.
  const keyOf = (name: string, position: number): string => {
    const key = names.has(name) ? `${name} field ${position + 1}`.trim() : name;
    names.add(name);
    return key;
  };
  const textOf = (cells: CellColumn): string | null => {
    if (cells.kinds?.[row] === CellKind.Null) return null;
    return shows?.(cells) === false ? WITHHELD : cellText(cells, row);
  };
  return Object.fromEntries(
    columns.flatMap((cells, position) =>
      veil?.keeps(cells) === false
        ? []
        : [[keyOf(veil?.showsName(cells) === false ? '' : cells.name, position), textOf(cells)]],
    ),
  );
}
