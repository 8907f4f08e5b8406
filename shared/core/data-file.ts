import type { Field, Value } from './column-type.js';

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

/** Enough for the lineage column and the key by which one commit looks at the same files again and again. */
const KEPT_COLUMNS = 4;

/** A file's statistics, still encoded. As objects they take many times the memory, and most work asks about one column. */
export abstract class PackedStats implements Iterable<ColumnStats> {
  private kept: ColumnStats[] | undefined;

  /** What it holds in memory. */
  abstract readonly bytes: number;

  /** Decodes all columns, each time. */
  abstract [Symbol.iterator](): Iterator<ColumnStats>;

  get(fieldId: number): ColumnStats | undefined {
    const known = this.kept?.find((stats) => stats.fieldId === fieldId);
    if (known) return known;
    const stats = this.decode(fieldId);
    if (stats && (this.kept?.length ?? 0) < KEPT_COLUMNS) this.kept = [stats].concat(this.kept ?? []);
    return stats;
  }

  protected abstract decode(fieldId: number): ColumnStats | undefined;
}

/** One for each column that the file has, and for no other. */
export type FileColumns = readonly ColumnStats[] | PackedStats;

export function statsFor(columns: FileColumns, fieldId: number): ColumnStats | undefined {
  return columns instanceof PackedStats ? columns.get(fieldId) : columns.find((stats) => stats.fieldId === fieldId);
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
export interface DataFile extends Omit<FileStats, 'columns'> {
  columns: FileColumns;
  /** `s3://bucket/key`. */
  location: string;
  specId: number;
  /** One value per field of the partition spec. */
  partition: Value[];
  /** The rows that one snapshot has removed from it. A file with its deletes is what Iceberg calls a scan task. */
  deletes?: DeleteFile;
}

/** An Iceberg position delete file. It serves one data file, is in that file's partition, and leaves the table with it. */
export interface DeleteFile extends DataFile {
  /** The data file's location. */
  referencedFile: string;
}

/** A delete file's columns, under the ids that Iceberg reserves for them. */
export const DELETE_PATH: Field = { id: 2147483546, name: 'file_path', type: { kind: 'string' }, required: true };
export const DELETE_POSITION: Field = { id: 2147483545, name: 'pos', type: { kind: 'long' }, required: true };

export function isDeleteFile(file: DataFile): file is DeleteFile {
  return 'referencedFile' in file;
}

/** The rows that a reader gets. `rowCountOf` counts the deleted ones too. */
export function liveRowCountOf(files: readonly DataFile[]): number {
  return files.reduce((sum, file) => sum + file.rowCount - (file.deletes?.rowCount ?? 0), 0);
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
