// What the collector must keep for a table's mirrors.
import { ObjectGoneError } from '../core/errors.js';
import { addressOf } from '../core/location.js';
import { reachableFiles, type ReadObject } from '../iceberg/manifests/file-index.js';
import { currentSnapshot, parseMetadata } from '../iceberg/metadata.js';
import { erasureState } from '../iceberg/properties.js';
import type { Context } from '../ledger/context.js';
import { unlessGone } from '../ledger/missing-objects.js';
import type { Table } from '../table/catalog.js';
import { readRecords, type Step } from './common/records.js';

export function hintLocation(tableLocation: string): string {
  return `${tableLocation}/metadata/version-hint.text`;
}

/**
 * The files of each mirror's head and pending step, even if the mirror is stopped or no longer published: its readers
 * do not know. A run records its step within half the grace period of reading the table, so of the two scans that a
 * deletion takes, the second sees it.
 */
export async function mirrorFiles(ctx: Context, table: Table, read: ReadObject): Promise<string[]> {
  const steps = (await readRecords(ctx, table.name)).flatMap(({ head, pending }) => [head ?? [], pending ?? []].flat());
  const retained = new Set(table.metadata.snapshots.map((snapshot) => snapshot['snapshot-id']));
  const lists = [[hintLocation(table.metadata.location)]];
  for (const step of new Map(steps.map((each) => [each.location, each])).values()) {
    // An erasure gives a snapshot other files, and leaves it its id.
    const isSame = step.location === table.location || erasureState(table.metadata).count === 0;
    const covered = step.snapshotId === undefined || (isSame && retained.has(step.snapshotId));
    lists.push(covered ? [step.location] : await filesOf(ctx, step, read));
  }
  return lists.flat();
}

async function filesOf(ctx: Context, { location }: Step, read: ReadObject): Promise<string[]> {
  const readOrConfirm: ReadObject = async (each) => {
    const body = await unlessGone(ctx, addressOf(each), () => read(each));
    if (!body) throw new ObjectGoneError(`${each} is gone.`);
    return body;
  };
  try {
    const whole = parseMetadata(await readOrConfirm(location));
    const metadata = { ...whole, snapshots: [currentSnapshot(whole) ?? []].flat(), 'metadata-log': [] };
    return [...(await reachableFiles({ metadata, location }, readOrConfirm))];
  } catch (error) {
    if (!(error instanceof ObjectGoneError)) throw error;
    // Such a version cannot be read any more, and must not keep the table from being collected for ever.
    ctx.log.warn('A mirror shows a version whose metadata is gone', { location, error: error.message });
    return [location];
  }
}
