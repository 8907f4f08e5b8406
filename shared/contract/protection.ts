// Columns with `protect`: what the table stores of them, and the settings that they cannot be used with.
import { parseColumnType } from '../core/column-type.js';
import { withoutAccents } from '../core/names.js';
import { spellingsOf, stepsOf, type ColumnEntry } from './columns.js';
import type { Finding } from './finding.js';
import { recordPathOf } from './format.js';
import type { Contract, ContractColumn } from './model.js';
import { parsePartitionTerm } from './partition-term.js';
import type { ContractFile } from './schema.js';

/** The contract's columns as the table has them: a hashed one is text, and an omitted one is absent. */
export function storedColumns({ columns }: Pick<Contract, 'columns'>): ContractColumn[] {
  return columns
    .filter(({ protect }) => protect !== 'omit')
    .map((column) => (column.protect === 'hash' ? { ...column, type: { kind: 'string' } } : column));
}

export function hasProtectedColumns({ columns }: Contract): boolean {
  return columns.some(({ protect }) => protect !== undefined);
}

export function hasHashedColumns({ columns }: Contract): boolean {
  return columns.some(({ protect }) => protect === 'hash');
}

/** Equal values of these can be spelt in several ways, which would give them different hashes. */
const UNHASHABLE = ['json', 'struct', 'list', 'map'];

export function checkProtection(file: ContractFile): Finding[] {
  const findings = file.columns.flatMap((column, index) =>
    (column.protect ? conflictsOf(column, file) : []).map((conflict) => ({
      path: ['columns', index, 'protect'],
      message: `"${column.name}" has protect: ${column.protect}, ${conflict}`,
    })),
  );
  if (file.columns.length === 0 || file.columns.some(({ protect }) => protect !== 'omit')) return findings;
  return [...findings, { path: ['columns'], message: 'Every column has "protect: omit". Add one that is stored.' }];
}

function conflictsOf(column: ColumnEntry, file: ContractFile): string[] {
  const { name, protect } = column;
  const { write = {}, columns } = file;
  const sources = file.sources ?? [file.source ?? {}];
  const names = columns.map((each) => each.name);
  const term = write.partition_by?.map((text) => parsePartitionTerm(text, names)).find((each) => each?.column === name);
  const isOmitted = protect === 'omit';
  const isSummed = [file, ...sources].some(({ format }) => Object.hasOwn(format?.trailer?.sums ?? {}, name));
  const rowPaths = sources.map(({ format }) => recordPathOf(format?.rows ?? file.format?.rows) ?? []);
  const holder = columns.find((other) => !other.protect && rowPaths.some((rows) => holds(other, column, rows)));
  return [
    column.from !== undefined && `but its value is in the ledger, as part of the delivery. Remove protect or from.`,
    !isOmitted &&
      UNHASHABLE.includes(parseColumnType(column.type)?.kind ?? '') &&
      `and a value of type ${column.type} has no single spelling to hash. Use omit, or reach one value with path.`,
    isOmitted && write.key?.includes(name) && 'so it cannot be in write.key. Use protect: hash.',
    write.order_by === name && 'so it cannot be write.order_by. Choose another column.',
    write.delete_when?.column === name && 'so write.delete_when cannot use it. Choose another column.',
    term &&
      (isOmitted || !['identity', 'bucket'].includes(term.transform.kind)) &&
      `so write.partition_by cannot use it${isOmitted ? '. Use protect: hash' : ` so. Write "bucket(16, ${name})"`}.`,
    isOmitted &&
      column.unique &&
      sources.some(({ batch }) => batch) &&
      "so it cannot be compared across a batch's parts. Use protect: hash, or remove unique.",
    isSummed && 'and a report would give its sum. Take it out of format.trailer.sums.',
    holder && `and "${holder.name}" would store it as part of its own value. Omit that column too, or narrow its path.`,
  ].filter((conflict) => typeof conflict === 'string');
}

/** Whether one column's value may have the other's inside it, or be it. */
function holds(outer: ColumnEntry, inner: ColumnEntry, rows: string[]): boolean {
  if (Array.isArray(outer.position) && Array.isArray(inner.position)) {
    if (outer.position[0] <= inner.position[0] && inner.position[1] <= outer.position[1]) return true;
  }
  if (outer.position !== undefined && outer.position === inner.position) return true;
  const paths = pathsOf(inner, rows);
  return pathsOf(outer, rows).some((start) => paths.some((path) => leadsTo(start, path)));
}

/** Each way from a record to the column's value. */
function pathsOf(column: ColumnEntry, rows: string[]): string[][] {
  const { path, first_of: firstOf, from } = column;
  const names = from === undefined ? spellingsOf(column).map(({ text }) => [text]) : [];
  return (firstOf ?? (path === undefined ? names : [path]))
    .map(stepsOf)
    .map((steps) => (steps[0] === '$' && steps.length > 1 ? steps.slice(1) : [...rows, ...steps]))
    .map((steps) => steps.filter((step) => step !== '*'));
}

/** A key matches whatever its punctuation and accents. Two columns that end side by side, as id and _id, still get a key each. */
function leadsTo(start: string[], path: string[]): boolean {
  const spell = start.length < path.length ? withoutAccents : (key: string): string => key.toLowerCase();
  return start.length <= path.length && start.every((step, at) => spell(step) === spell(path[at]));
}
