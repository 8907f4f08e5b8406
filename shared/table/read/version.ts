import { isCalendarDate } from '../../contract/key-templates.js';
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

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/;

/** Stricter than Date.parse, which takes "1" for a date, 30 February for March, and no offset for local time. */
export function parseTime(text: string): number | undefined {
  const [, date = '', time = '00:00', offset = 'Z'] = ISO_TIME.exec(text) ?? [];
  const parsed = Date.parse(`${date}T${time}${offset}`);
  return isCalendarDate(date) && !Number.isNaN(parsed) ? parsed : undefined;
}

/** A tag wins over a snapshot id or a time that is spelt the same. */
export function selectorOf(text: string, tags: string[]): VersionSelector {
  if (tags.includes(text)) return { tag: text };
  if (/^\d+$/.test(text)) return { snapshot: text };
  const asOf = parseTime(text);
  return asOf === undefined ? { tag: text } : { asOf };
}
