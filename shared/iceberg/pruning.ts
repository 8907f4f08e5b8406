// Inclusive tests: false only when no row can pass. Whatever is unknown counts as a possible match.
import type { Value } from '../core/column-type.js';
import { statsFor, type FileColumns } from '../core/data-file.js';
import type { PartitionField } from '../core/layout.js';
import {
  ALWAYS,
  and,
  compare,
  evaluate,
  hasValueBetween,
  isIn,
  matchesValue,
  type Literal,
  type Predicate,
  type Term,
} from './predicate.js';
import { isFloating, typeOf, type ColumnTypes } from './schema.js';
import { applyTransform } from './transforms.js';

/** What a set of values may hold. The bounds cover those that are neither null nor NaN. */
export interface ValueRange {
  hasNull: boolean;
  hasNaN: boolean;
  hasOther: boolean;
  lower?: Literal;
  upper?: Literal;
}

/** For a file or a row group. */
export function mightMatchStats(
  predicate: Predicate,
  types: ColumnTypes,
  columns: FileColumns,
  rowCount: number,
): boolean {
  return evaluate(predicate, (term) => {
    const stats = statsFor(columns, term.fieldId);
    if (!stats) return true;
    const { nullCount, nanCount, lower, upper } = stats;
    const hasNaN = isFloating(typeOf(types, term.fieldId)) && nanCount !== 0 && nullCount < rowCount;
    const hasOther = nullCount + (nanCount ?? 0) < rowCount;
    return mightMatchRange(term, { hasNull: nullCount > 0, hasNaN, hasOther, lower, upper });
  });
}

/** A predicate that holds for the partition of every passing row. Its field ids are positions in the partition. */
export function projectOntoPartition(predicate: Predicate, types: ColumnTypes, fields: PartitionField[]): Predicate {
  if ('operands' in predicate) {
    return { ...predicate, operands: predicate.operands.map((each) => projectOntoPartition(each, types, fields)) };
  }
  const projections = fields.flatMap((field, position) =>
    field.sourceId === predicate.fieldId ? [projectTerm(predicate, types, field, position)] : [],
  );
  return and(...projections);
}

export function matchesPartition(projected: Predicate, partition: Value[]): boolean {
  return evaluate(projected, (term) => matchesValue(term, partition[term.fieldId]));
}

/** For a manifest, given the range of each partition field. */
export function mightMatchSummaries(projected: Predicate, summaries: ValueRange[]): boolean {
  return evaluate(projected, (term) => mightMatchRange(term, summaries[term.fieldId]));
}

function mightMatchRange(term: Term, { hasNull, hasNaN, hasOther, lower, upper }: ValueRange): boolean {
  if ((hasNull && matchesValue(term, null)) || (hasNaN && matchesValue(term, NaN))) return true;
  if (!hasOther) return false;
  switch (term.op) {
    case 'null':
    case 'not-null':
      return term.op === 'not-null';
    case 'in':
      return hasValueBetween(term.values, lower, upper);
    case 'not-in':
      return lower === undefined || lower !== upper || matchesValue(term, lower);
    case '<':
    case '<=':
      return lower === undefined || matchesValue(term, lower);
    case '>':
    case '>=':
      return upper === undefined || matchesValue(term, upper);
  }
}

function projectTerm(term: Term, types: ColumnTypes, { transform }: PartitionField, position: number): Predicate {
  if (transform.kind === 'identity') return { ...term, fieldId: position };
  const apply = (value: Literal): Literal => applyTransform(transform, typeOf(types, term.fieldId), value);
  switch (term.op) {
    case 'null':
    case 'not-null':
      return { ...term, fieldId: position };
    case 'in':
      return isIn(position, term.values.map(apply));
    case 'not-in':
      return ALWAYS;
    default: {
      // Every transform but bucket keeps the order of values.
      if (transform.kind === 'bucket') return ALWAYS;
      const nearestPassing = step(term.value, { '<': -1, '<=': 0, '>': 1, '>=': 0 }[term.op]);
      return compare(position, term.op.startsWith('<') ? '<=' : '>=', apply(nearestPassing));
    }
  }
}

/** Makes a strict bound inclusive, so that `< midnight` leaves out the day that starts then. Text is left as it is. */
function step(value: Literal, by: number): Literal {
  if (typeof value === 'bigint') return value + BigInt(by);
  return typeof value === 'number' ? value + by : value;
}
