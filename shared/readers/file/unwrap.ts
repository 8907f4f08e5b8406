// Takes a file out of its containers. Validation and excerpts both read through this.
import { BadFileError } from '../../core/errors.js';
import type { FileSource, RandomAccess, Scratch } from '../../core/ports/bytes.js';
import type { Problem } from '../../core/report.js';
import { ByteQueue } from '../byte-queue.js';
import { dataMembers, isWorkbook, refuseDocument, isPicked } from '../containers/members.js';
import { openPgp, PGP_SIGNATURE, refuseUnsigned } from '../containers/pgp.js';
import { SizeBudget } from '../containers/size-budget.js';
import { HEAD_BYTES } from '../detect.js';
import { namingMember, type Part, type ReadOptions, type Archive } from '../records.js';

/** Enough for a gzipped zip of gzipped files, and an end to an archive that contains itself. */
const MAX_NESTING = 4;
const NAMES_SHOWN = 10;
const NO_WORKBOOK = { workbook: undefined };
const GARBLED_TEXT = new Set(['invalid_encoding', 'nul_byte', 'unclosed_quote', 'invalid_xml', 'bad_avro']);

/** What a container holds: one stream, named members, or the parts of a workbook. */
type Content = { chunks: AsyncIterable<Uint8Array> } | { archive: Archive } | { workbook: Archive };

interface Container {
  /** Matched against the first bytes, as Latin-1 text. */
  signature: RegExp;
  /** Imports its library on demand. It gives one content, and cleans up when asked for another or stopped. */
  open(
    chunks: AsyncIterable<Uint8Array>,
    options: ReadOptions,
    budget: SizeBudget,
    member?: string,
  ): AsyncIterable<Content>;
}

type Decompress = (packed: AsyncIterable<Uint8Array>) => AsyncIterable<Uint8Array>;

/* eslint-disable no-control-regex -- Signatures are bytes. */
const CONTAINERS: Container[] = [
  compressed(/^\x1f\x8b/, async () => (await import('../containers/inflate.js')).gunzip),
  compressed(/^(\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)/, async () => (await import('../containers/zstd.js')).unzstd),
  { signature: /^PK(\x03\x04|\x05\x06|\x07\x08)/, open: zipContents },
  { signature: PGP_SIGNATURE, open: openPgp },
  compressed(/^BZh[1-9](1AY&SY|\x17rE8P)/, async () => (await import('../containers/bzip2.js')).bunzip2),
  { signature: /^.{257}ustar(\x00| {2}\x00)/s, open: tarContents },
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
    yield isWorkbook(zip) ? { workbook: zip } : { archive: zip };
  });
}

/** A tar has no index. It is spooled too, so that its members are chosen and ordered as a zip's are. */
function tarContents(chunks: AsyncIterable<Uint8Array>, { scratch }: ReadOptions): AsyncIterable<Content> {
  return withSpooled(chunks, scratch, async function* (file): AsyncGenerator<Content> {
    const { openTar } = await import('../containers/tar.js');
    yield { archive: await openTar(file) };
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
export async function* unwrap<T>(
  source: FileSource,
  outer: ReadOptions,
  read: (part: Part) => AsyncIterable<T>,
): AsyncGenerator<T, void> {
  const budget = new SizeBudget(outer.limits, source.size);
  const seen: string[] = [];
  let partCount = 0;

  /** `glob` is undefined inside a member that it has picked. */
  async function* visit(
    chunks: AsyncIterable<Uint8Array>,
    member: string | undefined,
    glob: string | undefined,
    depth: number,
  ): AsyncGenerator<T, void> {
    const pathTo = (name?: string): string | undefined => (member && name ? `${member}/${name}` : (member ?? name));
    const warn = (warning: Problem): void => outer.warn({ ...warning, member: pathTo(warning.member) });
    const options: ReadOptions = { ...outer, member: glob, warn };
    const input = new ByteQueue(chunks);
    try {
      const head = (await input.peek(HEAD_BYTES)).toString('latin1');
      const container = CONTAINERS.find(({ signature }) => signature.test(head));
      if (depth === 0 && container?.open !== openPgp) refuseUnsigned(options);
      for await (const content of container?.open(input.rest(), options, budget, member) ?? [NO_WORKBOOK]) {
        if (depth === MAX_NESTING && ('chunks' in content || 'archive' in content)) throw nestedTooDeeply();
        if ('chunks' in content) {
          yield* visit(content.chunks, member, glob, depth + 1);
        } else if ('archive' in content) {
          seen.push(...content.archive.names.slice(0, Math.max(0, NAMES_SHOWN - seen.length)));
          for (const name of await dataMembers(content.archive, options)) {
            const inner = glob === undefined || isPicked(glob, name) ? undefined : glob;
            yield* namingMember(name, visit(content.archive.stream(name), pathTo(name), inner, depth + 1));
          }
        } else {
          partCount++;
          yield* read({ head, input, member, options, budget, ...content });
        }
      }
    } catch (error) {
      // Damage to a container garbles the text before it fails the checksum, and the damage is the fault to report.
      if (depth > 0 && error instanceof BadFileError && GARBLED_TEXT.has(error.code)) await input.drain();
      throw error;
    } finally {
      await input.close();
    }
  }

  yield* visit(source.stream(), undefined, outer.member, 0);
  if (partCount > 0) return;
  const message = `No member of the archive matches "${outer.member}". It has: ${seen.join(', ')}. Correct source.member.`;
  throw new BadFileError('member_not_found', message);
}

function nestedTooDeeply(): BadFileError {
  const message = `The file is compressed more than ${MAX_NESTING} times over. Ask for it to be compressed once.`;
  return new BadFileError('nested_too_deeply', message);
}
