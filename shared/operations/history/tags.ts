import { UsageError } from '../../core/errors.js';
import { resolveSnapshot, type VersionSelector } from '../../iceberg/resolve-snapshot.js';
import { findTag, removeTag, setTag } from '../../iceberg/tags.js';
import type { Context } from '../../ledger/context.js';
import { changeTable } from '../../table/change-table.js';
import type { TableTransaction } from '../../table/transaction.js';

interface Tagging {
  tag: string;
  snapshotId: number;
  warning?: string;
}

/** Pins a version, by default the current one. Neither expiry nor the collector touches it until the tag is removed. */
export async function tagVersion(
  ctx: Context,
  name: string,
  tag: string,
  version: VersionSelector = {},
  options: { dryRun?: boolean } = {},
): Promise<Tagging> {
  const plan = (tx: TableTransaction): Tagging => {
    const { snapshot, warning } = resolveSnapshot(tx.metadata, version);
    if (!snapshot) throw new UsageError('empty_table', `${name} has no version to tag yet. Load a file first.`);
    tx.updateMetadata(setTag(tx.metadata, tag, snapshot['snapshot-id']));
    return { tag, snapshotId: snapshot['snapshot-id'], warning };
  };
  return (await changeTable(ctx, name, plan, options)).result;
}

export async function untagVersion(
  ctx: Context,
  name: string,
  tag: string,
  options: { dryRun?: boolean } = {},
): Promise<Tagging> {
  const plan = (tx: TableTransaction): Tagging => {
    const { snapshotId } = findTag(tx.metadata, tag);
    tx.updateMetadata(removeTag(tx.metadata, tag));
    return { tag, snapshotId };
  };
  return (await changeTable(ctx, name, plan, options)).result;
}
