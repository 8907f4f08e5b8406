export type TableFormat = (typeof TABLE_FORMATS)[number];

export const TABLE_FORMATS = ['delta', 'hudi', 'iceberg'] as const;

/** Each format has a database of its own, so a table keeps its name in all three and can clash with no other. */
export interface GlueName {
  format: TableFormat;
  table: string;
}

export interface GlueEntry {
  location: string;
  /** Comments are cut to the lengths that Glue allows. */
  comment?: string;
  /** Types as Hive spells them. */
  columns: { name: string; type: string; comment?: string }[];
  parameters: Record<string, string>;
  storage?: { inputFormat: string; outputFormat: string; serde: string; serdeParameters: Record<string, string> };
}

export interface StoredGlueEntry {
  parameters: Record<string, string>;
  versionId: string;
}

/** The Glue Data Catalog. Faults throw InfraError, and a write that throws may have landed. */
export interface GlueCatalog {
  get(name: GlueName): Promise<StoredGlueEntry | undefined>;
  /**
   * Replaces the entry if it still has that version, or with none creates it if it is absent. No old version is
   * archived. A retry of a write that had landed can meet its own entry, and so report `conflict`.
   */
  put(name: GlueName, entry: GlueEntry, versionId: string | undefined): Promise<'written' | 'conflict'>;
  /** A missing entry is no error. */
  delete(name: GlueName): Promise<void>;
}
