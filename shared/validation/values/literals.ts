import type { Contract, ContractColumn } from '../../contract/model.js';
import { formatColumnType, compareValues, type Value, type ColumnType } from '../../core/column-type.js';
import { UsageError } from '../../core/errors.js';
import { CellKind } from '../../readers/records.js';
import { Fault } from './cells.js';
import { createDialect } from './dialect.js';
import { parseText } from './parse-text.js';

export type Literal = NonNullable<Value>;

export interface ColumnLiterals {
  min?: Literal;
  max?: Literal;
  oneOf?: Literal[];
  /** The value that makes a row a delete, in the column that `write.delete_when` names. */
  deletes?: Literal;
}

/** Throws a UsageError unless every min, max, one_of, map value and delete_when.equals is a value of its column's type. */
export function checkLiterals(contract: Contract, fileName: string): void {
  for (const column of contract.columns) literalsOf(column, contract, fileName);
}

export function literalsOf(column: ContractColumn, { format, write }: Contract, fileName: string): ColumnLiterals {
  const refuse = (cause: string): UsageError =>
    new UsageError('invalid_contract', `${fileName}: in column "${column.name}", ${cause}`);
  const read = (setting: string, text: string): Literal => {
    const value = parseLiteral(column.type, text, format.timezone);
    if (value !== undefined && value !== null && !Number.isNaN(value)) return value;
    throw refuse(
      `${setting} has "${text}", which is not a value of type ${formatColumnType(column.type)}. Write one that the ` +
        'column can hold: numbers with a decimal point and no grouping, dates and times in ISO 8601.',
    );
  };
  const min = column.min === undefined ? undefined : read('min', column.min);
  const max = column.max === undefined ? undefined : read('max', column.max);
  if (min !== undefined && max !== undefined && compareValues(min, max) > 0) {
    throw refuse(`min (${column.min}) is above max (${column.max}), so no value could pass. Correct one of them.`);
  }
  for (const text of Object.values(column.map ?? {})) if (text) read('map', text);
  const { deleteWhen } = write;
  const deletes = deleteWhen?.column === column.name ? read('write.delete_when.equals', deleteWhen.equals) : undefined;
  return { min, max, oneOf: column.oneOf?.map((text) => read('one_of', text)), deletes };
}

/**
 * Reads a bound or a filter's value: numbers with a decimal point and no grouping, dates in ISO 8601. Returns
 * undefined for anything else. `timezone` is for a timestamptz with no offset.
 */
export function parseLiteral(type: ColumnType, text: string, timezone?: string): Value | undefined {
  const temporal = type.kind === 'date' || type.kind === 'timestamp' || type.kind === 'timestamptz';
  if (temporal && !/^\d{4}-\d\d-\d\d/.test(text)) return undefined;
  const dialect = createDialect(type.kind === 'timestamptz' ? { timezone } : {});
  const value = parseText(type, text, dialect, CellKind.Temporal);
  return value instanceof Fault ? undefined : value;
}
