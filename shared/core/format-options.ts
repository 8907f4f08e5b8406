export type FileType = 'csv' | 'json' | 'jsonl' | 'xlsx' | 'parquet';

export interface TrailerOptions {
  startsWith: string;
  /** The 1-based position of the field that counts the rows. */
  rowCount?: number;
  /** By column, the 1-based position of the field that holds its sum. */
  sums: Record<string, number>;
}

/** What a contract declares about its files. Whatever is left out is detected. */
export interface FormatOptions {
  type?: FileType;
  /** One label, or several to try in order. */
  encoding?: string | string[];
  delimiter?: string;
  decimal?: '.' | ',';
  dateOrder?: 'dmy' | 'mdy';
  /** The first of the hundred years that two digits name. Undefined means that they are refused. */
  twoDigitYearsFrom?: number;
  /** For timestamptz values with no offset. Undefined means UTC. */
  timezone?: string;
  /** By abbreviation, an offset such as -08:00. */
  zones?: Record<string, string>;
  nulls?: string[];
  sheet?: string;
  trailer?: TrailerOptions;
}
