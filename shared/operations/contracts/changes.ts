// How two contracts differ, key by key. Their texts are compared, so a key has the name and the spelling that its
// author gave it, and a key that a release adds needs nothing here.
import { isDeepStrictEqual } from 'node:util';
import { sourcesOf } from '../../contract/model.js';
import { readYaml } from '../../contract/yaml-file.js';
import type { TableChange } from '../../iceberg/evolution/columns.js';
import type { ContractVersion } from '../../table/contract-versions.js';

export interface ContractChange extends Omit<TableChange, 'kind'> {
  kind: TableChange['kind'] | 'rules';
  /** Such as `checks.min_rows` or `columns.status.one_of`. */
  key?: string;
  /** The key's default where the contract leaves it out, and null where it has none. */
  from?: unknown;
  to?: unknown;
  /** For a column that is dropped or restored: how many of the table's rows have a value in it. */
  values?: number;
}

/** One part of a contract, as its file spells it and as its model has it, with the defaults filled in. */
interface Part {
  written: unknown;
  model: unknown;
}

type Keys = Record<string, unknown>;

/** The changes of the table that a key accounts for, by the key's last step. */
const TABLE_KINDS: Record<string, TableChange['kind'][] | undefined> = {
  type: ['widen_column', 'retype_column'],
  required: ['relax_column', 'require_column'],
  description: ['description'],
  partition_by: ['partitioning'],
  snapshots: ['retention'],
  columns: ['reorder_columns'],
};
/** Their own descriptions give the old and the new already. */
const SELF_EXPLAINING = ['widen_column', 'retype_column', 'relax_column', 'require_column'];
/** Beyond this many characters, a list is described by what it gains and loses. */
const LONG_LIST = 80;
const READING_KEY =
  /(^|\.)format\.(date_order|decimal|encoding|timezone|two_digit_years_from)$|^columns\..+\.(negative|parse|scale)$/;

/** Every key that differs. One that changes the table's shape is joined with that change, so that it is listed once. */
export function contractChanges(
  before: ContractVersion,
  after: ContractVersion,
  shape: TableChange[],
): ContractChange[] {
  const changes: ContractChange[] = [...shape];
  for (const change of keyChanges(before, after)) {
    const kinds: string[] = TABLE_KINDS[change.key?.split('.').at(-1) ?? ''] ?? [];
    const at = changes.findIndex(({ kind, column, key }) => !key && kinds.includes(kind) && column === change.column);
    if (at < 0) {
      changes.push(change);
      continue;
    }
    const { kind, description } = changes[at];
    changes[at] = { ...change, kind, ...(SELF_EXPLAINING.includes(kind) && { description }) };
  }
  return changes;
}

/** The changed keys under which the same text loads as another value. */
export function readingKeys(changes: ContractChange[]): string[] {
  return changes.flatMap(({ key = '' }) => (READING_KEY.test(key) ? key : []));
}

function keyChanges(before: ContractVersion, after: ContractVersion): ContractChange[] {
  const [old, next] = [before, after].map(partsOf);
  const names = new Map(before.layout.fields.map(({ id, name }) => [id, name]));
  const kept = [...next.columns.keys()].flatMap((name) => {
    const id = after.layout.fields.find((field) => field.name === name)?.id;
    const was = names.get(id ?? -1) ?? name;
    return old.columns.has(was) ? [{ name, was }] : [];
  });
  const oldOrder = [...old.columns.keys()].flatMap((name) => kept.find(({ was }) => was === name)?.name ?? []);
  const order = (list: string[]): Part => ({ written: list, model: undefined });
  return [
    ...kept.flatMap(({ name, was }) => {
      const told = name === was ? [] : ['name', 'renamed_from'];
      const [from, to] = [old.columns.get(was), next.columns.get(name)].map((part) => without(part!, told));
      return compare(['columns', name], from, to).map((change) => ({ ...change, column: name }));
    }),
    ...compare(['columns'], order(oldOrder), order(kept.map(({ name }) => name))),
    ...sourceChanges(old.sources, next.sources),
    ...compare([], old.rest, next.rest),
  ];
}

