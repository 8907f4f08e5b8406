import { kernels, type Address } from '../../core/kernels.js';
import { MB, type Limits } from '../../core/limits.js';
import { copyOut, inWorkspace, reserve } from '../../core/workspace.js';
import type { CellColumn, MisshapenRecord, RecordBatch } from '../records.js';
import type { CsvLayout } from './layout.js';
import { recordTooLarge, unclosedQuote, Scanner, type ScannedRecord } from './scanner.js';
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

/** Turns the records below the header into batches. */
export class Batcher {
  /** Whether the last batch used up the window's whole records. */
  needsText = false;

  private readonly width: number;
  private readonly maxRows: number;
  private readonly maxFields: number;
  /** For each column, a run of starts and then a run of ends. */
  private offsets = new Int32Array(0);
  private lines = new Float64Array(0);

  constructor(
    private readonly window: TextWindow,
    private readonly layout: CsvLayout,
    private readonly limits: Limits,
  ) {
    this.width = layout.columns.length;
    const rows = Math.max(MIN_BATCH_ROWS, Math.min(MAX_BATCH_ROWS, Math.floor(BATCH_CELLS / this.width)));
    // A run of offsets takes an odd number of cache lines, or the columns of a row would share a few cache sets.
    this.maxRows = ((rows - 32) & ~15) | 16;
    this.maxFields = Math.max(layout.rowWidth, limits.maxColumns) + 1;
  }

  nextBatch(): RecordBatch {
    const { window } = this;
    const { start } = window;
    const batch = inWorkspace(() => this.batchUpTo(window.lineEndAfter(BATCH_TEXT_BYTES)));
    return window.start > start || this.needsText ? batch : inWorkspace(() => this.batchUpTo(window.limit));
  }

  private batchUpTo(limit: number): RecordBatch {
    const { window, layout, width, maxRows } = this;
    const { start } = window;
    const scanner = new Scanner(window.bytes, { start, limit }, layout.delimiter, this.maxFields);
    const table = reserve(8 * width * maxRows);
    const lines = reserve(8 * maxRows);
    const misshapen = this.scanRows(scanner, table, lines);
    const rowCount = kernels.tableRow.value;
    this.needsText = limit === window.limit && rowCount < maxRows && misshapen.length < MAX_BATCH_MISSHAPEN;
    if (kernels.hasUnescaped.value) copyOut(scanner.origin + start, window.bytes.subarray(start, window.start));
    if (this.lines.length < rowCount) this.makeRoom(Math.min(maxRows, 2 * rowCount));
    copyOut(lines, this.lines, 8 * rowCount);
    const columns = this.columnsOf(table, rowCount);
    const delimiter = String.fromCharCode(layout.delimiter);
    return { delimiter, rowCount, lines: this.lines.subarray(0, rowCount), columns, misshapen };
  }

  private scanRows(scanner: Scanner, table: Address, lines: Address): MisshapenRecord[] {
    const { window, layout, width, maxRows } = this;
    const maxBytes = Math.min(this.limits.maxRecordBytes, window.limit);
    const misshapen: MisshapenRecord[] = [];
    kernels.tableRow.value = kernels.hasUnescaped.value = 0;
    while (misshapen.length < MAX_BATCH_MISSHAPEN) {
      kernels.position.value = window.start;
      kernels.line.value = window.line;
      const isStopped = kernels.scanRows(table, maxRows, width, layout.rowWidth, lines, maxBytes);
      window.start = kernels.position.value;
      window.line = kernels.line.value;
      const record = isStopped ? scanner.scan(window.start) : undefined;
      if (!record) break;
      if (kernels.lengthOfRecord() > maxBytes) throw recordTooLarge(window.line, this.limits);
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

  private columnsOf(table: Address, rowCount: number): CellColumn[] {
    const { bytes } = this.window;
    const takeRun = (run: number): Int32Array => {
      const offsets = this.offsets.subarray(run * rowCount, (run + 1) * rowCount);
      copyOut(table + 4 * run * this.maxRows, offsets);
      return offsets;
    };
    return this.layout.columns.map(({ name, wanted, firstLine }, field) => {
      const starts = takeRun(2 * field);
      return { name, wanted, firstLine, bytes, starts, ends: takeRun(2 * field + 1), kinds: undefined };
    });
  }

  private objection({ count, hasStrayQuote }: ScannedRecord): { code: string; message: string } {
    if (hasStrayQuote) {
      const message = 'Text follows a closing quote. Quote the whole value, and write a quote inside it as two ("").';
      return { code: 'stray_quote', message };
    }
    const { width } = this;
    const expected = count === width ? `the other rows have ${this.layout.rowWidth}` : `the header has ${width}`;
    const remedy =
      count > width
        ? `Put quotes around any value that contains the delimiter${width === 1 ? ONE_COLUMN_REMEDY : ''}.`
        : 'Complete or remove it; if it is a closing total, declare format.trailer.';
    const message = `The row has ${count === 1 ? '1 field' : `${count} fields`}, but ${expected}. ${remedy}`;
    return { code: 'wrong_field_count', message };
  }
}
