import type { ColumnType, Field } from './column-type.js';

export type Transform =
  { kind: 'identity' | 'year' | 'month' | 'day' | 'hour' } | { kind: 'bucket' | 'truncate'; n: number };

export interface PartitionField {
  name: string;
  /** The id of the column that it is computed from. */
  sourceId: number;
  transform: Transform;
}

/** What a writer must know of a table. It is plain JSON. */
export interface Layout {
  /** The contract's columns in the contract's order, then any added ones, then lineage. */
  fields: Field[];
  lastColumnId: number;
  specId: number;
  partitionFields: PartitionField[];
}

/** A column that a file brings to a table whose contract says `new_columns: add`. */
export interface NewColumn {
  name: string;
  type: ColumnType;
  /** For a new field of a struct: the names that lead to the struct, and the field's key in the file. */
  parent?: string[];
  key?: string;
}
