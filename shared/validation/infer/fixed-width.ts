// Recognises fixed-width text, and guesses its fields. Only the vendor's record layout can confirm them.
import { commonest } from '../../readers/header.js';
import { snakeCase } from '../columns/binder.js';
import { COUNT } from '../columns/closing-rows.js';
import { setFormat, type Draft } from './draft.js';
import { judgeHeader } from './header.js';
import { claimName } from './sample.js';

type Span = [first: number, last: number];

const SHORTEST_PACKED_RECORD = 16;
const NEEDS_LAYOUT =
  "The file looks fixed-width, and the positions below are guessed from its first lines. Take each column's name, type " +
  "and position: [first, last] from the vendor's record layout, with scale for implied decimal places. Fields that touch may have been joined.";

/** `lines` are the first of a file that no delimiter splits well. False if they are not in columns either. */
export function noteFixedWidth(draft: Draft, allLines: string[], last: string): boolean {
  // SQL tools end their output with "(12 rows affected)".
  const comment = allLines[0].startsWith('#') ? '#' : last.startsWith('(') && COUNT.test(last) ? '(' : undefined;
  const lines = allLines.filter((line) => comment === undefined || !line.startsWith(comment));
  if (lines.length < 2) return false;
  const types = recordTypesOf(lines, last);
  const body = (types ? lines.filter((line) => line[0] === types.keep[0]) : lines).filter((line) => !isRule(line));
  const isSameLength = body.every(({ length }) => length === body[0].length);
  const isPadded = 2 * body.filter((line) => /\S {2,}\S/.test(line)).length >= body.length;
  if (body.length < (types ? 1 : 2) || body.some((line) => line.includes('\t'))) return false;
  const hasRule = isRule(lines[1]) && /[-=] +[-=]/.test(lines[1]);
  const spans = hasRule
    ? spansOfRule(lines[1], body)
    : spansOf(
        body.map((line) => Array.from(line)),
        types ? 1 : 0,
      );
  const isPacked = isSameLength && body[0].length >= SHORTEST_PACKED_RECORD && body.every(isPackedRecord);
  if (!((isPadded || hasRule) && spans.length > 1) && !isPacked) return false;

  const [names, ...rows] = body.map((line) =>
    spans.map(([first, end]) =>
      Array.from(line)
        .slice(first - 1, end)
        .join('')
        .trim(),
    ),
  );
  const hasHeader = !types && judgeHeader(names, rows) === 'header' && names.every((name) => /\p{L}/u.test(name));
  setFormat(draft, 'type', 'fixed', NEEDS_LAYOUT);
  setFormat(draft, 'header', hasHeader && (isRule(lines[1]) ? 2 : true));
  if (comment) setFormat(draft, 'comment', comment, `Lines that start with ${comment} are not loaded.`);
  if (!isSameLength) setFormat(draft, 'short_rows', 'pad');
  if (types)
    setFormat(
      draft,
      'records',
      types,
      'The first character is taken for the type of the record. Only one type is loaded.',
    );
  const taken = new Set<string>();
  draft.columns = spans.map((position, at) => {
    const name = claimName(hasHeader ? snakeCase(names[at]) : `field_${at + 1}`, taken);
    return { name, type: 'string', aliases: [], position, mayBeAbsent: false };
  });
  return true;
}

function isRule(line: string): boolean {
  return /^[-= ]+$/.test(line);
}

/** Not a time, a UUID or an address, which are one value of one length too. */
function isPackedRecord(line: string): boolean {
  return /\d{6}/.test(line) && !/\d:\d\d|[/@,;|]|^[\da-f]{8}-/i.test(line);
}

/** A header and a trailer record, each of its own type, around the others. */
function recordTypesOf(lines: string[], last: string): { position: Span; keep: string[]; skip: string[] } | undefined {
  const middle = lines.slice(1, lines.at(-1) === last ? -1 : undefined).map((line) => line[0]);
  if (middle.length === 0 || !/^[A-Z\d]+$/.test(middle.join('') + lines[0][0] + last[0])) return undefined;
  const main = String.fromCharCode(commonest(middle.map((type) => type.charCodeAt(0))));
  const others = [...new Set([lines[0][0], ...middle, last[0]])].filter((type) => type !== main);
  const isEnclosed = lines[0][0] !== last[0] && ![lines[0][0], last[0]].some((type) => middle.includes(type));
  const isKnown = /^(HT|[01]9)$/.test(lines[0][0] + last[0]);
  return isEnclosed && isKnown ? { position: [1, 1], keep: [main], skip: others } : undefined;
}

/** Each run of dashes under the header starts a field. */
function spansOfRule(rule: string, lines: string[]): Span[] {
  const starts = [...rule.matchAll(/[-=]+/g)].map(({ index }, at) => (at === 0 ? 0 : index));
  return starts.map((start, at) => [
    start + 1,
    starts.at(at + 1) ?? Math.max(start + 1, ...lines.map(({ length }) => length)),
  ]);
}

/** Fields part where every line has a space, or where every line goes from digits to letters. */
function spansOf(lines: string[][], from: number): Span[] {
  const width = Math.max(...lines.map(({ length }) => length));
  const all = (at: number, sign: RegExp): boolean => lines.every((line) => sign.test(line[at] ?? ' '));
  const starts = [from];
  for (let at = from + 1, end = all(from, / /) ? undefined : from; at < width; at++) {
    if (all(at, / /)) continue;
    const isBetweenWords = end === at - 2 && all(end, /\p{L}/u) && all(at, /\p{L}/u);
    if (end !== undefined && end < at - 1 && !isBetweenWords) {
      // The spaces belong to a number that is aligned to the right, and otherwise to the field before them.
      starts.push(all(end, /\S/) && !all(at, /\S/) ? end + 1 : at);
    } else if (
      at > from + 2 &&
      [3, 2, 1].every((back) => all(at - back, /\d/)) &&
      all(at, /\p{L}/u) &&
      all(at + 1, /\p{L}/u)
    ) {
      starts.push(at);
    }
    end = at;
  }
  return starts.map((start, index) => [start + 1, starts.at(index + 1) ?? width]);
}