function partsOf({ text, contract }: ContractVersion): { columns: Map<string, Part>; sources: Part[]; rest: Part } {
  const { columns, source, sources, ...rest } = readYaml(text).data as Keys & { columns: Keys[]; sources?: Keys[] };
  return {
    columns: new Map(contract.columns.map((model, at) => [model.name, { written: columns[at], model }])),
    sources: sourcesOf(contract).map((model, at) => ({ written: sources?.[at] ?? source ?? {}, model })),
    rest: { written: rest, model: contract },
  };
}

function sourceChanges(before: Part[], after: Part[]): ContractChange[] {
  if (before.length === 1 && after.length === 1) return compare(['source'], before[0], after[0]);
  const nameOf = ({ written }: Part): unknown => (written as Keys).name;
  return [...new Set([...before, ...after].map(nameOf))].flatMap((name) => {
    const [from, to] = [before, after].map((parts) => parts.find((part) => nameOf(part) === name));
    const path = typeof name === 'string' ? ['sources', name] : ['source'];
    return from && to ? compare(path, from, to) : [changeOf(path.join('.'), from?.written, to?.written)];
  });
}

function compare(path: string[], before: Part, after: Part): ContractChange[] {
  const values = [before, after].map(({ written }) => written ?? undefined);
  if (isDeepStrictEqual(values[0], values[1])) return [];
  if (values.every((value) => value === undefined || isKeys(value))) {
    const keys = new Set(values.flatMap((value) => Object.keys(value ?? {})));
    return [...keys].flatMap((key) => compare([...path, key], partAt(before, key), partAt(after, key)));
  }
  const [from, to] = [before, after].map(({ written, model }) => written ?? (isPlain(model) ? model : undefined));
  return isDeepStrictEqual(from, to) ? [] : [changeOf(path.join('.'), from, to)];
}

function partAt({ written, model }: Part, key: string): Part {
  const valueIn = (keys: unknown, name: string): unknown =>
    isKeys(keys) && Object.hasOwn(keys, name) ? keys[name] : undefined;
  const camelCase = key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  const value = valueIn(written, key);
  // In a column's `map`, null is a value.
  const isNullWord = value === null && valueIn(model, key) === null;
  return { written: isNullWord ? 'null' : value, model: valueIn(model, camelCase) };
}

function without({ written, model }: Part, keys: string[]): Part {
  return { written: Object.fromEntries(Object.entries(written as Keys).filter(([key]) => !keys.includes(key))), model };
}

function isKeys(value: unknown): value is Keys {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether the model has a default as a file would spell it. */
function isPlain(value: unknown): boolean {
  return Array.isArray(value) ? value.every(isPlain) : typeof value !== 'object';
}

function changeOf(key: string, from: unknown, to: unknown): ContractChange {
  return { kind: 'rules', key, from: from ?? null, to: to ?? null, description: describe(key, from, to) };
}

function describe(key: string, from: unknown, to: unknown): string {
  if (from === undefined) return `Set ${key} to ${spell(to)}`;
  if (to === undefined) return `Remove ${key}, which was ${spell(from)}`;
  if (Array.isArray(from) && Array.isArray(to) && spell(from).length > LONG_LIST) {
    const only = (verb: string, list: unknown[], other: unknown[]): string[] => {
      const shared = new Set(other.map(spell));
      const items = list.filter((item) => !shared.has(spell(item)));
      return items.length > 0 ? [`${verb} ${spell(items)}`] : [];
    };
    const edits = [...only('add', to, from), ...only('remove', from, to)];
    if (edits.length > 0) return `Change ${key}: ${edits.join(' and ')}`;
  }
  return `Change ${key} from ${spell(from)} to ${spell(to)}`;
}

function spell(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(spell).join(', ')}]`;
  if (isKeys(value)) {
    const pairs = Object.entries(value).map(([key, inner]) => `${spell(key)}: ${spell(inner)}`);
    return `{ ${pairs.join(', ')} }`;
  }
  return typeof value === 'string' && /^[\w+-][\w.+()-]*$/.test(value) ? value : JSON.stringify(value);
}
