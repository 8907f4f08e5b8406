// What every reader of text needs to know about its lines.
import { BadFileError } from '../core/errors.js';

export const LF = 0x0a;
export const CR = 0x0d;
const BYTE_ORDER_MARK = Buffer.from('\ufeff');

/**
 * Bytes that are not text. A decoder first gives the text before them and then throws this, which has no line:
 * the CSV and JSON readers count lines anyway, and counting them twice would slow every good file.
 */
export class TextFault extends BadFileError {
  onLine(line: number): BadFileError {
    return new BadFileError(this.code, this.message, { ...this.where, line });
  }
}

/** LF, CRLF and CR each end one line. `previous` is the byte before these. */
export function countLineEnds(bytes: Uint8Array, previous?: number): number {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  let count = 0;
  for (let at = buffer.indexOf(CR); at >= 0; at = buffer.indexOf(CR, at + 1)) count++;
  for (let at = buffer.indexOf(LF); at >= 0; at = buffer.indexOf(LF, at + 1)) {
    if ((at === 0 ? previous : buffer[at - 1]) !== CR) count++;
  }
  return count;
}

/** Gives a TextFault its line, for a reader that does not. */
export async function* withFaultLines(utf8: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let line = 1;
  let previous: number | undefined;
  try {
    for await (const chunk of utf8) {
      line += countLineEnds(chunk, previous);
      previous = chunk.at(-1) ?? previous;
      yield chunk;
    }
  } catch (error) {
    throw error instanceof TextFault ? error.onLine(line) : error;
  }
}

/**
 * Refuses a NUL, and drops each byte order mark that opens a line: the file's own, and those that joined files and
 * gzip members leave. The pieces must be UTF-8, cut between characters.
 */
export async function* cleanLines(utf8: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
  let lastKept = LF;
  for await (const whole of utf8) {
    const nul = whole.indexOf(0);
    const piece = nul < 0 ? whole : whole.subarray(0, nul);
    let start = 0;
    for (let at = piece.indexOf(BYTE_ORDER_MARK); at >= 0; at = piece.indexOf(BYTE_ORDER_MARK, at + 1)) {
      const before = at > start ? piece[at - 1] : lastKept;
      if (before !== LF && before !== CR) continue;
      if (at > start) yield piece.subarray(start, at);
      lastKept = before;
      start = at + BYTE_ORDER_MARK.length;
    }
    if (start < piece.length) {
      lastKept = piece[piece.length - 1];
      yield piece.subarray(start);
    }
    if (nul < 0) continue;
    const message =
      'The file has a NUL byte, which text does not. It is damaged or was not fully written: ask for it again. ' +
      'If it is UTF-16, set format.encoding.';
    throw new TextFault('nul_byte', message);
  }
}
