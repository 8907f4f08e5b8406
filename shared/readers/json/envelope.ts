// An API's reply wraps its records, as in {"count": 2, "data": [{...}, {...}]}. A record may hold a list of objects
// too, so the contract's names decide which of the two an object is.
import { BadFileError } from '../../core/errors.js';
import { nameMatcher } from '../names.js';
import type { Route } from './routes.js';
import { CLOSE_ARRAY, CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT, stringAt, type JsonScanner } from './scanner.js';

/** A member that is an empty list or a list of objects. */
export interface ListMember {
  key: string;
  start: number;
  line: number;
  /** Of its first object; undefined when it is empty. */
  firstKeys: string[] | undefined;
}

export interface Outline {
  keys: string[];
  lists: ListMember[];
}

export const SEND_BARE_RECORDS = 'Send the records alone, as one JSON array or as JSON Lines.';

/** Reads members from `start` to the end of their object. After a fault, `outline` has those that came before it. */
export function readOutline(scanner: JsonScanner, start: number, outline: Outline): number {
  let at = start;
  while (scanner.bytes[at] !== CLOSE_OBJECT) {
    const keyEnd = scanner.key(at);
    const key = stringAt(scanner.bytes, at, keyEnd);
    outline.keys.push(key);
    at = scanner.colon(keyEnd);
    if (scanner.bytes[at] === OPEN_ARRAY) outline.lists.push(...peekList(scanner, key, at));
    // The wrapping does not count towards the depth of the records.
    at = scanner.next(scanner.value(at, -1), CLOSE_OBJECT);
  }
  return at + 1;
}

/** The list that holds the records, or undefined when the object is itself a record. */
export function findRecordList(outline: Outline, routes: Route[], isOnlyValue: boolean): ListMember | undefined {
  const lists = recordLists(outline, routes);
  const countMatches = matchCounter(routes);
  const outer = countMatches(outline.keys);
  if (lists.length === 0) {
    return routes.length > 0 && outer === 0 ? outline.lists.find((list) => !list.firstKeys) : undefined;
  }
  const inner = lists.reduce((most, list) => Math.max(most, countMatches(list.firstKeys ?? [])), 0);
  if (routes.length > 0 ? inner > 2 * outer : isOnlyValue) {
    if (lists.length > 1) throw severalLists(lists[0].key, lists[1]);
    return lists[0];
  }
  if (inner <= outer || !isOnlyValue) return undefined;
  const message = `It is unclear whether the file is one record or holds its records under "${lists[0].key}". `;
  throw new BadFileError('json_envelope', message + SEND_BARE_RECORDS, { line: lists[0].line });
}

/** The lists whose objects could be the records. */
export function recordLists({ lists }: Outline, routes: Route[]): ListMember[] {
  const countMatches = matchCounter(routes);
  return lists.filter(({ firstKeys }) => firstKeys && (routes.length === 0 || countMatches(firstKeys) > 0));
}

export function severalLists(firstKey: string, second: ListMember): BadFileError {
  const message = `The file has records under both "${firstKey}" and "${second.key}". Name one in format.rows, or with infer's --rows. ${SEND_BARE_RECORDS}`;
  return new BadFileError('json_envelope', message, { line: second.line });
}

function peekList(scanner: JsonScanner, key: string, start: number): ListMember[] {
  const { bytes, line } = scanner;
  const first = scanner.space(start + 1);
  const spans = bytes[first] === OPEN_OBJECT ? scanner.keysOf(first, 1) : undefined;
  scanner.line = line;
  if (!spans && bytes[first] !== CLOSE_ARRAY) return [];
  return [{ key, start, line, firstKeys: spans?.map(([from, to]) => stringAt(bytes, from, to)) }];
}

function matchCounter(routes: Route[]): (keys: string[]) => number {
  const match = nameMatcher(routes);
  return (keys) => match(keys).wanted.filter((index) => index >= 0).length;
}
