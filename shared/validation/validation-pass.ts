import { withoutFacts, type Contract } from '../contract/model.js';
import type { NewColumn } from '../core/layout.js';
import type { Limits } from '../core/limits.js';
import { withAdded } from '../core/nested-type.js';
import type { Scratch } from '../core/ports/bytes.js';
import { takeRows } from '../core/vectors.js';
import { inWorkspace } from '../core/workspace.js';
import { withSheetAsMember, type RecordBatch } from '../readers/records.js';
import { ColumnBinder, wantedColumns, type AddedColumns } from './columns/binder.js';
import { ClosingRows } from './columns/closing-rows.js';
import { FactColumns, type Facts } from './columns/facts.js';
import { RepeatedHeaders } from './columns/repeated-header.js';
import { SuspectValues } from './columns/suspect-values.js';
import { Outputs, type OutputOpeners } from './outputs.js';
import { ErasedRows, type ErasureRule } from './personal/erased-rows.js';
import { protectionOf, standInWarnings } from './personal/hashing.js';
import { Findings } from './report/findings.js';
import { Rejections, TooManyReasons } from './report/rejections.js';
import { Withholding } from './report/withholding.js';
import { checkRowCounts, NullShares, type RowCounts } from './rules/file-rules.js';
import type { Repeats } from './rules/key-log.js';
import { RowRules } from './rules/row-rules.js';
import { SkippedRows, patternsOf, type SkipPattern } from './rules/skipped-rows.js';
import { TrailerCheck, type Trailer } from './rules/trailer.js';
import { logKeys, rejectRepeats, uniqueKeysOf, type KeyCheck } from './rules/unique-keys.js';
import { cutRecords } from './values/cells.js';
import { BatchParser, type CheckedColumn } from './values/column-parser.js';
import { createDialect, noteDelimiter, type Dialect, type DialectRulings } from './values/dialect.js';

export interface PassOptions<T> extends OutputOpeners<T> {
  limits: Limits;
  scratch: Scratch;
  signal?: AbortSignal;
  /** For the columns that have `from`. One that is not given is null. */
  facts?: Facts;
  /** An operator's release: waives min_rows, the null shares, the trailer, and the rules on values. */
  waiveQuality?: boolean;
  /** Needed for hashed columns, and with `erasures`. */
  hashKey?: string;
  /** Given once the dataset has had an erasure. */
  erasures?: ErasureRule[];
}

/** What one pass found out about the file, for the next pass to start with. */
export interface Hints {
  /** By delimiter. */
  dialects: Map<string | undefined, DialectRulings>;
  added: AddedColumns;
  /** By the table's position in the file. */
  trailers: (Trailer | undefined)[];
  repeats?: Repeats[];
}

interface Parsing {
  dialect: Dialect;
  parser: BatchParser;
}

/** A file's table, or that of one member of a zip. */
interface Table extends Parsing {
  member: string | undefined;
  binder: ColumnBinder;
  /** Undefined when the columns are named by each record, as in JSON. */
  headers: RepeatedHeaders | undefined;
  trailer: TrailerCheck | undefined;
  skipped: SkippedRows;
  suspectValues: SuspectValues;
  closingRows: ClosingRows;
}

/** A reason for rejection takes far more memory than its cell, so where there are many, fewer cells are checked at once. */
const STEP_CELLS = 512 * 1024;
const BAD_STEP_CELLS = 16 * 1024;
const MOST_REASONS = 2 * BAD_STEP_CELLS;

const DECIMAL_GUESSED = {
  code: 'decimal_guessed',
  message:
    'Numbers like 1.234 were read with a decimal point, but nothing in the file shows that they are not thousands. ' +
    'Set format.decimal to "." or "," to confirm or change that.',
};

/** One pass over a file's records. It goes on after a guess has failed, so that one more pass is enough to put it right. */
export class ValidationPass<T> {
  readonly findings: Findings;
  readonly outputs: Outputs<T>;
  readonly counts: RowCounts & { skipped: number } = { accepted: 0, rejected: 0, erased: 0, skipped: 0 };
  /** By delimiter: zip members that differ in it come from different exports, and prove nothing about each other. */
  private readonly parsings = new Map<string | undefined, Parsing>();
  private readonly facts: FactColumns;
  private readonly skipPatterns: SkipPattern[];
  private readonly rules: RowRules;
  private readonly nullShares: NullShares;
  private readonly keys: KeyCheck;
  private readonly erased: ErasedRows | undefined;
  private readonly withholding: Withholding;
  private readonly trailers: (Trailer | undefined)[] = [];
  private added: AddedColumns;
  /** Those that the file is read for, with what it has added. */
  private columns: NewColumn[];
  private table: Table | undefined;
  private needsAnotherPass = false;
  private stepCells = STEP_CELLS;

