/** Alarms are built on these names. */
export const METRIC_UNITS = {
  FilesLoaded: 'Count',
  FilesQuarantined: 'Count',
  FilesFailed: 'Count',
  FilesDuplicate: 'Count',
  FilesSuperseded: 'Count',
  FilesIgnored: 'Count',
  RowsLoaded: 'Count',
  RowsRejected: 'Count',
  BytesRead: 'Bytes',
  ValidateDuration: 'Milliseconds',
  CommitDuration: 'Milliseconds',
  ArrivalToLoad: 'Milliseconds',
  OldestFileAge: 'Seconds',
  LateFeeds: 'Count',
  MirrorLag: 'Seconds',
  MirrorsStopped: 'Count',
  AlertsSent: 'Count',
  AlertsFailed: 'Count',
} as const;

export type MetricValues = Partial<Record<keyof typeof METRIC_UNITS, number>>;

/** For graphs and alarms, not for exact counts: a crash can lose a value, and a retry repeat one. */
export interface Metrics {
  /** Never waits or throws. Each value counts for the whole stack, and can be told apart by its dataset. */
  record(values: MetricValues, about?: { dataset?: string; delivery?: string }): void;
}
