import { SizeBudget } from '../containers/size-budget.js';
import { bindHeader, checkColumnCount, type HeaderColumn } from '../header.js';
import { CellKind, type CellColumn, type ReadOptions, type RecordBatch, type ZipArchive } from '../records.js';
import { chooseSheet } from './choose-sheet.js';
import { SharedStrings } from './shared-strings.js';
import { BLOCK_ROWS, readRowBlocks, type OpenWorkbook, type RowBlock } from './sheet-rows.js';
import { readWorkbook } from './workbook.js';

/** Reads one sheet of a workbook. A record's line is its row in the sheet. */
export async function* readXlsx(zip: ZipArchive, options: ReadOptions): AsyncIterable<RecordBatch> {
  const workbook = await readWorkbook(zip);
  const strings = new SharedStrings(options);
  try {
    if (workbook.sharedStringsPart !== undefined) await strings.load(zip, workbook.sharedStringsPart);
    const book: OpenWorkbook = { ...workbook, zip, strings, limits: options.limits };
    const { sheet, top, header } = await chooseSheet(book, options);
    const table = new Table(bindHeader(top, header.index, options), top[header.index].line, options);
    // Shared strings let a small sheet stand for any amount of text, which the archive's own limits do not see.
    const budget = new SizeBudget({ ...options.limits, expansionFloorBytes: Infinity }, 0);
    for await (const block of readRowBlocks(book, sheet, BLOCK_ROWS)) {
      budget.grow(block.text.length);
      yield table.batchOf(block);
    }
  } finally {
    await strings.discard();
  }
}

type Cells = CellColumn & { kinds: Uint8Array };

/** Lays the cells below the header out in columns. */
class Table {
  /** By position in the sheet. A column with no name appears once it has a value. */
  private readonly columns: (Cells | undefined)[];

  constructor(
    header: HeaderColumn[],
    private readonly headerLine: number,
    private readonly options: ReadOptions,
  ) {
    this.columns = header.map((column) => (column.name === '' ? undefined : cellsFor(column)));
  }

  batchOf({ text, lines, firstCells, columns, kinds, offsets }: RowBlock): RecordBatch {
    for (const cells of this.columns) {
      cells?.kinds.fill(CellKind.Null);
      cells?.starts.fill(0);
      cells?.ends.fill(0);
    }
    const first = lines.findLastIndex((line) => line <= this.headerLine) + 1;
    for (let row = first; row < lines.length; row++) {
      for (let cell = firstCells[row]; cell < firstCells[row + 1]; cell++) {
        const cells = this.columns[columns[cell]] ?? this.addUnnamed(columns[cell], lines[row]);
        cells.kinds[row - first] = kinds[cell];
        cells.starts[row - first] = offsets[cell];
        cells.ends[row - first] = offsets[cell + 1];
      }
    }
    return {
      rowCount: lines.length - first,
      lines: Float64Array.from(lines.slice(first)),
      columns: this.columns.flatMap((cells) => (cells ? [{ ...cells, bytes: text.bytes }] : [])),
      misshapen: [],
    };
  }

  private addUnnamed(position: number, line: number): Cells {
    checkColumnCount(position + 1, this.options.limits, line);
    return (this.columns[position] = cellsFor({ name: '', wanted: -1, firstLine: line }));
  }
}

function cellsFor(column: HeaderColumn): Cells {
  const kinds = new Uint8Array(BLOCK_ROWS).fill(CellKind.Null);
  const [starts, ends] = [new Int32Array(BLOCK_ROWS), new Int32Array(BLOCK_ROWS)];
  return { ...column, bytes: new Uint8Array(0), starts, ends, kinds };
}
