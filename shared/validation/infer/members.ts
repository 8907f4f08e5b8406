// An archive often holds several tables, such as orders and customers. A contract describes one of them.
import { normalizeName } from '../../core/names.js';
import { isPicked } from '../../readers/containers/members.js';
import type { Draft } from './draft.js';
import type { Table } from './table.js';

/** Members are of one table when the narrower has no more than this share of names that the wider lacks. */
const MOST_OTHER_NAMES = 0.25;
const LISTED = 8;

/** Sets `source.member` to the members with the most rows that share a header. False when all share one. */
export function noteMembers(draft: Draft, tables: Table[]): boolean {
  const groups: Table[][] = [];
  const members = tables.filter(({ member, names }) => member !== undefined && names.length > 0);
  for (const table of members) {
    const group = groups.find(([other]) => areAlike(table, other));
    if (group) group.push(table);
    else groups.push([table]);
  }
  const sharesArchive = (group: Table[]): boolean =>
    group.some(({ sample }) => members.some((other) => other.sample === sample && !group.includes(other)));
  if (!groups.some(sharesArchive)) return false;
  const rowsOf = (group: Table[]): number => group.reduce((sum, { recordCount }) => sum + recordCount, 0);
  const chosen = groups.reduce((best, group) => (rowsOf(group) > rowsOf(best) ? group : best));
  const namesOf = (some: Table[]): string[] => [...new Set(some.map(({ member }) => member!))];
  const others = namesOf(members.filter((table) => !chosen.includes(table)));
  const doubt =
    `These members have other columns, and are not loaded: ${others.slice(0, LISTED).join(', ')}${others.length > LISTED ? ' and more' : ''}. ` +
    'Each table needs its own contract: infer again with --member, and set source.shared: true in all of them.';
  draft.settings.push({ section: 'source', key: 'member', value: globOf(namesOf(chosen), others), doubt });
  return true;
}

/** With no header, only the number of fields can tell two tables apart. */
function areAlike(a: Table, b: Table): boolean {
  const [narrow, wide] = [a, b].map(({ names }) => names.map(normalizeName)).sort((x, y) => x.length - y.length);
  if (narrow[0] === 'field1' && wide[0] === 'field1') return narrow.length === wide.length;
  return narrow.filter((name) => !wide.includes(name)).length <= MOST_OTHER_NAMES * narrow.length;
}

/** The first of these that picks no other member: any digits, as the next archive has another date; or the exact names. */
function globOf(names: string[], others: string[]): string {
  const escape = (name: string): string => name.replace(/[*?[\]{}(),!+@|\\]/g, '\\$&');
  const anyDigits = (name: string): string => escape(name).replace(/\d+([-_.T]\d+)*/g, '*');
  const lastName = (name: string): string => name.slice(name.lastIndexOf('/') + 1);
  const globs = [(name: string) => anyDigits(lastName(name)), anyDigits, escape].map((toGlob) => {
    const each = [...new Set(names.map(toGlob))];
    return each.length === 1 ? each[0] : `{${each.join(',')}}`;
  });
  const fits = (glob: string): boolean =>
    names.every((name) => isPicked(glob, name)) && !others.some((name) => isPicked(glob, name));
  return globs.find(fits) ?? globs[2];
}
