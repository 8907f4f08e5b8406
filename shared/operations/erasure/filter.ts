// An erasure's filter: which stored rows it names, whatever their columns have been, and how it is remembered.
import type { Contract } from '../../contract/model.js';
import { spellingOf } from '../../contract/spelling.js';
import type { ColumnBatch } from '../../core/batch.js';
import { isNestedType, type ColumnType, type Field, type Value } from '../../core/column-type.js';
import { statsFor, type DataFile } from '../../core/data-file.js';
import { UsageError } from '../../core/errors.js';
import { erasureMark, isHash, type KeyedHash } from '../../core/keyed-hash.js';
import { isLineageColumn } from '../../core/lineage.js';
import { valueAt } from '../../core/vectors.js';
import { valueText } from '../../core/value-text.js';
import { columnTypes, type TableMetadata } from '../../iceberg/metadata.js';
import { evaluate, isIn, matchesValue, type Predicate, type Term } from '../../iceberg/predicate.js';
import { mightMatchStats } from '../../iceberg/pruning.js';
import { typeOf, type ColumnTypes } from '../../iceberg/schema.js';
import type { ContractVersion } from '../../table/contract-versions.js';
import { historyOfColumn } from '../../table/erased-columns.js';
import { readAs, type ErasedTerm } from '../../validation/personal/erased-rows.js';
import { WITHHELD } from '../../validation/report/withholding.js';
import {
  alternativesOf,
  fitsWithKeys,
  predicateOf,
  termsOf,
  type KeyText,
  type Membership,
  type Selection,
} from './selection.js';

/** The columns of a file that the filter needs, and a test of the rows of a batch that starts with those. */
export interface RowTest {
  fields: Field[];
  passes(batch: ColumnBatch, row: number): boolean;
}

/** A shorter value is looked for only as a whole cell, since free text has it by chance. */
const MIN_SEARCHED_LENGTH = 4;

export class ErasureFilter {
  /** Those that it names, with the types of their plain values. */
  readonly fields: Field[];
  private readonly contract: Contract;
  private readonly predicate: Predicate;
  private readonly terms: Term[];
  private readonly searched: string[];
  private readonly hashes = new Map<Term, Set<string>>();

  /** `hash` is undefined on a stack that has never hashed anything. */
  constructor(
    readonly selection: Selection,
    { contract, layout }: ContractVersion,
    private readonly hash: KeyedHash | undefined,
  ) {
    const omitted = contract.columns.filter(({ protect }) => protect === 'omit');
    const plain = [
      ...layout.fields.map((field) => ({
        ...field,
        type: contract.columns.find(({ name, protect }) => protect && name === field.name)?.type ?? field.type,
      })),
      ...omitted.map(({ name, type }, at) => ({
        id: -1 - at,
        name,
        type: isNestedType(type) ? { kind: 'json' as const } : type,
        required: false,
      })),
    ];
    this.contract = contract;
    this.predicate = predicateOf(selection, contract, plain);
    this.terms = termsOf(this.predicate);
    this.fields = plain.filter(({ id }) => this.terms.some(({ fieldId }) => fieldId === id));
    for (const term of this.terms) this.assertUsable(term);
    this.searched = this.terms
      .flatMap((term) => (term.op === 'in' ? this.textsOf(term) : []))
      .filter(({ length }) => length >= MIN_SEARCHED_LENGTH);
  }

  /** A keyed hash can tell only whether a value is the same, so only = and IN can be remembered, joined in any way. */
  get canBeRemembered(): boolean {
    return this.terms.every(({ op }) => op === 'in') && !this.fields.some(({ name }) => isLineageColumn(name));
  }

  get isProtected(): boolean {
    return this.fields.some((field) => this.isHashed(field));
  }

  /** Whether an erasure could record these too. */
  hasRoomFor(keys: KeyText[]): boolean {
    return fitsWithKeys(this.selection, this.predicate, keys);
  }

  /** Without a key, the marks are left out. It throws if they would be too many. */
  rules(): ErasedTerm[][] {
    const { hash } = this;
    return alternativesOf(this.predicate).map((terms) =>
      terms.map((term) => {
        const { name, type } = this.fieldOf(term);
        const spelling = spellingOf(this.contract.columns.find((column) => column.name === name) ?? {});
        const marks = hash ? this.textsOf(term).map((text) => erasureMark(hash, text)) : [];
        return { fieldId: term.fieldId, type, spelling, marks, ...(this.namesHashes(term) && { hasHashes: true }) };
      }),
    );
  }

