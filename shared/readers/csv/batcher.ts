import { kernels, type Address } from '../../core/kernels.js';
import { MB } from '../../core/limits.js';
import { copyOut, inWorkspace, keepText, reserve } from '../../core/workspace.js';
import type { CellColumn, MisshapenRecord, RecordBatch, ReadOptions } from '../records.js';
import type { CsvLayout } from './layout.js';
import { recordTooLarge, unclosedQuote, Scanner, QUOTE_REMEDY, type ScannedRecord } from './scanner.js';
import type { TextWindow } from './window.js';

/** The offsets of a batch take 8 bytes a cell, however short or wide its rows are. */
const BATCH_CELLS = 512 * 1024;
const MAX_BATCH_ROWS = 16 * 1024;
const MIN_BATCH_ROWS = 256;
/** Misshapen records are objects and strings, so a batch holds few. */
const MAX_BATCH_MISSHAPEN = 1000;
/** A window that has grown for a long record is not handed to the kernels whole for every batch. */
const BATCH_TEXT_BYTES = 3 * MB;
const ONE_COLUMN_REMEDY = ', or set format.decimal if it is a decimal comma, or else format.delimiter';

const WIDE_ROW_REMEDY =
  'If a backslash stands before it, set format.escape. If the field has no name, add a column with its position.';
const SHORT_ROW_REMEDY =
  'If its last fields are left out, set format.short_rows to pad. If it is not data, declare it in format.trailer, ' +
  'format.footer, format.comment or format.skip_when.';

/** Turns the records below the header into batches. */
export class Batcher {
  /** Whether the last batch used up the window's whole records. */
  needsText = false;
  /** Whether it ended at the footer. */
  isAtFooter = false;

  private readonly width: number;
  private readonly maxRows: number;
  private readonly maxFields: number;
  /** For each column, a run of starts and then a run of ends. */
  private offsets = new Int32Array(0);
  private lines = new Float64Array(0);

  constructor(
    private readonly window: TextWindow,
    private readonly layout: CsvLayout,
    private readonly options: ReadOptions,
  ) {
    this.width = layout.columns.length;
    const rows = Math.max(MIN_BATCH_ROWS, Math.min(MAX_BATCH_ROWS, Math.floor(BATCH_CELLS / this.width)));
    // A run of offsets takes an odd number of cache lines, or the columns of a row would share a few cache sets.
    this.maxRows = ((rows - 32) & ~15) | 16;
    this.maxFields = Math.max(layout.rowWidth, options.limits.maxColumns) + 1;
  }

  nextBatch(): RecordBatch {
    const { window } = this;
    const { start } = window;
    const batch = inWorkspace(() => this.batchUpTo(window.lineEndAfter(BATCH_TEXT_BYTES)));
    return window.start > start || this.needsText || this.isAtFooter
      ? batch
      : inWorkspace(() => this.batchUpTo(window.limit));
  }

  private batchUpTo(limit: number): RecordBatch {
    const { window, layout, width, maxRows } = this;
    const { start } = window;
    // One copy of the text serves for scanning, parsing and writing.
    const bytes = window.bytes.subarray();
    const span = { start, limit, origin: keepText(bytes, start, limit) };
    const scanner = new Scanner(bytes, span, layout.delimiter, this.options.format, this.maxFields);
    const table = reserve(8 * width * maxRows);
    const lines = reserve(8 * maxRows);
    const misshapen = this.scanRows(scanner, table, lines);
    const rowCount = kernels.tableRow.value;
    this.needsText = limit === window.limit && rowCount < maxRows && misshapen.length < MAX_BATCH_MISSHAPEN;
    if (kernels.hasUnescaped.value) copyOut(scanner.origin + start, window.bytes.subarray(start, window.start));
    if (this.lines.length < rowCount) this.makeRoom(Math.min(maxRows, 2 * rowCount));
    copyOut(lines, this.lines, 8 * rowCount);
    const columns = this.columnsOf(bytes, table, rowCount);
    return {
      isGrid: true,
      delimiter: layout.delimiter,
      rowCount,
      lines: this.lines.subarray(0, rowCount),
      columns,
      misshapen,
    };
  }

  private scanRows(scanner: Scanner, table: Address, lines: Address): MisshapenRecord[] {
    const { window, layout, width, maxRows } = this;
    const maxBytes = Math.min(this.options.limits.maxRecordBytes, window.limit);
    const misshapen: MisshapenRecord[] = [];
    kernels.tableRow.value = kernels.hasUnescaped.value = 0;
    while (misshapen.length < MAX_BATCH_MISSHAPEN) {
      kernels.position.value = window.start;
      kernels.line.value = window.line;
      const isStopped = kernels.scanRows(table, maxRows, width, layout.rowWidth, lines, maxBytes);
      window.start = kernels.position.value;
      window.line = kernels.line.value;
      this.isAtFooter = Boolean(isStopped && kernels.startsFooter(window.start));
      const record = isStopped && !this.isAtFooter ? scanner.scan(window.start) : undefined;
      if (!record) break;
      if (kernels.lengthOfRecord() > maxBytes) throw recordTooLarge(window.line, this.options.limits);
      if (record.hasRunawayQuote) throw unclosedQuote(window.line);
      misshapen.push({
        problem: { ...this.objection(record), line: window.line },
        fields: scanner.allFieldsOf(record),
      });
      window.start = record.next;
      window.line += record.lineCount;
    }
    return misshapen;
  }

  private makeRoom(rowCount: number): void {
    this.lines = new Float64Array(rowCount);
    this.offsets = new Int32Array(2 * this.width * rowCount);
  }

  private columnsOf(bytes: Uint8Array, table: Address, rowCount: number): CellColumn[] {
    const takeRun = (run: number): Int32Array => {
      const offsets = this.offsets.subarray(run * rowCount, (run + 1) * rowCount);
      copyOut(table + 4 * run * this.maxRows, offsets);
      return offsets;
    };
    return this.layout.columns.map((column, field) => {
      const starts = takeRun(2 * field);
      return { ...column, bytes, starts, ends: takeRun(2 * field + 1), kinds: undefined };
    });
  }

  private objection({ count, hasStrayQuote }: ScannedRecord): { code: string; message: string } {
    if (hasStrayQuote) return { code: 'stray_quote', message: `Text follows a closing quote. ${QUOTE_REMEDY}` };
    const { width } = this;
    const { hasHeader, rowWidth } = this.layout;
    const source = hasHeader ? 'the header has' : 'the table has';
    const expected = count === width ? `the other rows have ${rowWidth}` : `${source} ${width}`;
    const remedy =
      count > width
        ? `Put quotes around any value that contains the delimiter${width === 1 ? ONE_COLUMN_REMEDY : ''}. ` +
          (hasHeader ? WIDE_ROW_REMEDY : "If every row has these fields, add columns or give each column's position.")
        : SHORT_ROW_REMEDY;
    const message = `The row has ${count === 1 ? '1 field' : `${count} fields`}, but ${expected}. ${remedy}`;
    return { code: 'wrong_field_count', message };
  }
}
