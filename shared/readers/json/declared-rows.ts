// `format.rows` names the list that holds a document's records, so nothing has to be guessed.
import { BadFileError } from '../../core/errors.js';
import { readOutline, type Outline } from './envelope.js';
import { CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT, stringAt, type JsonScanner } from './scanner.js';

/** From the start of a document to just inside the list at `path`. */
export function enterRows(scanner: JsonScanner, start: number, path: string[]): number {
  const { bytes, line } = scanner;
  let at: number | undefined = start;
  for (const key of path)
    at = at !== undefined && bytes[at] === OPEN_OBJECT ? findMember(scanner, at, key) : skip(scanner, at);
  if (at !== undefined && bytes[at] === OPEN_ARRAY) return at + 1;
  skip(scanner, at);
  const message =
    `The document has no list at ${path.join('.')}, where format.rows says that its rows are. It may be an error ` +
    'reply: ask for the file again, or correct format.rows.';
  throw new BadFileError('rows_not_found', message, { line });
}

/** From just after that list to the end of its document. */
export function leaveRows(scanner: JsonScanner, start: number, path: string[]): number {
  let at = start;
  for (const key of path.toReversed()) {
    const outline: Outline = { keys: [], lists: [] };
    at = readOutline(scanner, scanner.next(at, CLOSE_OBJECT), outline);
    if (!outline.keys.some((other) => isSameKey(other, key))) continue;
    const message = `The document has the key "${key}" twice, so it is unclear where its rows are. Fix the export that wrote it.`;
    throw new BadFileError('json_envelope', message, { line: scanner.line });
  }
  return at;
}

/** Where the member's value starts. */
function findMember(scanner: JsonScanner, object: number, key: string): number | undefined {
  for (let at = scanner.space(object + 1); scanner.bytes[at] !== CLOSE_OBJECT;) {
    const keyEnd = scanner.key(at);
    const value = scanner.colon(keyEnd);
    if (isSameKey(stringAt(scanner.bytes, at, keyEnd), key)) return value;
    at = scanner.next(scanner.value(value, -1), CLOSE_OBJECT);
  }
  return undefined;
}

/** A value of the wrong kind is scanned all the same, since it may only be cut off by the end of the window. */
function skip(scanner: JsonScanner, at: number | undefined): undefined {
  if (at !== undefined && scanner.bytes[at] !== OPEN_ARRAY && scanner.bytes[at] !== OPEN_OBJECT) scanner.value(at, -1);
  return undefined;
}

function isSameKey(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}
