// The rows that an erasure is asked for, as a predicate, and how large that may be.
import type { Contract } from '../../contract/model.js';
import type { Field } from '../../core/column-type.js';
import { UsageError } from '../../core/errors.js';
import { groupBy } from '../../core/group-by.js';
import { formatCount } from '../../core/wording.js';
import { and, equalTo, isIn, or, type Literal, type Predicate, type Term } from '../../iceberg/predicate.js';
import { fieldNamed } from '../../table/read/columns.js';
import { parseWhere } from '../../table/read/where.js';
import { parseLiteral } from '../../validation/values/literals.js';

export type Membership = Extract<Term, { values: Literal[] }>;

/** An upsert's key as `table read` prints it: a text for each column, which is the hash of a hashed one. */
export type KeyText = string[];

/** The rows that pass `where`, and those that have one of the keys. */
export interface Selection {
  where?: string;
  keys?: KeyText[];
}

/** With these, an erasure fits in one ledger item. */
const MAX_VALUES = 2000;
const MAX_FILTER_BYTES = 100_000;

/** `fields` have the types of their plain values. */
export function predicateOf({ where, keys = [] }: Selection, contract: Contract, fields: Field[]): Predicate {
  if (Buffer.byteLength(where ?? '') > MAX_FILTER_BYTES) throw tooLong();
  return or(...(where === undefined ? [] : [parseWhere(where, fields)]), ...keyTests(contract, fields, keys));
}

export function fitsWithKeys({ where }: Selection, predicate: Predicate, keys: KeyText[]): boolean {
  const bytes = Buffer.byteLength(JSON.stringify([where, keys]));
  return bytes <= MAX_FILTER_BYTES && valueCount(alternativesOf(predicate)) + keys.flat().length <= MAX_VALUES;
}

/** One test for all the keys that differ only in their last column. */
function keyTests({ write, columns }: Contract, all: Field[], keys: KeyText[]): Predicate[] {
  const fields = write.mode === 'upsert' ? write.key.map((name) => fieldNamed(all, name)) : [];
  const valueOf = (text: string, { name, type }: Field): Literal => {
    const isText = type.kind === 'string' || columns.some((column) => column.name === name && column.protect);
    const value = isText ? text : parseLiteral(type, text);
    if (value === undefined || value === null) throw new Error(`A stored value of ${name} cannot be read back`);
    return value;
  };
  const last = fields.length - 1;
  return [...groupBy(keys, (key) => JSON.stringify(key.slice(0, last))).values()].map((alike) =>
    and(
      ...fields.slice(0, last).map((field, at) => equalTo(field.id, valueOf(alike[0][at], field))),
      isIn(
        fields[last].id,
        alike.map((key) => valueOf(key[last], fields[last])),
      ),
    ),
  );
}

export function termsOf(predicate: Predicate): Term[] {
  return 'operands' in predicate ? predicate.operands.flatMap(termsOf) : [predicate];
}

/** The disjunctive normal form. */
export function alternativesOf(predicate: Predicate): Membership[][] {
  const limited = (all: Membership[][]): Membership[][] => {
    if (valueCount(all) > MAX_VALUES) throw tooLong();
    return all;
  };
  if (!('operands' in predicate)) return limited([[predicate as Membership]]);
  const parts = predicate.operands.map(alternativesOf);
  if (predicate.op === 'or') return limited(parts.flat());
  return parts.reduce((all, next) => limited(all.flatMap((terms) => next.map((more) => [...terms, ...more]))));
}

function valueCount(alternatives: Membership[][]): number {
  return alternatives.flat().reduce((sum, { values }) => sum + values.length, 0);
}

function tooLong(): UsageError {
  const limit = `${formatCount(MAX_VALUES)} values and ${formatCount(MAX_FILTER_BYTES)} bytes`;
  return new UsageError('invalid_filter', `An erasure's filter may have ${limit}. Split it over several commands.`);
}
