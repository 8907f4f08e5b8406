/** One way in which the raw zone, the ledger and a table disagree. */
export interface Difference {
  code:
    | 'unaccounted_object'
    | 'stalled_delivery'
    | 'rows_unaccounted'
    | 'missing_file'
    | 'damaged_file'
    | 'row_count'
    | 'wrong_state';
  dataset?: string;
  delivery?: string;
  /** A raw key, or a file's location. */
  object?: string;
  message: string;
}
