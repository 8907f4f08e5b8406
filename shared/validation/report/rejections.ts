import type { Problem } from '../../core/report.js';
import { CellKind, type RecordBatch } from '../../readers/records.js';
import { cellText, type Fault } from '../values/cells.js';
import { cutValue } from './findings.js';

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
  /** 1 for a rejected row. */
  readonly flags: Uint8Array;
  private readonly reasons = new Map<number, Reason[]>();

  constructor(private readonly batch: RecordBatch) {
    this.flags = new Uint8Array(batch.rowCount);
  }

  get rowCount(): number {
    return this.reasons.size;
  }

  add(row: number, column: string, text: string, { code, reason, quarantinesFile }: Fault): void {
    const value = cutValue(text);
    const subject = value === '' ? `The value of ${column}` : `${JSON.stringify(value)} in ${column}`;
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
  records(): RejectedRecord[] {
    const { batch } = this;
    const { member } = batch;
    const record = (line: number, reasons: Reason[], original: () => object): RejectedRecord => ({
      line,
      reasons,
      toJsonLine: () => jsonLine(line, member, reasons, original()),
    });
    const rows = [...this.reasons]
      .sort((a, b) => a[0] - b[0])
      .map(([row, reasons]) => record(batch.lines[row], reasons, () => ({ values: valuesOf(batch, row) })));
    const misshapen = batch.misshapen.map(({ problem, fields }) =>
      record(problem.line, [{ problem: { member, ...problem }, quarantinesFile: false }], () => ({ fields })),
    );
    return [...rows, ...misshapen].sort((a, b) => a.line - b.line);
  }
}

function valuesOf({ columns }: RecordBatch, row: number): Record<string, string | null> {
  const names = new Set(['']);
  // A name that is absent or repeated would lose its value.
  const keyOf = (name: string, position: number): string => {
    const key = names.has(name) ? `${name} field ${position + 1}`.trim() : name;
    names.add(name);
    return key;
  };
  return Object.fromEntries(
    columns.map((cells, position) => [
      keyOf(cells.name, position),
      cells.kinds?.[row] === CellKind.Null ? null : cellText(cells, row),
    ]),
  );
}

function jsonLine(line: number, member: string | undefined, reasons: Reason[], original: object): string {
  const listed = reasons.map(({ problem: { code, column, message } }) => ({ code, column, message }));
  return `${JSON.stringify({ format_version: REJECTS_FORMAT_VERSION, line, member, reasons: listed, ...original })}\n`;
}
