import { isAscii } from 'node:buffer';
import type { Contract, ContractColumn } from '../../contract/model.js';
import type { BytesVector, Vector } from '../../core/batch.js';
import { compareValues } from '../../core/column-type.js';
import { BadFileError } from '../../core/errors.js';
import { Pattern, PatternTimeout, TOO_SLOW } from '../../core/pattern.js';
import { valueAt } from '../../core/vectors.js';
import { wordsOf } from '../../parquet/byte-buffer.js';
import type { RecordBatch } from '../../readers/records.js';
import { cutValue } from '../report/findings.js';
import type { Rejections } from '../report/rejections.js';
import { cellText, Fault, textBetween } from '../values/cells.js';
import type { CheckedColumn } from '../values/column-parser.js';
import { literalsOf, type ColumnLiterals, type Literal } from '../values/literals.js';
import { WordSet } from '../values/word-set.js';

interface ValueRule {
  test: ValueTest;
  fault: Fault;
}

const REQUIRED = new Fault('is missing, but the column is required. Fill it in.', 'required');

export function textOf({ cells }: CheckedColumn, row: number): string {
  return cells ? cellText(cells, row) : '';
}

/** The rules that each row passes or fails by itself. Columns with `from` are checked once, by FactColumns. */
export class RowRules {
  private readonly valueRules: ValueRule[][];
  private readonly patterns: { index: number; pattern: Pattern; fault: Fault }[];
  private readonly deletion: { index: number; test: ValueTest } | undefined;

  constructor(
    private readonly contract: Contract,
    waiveQuality: boolean,
  ) {
    const { columns, dataset } = contract;
    const literals = columns.map((column) => literalsOf(column, contract, `The contract of ${dataset}`));
    this.valueRules = columns.map((column, index) =>
      waiveQuality || column.from ? [] : valueRulesOf(column, literals[index]),
    );
    this.patterns = columns.flatMap(({ pattern, from }, index) =>
      pattern === undefined || waiveQuality || from
        ? []
        : [{ index, pattern: new Pattern(pattern), fault: ruleFault('pattern', `does not match ${pattern}`) }],
    );
    this.deletion = literals
      .flatMap(({ deletes }, index) => (deletes === undefined ? [] : [{ index, test: among([deletes]) }]))
      .at(0);
  }

  /** 1 for each row that matches `write.delete_when`; undefined when the contract has none. */
  findDeletes(columns: CheckedColumn[], rowCount: number): Uint8Array | undefined {
    if (!this.deletion) return undefined;
    const { vector } = columns[this.deletion.index];
    const deletes = vector.valid?.slice(0, rowCount) ?? new Uint8Array(rowCount).fill(1);
    for (const row of this.deletion.test(vector, rowCount)) deletes[row] = 0;
    return deletes;
  }

  /** With a header, a missing column is reported once for the file, and not again for every row. */
  check(
    columns: CheckedColumn[],
    { rowCount, deletes, hasHeader }: { rowCount: number; deletes: Uint8Array | undefined; hasHeader: boolean },
    rejections: Rejections,
  ): void {
    columns.forEach((column, index) => {
      const reject = (row: number, fault: Fault): void =>
        rejections.add(row, column.name, fault.part?.text ?? textOf(column, row), fault);
      for (const [row, fault] of column.faults) reject(row, fault);
      if (index >= this.contract.columns.length || this.contract.columns[index].from) return;
      const { key, orderBy } = this.contract.write;
      // An upsert's row with no order_by value could never win, and so would be dropped without a word.
      const decides = key.includes(column.name) || column.name === orderBy;
      if ((decides || this.contract.columns[index].required) && (column.cells || !hasHeader)) {
        const exempt = decides ? undefined : deletes;
        for (const row of nullRows(column, rowCount)) if (exempt?.[row] !== 1) reject(row, REQUIRED);
      }
      for (const { test, fault } of this.valueRules[index]) {
        for (const row of test(column.vector, rowCount)) reject(row, fault);
      }
    });
  }

  /** Throws a BadFileError if a pattern runs out of time, since every further row could take as long. */
  async checkPatterns(columns: CheckedColumn[], batch: RecordBatch, rejections: Rejections): Promise<void> {
    const { rowCount, lines, member } = batch;
    for (const { index, pattern, fault } of this.patterns) {
      const column = columns[index];
      const { name, vector } = column;
      const flags = await pattern
        .matches(rowCount, textsOf(vector as BytesVector, rowCount))
        .catch((error: unknown) => {
          if (!(error instanceof PatternTimeout)) throw error;
          const where = { line: lines[error.index], column: name, value: textOf(column, error.index), member };
          throw new BadFileError('pattern_timeout', `The pattern of ${name} ${TOO_SLOW}`, where);
        });
      for (let row = flags.indexOf(0); row >= 0; row = flags.indexOf(0, row + 1)) {
        if (vector.valid?.[row] !== 0) rejections.add(row, name, textOf(column, row), fault);
      }
    }
  }
}

