import type { Problem } from '../../core/report.js';

export interface ExcerptRow {
  /** The line at which the record starts. */
  line: number;
  /** `row`: one cell for each column. `misshapen`: fields that fit no columns. `text`: one cell, the line itself. */
  kind: 'row' | 'misshapen' | 'text';
  /** Long ones are cut. */
  cells: string[];
  /** Empty in a row that is only context. `cell` is the index of the bad cell, where one is to blame. */
  problems: (Problem & { cell?: number })[];
}

/** Neighbouring records of a file, of which at least one, or the header, has a problem. */
export interface Excerpt {
  /** The member of a zip archive. */
  member?: string;
  /** The column names as the file spells them, with the problems of the header. Its line is 0 if not known. */
  header?: ExcerptRow;
  rows: ExcerptRow[];
}

/** How many records are shown on each side of a bad one. */
export const CONTEXT_ROWS = 2;