  /**
   * Gives a function that prepares the test for one file, or undefined where its statistics rule out every row. With
   * `absentIsUnknown`, a column that the file lacks passes no term, where otherwise it is null.
   */
  testsFor(metadata: TableMetadata): (file: DataFile, absentIsUnknown?: boolean) => RowTest | undefined {
    const types = columnTypes(metadata);
    const histories = this.fields.map(({ id }) => [...historyOfColumn(metadata, id).ids]);
    const stored = new Map<string, Map<Term, Term>>();
    return (file, absentIsUnknown = false) => {
      const has = (id: number): boolean => statsFor(file.columns, id) !== undefined;
      const ids = histories.map((history) => history.find(has) ?? history[0]);
      const placeOf = (term: Term): number => this.fields.indexOf(this.fieldOf(term));
      const terms =
        stored.get(ids.join()) ??
        new Map(this.terms.map((term) => [term, this.asStored(term, ids[placeOf(term)], types)]));
      stored.set(ids.join(), terms);
      const isRetyped = (term: Term): boolean => terms.get(term)!.fieldId !== term.fieldId;
      const mayPass = (term: Term): boolean =>
        !(absentIsUnknown && !has(ids[placeOf(term)])) &&
        (isRetyped(term) ||
          this.namesHashes(term) ||
          mightMatchStats(terms.get(term)!, types, file.columns, file.rowCount));
      if (!evaluate(this.predicate, mayPass)) return undefined;
      const fields = ids.map((id, at) => ({
        id,
        name: this.fields[at].name,
        type: typeOf(types, id),
        required: false,
      }));
      const checks = new Map(
        this.terms.map((term) => {
          const [at, own] = [placeOf(term), terms.get(term)!];
          return [term, { at, test: mayPass(term) ? this.valueTest(term, own, fields[at].type) : () => false }];
        }),
      );
      const passes = ({ columns }: ColumnBatch, row: number): boolean =>
        evaluate(this.predicate, (term) => checks.get(term)!.test(valueAt(columns[checks.get(term)!.at], row)));
      return { fields, passes };
    };
  }

  /** For a file's text, of which it is not known which column it belongs to. */
  couldName(text: string): boolean {
    if (this.searched.some((value) => text.includes(value))) return true;
    return this.terms.some((term) => {
      const { name, type } = this.fieldOf(term);
      const column = this.contract.columns.find((each) => each.name === name);
      const value = text.trim() === '' ? null : readAs(type, text.trim(), this.contract.format, column);
      if (this.namesHashes(term)) return this.hashTest(term, type)(value);
      return (value !== null || term.op === 'null') && matchesValue(term, value);
    });
  }

  /** The text without the filter's values. */
  mask(text: string): string {
    return this.searched.reduce((masked, value) => masked.replaceAll(value, WITHHELD), text);
  }

  private fieldOf({ fieldId }: Term): Field {
    return this.fields.find(({ id }) => id === fieldId)!;
  }

  private isHashed({ name }: Field): boolean {
    return this.contract.columns.some((column) => column.name === name && column.protect === 'hash');
  }

  /** A hashed column can also be named by the hashes that the table shows. */
  private namesHashes(term: Term): boolean {
    return term.op === 'in' && this.isHashed(this.fieldOf(term)) && term.values.some(isHash);
  }

  private textsOf(term: Membership): string[] {
    return term.values.map((value) => valueText(this.fieldOf(term).type, value));
  }

  private assertUsable(term: Term): void {
    if (!this.fields.some(({ id }) => id === term.fieldId)) {
      throw new UsageError(
        'invalid_filter',
        'Rows are erased by their columns, and not by a field of a struct. Find them with "table read --where", and ' +
          'erase them by a column such as their id.',
      );
    }
    const { name } = this.fieldOf(term);
    const { protect } = this.contract.columns.find((column) => column.name === name) ?? {};
    if (protect === 'omit') {
      throw new UsageError(
        'invalid_filter',
        `${name} has protect: omit, so no stored row has it. Filter by another column.`,
      );
    }
    if (protect === 'hash' && 'value' in term) {
      throw new UsageError(
        'invalid_filter',
        `${name} is hashed, so its values have no order. Use = or IN with plain values.`,
      );
    }
  }

  /** A column of text may hold plain values in some versions of the table and hashes in others, so both are looked for. */
  private asStored(term: Term, fieldId: number, types: ColumnTypes): Term {
    if (!('values' in term)) return { ...term, fieldId };
    const type = typeOf(types, fieldId);
    if (fieldId === term.fieldId && type.kind !== 'string') return term;
    const texts = this.textsOf(term);
    const values = texts.flatMap((text) => readAs(type, text, this.contract.format) ?? []);
    const hashes = this.hash && type.kind === 'string' ? texts.map(this.hash) : [];
    return { ...(isIn(fieldId, [...values, ...hashes]) as Membership), op: term.op };
  }

  private valueTest(term: Term, stored: Term, type: ColumnType): (value: Value) => boolean {
    if (this.namesHashes(term)) return this.hashTest(term, type);
    return stored.fieldId === term.fieldId
      ? (value) => matchesValue(stored, value)
      : this.retypedTest(term, stored, type);
  }

  /** The value may be a plain one, from a file or from before its column was hashed. */
  private hashTest(term: Term, type: ColumnType): (value: Value) => boolean {
    const { hash = String } = this;
    const now = this.fieldOf(term).type;
    const hashes =
      this.hashes.get(term) ?? new Set(this.textsOf(term as Membership).flatMap((text) => [text, hash(text)]));
    this.hashes.set(term, hashes);
    return (value) => {
      if (value === null) return false;
      if (isHash(value)) return hashes.has(String(value));
      const plain = now.kind === type.kind ? value : readAs(now, valueText(type, value), this.contract.format);
      return plain !== null && hashes.has(hash(valueText(now, plain)));
    };
  }

  /** For a column that has since changed its type: the filter's values are read as the old type, and the row's as the new. */
  private retypedTest(term: Term, stored: Term, type: ColumnType): (value: Value) => boolean {
    return (value) => {
      if (value === null || term.op === 'null' || term.op === 'not-null') return matchesValue(term, value);
      if ('values' in stored && matchesValue({ ...stored, op: 'in' }, value)) return term.op === 'in';
      const now = readAs(this.fieldOf(term).type, valueText(type, value), this.contract.format);
      return now === null ? term.op === 'not-in' : matchesValue(term, now);
    };
  }
}
