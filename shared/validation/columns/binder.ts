import { nearest } from '../../contract/finding.js';
import { sourcesOf, withoutFacts, type Contract, type ContractColumn } from '../../contract/model.js';
import type { BytesVector } from '../../core/batch.js';
import type { ColumnType } from '../../core/column-type.js';
import type { NewColumn } from '../../core/layout.js';
import { normalizeName } from '../../core/names.js';
import { vectorOf } from '../../core/vectors.js';
import {
  CellKind,
  type CellColumn,
  type RecordBatch,
  type WantedColumn,
  type ReadOptions,
} from '../../readers/records.js';
import { cutValue, type Findings } from '../report/findings.js';
import type { Rejections } from '../report/rejections.js';
import { cellText, Fault } from '../values/cells.js';
import { DEFAULT_NULLS } from '../values/column-parser.js';
import type { UnknownKey } from '../values/nested-cells.js';

const PAST_THE_HEADER = new Fault(
  "lies past the header's last name, so the row's values may have shifted. " +
    'Quote values that contain the delimiter, or add a column with this position to the contract.',
  'unnamed_column',
);

export function wantedColumns(contract: Contract): WantedColumn[] {
  return withoutFacts(contract).columns.map((column) => {
    const { name, type, aliases, renamedFrom, path, firstOf, position } = column;
    return {
      names: [name, ...aliases, ...(renamedFrom === undefined ? [] : [renamedFrom])],
      path,
      firstOf,
      nulls: firstOf && nullWordsOf(column, contract),
      type,
      position: Array.isArray(position) && contract.format.type !== 'fixed' ? undefined : position,
      isText: type.kind === 'string',
    };
  });
}

/** As the column's parser will judge them: `map` comes first, and the default words do not apply to strings. */
function nullWordsOf({ type, nulls, map }: ContractColumn, { format }: Contract): string[] {
  const words = nulls ?? format.nulls ?? (type.kind === 'string' ? [] : DEFAULT_NULLS);
  const mapped = new Map(Object.entries(map ?? {}));
  return [...words, ...mapped.keys()].filter((word) => (mapped.get(word) ?? null) === null);
}

/** What the readers need to know of a contract. */
export function readOptionsOf(
  contract: Contract,
): Pick<ReadOptions, 'wanted' | 'format' | 'allowsOtherColumns' | 'mayRemoveRows'> {
  const allowsOtherColumns = contract.newColumns === 'ignore';
  return {
    wanted: wantedColumns(contract),
    format: contract.format,
    allowsOtherColumns,
    mayRemoveRows: mayRemoveRows(contract),
  };
}

/** Numbers are needed as text to find a trailer or rows to skip, to match a word such as -999, and for `scale` and `parse`. */
export function binaryTypes(contract: Contract): ColumnType[] | undefined {
  const { columns, format } = withoutFacts(contract);
  if (format.trailer ?? format.skipWhen) return undefined;
  return columns.map(({ type, nulls = format.nulls, map, scale, parse }) => {
    const needsText = map ?? scale ?? parse ?? nulls?.find((word) => /\d|NaN|Infinity/.test(word));
    return needsText === undefined ? type : { kind: 'string' };
  });
}

/** Whether a delivery can take the place of rows that it does not hold. */
function mayRemoveRows(contract: Contract): boolean {
  const { mode, resend } = contract.write;
  const sources = sourcesOf(contract);
  if (mode === 'upsert') return sources.some(({ full }) => full);
  return mode !== 'append' || resend === 'replace' || sources.some(({ batch }) => batch?.earlierParts === 'drop');
}

/** Matches the columns of one table (a file, or a member of a zip) with the contract's. */
export class ColumnBinder {
  /** The indexes of the contract's columns that the table has shown so far. */
  private readonly seen = new Set<number>();
  private readonly unknown = new Set<string>();
  private readonly unknownKeys = new Set<string>();
  private readonly unnamed = new Set<number>();
  private isGrid = false;
  private guessedList: string | undefined;
  private firstLine: number | undefined;
  private readonly contract: Contract;
  private readonly factColumns: ContractColumn[];

