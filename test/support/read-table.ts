import { BadFileError } from '../../shared/core/errors.js';
import type { FormatOptions } from '../../shared/core/format-options.js';
import { DEFAULT_LIMITS, type Limits } from '../../shared/core/limits.js';
import type { FileSource } from '../../shared/core/ports/bytes.js';
import type { Problem } from '../../shared/core/report.js';
import { readCsv } from '../../shared/readers/csv/read-csv.js';
import { needsNextEncoding, readRecords } from '../../shared/readers/file/read-records.js';
import type { MisshapenRecord } from '../../shared/readers/records.js';
import { chunksOf, sourceOf } from './bytes.js';
import { memoryScratch } from './memory/scratch.js';

interface TableSettings {
  wanted?: string[];
  format?: FormatOptions;
  member?: string;
  limits?: Partial<Limits>;
  chunkSize?: number;
  /** Goes straight to the CSV reader, with a window of this size. */
  windowBytes?: number;
}

type Content = Uint8Array | string | FileSource;

const strictUtf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Reads a whole file as text cells, and checks that no scratch file outlives the reading. */
export async function readTable(content: Content, settings: TableSettings = {}) {
  const failedEncodings = new Map<string | undefined, number>();
  for (;;) {
    try {
      return await readOnce(content, settings, failedEncodings);
    } catch (error) {
      if (!needsNextEncoding(error)) throw error;
    }
  }
}

async function readOnce(content: Content, settings: TableSettings, failedEncodings: Map<string | undefined, number>) {
  const { wanted = ['sku', 'qty'], format = {}, limits, chunkSize, windowBytes } = settings;
  const table = {
    names: [] as string[],
    bound: [] as number[],
    rows: [] as string[][],
    lines: [] as number[],
    members: [] as (string | undefined)[],
    misshapen: [] as MisshapenRecord[],
    warnings: [] as Problem[],
    batchSizes: [] as number[],
  };
  const options = {
    wanted: wanted.map((name) => ({ names: [name] })),
    format,
    member: settings.member,
    limits: { ...DEFAULT_LIMITS, ...limits },
    scratch: memoryScratch(),
    failedEncodings,
    warn: (warning: Problem) => void table.warnings.push(warning),
  };
  const source = typeof content === 'object' && 'stream' in content ? content : sourceOf(content, { chunkSize });
  const batches = windowBytes
    ? readCsv(chunksOf(content as string, chunkSize), options, windowBytes)
    : readRecords(source, options);
  const collect = async () => {
    for await (const { columns, rowCount, lines, member, misshapen } of batches) {
      table.names = columns.map(({ name }) => name);
      table.bound = columns.map((column) => column.wanted);
      table.misshapen.push(...misshapen);
      table.batchSizes.push(rowCount + misshapen.length);
      for (let row = 0; row < rowCount; row++) {
        table.rows.push(
          columns.map(({ bytes, starts, ends }) => strictUtf8.decode(bytes.subarray(starts[row], ends[row]))),
        );
        table.lines.push(lines[row]);
        table.members.push(member);
      }
    }
  };
  await collect().finally(() => {
    if (options.scratch.openFiles !== 0) throw new Error('A scratch file was left behind');
  });
  return table;
}

export async function refusalOf(content: Content, settings?: TableSettings) {
  const outcome = await readTable(content, settings).catch((error: unknown) => error);
  if (outcome instanceof BadFileError) return { code: outcome.code, message: outcome.message, ...outcome.where };
  throw outcome instanceof Error ? outcome : new Error(`The file was read: ${JSON.stringify(outcome).slice(0, 300)}`);
}
