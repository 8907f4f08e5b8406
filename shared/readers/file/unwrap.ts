// Takes a file out of its containers. Validation and excerpts both read through this.
import { BadFileError } from '../../core/errors.js';
import type { FileSource, RandomAccess, Scratch } from '../../core/ports/bytes.js';
import { ByteQueue } from '../byte-queue.js';
import { dataMembers, isWorkbook, refuseDocument } from '../containers/members.js';
import { SizeBudget } from '../containers/size-budget.js';
import { HEAD_BYTES } from '../detect.js';
import type { Part, ReadOptions, ZipArchive } from '../records.js';

/** Enough for a gzipped zip of gzipped files, and an end to an archive that contains itself. */
const MAX_NESTING = 4;
const GARBLED_TEXT = new Set(['invalid_encoding', 'nul_byte', 'unclosed_quote']);

/** What a container holds: one stream, the streams of named members, or the parts of a workbook. */
type Content = { name?: string; chunks: AsyncIterable<Uint8Array> } | { workbook: ZipArchive };

interface Container {
  /** Matched against the first bytes, as Latin-1 text. */
  signature: RegExp;
  /** Imports its library on demand. Each content is read before the next is asked for. */
  open(chunks: AsyncIterable<Uint8Array>, options: ReadOptions, budget: SizeBudget): AsyncIterable<Content>;
}

type Decompress = (packed: AsyncIterable<Uint8Array>) => AsyncIterable<Uint8Array>;

/* eslint-disable no-control-regex -- Signatures are bytes. */
const CONTAINERS: Container[] = [
  compressed(/^\x1f\x8b/, async () => (await import('../containers/inflate.js')).gunzip),
  compressed(/^(\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)/, async () => (await import('../containers/zstd.js')).unzstd),
  { signature: /^PK(\x03\x04|\x05\x06|\x07\x08)/, open: zipContents },
];
/* eslint-enable no-control-regex */

function compressed(signature: RegExp, load: () => Promise<Decompress>): Container {
  return {
    signature,
    async *open(chunks, _, budget) {
      yield { chunks: budget.meter(chunks, await load()) };
    },
  };
}

function zipContents(
  chunks: AsyncIterable<Uint8Array>,
  options: ReadOptions,
  budget: SizeBudget,
): AsyncIterable<Content> {
  return withSpooled(chunks, options.scratch, async function* (file): AsyncGenerator<Content> {
    const { openZip } = await import('../containers/zip.js');
    const zip = await openZip(file, options.limits, budget);
    refuseDocument(zip);
    if (isWorkbook(zip)) yield { workbook: zip };
    else for (const name of await dataMembers(zip, options)) yield { name, chunks: zip.stream(name) };
  });
}

/** Copies a stream to local disk for a format whose index is at its end, and removes it however the reading ends. */
export async function* withSpooled<T>(
  chunks: AsyncIterable<Uint8Array>,
  scratch: Scratch,
  read: (file: RandomAccess) => AsyncIterable<T>,
): AsyncGenerator<T, void> {
  const file = await scratch.create();
  try {
    for await (const chunk of chunks) await file.append(chunk);
    yield* read(file);
  } finally {
    await file.discard();
  }
}

/** Calls `read` for each innermost file in turn. Its warnings and errors are given the name of its member. */
export function unwrap<T>(
  source: FileSource,
  outer: ReadOptions,
  read: (part: Part) => AsyncIterable<T>,
): AsyncGenerator<T, void> {
  let budget: SizeBudget | undefined;

  async function* visit(
    chunks: AsyncIterable<Uint8Array>,
    member: string | undefined,
    depth: number,
  ): AsyncGenerator<T, void> {
    budget ??= new SizeBudget(outer.limits, source.size);
    const pathTo = (name?: string): string | undefined => (member && name ? `${member}/${name}` : (member ?? name));
    const options: ReadOptions =
      member === undefined
        ? outer
        : { ...outer, warn: (warning) => outer.warn({ ...warning, member: pathTo(warning.member) }) };
    const input = new ByteQueue(chunks);
    try {
      const head = (await input.peek(HEAD_BYTES)).toString('latin1');
      const container = CONTAINERS.find(({ signature }) => signature.test(head));
      if (!container) return yield* read({ head, input, member, options });
      for await (const content of container.open(input.rest(), options, budget)) {
        if ('workbook' in content) yield* read({ head, input, member, options, ...content });
        else if (depth === MAX_NESTING) throw nestedTooDeeply();
        else yield* inMember(content.name, visit(content.chunks, pathTo(content.name), depth + 1));
      }
    } catch (error) {
      // Damage to a container garbles the text before it fails the checksum, and the damage is the fault to report.
      if (depth > 0 && error instanceof BadFileError && GARBLED_TEXT.has(error.code)) await input.drain();
      throw error;
    } finally {
      await input.close();
    }
  }

  return visit(source.stream(), undefined, 0);
}

async function* inMember<T>(member: string | undefined, items: AsyncIterable<T>): AsyncGenerator<T, void> {
  try {
    yield* items;
  } catch (error) {
    if (member === undefined || !(error instanceof BadFileError) || error.where.member === member) throw error;
    const path = error.where.member === undefined ? member : `${member}/${error.where.member}`;
    throw new BadFileError(error.code, error.message, { ...error.where, member: path }, { cause: error });
  }
}

function nestedTooDeeply(): BadFileError {
  const message = `The file is compressed more than ${MAX_NESTING} times over. Ask for it to be compressed once.`;
  return new BadFileError('nested_too_deeply', message);
}
