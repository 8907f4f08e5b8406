// For a problem that stopped the reader, such as an unclosed quote: there are no records to show, only lines.
import { BadFileError } from '../../core/errors.js';
import type { FileSource } from '../../core/ports/bytes.js';
import type { Problem } from '../../core/report.js';
import { decodeText } from '../../readers/decode.js';
import { isText } from '../../readers/file/read-records.js';
import { unwrap } from '../../readers/file/unwrap.js';
import type { ReadOptions } from '../../readers/records.js';
import { cutValue } from '../../validation/report/findings.js';
import { CONTEXT_ROWS, type Excerpt, type ExcerptRow } from './excerpt.js';

const KEPT_LINE_LENGTH = 1000;

/** Where the bytes stop being text, the last line ends just before them. Undefined when the line is not reached. */
export async function textExcerpt(
  source: FileSource,
  problem: Problem,
  options: ReadOptions,
): Promise<Excerpt | undefined> {
  const { line: wanted = 0, member } = problem;
  const rows: ExcerptRow[] = [];
  const keep = (line: number, text: string): void => {
    if (Math.abs(line - wanted) > CONTEXT_ROWS) return;
    rows.push({ line, kind: 'text', cells: [cutValue(text)], problems: line === wanted ? [problem] : [] });
  };
  const chunks = unwrap(source, options, async function* (part) {
    if (part.member === member && isText(part)) yield* decodeText(part).utf8;
  });
  let [line, rest, endedInCr] = [1, '', false];
  try {
    for await (const chunk of chunks) {
      const text = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString();
      const pieces = (rest + (endedInCr ? text.replace(/^\n/, '') : text)).split(/\r\n|\r|\n/);
      endedInCr = text.endsWith('\r');
      rest = (pieces.pop() ?? '').slice(0, KEPT_LINE_LENGTH);
      for (const piece of pieces) keep(line++, piece);
      if (line > wanted + CONTEXT_ROWS) break;
    }
  } catch (error) {
    if (!(error instanceof BadFileError)) throw error;
    if (line === wanted && rest === '') keep(line, rest);
  }
  if (rest !== '') keep(line, rest);
  return rows.some(({ problems }) => problems.length > 0) ? { member, rows } : undefined;
}
