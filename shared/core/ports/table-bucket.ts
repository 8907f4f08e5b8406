export interface BucketTable {
  /** Where all its files must lie. Its objects can be read, looked up and written, and never listed, copied or deleted. */
  warehouse: string;
  /** Undefined until its first commit. */
  metadataLocation?: string;
  /** New with each commit, the service's own included. */
  token: string;
}

/**
 * One namespace of a table bucket in S3 Tables. The service commits to its tables too, when it expires their snapshots or
 * compacts them, and it deletes old files that no snapshot has. Faults throw InfraError, and a write that throws may have landed.
 */
export interface TableBucket {
  get(name: string): Promise<BucketTable | undefined>;
  /** A table that exists is no error. */
  create(name: string): Promise<void>;
  turnOffCompaction(name: string): Promise<void>;
  /** Only if the table still has that token. A retry of a commit that had landed reports `conflict`. */
  commit(name: string, metadataLocation: string, token: string): Promise<'written' | 'conflict'>;
  /** With all its files. A missing table is no error. */
  delete(name: string): Promise<void>;
}
