import type { Problem } from '../../core/report.js';
import type { TextBuffer } from '../../core/text-buffer.js';
import { SizeBudget } from '../containers/size-budget.js';
import { bindHeader, checkColumnCount, picksFields, type HeaderColumn } from '../header.js';
import {
  CellKind,
  namingMember,
  type CellColumn,
  type ReadOptions,
  type RecordBatch,
  type Archive,
} from '../records.js';
import { chooseSheets, openSheet, type Candidate } from './choose-sheet.js';
import { rangeOf, readMerges, cellKey, type CellRange } from './ranges.js';
import { SharedStrings } from './shared-strings.js';
import { BLOCK_ROWS, readRowBlocks, type OpenWorkbook, type RowBlock } from './sheet-rows.js';
import { readWorkbook, totalsRowsOf, type Sheet } from './workbook.js';

/** Reads the chosen sheets of a workbook. A record's line is its row in the sheet. */
export async function* readXlsx(zip: Archive, options: ReadOptions): AsyncIterable<RecordBatch> {
  const workbook = await readWorkbook(zip);
  const strings = new SharedStrings(options);
  try {
    if (workbook.sharedStringsPart !== undefined) await strings.load(zip, workbook.sharedStringsPart);
    const book: OpenWorkbook = { ...workbook, zip, strings, limits: options.limits };
    // Shared strings let a small sheet stand for any amount of text, which the archive's own limits do not see.
    const budget = new SizeBudget({ ...options.limits, expansionFloorBytes: Infinity }, 0);
    for (const sheet of await chooseSheets(book, options)) {
      const member = options.format.sheets && sheet.name;
      const warn = (warning: Problem): void => options.warn({ ...warning, member });
      yield* namingMember(member, readSheet(book, sheet, budget, { ...options, warn }));
    }
  } finally {
    await strings.discard();
  }
}

async function* readSheet(
  book: OpenWorkbook,
  sheet: Sheet,
  budget: SizeBudget,
  options: ReadOptions,
): AsyncGenerator<RecordBatch> {
  const candidate = await openSheet(book, sheet, options);
  const totals = (await totalsRowsOf(book.zip, sheet)).flatMap((reference) => rangeOf(reference) ?? []);
  const table = new Table(candidate, await readMerges(book.zip, sheet), totals, options);
  for await (const block of readRowBlocks(book, sheet, BLOCK_ROWS)) {
    const batch = table.batchOf(block);
    budget.grow(block.text.length + table.takeRepeatedBytes());
    yield { ...batch, sheet: sheet.name };
  }
}

type Cells = CellColumn & { kinds: Uint8Array };

/** The value of a merged range, and where it lies in the text of the block that last used it. */
interface MergedValue {
  bottom: number;
  kind: number;
  bytes: Uint8Array;
  start: number | undefined;
}

/** Lays the cells below the header out in columns. */
class Table {
  /** By position in the sheet. A column with no name appears once it has a value. */
  private readonly columns: (Cells | undefined)[];
  /** By position, the latest merged range that covers the column. */
  private readonly merged = new Map<number, MergedValue>();
  private readonly headerLine: number;
  private readonly ignoresOthers: boolean;
  private readonly totals = new Map<number, CellRange[]>();
  private isInFooter = false;
  private repeatedBytes = 0;

  constructor(
    { top, header }: Candidate,
    private readonly merges: Map<number, CellRange>,
    totals: CellRange[],
    private readonly options: ReadOptions,
  ) {
    // A sheet leaves out a row's empty last cells, so every row may be short.
    const columns = bindHeader(top, header, { ...options, format: { ...options.format, padsShortRows: true } });
    this.columns = columns.map((column) => (column.name === '' && column.wanted < 0 ? undefined : cellsFor(column)));
    this.headerLine = header.end > 0 ? top[header.end - 1].line : 0;
    this.ignoresOthers = header.end === 0 && picksFields(options);
    for (const range of totals) this.totals.set(range.top, [...(this.totals.get(range.top) ?? []), range]);
  }