  constructor(
    private readonly contract: Contract,
    private readonly options: PassOptions<T>,
    private readonly hints?: Hints,
  ) {
    const { limits, scratch, waiveQuality = false, hashKey, erasures } = options;
    this.erased = erasures && new ErasedRows(contract, erasures, hashKey!);
    this.withholding = new Withholding(contract, this.erased, waiveQuality);
    this.findings = new Findings(limits.maxProblems, waiveQuality, (problem) => this.withholding.problem(problem));
    for (const warning of standInWarnings(contract, hashKey)) this.findings.warn(warning);
    this.outputs = new Outputs(options, protectionOf(contract, hashKey));
    this.facts = new FactColumns(contract, options, this.findings);
    this.skipPatterns = patternsOf(withoutFacts(contract));
    this.rules = new RowRules(contract, waiveQuality);
    this.nullShares = new NullShares(contract);
    const keys = uniqueKeysOf(contract, waiveQuality);
    this.keys = hints?.repeats ? rejectRepeats(keys, hints.repeats) : logKeys(keys, scratch);
    this.added = hints?.added ?? new Map();
    this.columns = withAdded(withoutFacts(contract).columns, this.newColumns);
  }

  get newColumns(): NewColumn[] {
    return [...this.added.values()];
  }

  async take(records: RecordBatch): Promise<void> {
    const placed = withSheetAsMember(records, this.contract.format);
    const table = this.tableOf(placed);
    this.withholding.meet(placed);
    const batch = await this.dataOf(placed, table);
    for (let from = 0, isDone = false; !isDone;) {
      const to = Math.min(batch.rowCount, from + Math.ceil(this.stepCells / Math.max(1, this.columns.length)));
      const step = cutRecords(batch, from, to);
      await this.facts.prepare({ ...step, member: records.member });
      try {
        const { reasonCount } = await this.check(step, table);
        if (2 * reasonCount < BAD_STEP_CELLS) this.stepCells = Math.min(STEP_CELLS, 2 * this.stepCells);
        [from, isDone] = [to, to === batch.rowCount];
      } catch (error) {
        if (!(error instanceof TooManyReasons)) throw error;
        this.stepCells = BAD_STEP_CELLS;
      }
    }
  }

  private async check(batch: RecordBatch, table: Table): Promise<Rejections> {
    const { rowCount } = batch;
    const rejections = new Rejections(batch);
    if (this.stepCells > BAD_STEP_CELLS) rejections.mostReasons = MOST_REASONS;
    // Parsing and the rules share one copy of the text.
    const { columns, deletes } = inWorkspace(() => this.judge(batch, table, rejections));
    const erased = this.erased?.find(columns, rowCount) ?? [];
    rejections.erase(erased);
    await this.rules.checkPatterns(columns, batch, rejections);
    // What follows keeps count of the rows, so it cannot be done twice.
    rejections.mostReasons = Infinity;
    await this.keys.check(batch, columns, rejections);
    this.nullShares.add(columns, rejections.flags, deletes);
    table.trailer?.add(batch, columns);
    table.suspectValues.add(batch);
    if (batch.isGrid) table.closingRows.add(batch);

    for (const record of rejections.records(await this.withholding.veil(batch, columns, rejections.rows))) {
      for (const { problem, quarantinesFile } of record.reasons) this.findings.reject(problem, quarantinesFile);
      this.counts.rejected++;
      await this.outputs.writeReject(record);
    }
    this.counts.erased += erased.length;
    this.counts.accepted += rowCount - rejections.rowCount;
    if (this.needsAnotherPass || this.isSureToBeQuarantined(table)) await this.outputs.abortRows();
    await this.writeAccepted(batch, columns, rejections);
    return rejections;
  }

  /** Call after the last batch. Returns hints if the file needs another pass. */
  async finish(): Promise<Hints | undefined> {
    this.endTable();
    const hints: Hints = { dialects: new Map(), added: this.added, trailers: this.trailers };
    for (const [delimiter, { dialect }] of this.parsings) {
      const decimal = dialect.decimal.conclude();
      const dateOrder = dialect.dateOrder.conclude();
      hints.dialects.set(delimiter, { decimal: decimal.ruling, dateOrder: dateOrder.ruling });
      this.needsAnotherPass ||= !decimal.stood || !dateOrder.stood;
    }
    if (this.needsAnotherPass) return hints;
    const repeats = await this.keys.findRepeats(this.options.signal);
    if (repeats) return { ...hints, repeats };
    this.warnOfGuessedMark();
    this.nullShares.check(this.findings);
    checkRowCounts(this.contract, this.counts, this.findings);
    return undefined;
  }

  freeScratch(): Promise<void> {
    return this.keys.discard();
  }

