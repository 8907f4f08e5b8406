import { BadFileError } from '../../core/errors.js';
import type { FileType } from '../../core/format-options.js';
import type { FileSource } from '../../core/ports/bytes.js';
import { readCsv } from '../csv/read-csv.js';
import { decodeText, refuseForeignValues } from '../decode.js';
import { detectText, emptyFile, looksLikeXml, refuseForeign } from '../detect.js';
import { withFaultLines } from '../lines.js';
import { NEXT_ENCODING, type Part, type ReadOptions, type RecordBatch } from '../records.js';
import { withFirstOf } from './first-of.js';
import { unwrap, withSpooled } from './unwrap.js';

type Batches = AsyncGenerator<RecordBatch, void>;

interface Format {
  /** As a message names it. */
  name: string;
  /** The values of `format.type` that agree with it. */
  types: FileType[];
  matches(part: Part): boolean;
  /** Every reader but that of CSV is imported on demand, which keeps its libraries off the common path. */
  read(part: Part): Batches;
}

const BINARY_FORMATS: Format[] = [
  {
    name: 'an xlsx workbook',
    types: ['xlsx'],
    matches: ({ workbook }) => workbook !== undefined,
    async *read({ workbook, options }) {
      const { readXlsx } = await import('../xlsx/read-xlsx.js');
      if (workbook) yield* readXlsx(workbook, options);
    },
  },
  {
    name: 'Parquet',
    types: ['parquet'],
    // eslint-disable-next-line no-control-regex -- A column of a CSV file may be named PAR1, so binary bytes must follow.
    matches: ({ head }) => /^PAR1([\x00-\x08\x0e-\x1f]|.{0,64}\x00)/s.test(head),
    async *read({ input, options }) {
      const { readParquet } = await import('../parquet/read-parquet.js');
      yield* withSpooled(input.rest(), options.scratch, (file) =>
        withFirstOf(options, (inner) => readParquet(file, inner)),
      );
    },
  },
  {
    name: 'Avro',
    types: ['avro'],
    matches: ({ head }) => head.startsWith('Obj\x01'),
    async *read(part) {
      const { readAvro } = await import('../avro/read-avro.js');
      yield* withFirstOf(part.options, (inner) => readAvro(part, inner));
    },
  },
];

const ENCODING_GUESSED = {
  code: 'encoding_guessed',
  message: 'The file is not UTF-8, and was read as windows-1252. Set format.encoding to confirm or change that.',
};

/**
 * Reads a file of any supported kind, known by its content. The source is streamed to its end unless a BadFileError
 * stops the reading. Checksums come last, so no batch is to be trusted until the iteration has ended.
 */
export async function* readRecords(source: FileSource, options: ReadOptions): AsyncIterable<RecordBatch> {
  const failedEncodings = options.failedEncodings ?? (await findEncodings(source, options));
  let retry: BadFileError | undefined;
  try {
    yield* unwrap(source, { ...options, failedEncodings }, async function* (part): Batches {
      try {
        for await (const batch of readPart(part)) if (!retry) yield inMember(batch, part.member);
      } catch (error) {
        // The other members are tried too, so that an archive is read once for each encoding and not for each member.
        if (!needsNextEncoding(error) || part.member === undefined) throw error;
        retry = error as BadFileError;
      }
    });
  } catch (error) {
    if (!retry || !(error instanceof BadFileError)) throw error;
  }
  if (retry) throw retry;
}

export function needsNextEncoding(error: unknown): boolean {
  return error instanceof BadFileError && error.code === NEXT_ENCODING;
}

export function isText(part: Part): boolean {
  return !BINARY_FORMATS.some((format) => format.matches(part));
}

export function isXml(part: Part): boolean {
  return isText(part) && looksLikeXml(asciiHead(part));
}

/** The ASCII characters tell the format, so a byte order mark and the zeros of UTF-16 are left out. */
function asciiHead({ head }: Part): string {
  return head.replaceAll('\0', '').replace(/^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)+/, '');
}

async function findEncodings(source: FileSource, options: ReadOptions): Promise<Map<string | undefined, number>> {
  const failedEncodings = new Map<string | undefined, number>();
  for (;;) {
    const batches = readRecords(source, { ...options, failedEncodings, warn() {} })[Symbol.asyncIterator]();
    try {
      while (!(await batches.next()).done);
    } catch (error) {
      if (needsNextEncoding(error)) continue;
      if (!(error instanceof BadFileError)) throw error;
    }
    return failedEncodings;
  }
}

function readPart(part: Part): Batches {
  const format = BINARY_FORMATS.find((each) => each.matches(part));
  if (!format) return readText(part);
  checkDeclaredType(part.options, format);
  return format.read(part);
}

async function* readText(part: Part): Batches {
  const { options } = part;
  refuseForeign(part.head);
  const { utf8, isGuessed } = decodeText(part);
  const head = asciiHead(part);
  if (head === '') throw emptyFile();
  const detected = detectText(head, options.format);
  checkDeclaredType(options, { name: 'text', types: ['csv', 'json', 'jsonl', 'fixed', 'xml'] });
  const batches = await textReader(options.format.type ?? detected, utf8, options);
  for await (const batch of batches) {
    if (isGuessed) refuseForeignValues(batch);
    yield batch;
  }
  if (isGuessed) options.warn(ENCODING_GUESSED);
}

async function textReader(
  type: FileType,
  utf8: AsyncIterable<Uint8Array>,
  options: ReadOptions,
): Promise<AsyncIterable<RecordBatch>> {
  if (type === 'csv') return readCsv(utf8, options);
  if (type === 'fixed') return (await import('../csv/read-fixed.js')).readFixed(utf8, options);
  if (type === 'xml') {
    const { readXml } = await import('../xml/read-xml.js');
    return withFirstOf(options, (inner) => readXml(withFaultLines(utf8), inner));
  }
  const { readJson } = await import('../json/read-json.js');
  return withFirstOf(options, (inner) => readJson(utf8, inner));
}

function inMember(batch: RecordBatch, member: string | undefined): RecordBatch {
  if (member === undefined) return batch;
  for (const { problem } of batch.misshapen) problem.member = member;
  return { ...batch, member };
}

function checkDeclaredType({ format }: ReadOptions, { name, types }: Pick<Format, 'name' | 'types'>): void {
  if (format.type === undefined || types.includes(format.type)) return;
  const message = `The file is ${name}, but format.type is ${format.type}. Ask for that format, or change format.type.`;
  throw new BadFileError('wrong_format', message);
}
