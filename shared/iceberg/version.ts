import type { Ids } from '../core/ports/system.js';
import { serializeMetadata, type TableMetadata } from './metadata.js';
import { erasureState, historyLimits } from './properties.js';
import { capSnapshots } from './retention.js';

export interface TableVersion {
  metadata: TableMetadata;
  /** Of the metadata file. */
  location: string;
}

/** The metadata file that is to follow `previous`. Its name is unique, so a committer that loses a race overwrites nothing. */
export function nextVersion(
  previous: TableVersion | undefined,
  next: TableMetadata,
  { now, ids }: { now: number; ids: Ids },
): TableVersion & { body: Uint8Array } {
  const afterPrevious = previous ? previous.metadata['last-updated-ms'] + 1 : now;
  // The metadata files from before an erasure lead to the rows that it removed.
  const keepsLog = previous && erasureState(previous.metadata).round === erasureState(next).round;
  const metadata: TableMetadata = {
    ...capSnapshots(next, now),
    'last-updated-ms': Math.max(now, afterPrevious, next['last-updated-ms']),
    'metadata-log': keepsLog ? logWith(previous).slice(-historyLimits(next).metadataLogEntries) : [],
  };
  const number = String(previous ? versionNumber(previous.location) + 1 : 0).padStart(5, '0');
  const location = `${metadata.location}/metadata/${number}-${ids.uuid()}.metadata.json`;
  return { metadata, location, body: serializeMetadata(metadata) };
}

function logWith({ metadata, location }: TableVersion): TableMetadata['metadata-log'] {
  return [...metadata['metadata-log'], { 'metadata-file': location, 'timestamp-ms': metadata['last-updated-ms'] }];
}

/** Counts a table's metadata files from 0. */
export function versionNumber(location: string): number {
  const match = /\/(\d+)-[^/]*\.metadata\.json$/.exec(location);
  if (!match) throw new Error(`Not the name of a metadata file: ${location}`);
  return Number(match[1]);
}
