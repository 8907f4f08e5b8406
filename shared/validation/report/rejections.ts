import type { Problem } from '../../core/report.js';
import { CellKind, type CellColumn, type RecordBatch } from '../../readers/records.js';
import { cellText, type Fault } from '../values/cells.js';
import { cutValue } from './findings.js';
import { WITHHELD, type Shows, type Veil } from './withholding.js';

const REJECTS_FORMAT_VERSION = 1;

interface Reason {
  problem: Problem;
  quarantinesFile: boolean;
}

export interface RejectedRecord {
  line: number;
  reasons: Reason[];
  /** A line of the rejects file. */
  toJsonLine(): string;
}

/** The rejected rows of one batch, with their reasons. */
export class Rejections {
  /** 1 for a row that is rejected or erased. */
  readonly flags: Uint8Array;
  private readonly reasons = new Map<number, Reason[]>();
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

  add(row: number, column: string, text: string, { code, reason, quarantinesFile, part }: Fault): void {
    if (this.erased.has(row)) return;
    const value = cutValue(text);
    const place = column + cutValue(part?.path ?? '');
    const subject = value === '' ? `The value of ${place}` : `${JSON.stringify(value)} in ${place}`;
    const { member, lines } = this.batch;
    const problem = { code, line: lines[row], column, value, member, message: `${subject} ${reason}` };
    const earlier = this.reasons.get(row);
    if (earlier) earlier.push({ problem, quarantinesFile });
    else this.reasons.set(row, [{ problem, quarantinesFile }]);
    this.flags[row] = 1;
  }

  keptRows(): Int32Array {
    const rows = new Int32Array(this.flags.length - this.rowCount);
    for (let row = 0, at = 0; at < rows.length; row++) if (this.flags[row] === 0) rows[at++] = row;
    return rows;
  }

  /** The rejected rows and the batch's misshapen records, in file order. */
  records(veil?: Veil): RejectedRecord[] {
    const { batch } = this;
    const { member } = batch;
    const record = (line: number, found: Reason[], original: () => object, shows?: Shows): RejectedRecord => {
      const reasons = veil
        ? found.map((reason) => ({ ...reason, problem: veil.problem(reason.problem, shows) }))
        : found;
      return { line, reasons, toJsonLine: () => jsonLine(line, member, reasons, original()) };
    };
    const rows = [...this.reasons]
      .sort((a, b) => a[0] - b[0])
      .map(([row, reasons]) => {
        const shows = veil?.showsIn(
          row,
          reasons.map(({ problem }) => problem),
        );
        return record(batch.lines[row], reasons, () => ({ values: valuesOf(batch, row, veil, shows) }), shows);
      });
    const isShown = veil?.showsMisshapen ?? true;
    const misshapen = batch.misshapen.map(({ problem, fields }) => {
      const reasons = [{ problem: { member, ...problem }, quarantinesFile: false }];
      const original = (): object => ({ fields: isShown ? fields : fields.map(() => WITHHELD) });
      return record(problem.line, reasons, original, isShown ? () => true : undefined);
    });
    return [...rows, ...misshapen].sort((a, b) => a.line - b.line);
  }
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

function jsonLine(line: number, member: string | undefined, reasons: Reason[], original: object): string {
  const listed = reasons.map(({ problem: { code, column, message } }) => ({ code, column, message }));
  return `${JSON.stringify({ format_version: REJECTS_FORMAT_VERSION, line, member, reasons: listed, ...original })}\n`;
}
