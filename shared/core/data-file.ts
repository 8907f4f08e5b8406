import type { Value } from './column-type.js';

export interface ColumnStats {
  fieldId: number;
  /** Compressed, over all row groups. 0 for a struct, list or map, which has only counts. */
  bytes: number;
  /** Nulls included. Only inside a list or a map, and only where it is not the file's count of rows. */
  valueCount?: number;
  /** A field is also null wherever one that holds it is null or empty. */
  nullCount: number;
  /** For float and double. */
  nanCount?: number;
  /** Never null or NaN, and absent when unknown. Long text is cut so that it still bounds; lineage never is. */
  lower?: NonNullable<Value>;
  upper?: NonNullable<Value>;
}

/** What the writer knows of a finished Parquet file. */
export interface FileStats {
  rowCount: number;
  bytes: number;
  /** Where each row group starts. */
  splitOffsets: number[];
  columns: ColumnStats[];
}

/** A Parquet file of a table. */
export interface DataFile extends FileStats {
  /** `s3://bucket/key`. */
  location: string;
  specId: number;
  /** One value per field of the partition spec. */
  partition: Value[];
}

export function rowCountOf(files: readonly DataFile[]): number {
  return files.reduce((sum, file) => sum + file.rowCount, 0);
}

export function bytesOf(files: readonly DataFile[]): number {
  return files.reduce((sum, file) => sum + file.bytes, 0);
}

/** The same for an int and the long that it was widened to. */
export function partitionName({ partition }: DataFile): string {
  return JSON.stringify(partition.map((value) => (value === null ? null : String(value))));
}