  /** The trailer is found before `skip_when` applies, so that a pattern for subtotals cannot take it. */
  private dataOf(records: RecordBatch, { skipped, headers, trailer }: Table): Promise<RecordBatch> {
    this.counts.skipped += records.skipped ?? 0;
    const typed = skipped.byType(records);
    const withoutHeaders = headers?.strip(typed) ?? typed;
    return skipped.byPattern(trailer?.strip(withoutHeaders) ?? withoutHeaders);
  }

  private warnOfGuessedMark(): void {
    if (this.contract.format.decimal !== undefined) return;
    if ([...this.parsings.values()].some(({ dialect }) => dialect.decimal.isUnproven))
      this.findings.warn(DECIMAL_GUESSED);
  }

  private tableOf(batch: RecordBatch): Table {
    if (this.table && this.table.member === batch.member) return this.table;
    this.endTable();
    const { contract, findings } = this;
    const { trailer } = contract.format;
    return (this.table = {
      ...this.parsingOf(batch.delimiter),
      member: batch.member,
      binder: new ColumnBinder(contract, findings, batch.member, this.added),
      headers: batch.isGrid ? new RepeatedHeaders(batch.columns, wantedColumns(contract), findings) : undefined,
      trailer: trailer && new TrailerCheck(trailer, contract, this.hints?.trailers.at(this.trailers.length)),
      skipped: new SkippedRows(contract.format, this.skipPatterns, this.counts),
      closingRows: new ClosingRows(contract.format.headerRows === 0),
      suspectValues: new SuspectValues(findings, batch.member),
    });
  }

  private parsingOf(delimiter: string | undefined): Parsing {
    const known = this.parsings.get(delimiter);
    if (known) return known;
    const { format } = this.contract;
    const dialect = createDialect(format, this.hints?.dialects.get(delimiter));
    noteDelimiter(dialect, delimiter);
    const parsing = { dialect, parser: new BatchParser(dialect, format.nulls, this.options.limits) };
    this.parsings.set(delimiter, parsing);
    return parsing;
  }

  private endTable(): void {
    if (!this.table) return;
    const { binder, trailer, member, closingRows, dialect } = this.table;
    binder.reportMissing();
    closingRows.report(this.findings, member);
    trailer?.check(this.findings, dialect, member);
    this.trailers.push(trailer?.found);
    this.needsAnotherPass ||= trailer?.wasMistaken ?? false;
  }

  private judge(
    batch: RecordBatch,
    table: Table,
    rejections: Rejections,
  ): { columns: CheckedColumn[]; deletes: Uint8Array | undefined } {
    const { rowCount } = batch;
    const columns = this.facts.insert(this.parse(batch, table, rejections));
    const deletes = this.rules.findDeletes(columns, rowCount);
    this.rules.check(columns, { rowCount, deletes, hasHeader: table.headers !== undefined }, rejections);
    return { columns, deletes };
  }

  private parse(
    batch: RecordBatch,
    { binder, headers, dialect, parser }: Table,
    rejections: Rejections,
  ): CheckedColumn[] {
    const cells = binder.bind(batch, rejections, headers !== undefined);
    let columns: CheckedColumn[];
    // The keys that structs lack show only in parsing. If that adds any, the batch is parsed again.
    do {
      this.adopt(binder.added);
      columns = parser.parse(this.columns, cells, batch.rowCount, batch.lines);
      const keys = columns.flatMap(({ unknownKeys = [] }) => unknownKeys);
      for (const key of keys) binder.meetUnknownKey(key, batch.lines[key.row]);
    } while (binder.added !== this.added);
    this.needsAnotherPass ||= dialect.decimal.isContradicted || dialect.dateOrder.isContradicted;
    return columns;
  }

  private adopt(added: AddedColumns): void {
    if (added === this.added) return;
    this.needsAnotherPass ||= this.outputs.hasRows;
    this.added = added;
    this.columns = withAdded(withoutFacts(this.contract).columns, this.newColumns);
  }

  private isSureToBeQuarantined({ headers, binder }: Table): boolean {
    if (this.counts.rejected > 0 && this.contract.checks.maxRejectedShare === 0) return true;
    return this.findings.isQuarantined || (headers !== undefined && binder.lacksColumns);
  }

  private writeAccepted(
    { rowCount, lines }: RecordBatch,
    columns: CheckedColumn[],
    rejections: Rejections,
  ): Promise<void> {
    const whole = { rowCount, columns: columns.map((column) => column.vector) };
    if (rejections.rowCount === 0) return this.outputs.writeRows(whole, lines.subarray(0, rowCount), this.newColumns);
    const rows = rejections.keptRows();
    const kept = takeRows(whole, rows);
    for (const vector of kept.columns) if (!vector.valid?.includes(0)) vector.valid = undefined;
    const keptLines = Float64Array.from(rows).map((row) => lines[row]);
    return this.outputs.writeRows(kept, keptLines, this.newColumns);
  }
}
