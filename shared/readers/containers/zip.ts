import { crc32 } from 'node:zlib';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { BadFileError, messageOf } from '../../core/errors.js';
import { MB, type Limits } from '../../core/limits.js';
import type { RandomAccess } from '../../core/ports/bytes.js';
import type { Archive } from '../records.js';
import type { Deflate64Members } from './deflate64.js';
import { inflateRaw } from './inflate.js';
import { readRange, tooManyMembers } from './members.js';
import { SizeBudget } from './size-budget.js';

const STORED = 0;
const DEFLATED = 8;
const DEFLATE_64 = 9;
const BZIP2 = 12;
const METHOD_NAMES: Record<number, string> = { 14: 'LZMA', 93: 'zstd', 95: 'xz' };
/** The directory is held in memory. */
const MAX_DIRECTORY_BYTES = 16 * MB;
const DIRECTORY_ENTRY_BYTES = 46;
const DIRECTORY_ENTRY_SIGNATURE = Buffer.from('PK\x01\x02');

/** The limits are held against the declared sizes before anything is inflated, and no member may outgrow its own. */
export async function openZip(
  file: RandomAccess,
  limits: Limits,
  budget: SizeBudget = new SizeBudget(limits, file.size),
): Promise<Archive> {
  const reader = new Reader(file);
  const options = { autoClose: false, decodeStrings: false, validateEntrySizes: false };
  const zip = await reader.attempt(() => yauzl.fromRandomAccessReaderPromise(reader, file.size, options));
  const entries = await reader.attempt(() => listEntries(zip));
  await checkDirectoryEnd(file, Number(zip.readEntryCursor));
  budget.grow([...entries.values()].reduce((sum, entry) => sum + entry.uncompressedSize, 0) - file.size);
  let deflate64: Promise<Deflate64Members> | undefined;
  async function* inflate64({ relativeOffsetOfLocalHeader }: Entry, name: string): AsyncGenerator<Uint8Array> {
    const { openDeflate64 } = await import('./deflate64.js');
    try {
      yield* (await (deflate64 ??= openDeflate64(reader.watched)))(relativeOffsetOfLocalHeader);
    } catch (error) {
      throw reader.explain(error, name);
    }
  }
  return {
    names: [...entries.keys()],
    async *stream(name) {
      const entry = entries.get(name);
      if (!entry) throw damaged(`it has no member ${name}`);
      const { fileDataStart } = await reader.attempt(() => zip.readLocalFileHeaderPromise(entry, { minimal: true }));
      const packed = readRange(file, fileDataStart, fileDataStart + entry.compressedSize);
      const isDeflate64 = entry.compressionMethod === DEFLATE_64 && entry.compressedSize > 0;
      yield* verified(isDeflate64 ? inflate64(entry, name) : await unpack(packed, entry, name), entry, name);
    },
  };
}

/** Gives the libraries the file, and remembers its faults so that they are not taken for damage. */
class Reader extends yauzl.RandomAccessReader {
  readonly watched: RandomAccess;
  private fault: { error: unknown } | undefined;

  constructor(file: RandomAccess) {
    super();
    const read = async (start: number, end: number): Promise<Uint8Array> => {
      if (start < 0 || start > end || end > file.size) throw new Error('it points past its own end');
      return file.read(start, end).catch((error: unknown) => {
        this.fault = { error };
        throw new Error(messageOf(error));
      });
    };
    this.watched = { size: file.size, read };
  }

  override read(into: Buffer, offset: number, length: number, at: number, done: (error: Error | null) => void): void {
    this.watched.read(at, at + length).then((bytes) => {
      into.set(bytes, offset);
      done(null);
    }, done);
  }

  async attempt<T>(action: () => Promise<T>): Promise<T> {
    try {
      return await action();
    } catch (error) {
      throw this.explain(error);
    }
  }

  explain(error: unknown, member?: string): unknown {
    if (this.fault) return this.fault.error;
    if (error instanceof BadFileError) return error;
    return messageOf(error).includes('encryption') ? encrypted() : damaged(messageOf(error).replace(/\.$/, ''), member);
  }
}

async function listEntries(zip: ZipFile): Promise<Map<string, Entry>> {
  const entries = new Map<string, Entry>();
  let directoryBytes = 0;
  for await (const entry of zip.eachEntry()) {
    directoryBytes += DIRECTORY_ENTRY_BYTES + entry.fileNameLength + entry.extraFieldLength + entry.fileCommentLength;
    if (directoryBytes > MAX_DIRECTORY_BYTES) throw tooManyMembers();
    const name = yauzl.getFileNameLowLevel(entry.generalPurposeBitFlag, entry.fileNameRaw, entry.extraFields, false);
    if (name.endsWith('/') && entry.uncompressedSize === 0) continue;
    if (entry.isEncrypted()) throw encrypted(name);
    if (entries.has(name)) throw damaged(`two members are named ${name}`, name);
    entries.set(name, entry);
  }
  return entries;
}

/** The count of members has no checksum, and one that is too low would hide the rest. */
async function checkDirectoryEnd(file: RandomAccess, end: number): Promise<void> {
  const next = await file.read(end, Math.min(file.size, end + DIRECTORY_ENTRY_SIGNATURE.length));
  if (DIRECTORY_ENTRY_SIGNATURE.equals(next)) throw damaged('it has more members than it declares');
}

async function unpack(
  packed: AsyncIterable<Uint8Array>,
  { compressionMethod: method, compressedSize }: Entry,
  member: string,
): Promise<AsyncIterable<Uint8Array>> {
  if (method === STORED || compressedSize === 0) return packed;
  if (method === DEFLATED) return inflateRaw(packed, (reason) => damaged(reason, member));
  if (method === BZIP2) return (await import('./bzip2.js')).bunzip2(packed);
  const message =
    `The zip archive is compressed with ${METHOD_NAMES[method] ?? `method ${method}`}, which is not supported. ` +
    'Ask for a zip with ordinary Deflate compression, or for gzip.';
  throw new BadFileError('unsupported_format', message, { member });
}

async function* verified(chunks: AsyncIterable<Uint8Array>, entry: Entry, member: string): AsyncGenerator<Uint8Array> {
  let size = 0;
  let checksum = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > entry.uncompressedSize) break;
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  if (size !== entry.uncompressedSize) throw damaged(`${member} does not have its declared size`, member);
  if (checksum !== entry.crc32) throw damaged(`${member} fails its CRC checksum`, member);
}

function damaged(reason: string, member?: string): BadFileError {
  const message = `The zip archive is damaged or cut short (${reason}). Ask for it to be sent again.`;
  return new BadFileError('bad_zip', message, { member });
}

function encrypted(member?: string): BadFileError {
  const message = 'The zip archive is encrypted. Ask for it to be sent without a password.';
  return new BadFileError('encrypted_file', message, { member });
}
