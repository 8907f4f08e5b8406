import { normalizeName } from '../../core/names.js';
import type { CellColumn, MisshapenRecord, RecordBatch, WantedColumn } from '../../readers/records.js';
import type { Findings } from '../report/findings.js';
import { cellText, fieldsOf, withoutRows } from '../values/cells.js';

const REPEATED = {
  code: 'repeated_header',
  message:
    'The header is repeated. To skip such lines, set format.skip_when to match the name in one column. ' +
    'If this is the only header, remove format.header, or in fixed width set it to the number of lines to skip.',
};
const REORDERED = {
  code: 'reordered_header',
  message:
    'A header here has its columns in another order, so the rows below would be misread. ' +
    'Send each table as a file, or set format.footer.starts_with to read only the first.',
};

/** Finds the header lines, in any spelling or order, that joined files and paged reports repeat among their rows. */
export class RepeatedHeaders {
  /** For each spelling of a name, the positions, among the named columns, of those that it names. */
  private readonly positions = new Map<string, number[]>();
  /** By a cell's first two bytes, whether it could be a name. This spares nearly every row a closer look. */
  private readonly openings = new Uint8Array(1 << 16);

  constructor(
    columns: CellColumn[],
    wanted: WantedColumn[],
    private readonly findings: Findings,
  ) {
    namedColumns(columns).forEach(({ name, wanted: index }, position) => {
      for (const spelling of [name, ...(index < 0 ? [] : wanted[index].names)]) this.learn(spelling, position);
    });
  }

  /** The batch with its header lines turned into rejected records. */
  strip(batch: RecordBatch): RecordBatch {
    const dropped = new Set<number>();
    const rejected: MisshapenRecord[] = [];
    const cells = namedColumns(batch.columns);
    for (const row of cells.length > 0 ? rowsOpeningWith(this.openings, cells[0], batch.rowCount) : []) {
      if (!this.couldBeNames(cells, row)) continue;
      const owners = this.ownersOf(cells, row);
      if (!owners) continue;
      dropped.add(row);
      const where = { line: batch.lines[row], member: batch.member };
      rejected.push({ problem: { ...REPEATED, ...where }, fields: fieldsOf(batch, row) });
      const isInOrder = owners.every((positions, index) => positions.includes(index));
      if (!isInOrder) this.findings.quarantine({ ...REORDERED, ...where });
    }
    if (dropped.size === 0) return batch;
    return { ...withoutRows(batch, dropped), misshapen: [...batch.misshapen, ...rejected] };
  }

  private learn(spelling: string, position: number): void {
    const key = keyOf(spelling);
    this.positions.set(key, [...(this.positions.get(key) ?? []), position]);
    for (const text of [spelling, spelling.toUpperCase(), spelling.toLowerCase(), '\ufeff', ` ${spelling}`]) {
      const bytes = Buffer.from(text);
      this.openings[openingOf(bytes, 0, bytes.length)] = 1;
    }
  }

  private couldBeNames(cells: CellColumn[], row: number): boolean {
    for (let index = 0; index < cells.length; index++) {
      const { bytes, starts, ends } = cells[index];
      if (this.openings[openingOf(bytes, starts[row], ends[row])] === 0) return false;
    }
    return true;
  }

  /** For each cell, the columns that it names; undefined unless the row names them all. */
  private ownersOf(cells: CellColumn[], row: number): number[][] | undefined {
    const owners: number[][] = [];
    for (const column of cells) {
      const positions = this.positions.get(keyOf(cellText(column, row)));
      if (!positions) return undefined;
      owners.push(positions);
    }
    return new Set(owners.flat()).size === cells.length ? owners : undefined;
  }
}

/** This sees every row, so it is a loop of its own with nothing else to compile. */
function rowsOpeningWith(openings: Uint8Array, { bytes, starts, ends }: CellColumn, rowCount: number): number[] {
  const rows: number[] = [];
  for (let row = 0; row < rowCount; row++) if (openings[openingOf(bytes, starts[row], ends[row])] === 1) rows.push(row);
  return rows;
}

function namedColumns(columns: CellColumn[]): CellColumn[] {
  return columns.filter(({ name, isIgnored }) => name !== '' && !isIgnored);
}

function keyOf(name: string): string {
  return normalizeName(name) || name;
}

/** The first two bytes, with ASCII letters in one case. */
function openingOf(bytes: Uint8Array, start: number, end: number): number {
  if (start === end) return 0;
  return (bytes[start] << 8) | (end - start > 1 ? bytes[start + 1] : 0) | 0x2020;
}
