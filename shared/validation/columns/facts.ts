// Columns with `from`. Their value is a fact about the delivery, or about the member or sheet, and not a field of the file.
import type { Contract, ContractColumn } from '../../contract/model.js';
import type { BytesVector } from '../../core/batch.js';
import type { Value } from '../../core/column-type.js';
import { takeVector, valueAt, vectorOf } from '../../core/vectors.js';
import type { CellColumn, RecordBatch } from '../../readers/records.js';
import type { Findings } from '../report/findings.js';
import { Rejections } from '../report/rejections.js';
import { RowRules } from '../rules/row-rules.js';
import { Fault } from '../values/cells.js';
import { ColumnParser, type CheckedColumn } from '../values/column-parser.js';
import { createDialect, type Dialect } from '../values/dialect.js';

/** By the name that `from` uses: `fields.NAME`, `business_date`, `source`, `key` and `arrived_at` (in ISO 8601). */
export type Facts = Readonly<Partial<Record<string, string>>>;

const NOT_ISO = new Fault("is not a date in ISO 8601. Set the column's parse to its pattern, such as ddMMyyyy.");

interface FactColumn {
  index: number;
  column: ContractColumn;
  /** The text of the latest table, as one row and as a whole batch. */
  current?: { text: string; one: CheckedColumn; all: CheckedColumn; rowCount: number };
}

/** Each value is typed and checked once, and the same vector then serves every batch. */
export class FactColumns {
  private readonly columns: FactColumn[];
  /** A fact is not part of the file, so the file's decimal mark, date order and time zone do not apply. */
  private readonly dialect: Dialect;

  constructor(
    private readonly contract: Contract,
    private readonly options: { facts?: Facts; waiveQuality?: boolean },
    private readonly findings: Findings,
  ) {
    this.columns = contract.columns.flatMap((column, index) => (column.from === undefined ? [] : [{ index, column }]));
    const { twoDigitYearsFrom, zones } = contract.format;
    this.dialect = createDialect({ decimal: '.', twoDigitYearsFrom, zones });
  }

  /** Call for each batch, before `insert`. A bad value quarantines the file, and rejects no row. */
  async prepare(batch: RecordBatch): Promise<void> {
    const { rowCount, member, sheet } = batch;
    const facts: Facts = { ...this.options.facts, member, sheet };
    for (const fact of this.columns) {
      const text = facts[fact.column.from!] ?? '';
      const known = fact.current?.text === text ? fact.current : undefined;
      if (known && known.rowCount >= rowCount) continue;
      const one = known?.one ?? (await this.check(fact.column, text, batch));
      fact.current = { text, one, all: repeated(one, rowCount), rowCount };
    }
  }

  /** The file's own columns, with these among them in the contract's order. */
  insert(columns: CheckedColumn[]): CheckedColumn[] {
    const all = [...columns];
    for (const { index, current } of this.columns) all.splice(index, 0, current!.all);
    return all;
  }

  private async check(column: ContractColumn, text: string, { member }: RecordBatch): Promise<CheckedColumn> {
    const { name, type, from } = column;
    const cells = cellsOf(name, text);
    const parser = new ColumnParser(type, this.dialect, column.nulls ?? [], column);
    const checked = { name, cells, ...parser.parse(cells, 1) };
    if (isUnclearDate(column, text, valueAt(checked.vector, 0), checked.faults)) checked.faults.set(0, NOT_ISO);

    const batch = { rowCount: 1, lines: new Float64Array(1), columns: [cells], misshapen: [] };
    const rejections = new Rejections(batch);
    const alone = { ...this.contract, columns: [{ ...column, from: undefined }] };
    const rules = new RowRules(alone, this.options.waiveQuality ?? false);
    rules.check([checked], { rowCount: 1, deletes: undefined, hasHeader: true }, rejections);
    await rules.checkPatterns([checked], batch, rejections);
    for (const { problem } of [...rejections.records()].flatMap(({ reasons }) => reasons)) {
      const message = `The column ${name} is taken from ${from}, not from the rows. ${problem.message}`;
      this.findings.quarantine({ ...problem, line: undefined, member, message });
    }
    return checked;
  }
}

/** Nothing shows the order of 03-04-2026 in a key, and format.date_order speaks only of the file's own values. */
function isUnclearDate(column: ContractColumn, text: string, value: Value, faults: Map<number, Fault>): boolean {
  const isTime = /^(date|timestamp)/.test(column.type.kind);
  const isRead = (value !== null || faults.size > 0) && !Object.hasOwn(column.map ?? {}, text);
  return isTime && isRead && column.parse === undefined && /^\d\d?[-/. ]+\d/.test(text);
}

function cellsOf(name: string, text: string): CellColumn {
  const { data, starts, ends } = vectorOf({ kind: 'string' }, [text]) as BytesVector;
  return { name, wanted: -1, firstLine: 0, bytes: data, starts, ends, kinds: undefined };
}

function repeated({ name, cells, vector }: CheckedColumn, rowCount: number): CheckedColumn {
  const firstRow = new Int32Array(rowCount);
  const ends = new Int32Array(rowCount).fill(cells!.ends[0]);
  return {
    name,
    cells: { ...cells!, starts: firstRow, ends },
    vector: takeVector(vector, firstRow),
    faults: new Map(),
  };
}
