/** One object version that has landed in the raw zone, as an event or a listing tells of it. */
export interface Arrival {
  bucket: string;
  key: string;
  versionId?: string;
  /** Without quotes. */
  etag: string;
  size: number;
  /** Epoch milliseconds. Without a version id, it tells two uploads of the same bytes apart. */
  eventTime: number;
  /** An object that feeds several datasets has a delivery for each. All but the first name their dataset here. */
  sharedWith?: string;
}
