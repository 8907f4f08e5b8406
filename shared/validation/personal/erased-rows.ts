// Finds the rows of a file that an erasure has removed from its table, by the keyed hashes of their values.
import type { Contract } from '../../contract/model.js';
import type { Spelling } from '../../contract/spelling.js';
import { formatColumnType, type ColumnType, type Value } from '../../core/column-type.js';
import type { FormatOptions } from '../../core/format-options.js';
import { groupBy } from '../../core/group-by.js';
import { erasureMark, keyedHash, type KeyedHash } from '../../core/keyed-hash.js';
import { valueAt } from '../../core/vectors.js';
import { valueText } from '../../core/value-text.js';
import { CellKind } from '../../readers/records.js';
import { cellText, Fault } from '../values/cells.js';
import type { CheckedColumn } from '../values/column-parser.js';
import { createDialect } from '../values/dialect.js';
import { parseLiteral } from '../values/literals.js';
import { parseText } from '../values/parse-text.js';

/** A column, and the marks of the values that pass. */
export interface ErasedTerm {
  fieldId: number;
  /** The column's type and spelling at the time, before any hashing. */
  type: ColumnType;
  spelling?: Spelling;
  marks: string[];
  /** Some were named by their hashes, since the table shows no more of a hashed column. */
  hasHashes?: boolean;
}

/** A row is erased if it passes all the terms of one rule. `column` is a name in today's contract. */
export type ErasureRule = (ErasedTerm & { column: string })[];

/** One column, read in one way. */
interface Probe extends Pick<ErasedTerm, 'type' | 'spelling' | 'hasHashes'> {
  index: number;
  /** Those of all its terms. */
  marks: Set<string>;
  /** The rules that start with it, by each mark of their first term. */
  rules: Map<string, Test[][]>;
}

interface Test {
  probe: Probe;
  marks: Set<string>;
}

/** In prose, in JSON, and in a row that was split at the wrong delimiter. */
const BETWEEN_WORDS = /[\s"'<>,;|()[\]{}]+/;

/** What a text from a file, or from a column of another type, is as a value of this type. */
export function readAs(type: ColumnType, text: string, format: FormatOptions, spelling?: Spelling): Value {
  if (type.kind === 'string') return text;
  const value = parseText(type, text.trim(), createDialect(format), CellKind.Text, spelling);
  return value instanceof Fault ? (parseLiteral(type, text.trim(), format.timezone) ?? null) : value;
}

/** It costs one hash for each row and erased column, however many erasures there have been. */
export class ErasedRows {
  private readonly probes: Probe[];
  private readonly hash: KeyedHash;

  constructor(
    private readonly contract: Contract,
    rules: ErasureRule[],
    key: string,
  ) {
    this.hash = keyedHash(key);
    const probeOf = new Map<ErasedTerm, Probe>();
    const alike = groupBy(rules.flat(), ({ column, type, spelling }) => JSON.stringify([column, type, spelling]));
    this.probes = [...alike.values()].map((terms) => {
      const [{ column, type, spelling }] = terms;
      const index = contract.columns.findIndex(({ name }) => name === column);
      const marks = new Set(terms.flatMap((term) => term.marks));
      const probe = { index, type, spelling, marks, hasHashes: terms.some((term) => term.hasHashes), rules: new Map() };
      for (const term of terms) probeOf.set(term, probe);
      return probe;
    });
    for (const [first, ...others] of rules) {
      const rest = others.map((term) => ({ probe: probeOf.get(term)!, marks: new Set(term.marks) }));
      const { rules: byMark } = probeOf.get(first)!;
      for (const mark of first.marks) byMark.set(mark, [...(byMark.get(mark) ?? []), rest]);
    }
  }

  /** `columns` are the contract's, in order. A row that breaks a rule can be among those found. */
  find(columns: CheckedColumn[], rowCount: number): number[] {
    const starts = this.probes.filter(({ rules }) => rules.size > 0);
    const rows: number[] = [];
    for (let row = 0; row < rowCount; row++) {
      const marksOf = (probe: Probe): string[] => this.marksOf(probe, columns[probe.index], row);
      const passes = ({ probe, marks }: Test): boolean => marksOf(probe).some((mark) => marks.has(mark));
      const isErased = starts.some((probe) =>
        marksOf(probe).some((mark) => probe.rules.get(mark)?.some((rest) => rest.every(passes))),
      );
      if (isErased) rows.push(row);
    }
    return rows;
  }

  /** Whether a cell, in whichever column it has landed, is a value that an erasure names, or has one among its words. */
  isNamed(text: string): boolean {
    return [...new Set([text, ...text.split(BETWEEN_WORDS)])].some((each) => this.isValue(each));
  }

  private isValue(text: string): boolean {
    return this.probes.some((probe) => {
      const { type, spelling, marks } = probe;
      const value = readAs(type, text.trim(), this.contract.format, spelling);
      return value !== null && this.marksOfTexts(probe, [valueText(type, value)]).some((mark) => marks.has(mark));
    });
  }

  /** After a change of type, the cell is also read as it was before: "007" is then the 7 that was erased. */
  private marksOf(probe: Probe, column: CheckedColumn, row: number): string[] {
    const { index, type, spelling } = probe;
    const { columns, format } = this.contract;
    const value = valueAt(column.vector, row);
    const now = columns[index].type;
    const texts = value === null ? [] : [valueText(now, value)];
    if (now.kind !== type.kind || (now.kind === 'decimal' && formatColumnType(now) !== formatColumnType(type))) {
      const earlier = readAs(type, column.cells ? cellText(column.cells, row) : '', format, spelling);
      if (earlier !== null) texts.push(valueText(type, earlier));
    }
    return this.marksOfTexts(probe, texts);
  }

  private marksOfTexts({ hasHashes }: Probe, texts: string[]): string[] {
    return (hasHashes ? [...texts, ...texts.map(this.hash)] : texts).map((text) => erasureMark(this.hash, text));
  }
}