  constructor(
    contract: Contract,
    private readonly findings: Findings,
    private readonly member: string | undefined,
    public added: AddedColumns,
  ) {
    this.contract = withoutFacts(contract);
    this.factColumns = contract.columns.filter(({ from }) => from !== undefined);
  }

  /** The cells of the contract's columns, then of the added ones. Undefined where the batch lacks one. */
  bind(batch: RecordBatch, rejections: Rejections, hasHeader: boolean): (CellColumn | undefined)[] {
    const bound = new Array<CellColumn | undefined>(this.contract.columns.length).fill(undefined);
    const others = new Map<string, CellColumn>();
    this.isGrid = batch.isGrid ?? false;
    this.guessedList ??= batch.guessedList;
    this.firstLine ??= batch.columns.at(0)?.firstLine ?? (batch.rowCount > 0 ? batch.lines[0] : undefined);
    for (const cells of batch.columns) {
      if (cells.wanted < 0) continue;
      const takesStrings = !hasHeader && this.contract.columns[cells.wanted].type.kind === 'json';
      bound[cells.wanted] = takesStrings ? quoteText(cells, batch.rowCount, isNoDocument) : cells;
      this.seen.add(cells.wanted);
    }
    batch.columns.forEach((cells, position) => {
      if (cells.wanted >= 0 || cells.isIgnored) return;
      if (cells.name === '') return this.checkUnnamed(batch, position, rejections);
      others.set(cells.name, cells);
      this.meetUnknown(cells, batch.rowCount);
    });
    for (const [name, { type, parent }] of this.added) {
      if (parent) continue;
      const cells = others.get(name);
      bound.push(cells && type.kind === 'json' ? quoteText(cells, batch.rowCount, () => true) : cells);
    }
    return bound;
  }

  /** A key that a struct lacks follows `new_columns`, as a column does. */
  meetUnknownKey({ parent, siblings, key }: UnknownKey, line: number): void {
    const { columns, newColumns: mode } = this.contract;
    const isOmitted = columns.some(({ name, protect }) => name === parent[0] && protect === 'omit');
    const newColumns = isOmitted && mode === 'add' ? 'ignore' : mode;
    const id = JSON.stringify([...parent, key]);
    if (newColumns === 'add' && !this.added.has(id)) {
      const added = [...this.added.values()].filter((column) => column.parent?.join() === parent.join());
      const name = freeName(snakeCase(key), [...siblings.map((sibling) => ({ name: sibling })), ...added]);
      this.added = new Map(this.added).set(id, { name, type: { kind: 'string' }, parent, key });
    }
    if (this.unknownKeys.has(id)) return;
    this.unknownKeys.add(id);
    const where = { line, column: [...parent, key].join('.'), member: this.member };
    const cause = `The key "${cutValue(key)}" of ${parent.join('.')} is not in the contract`;
    if (newColumns === 'add') {
      const message = `${cause}, and is added to the table as ${[...parent, this.added.get(id)?.name].join('.')}.`;
      this.findings.warn({ code: 'column_added', ...where, message });
    } else if (newColumns === 'ignore') {
      this.findings.warn({ code: 'column_ignored', ...where, message: `${cause}, and is not loaded.` });
    } else {
      const message =
        `${cause}, whose nearest name there is ${nearest(cutValue(key), siblings)}. ` +
        "Remove it from the file, add it to the column's type, or set new_columns to ignore or add.";
      this.findings.quarantine({ code: 'unknown_column', ...where, message });
    }
  }

  /** Whether a column that must be there has not been seen yet. */
  get lacksColumns(): boolean {
    return this.contract.columns.some((column, index) => !column.mayBeAbsent && !this.seen.has(index));
  }

  /** Call at the table's end: in JSON, a column is missing only when no record has it. */
  reportMissing(): void {
    if (this.seen.size === 0 && !this.isGrid && mayRemoveRows(this.contract)) this.reportNoColumns();
    if (this.firstLine === undefined) return;
    this.contract.columns.forEach(({ name, mayBeAbsent, required, position }, index) => {
      if (this.seen.has(index)) return;
      if (mayBeAbsent) return this.warnOfAbsent(name);
      const remedy =
        this.unknown.size > 0
          ? `The nearest name in the file is "${cutValue(nearest(name, [...this.unknown]))}": if that is the same ` +
            "column, rename it or add that name to the column's aliases in the contract."
          : `Add it to the file${required ? '' : ', or set may_be_absent on the column in the contract'}.`;
      const place = this.isGrid && typeof position === 'number' ? ` at position ${position}` : '';
      const message = `The file has no column ${name}${place}. ${remedy}${this.layoutRemedy()}`;
      this.findings.quarantine({
        code: 'missing_column',
        line: this.firstLine,
        column: name,
        member: this.member,
        message,
      });
    });
  }

