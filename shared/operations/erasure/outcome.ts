// What an erasure found, and what it tells its operator.
import { UsageError } from '../../core/errors.js';
import { plural } from '../../core/wording.js';
import { currentSnapshot, type TableMetadata } from '../../iceberg/metadata.js';
import { listTags, type Tag } from '../../iceberg/tags.js';
import type { Erasure } from '../../ledger/erasures.js';
import type { BeyondReach } from './remains.js';
import { mostByDelivery, rowsIn, type Survey } from './stored-rows.js';
import { keyBesideFilter, type Search, type UpsertKeys } from './upsert-keys.js';

export interface Erased {
  number: number;
  /** An earlier run began it. */
  isResumed: boolean;
  isRemembered: boolean;
  /** Those that this run found: in the current version, in any version, and in files that were not yet committed. */
  rows: { current: number; anyVersion: number; uncommitted: number; rejected: number };
  /** How many snapshots had any. */
  versions: number;
  /** How many keys of an upsert table go with all their versions, though the filter is not on the key. */
  keys: number;
  copies: number;
  /** The tags that pin any. Only a dry run can have some. */
  tags: Tag[];
  warnings: string[];
  beyondReach: BeyondReach;
}

export interface Found {
  current: number;
  anyVersion: number;
  versions: number;
  deliveries: string[];
  tags: Tag[];
}

export function foundIn(metadata: TableMetadata, { hits, stored }: Omit<Survey, 'index'>): Found {
  const most = mostByDelivery(hits);
  const affected = new Set(
    [...hits].filter(([, found]) => found.length > 0).map(([snapshot]) => snapshot['snapshot-id']),
  );
  return {
    current: rowsIn(hits.get(currentSnapshot(metadata)!)),
    anyVersion: [...most.values()].reduce((sum, rows) => sum + rows, 0),
    versions: affected.size,
    deliveries: [...new Set([...stored.keys()].flatMap(({ byDelivery }) => [...byDelivery.keys()]))],
    tags: listTags(metadata).filter(({ automatic, snapshotId }) => !automatic && affected.has(snapshotId)),
  };
}

/** A tag promises that its version will not change, and only its owner can take that back. */
export function assertNotPinned(name: string, { tags }: Pick<Erased, 'tags'>): void {
  if (tags.length === 0) return;
  const lines = tags.map(
    (tag) => `\n  lakegate table tag ${name} ${tag.name} --delete   # it pins snapshot ${tag.snapshotId}`,
  );
  throw new UsageError(
    'pinned_by_tag',
    `Tagged versions of ${name} have such rows, so none was removed. Remove each tag, and run this again. Its snapshot ` +
      `can be tagged again afterwards, without those rows.${lines.join('')}`,
  );
}

export function summaryOf(
  job: Search & { keys?: UpsertKeys },
  { number, rules }: Pick<Erasure, 'number' | 'rules'>,
  { current, anyVersion, versions, tags }: Found,
  staged: number,
  { rejectedRows, copies }: { rejectedRows: number; copies: number },
): Omit<Erased, 'isResumed' | 'beyondReach'> {
  const { keys, version } = job;
  const isRemembered = rules.length > 0;
  const warnings = [
    !isRemembered && 'The filter is not remembered, so a re-send or a rebuild brings these rows back.',
    !keys &&
      keyBesideFilter(job).length > 0 &&
      `${isRemembered ? 'These rows have more keys than one erasure can remember' : 'The filter does not go by write.key'}, ` +
        'so the versions of those keys that have other values stay, and a rebuild could make them the live rows. To ' +
        'remove every version, find the keys with "table read" first, and erase by them.',
    keys !== undefined &&
      keys.changed > 0 &&
      `The later versions of ${plural(keys.changed, 'key')} have other values, and stay. If they are to go too, erase by write.key.`,
    version.contract.write.mode === 'replace_partitions' &&
      isRemembered &&
      anyVersion > 0 &&
      'A file whose only rows for a partition are erased no longer replaces it, so a rebuild would show the rows from before it.',
  ];
  return {
    number,
    isRemembered,
    rows: { current, anyVersion, uncommitted: staged, rejected: rejectedRows },
    versions,
    keys: keys?.erased.length ?? 0,
    copies,
    tags,
    warnings: warnings.filter((warning) => warning !== false),
  };
}
