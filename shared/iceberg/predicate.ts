// Row filters, by field id, with SQL's semantics: a comparison with null is never true, negated or not. As in Spark,
// DuckDB and PostgreSQL, NaN equals itself and is greater than every other number. pruning.ts tests them on metadata.
import type { ColumnBatch } from '../core/batch.js';
import { compareValues, type Field, type Value } from '../core/column-type.js';
import { valueAt } from '../core/vectors.js';

export type Literal = NonNullable<Value>;
type Inequality = '<' | '<=' | '>' | '>=';

/** A test of one column. `values` are sorted and distinct. */
export type Term =
  | { op: Inequality; fieldId: number; value: Literal }
  | { op: 'in' | 'not-in'; fieldId: number; values: Literal[] }
  | { op: 'null' | 'not-null'; fieldId: number };

/** There is no `not` node: `not` rewrites its operand, which lets "unknown" count as false everywhere. */
export type Predicate = Term | { op: 'and' | 'or'; operands: Predicate[] };

export const ALWAYS: Predicate = { op: 'and', operands: [] };

const OPPOSITE = { '<': '>=', '<=': '>', '>': '<=', '>=': '<' } as const;

export function equalTo(fieldId: number, value: Literal): Predicate {
  return isIn(fieldId, [value]);
}

export function compare(fieldId: number, op: Inequality, value: Literal): Predicate {
  return { op, fieldId, value };
}

/** Both ends are included. */
export function between(fieldId: number, lower: Literal, upper: Literal): Predicate {
  return and(compare(fieldId, '>=', lower), compare(fieldId, '<=', upper));
}

export function isIn(fieldId: number, values: Iterable<Literal>): Predicate {
  return { op: 'in', fieldId, values: [...new Set(values)].sort(compareLiterals) };
}

export function isNull(fieldId: number): Predicate {
  return { op: 'null', fieldId };
}

export function and(...operands: Predicate[]): Predicate {
  return operands.length === 1 ? operands[0] : { op: 'and', operands };
}

export function or(...operands: Predicate[]): Predicate {
  return operands.length === 1 ? operands[0] : { op: 'or', operands };
}

export function not(predicate: Predicate): Predicate {
  switch (predicate.op) {
    case 'and':
    case 'or':
      return { op: predicate.op === 'and' ? 'or' : 'and', operands: predicate.operands.map(not) };
    case 'in':
    case 'not-in':
      return { ...predicate, op: predicate.op === 'in' ? 'not-in' : 'in' };
    case 'null':
    case 'not-null':
      return { ...predicate, op: predicate.op === 'null' ? 'not-null' : 'null' };
    default:
      return { ...predicate, op: OPPOSITE[predicate.op] };
  }
}

export function fieldIdsOf(predicate: Predicate): number[] {
  return 'operands' in predicate ? predicate.operands.flatMap(fieldIdsOf) : [predicate.fieldId];
}

export function evaluate(predicate: Predicate, test: (term: Term) => boolean): boolean {
  if (!('operands' in predicate)) return test(predicate);
  const holds = (operand: Predicate): boolean => evaluate(operand, test);
  return predicate.op === 'and' ? predicate.operands.every(holds) : predicate.operands.some(holds);
}

/** The indexes of the rows that pass. The batch has `fields` in order, and they include all that the predicate names. */
export function matchingRows(predicate: Predicate, fields: Field[], batch: ColumnBatch): Int32Array {
  const vectors = new Map(fields.map((field, index) => [field.id, batch.columns[index]]));
  const rows = new Int32Array(batch.rowCount);
  let count = 0;
  let row = 0;
  const test = (term: Term): boolean => {
    const vector = vectors.get(term.fieldId);
    if (!vector) throw new Error(`The filter needs column ${term.fieldId}, which was not read`);
    return matchesValue(term, valueAt(vector, row));
  };
  for (; row < batch.rowCount; row++) if (evaluate(predicate, test)) rows[count++] = row;
  return rows.subarray(0, count);
}

export function matchesValue(term: Term, value: Value): boolean {
  if (value === null) return term.op === 'null';
  switch (term.op) {
    case 'null':
    case 'not-null':
      return term.op === 'not-null';
    case 'in':
    case 'not-in':
      return hasValueBetween(term.values, value, value) === (term.op === 'in');
    case '<':
      return compareLiterals(value, term.value) < 0;
    case '<=':
      return compareLiterals(value, term.value) <= 0;
    case '>':
      return compareLiterals(value, term.value) > 0;
    case '>=':
      return compareLiterals(value, term.value) >= 0;
  }
}

/** A binary search, because an upsert asks for thousands of keys at once. A missing end is open. */
export function hasValueBetween(sorted: Literal[], lower: Literal | undefined, upper: Literal | undefined): boolean {
  let first = 0;
  for (let end = sorted.length; lower !== undefined && first < end;) {
    const middle = (first + end) >>> 1;
    if (compareLiterals(sorted[middle], lower) < 0) first = middle + 1;
    else end = middle;
  }
  return first < sorted.length && (upper === undefined || compareLiterals(sorted[first], upper) <= 0);
}

function compareLiterals(a: Literal, b: Literal): number {
  return Number(Number.isNaN(a)) - Number(Number.isNaN(b)) || compareValues(a, b);
}
