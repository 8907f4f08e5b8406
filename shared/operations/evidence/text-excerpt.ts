// For a problem that stopped the reader, such as an unclosed quote: there are no records to show, only lines.
import { BadFileError } from '../../core/errors.js';
import type { FileSource } from '../../core/ports/bytes.js';
import type { Problem } from '../../core/report.js';
import { ByteQueue } from '../../readers/containers/byte-queue.js';
import { gunzip } from '../../readers/containers/inflate.js';
import { SizeBudget } from '../../readers/containers/size-budget.js';
import { withSpooled } from '../../readers/containers/spool.js';
import { openZip } from '../../readers/containers/zip.js';
import { unzstd } from '../../readers/containers/zstd.js';
import { detectBinary, HEAD_BYTES } from '../../readers/detect.js';
import type { ReadOptions } from '../../readers/records.js';
import { decodeText } from '../../readers/text/decode.js';
import { cutValue } from '../../validation/report/findings.js';
import { CONTEXT_ROWS, type Excerpt, type ExcerptRow } from './excerpt.js';

const MAX_LAYERS = 4;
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
  const budget = new SizeBudget(options.limits, source.size);
  let [line, rest, endedInCr] = [1, '', false];
  try {
    for await (const chunk of textOf(source.stream(), member, { options, budget, depth: 0 })) {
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

interface Layer {
  options: ReadOptions;
  budget: SizeBudget;
  depth: number;
}

/** Gives nothing for a file that is not text under its wrappings. */
async function* textOf(
  chunks: AsyncIterable<Uint8Array>,
  member: string | undefined,
  layer: Layer,
): AsyncGenerator<Uint8Array, void> {
  const { options, budget, depth } = layer;
  const inner = { ...layer, depth: depth + 1 };
  const input = new ByteQueue(chunks);
  try {
    const format = detectBinary(await input.peek(HEAD_BYTES));
    if (depth > MAX_LAYERS) return;
    if (format === undefined) {
      yield* (await decodeText(input, options)).utf8;
    } else if (format === 'gzip' || format === 'zstd') {
      yield* textOf(budget.meter(input.rest(), format === 'gzip' ? gunzip : unzstd), member, inner);
    } else if (format === 'zip' && member !== undefined) {
      yield* withSpooled(input.rest(), options.scratch, async function* (file) {
        const zip = await openZip(file, options.limits, budget);
        const name = zip.names.find((candidate) => `${member}/`.startsWith(`${candidate}/`));
        if (name !== undefined) yield* textOf(zip.stream(name), member.slice(name.length + 1) || undefined, inner);
      });
    }
  } finally {
    await input.close();
  }
}