  batchOf(block: RowBlock): RecordBatch {
    for (const cells of this.columns) {
      cells?.kinds.fill(CellKind.Null);
      cells?.starts.fill(0);
      cells?.ends.fill(0);
    }
    for (const value of this.merged.values()) value.start = undefined;
    const lines: number[] = [];
    let skipped = 0;
    block.lines.forEach((line, row) => {
      if (line <= this.headerLine || this.startsWith(block, row, this.options.format.comment)) return;
      this.isInFooter ||= this.startsWith(block, row, this.options.format.footer);
      if (this.isInFooter || this.isTotalsRow(block, row)) skipped++;
      else this.place(block, row, lines.push(line) - 1);
    });
    const columns = this.columns.flatMap((cells) => (cells ? [{ ...cells, bytes: block.text.bytes }] : []));
    return { isGrid: true, rowCount: lines.length, lines: Float64Array.from(lines), columns, misshapen: [], skipped };
  }

  /** How much text merged ranges have added since the last call. */
  takeRepeatedBytes(): number {
    const bytes = this.repeatedBytes;
    this.repeatedBytes = 0;
    return bytes;
  }

  private place(block: RowBlock, row: number, at: number): void {
    const { text, lines, firstCells, columns, kinds, offsets } = block;
    const line = lines[row];
    for (let cell = firstCells[row]; cell < firstCells[row + 1]; cell++) {
      const cells = this.columns[columns[cell]] ?? this.addUnnamed(columns[cell], line);
      cells.kinds[at] = kinds[cell];
      cells.starts[at] = offsets[cell];
      cells.ends[at] = offsets[cell + 1];
      const range = this.merges.size > 0 ? this.merges.get(cellKey(line, columns[cell])) : undefined;
      if (!range) continue;
      const bytes = Uint8Array.from(text.bytes.subarray(offsets[cell], offsets[cell + 1]));
      const value = { bottom: range.bottom, kind: kinds[cell], bytes, start: offsets[cell] };
      for (let column = range.left; column <= range.right && column < this.columns.length; column++) {
        // A range that is only as wide as a merged name in the header holds one value, not several.
        if (column === range.left || this.columns[column]?.name) this.merged.set(column, value);
      }
    }
    if (this.merged.size > 0) this.fillMerged(text, line, at);
  }

  private fillMerged(text: TextBuffer, line: number, at: number): void {
    for (const [column, value] of this.merged) {
      const cells = this.columns[column];
      if (value.bottom < line) this.merged.delete(column);
      if (value.bottom < line || cells?.kinds[at] !== CellKind.Null) continue;
      if (value.start === undefined) {
        value.start = text.length;
        text.copy(value.bytes, 0, value.bytes.length);
      }
      cells.kinds[at] = value.kind;
      cells.starts[at] = value.start;
      cells.ends[at] = value.start + value.bytes.length;
      this.repeatedBytes += value.bytes.length;
    }
  }

  /** Whether the row has this text at the start of the table's first column, or to the left of it. */
  private startsWith({ text, firstCells, columns, offsets }: RowBlock, row: number, prefix?: string): boolean {
    const cell = firstCells[row];
    if (prefix === undefined || columns[cell] > this.columns.findIndex(Boolean)) return false;
    return text.bytes.toString('utf8', offsets[cell], offsets[cell + 1]).startsWith(prefix);
  }

  /** One that the contract declares as its trailer is left for validation to check. */
  private isTotalsRow(block: RowBlock, row: number): boolean {
    const { lines, firstCells, columns } = block;
    const [left, right] = [columns[firstCells[row]], columns[firstCells[row + 1] - 1]];
    const line = lines[row];
    if (!this.totals.get(line)?.some((range) => range.left <= left && right <= range.right)) return false;
    if (this.startsWith(block, row, this.options.format.trailer?.startsWith)) return false;
    this.options.warn({ code: 'totals_row_skipped', line, message: 'Skipped the totals row of an Excel table.' });
    return true;
  }

  private addUnnamed(position: number, line: number): Cells {
    checkColumnCount(position + 1, this.options.limits, line);
    return (this.columns[position] = cellsFor({
      name: '',
      wanted: -1,
      firstLine: line,
      isIgnored: this.ignoresOthers,
    }));
  }
}

function cellsFor(column: HeaderColumn): Cells {
  const kinds = new Uint8Array(BLOCK_ROWS).fill(CellKind.Null);
  const [starts, ends] = [new Int32Array(BLOCK_ROWS), new Int32Array(BLOCK_ROWS)];
  return { ...column, bytes: new Uint8Array(0), starts, ends, kinds };
}
