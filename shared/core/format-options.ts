export type FileType = 'csv' | 'json' | 'jsonl' | 'xlsx' | 'parquet' | 'fixed' | 'xml' | 'avro';

/** A 1-based field or, in a fixed-width file, the first and last characters of one. */
export type Position = number | [first: number, last: number];

export interface TrailerOptions {
  startsWith: string;
  /** The field that counts the rows. */
  rowCount?: Position;
  /** By column, the field that holds its sum. */
  sums: Record<string, Position>;
}

/** For a file in which each record names its own type. */
export interface RecordTypes {
  position: Position;
  header?: string;
  keep: string[];
  skip: string[];
}

/** What a contract declares about its files. Whatever is left out is detected. */
export interface FormatOptions {
  type?: FileType;
  /** One label, or several to try in order. */
  encoding?: string | string[];
  /** How many rows the header has, which may be 0. */
  headerRows?: number;
  delimiter?: string;
  /** Empty for none. Undefined means the double quote. */
  quote?: string;
  escape?: string;
  comment?: string;
  padsShortRows?: boolean;
  /** The text that starts the footer's first line. */
  footer?: string;
  skipWhen?: { column: string; matches: string }[];
  records?: RecordTypes;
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
  sheets?: 'all' | string[];
  trailer?: TrailerOptions;
  /** The keys that lead from a record, or the root element, to the list of its rows. */
  rows?: string[];
  /** The keys that lead from a record to the names of the columns, where each row is an array. */
  names?: string[];
}

/** The text at a position among a record's fields. A fixed-width record has one field, its whole line. */
export function fieldAt(fields: string[], position: Position): string {
  if (typeof position === 'number') return fields.at(position - 1)?.trim() ?? '';
  const characters = Array.from(fields[0].slice(0, 2 * position[1]));
  return characters
    .slice(position[0] - 1, position[1])
    .join('')
    .trim();
}