  /** An API's error reply can look like an empty list, or like one row of nulls. No release waives this. */
  private reportNoColumns(): void {
    const { guessedList, firstLine: line, member } = this;
    if (line === undefined ? guessedList === undefined : this.lacksColumns) return;
    const remedy = line === undefined ? `If an empty "${guessedList}" does mean no rows, set format.rows to it.` : '';
    const message =
      "The file shows none of the contract's columns, so it may be an error reply, and loading it could remove rows. " +
      `Ask for it again. ${remedy}`;
    this.findings.quarantine({ code: 'no_columns', line, member, message: message.trim() });
  }

  private warnOfAbsent(column: string): void {
    if (this.contract.write.mode !== 'upsert') return;
    const message = `The file has no column ${column}. An upsert replaces whole rows, so ${column} becomes null for each of its keys.`;
    this.findings.warn({ code: 'column_absent', column, member: this.member, message });
  }

  /** When no name at all was found, the fault is more likely in the contract's `format` than in the names. */
  private layoutRemedy(): string {
    if (!this.isGrid) return '';
    if (this.seen.size > 0)
      return this.hasGroupName() ? ' If the header has several rows, set format.header to their number.' : '';
    return this.unknown.size > 1
      ? ' No name was found: if the file has no header, set format.header to false, or if it has several rows, to their number.'
      : ' The lines did not split into fields: set format.delimiter, or format.type to fixed if the columns are aligned.';
  }

  /** Whether a name in the file is how several missing columns start or end, as "Actual" is above "Units" and "Revenue". */
  private hasGroupName(): boolean {
    const missing = this.contract.columns
      .filter((_, index) => !this.seen.has(index))
      .map(({ name }) => normalizeName(name));
    const parts = [...this.unknown].map(normalizeName).filter(Boolean);
    return parts.some((part) => missing.filter((name) => name.startsWith(part) || name.endsWith(part)).length > 1);
  }

  private meetUnknown(cells: CellColumn, rowCount: number): void {
    const { columns, newColumns } = this.contract;
    const fact = this.factColumns.find(({ name }) => normalizeName(name) === normalizeName(cells.name));
    if (newColumns === 'add' && !fact)
      this.added = withColumn(this.added, cells, rowCount, [...columns, ...this.factColumns]);
    if (this.unknown.has(cells.name)) return;
    this.unknown.add(cells.name);
    const where = { line: cells.firstLine, column: cells.name, member: this.member };
    const cause = `The column "${cutValue(cells.name)}" is not in the contract`;
    if (fact) {
      const message =
        `The file's column "${cutValue(cells.name)}" is not loaded, because ${fact.name} is taken from ${fact.from}. ` +
        'To load it too, add a column with another name, and this one among its aliases.';
      this.findings.warn({ code: 'column_ignored', ...where, message });
    } else if (newColumns === 'add') {
      const message = `${cause}, and is added to the table as ${this.added.get(cells.name)?.name}.`;
      this.findings.warn({ code: 'column_added', ...where, message });
    } else if (newColumns === 'ignore') {
      this.findings.warn({ code: 'column_ignored', ...where, message: `${cause}, and is not loaded.` });
    } else {
      const unseen = columns.filter((_, index) => !this.seen.has(index));
      const names = (unseen.length > 0 ? unseen : columns).map((column) => column.name);
      const message =
        `${cause}, whose nearest name is ${nearest(cutValue(cells.name), names)}. ` +
        'Remove it from the file, add it to the contract as a column or an alias, or set new_columns to ignore or add.';
      this.findings.quarantine({ code: 'unknown_column', ...where, message });
    }
  }

