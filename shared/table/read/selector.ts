// A table's version as a person names it. Every command loads this file, so it must not import Iceberg's readers.
import { isCalendarDate } from '../../contract/key-templates.js';
import type { VersionSelector } from '../../iceberg/resolve-snapshot.js';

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