function nullRows({ vector: { valid }, faults }: CheckedColumn, rowCount: number): number[] {
  const rows: number[] = [];
  for (let row = 0; valid && row < rowCount; row++) if (valid[row] === 0 && !faults.has(row)) rows.push(row);
  return rows;
}

function ruleFault(code: string, cause: string): Fault {
  return new Fault(`${cause}. Correct it, or change ${code} in the contract.`, code);
}

function valueRulesOf(column: ContractColumn, { min, max, oneOf }: ColumnLiterals): ValueRule[] {
  const rules: ValueRule[] = [];
  const add = (code: string, test: ValueTest, cause: string): void => {
    rules.push({ test, fault: ruleFault(code, cause) });
  };
  if (min !== undefined) add('min', withinBound(min, 1), `is below the minimum of ${column.min}`);
  if (max !== undefined) add('max', withinBound(max, -1), `is above the maximum of ${column.max}`);
  if (oneOf) add('one_of', among(oneOf), `is not one of: ${cutValue(column.oneOf?.join(', ') ?? '')}`);
  return rules;
}

/** In wider rows, decoding the other columns' bytes would cost more than it saves. */
const MAX_BYTES_PER_ROW = 400;

/** Lists the rows whose value fails, reading the vector's arrays directly. Nulls are not tested. */
type ValueTest = (vector: Vector, rowCount: number) => number[];

/** `side` is 1 for a least value and -1 for a greatest. NaN is within no bound. */
function withinBound(bound: Literal, side: 1 | -1): ValueTest {
  return (vector, rowCount) => {
    if (vector.storage === 'int64') return longsBeyond(vector, wordsOf(vector.values), rowCount, BigInt(bound), side);
    if (vector.storage === 'int32' || vector.storage === 'float32' || vector.storage === 'float64') {
      return numbersBeyond(vector, vector.values, rowCount, Number(bound), side);
    }
    return failingValues(vector, rowCount, (value) => side * compareValues(value, bound) >= 0);
  };
}

function among(choices: Literal[]): ValueTest {
  const words = new WordSet(choices.filter((choice) => typeof choice === 'string'));
  const values = new Set(choices);
  return (vector, rowCount) => {
    if (vector.storage !== 'bytes') return failingValues(vector, rowCount, (value) => values.has(value));
    return Array.from(words.rowsOutside(vector, rowCount));
  };
}

/** Gives undefined for a null. */
function textsOf({ data, starts, ends, valid }: BytesVector, rowCount: number): (row: number) => string | undefined {
  // Cutting cells out of one string is several times faster than decoding each, and offsets agree while it is ASCII.
  const ascii = data.length <= rowCount * MAX_BYTES_PER_ROW && isAscii(data) ? textBetween(data, 0, data.length) : '';
  return (row) => {
    if (valid?.[row] === 0) return undefined;
    return ascii === '' ? textBetween(data, starts[row], ends[row]) : ascii.slice(starts[row], ends[row]);
  };
}

function numbersBeyond(
  { valid }: Vector,
  values: ArrayLike<number>,
  count: number,
  bound: number,
  side: number,
): number[] {
  const rows: number[] = [];
  for (let row = 0; row < count; row++) {
    if (!(side * values[row] >= side * bound) && valid?.[row] !== 0) rows.push(row);
  }
  return rows;
}

function longsBeyond({ valid }: Vector, words: Int32Array, count: number, bound: bigint, side: number): number[] {
  const high = Number(bound >> 32n);
  const low = Number(BigInt.asUintN(32, bound));
  const rows: number[] = [];
  for (let row = 0; row < count; row++) {
    // The sum may be rounded, but its sign is exact.
    const excess = (words[2 * row + 1] - high) * 2 ** 32 + ((words[2 * row] >>> 0) - low);
    if (side * excess < 0 && valid?.[row] !== 0) rows.push(row);
  }
  return rows;
}

function failingValues(vector: Vector, rowCount: number, passes: (value: Literal) => boolean): number[] {
  const rows: number[] = [];
  for (let row = 0; row < rowCount; row++) {
    const value = valueAt(vector, row);
    if (value !== null && !passes(value)) rows.push(row);
  }
  return rows;
}