  private checkUnnamed(batch: RecordBatch, position: number, rejections: Rejections): void {
    if (this.unnamed.has(position)) return;
    const cells = batch.columns[position];
    const column = `field ${position + 1}`;
    const mayBeShifted =
      batch.delimiter !== undefined && batch.columns.slice(position).every(({ name }) => name === '');
    for (let row = 0; row < batch.rowCount; row++) {
      if (cells.starts[row] === cells.ends[row] || cells.kinds?.[row] === CellKind.Null) continue;
      const value = cellText(cells, row);
      if (value.trim() === '') continue;
      if (!mayBeShifted) return this.reportUnnamed(position, { line: batch.lines[row], column, value });
      rejections.add(row, column, value, PAST_THE_HEADER);
    }
  }

  private reportUnnamed(position: number, where: { line: number; column: string; value: string }): void {
    this.unnamed.add(position);
    const cause = `Field ${position + 1} has values but no name in the header`;
    const problem = { code: 'unnamed_column', ...where, member: this.member };
    if (this.contract.newColumns === 'ignore') {
      this.findings.warn({ ...problem, message: `${cause}, and is not loaded.` });
    } else {
      this.findings.quarantine({
        ...problem,
        message: `${cause}. Add a column with position: ${position + 1} to the contract, or set new_columns to ignore.`,
      });
    }
  }
}

/** The columns that `new_columns: add` adds, by their spelling in the file, in order of appearance. */
export type AddedColumns = ReadonlyMap<string, NewColumn>;

const MAX_NAME_LENGTH = 120;

/** Returns `added` itself when it already has this column, with a type that holds these cells. */
function withColumn(
  added: AddedColumns,
  cells: CellColumn,
  rowCount: number,
  reserved: readonly NewColumn[],
): AddedColumns {
  const known = added.get(cells.name);
  const nested = cells.kinds?.subarray(0, rowCount).includes(CellKind.Nested) ?? false;
  if (known && (known.type.kind === 'json' || !nested)) return added;
  const name =
    known?.name ??
    freeName(snakeCase(cells.name), [...reserved, ...[...added.values()].filter(({ parent }) => !parent)]);
  return new Map(added).set(cells.name, { name, type: { kind: nested ? 'json' : 'string' } });
}

/** Only Latin accents are dropped, as when names are matched, so that the next file's header finds the column. */
export function snakeCase(name: string): string {
  const words = name
    .slice(0, MAX_NAME_LENGTH)
    .normalize('NFKD')
    .replace(/([a-z])\p{M}+/giu, '$1')
    .normalize('NFC')
    .replace(/([\p{Ll}\d])(\p{Lu})/gu, '$1_$2')
    .toLowerCase()
    .replaceAll('ß', 'ss')
    .match(/[\p{L}\p{N}\p{M}]+/gu);
  return (words?.join('_') ?? 'column').replace(/^\d/, '_$&');
}

function freeName(wanted: string, taken: { name: string }[]): string {
  const lowered = new Set(taken.map(({ name }) => name.toLowerCase()));
  let name = wanted;
  for (let suffix = 2; lowered.has(name); suffix++) name = `${wanted}_${suffix}`;
  return name;
}

/** Exporters often put a whole object or array in a string, and mean it as JSON. */
function isNoDocument(text: string): boolean {
  return !/^\s*[[{]/.test(text);
}

/** The cells, with the chosen texts written as JSON strings: a typed file's "123" stays a string in a json column. */
function quoteText(cells: CellColumn, rowCount: number, isChosen: (text: string) => boolean): CellColumn {
  const kinds = cells.kinds?.subarray(0, rowCount) ?? new Uint8Array(rowCount).fill(CellKind.Text);
  if (!kinds.includes(CellKind.Text) && !kinds.includes(CellKind.Temporal)) return cells;
  const texts = Array.from(kinds, (kind, row) => {
    const text = cellText(cells, row);
    const isText = kind === CellKind.Text || kind === CellKind.Temporal;
    return isText && text !== '' && isChosen(text) ? JSON.stringify(text) : text;
  });
  const { data, starts, ends } = vectorOf({ kind: 'string' }, texts) as BytesVector;
  return { ...cells, bytes: data, starts, ends };
}
