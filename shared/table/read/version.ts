import type { Field } from '../../core/column-type.js';
import { FileIndex } from '../../iceberg/manifests/file-index.js';
import { tableFields, type TableMetadata } from '../../iceberg/metadata.js';
import {
  resolveSnapshot,
  selectsVersion,
  type ResolvedSnapshot,
  type VersionSelector,
} from '../../iceberg/resolve-snapshot.js';
import type { Context } from '../../ledger/context.js';
import { readLakeObject } from '../../ledger/lake-objects.js';

interface ReadVersion extends ResolvedSnapshot {
  fields: Field[];
}

/** A chosen snapshot has the columns of its time. The current version also has those changed since its last commit. */
export function versionOf(metadata: TableMetadata, selector: VersionSelector): ReadVersion {
  const resolved = resolveSnapshot(metadata, selector);
  return { ...resolved, fields: tableFields(metadata, selectsVersion(selector) ? resolved.snapshot : undefined) };
}

export function fileIndexOf(ctx: Context, metadata: TableMetadata): FileIndex {
  return new FileIndex(metadata, (location) => readLakeObject(ctx, location));
}
