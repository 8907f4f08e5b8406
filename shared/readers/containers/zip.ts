import { crc32 } from 'node:zlib';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { BadFileError, messageOf } from '../../core/errors.js';
import { MB, type Limits } from '../../core/limits.js';
import type { RandomAccess } from '../../core/ports/bytes.js';
import type { ZipArchive } from '../records.js';
import { inflateRaw } from './inflate.js';
import { SizeBudget } from './size-budget.js';

const STORED = 0;
const DEFLATED = 8;
const METHOD_NAMES: Record<number, string> = { 9: 'Deflate64', 12: 'bzip2', 14: 'LZMA', 93: 'zstd', 95: 'xz' };
/** The directory is held in memory. */
const MAX_DIRECTORY_BYTES = 16 * MB;
const DIRECTORY_ENTRY_BYTES = 46;
const DIRECTORY_ENTRY_SIGNATURE = Buffer.from('PK\x01\x02');

/** The limits are held against the declared sizes before anything is inflated, and no member may outgrow its own. */
export async function openZip(
  file: RandomAccess,
  limits: Limits,
  budget: SizeBudget = new SizeBudget(limits, file.size),
): Promise<ZipArchive> {
  const reader = new Reader(file);
  const options = { autoClose: false, decodeStrings: false, validateEntrySizes: false };
  const zip = await reader.attempt(() => yauzl.fromRandomAccessReaderPromise(reader, file.size, options));
  const entries = await reader.attempt(() => listEntries(zip));
  await checkDirectoryEnd(file, Number(zip.readEntryCursor));
  budget.grow([...entries.values()].reduce((sum, entry) => sum + entry.uncompressedSize, 0) - file.size);
  return {
    names: [...entries.keys()],
    async *stream(name) {
      const entry = entries.get(name);
      if (!entry) throw damaged(`it has no member ${name}`);
      const { fileDataStart } = await reader.attempt(() => zip.readLocalFileHeaderPromise(entry, { minimal: true }));
      yield* unpack(readRange(file, fileDataStart, fileDataStart + entry.compressedSize), entry, name);
    },
  };
}

/** Gives yauzl the file, and remembers its faults so that they are not taken for damage. */
class Reader extends yauzl.RandomAccessReader {
  private fault: { error: unknown } | undefined;

  constructor(private readonly file: RandomAccess) {
    super();
  }

  override read(into: Buffer, offset: number, length: number, at: number, done: (error: Error | null) => void): void {
    if (at + length > this.file.size) return done(new Error('it points past its own end'));
    this.file.read(at, at + length).then(
      (bytes) => {
        into.set(bytes, offset);
        done(null);
      },
      (error: unknown) => {
        this.fault = { error };
        done(new Error(messageOf(error)));
      },
    );
  }

  async attempt<T>(action: () => Promise<T>): Promise<T> {
    try {
      return await action();
    } catch (error) {
      if (this.fault) throw this.fault.error;
      if (error instanceof BadFileError) throw error;
      throw messageOf(error).includes('encryption') ? encrypted() : damaged(messageOf(error).replace(/\.$/, ''));
    }
  }
}

async function listEntries(zip: ZipFile): Promise<Map<string, Entry>> {
  const entries = new Map<string, Entry>();
  let directoryBytes = 0;
  for await (const entry of zip.eachEntry()) {
    directoryBytes += DIRECTORY_ENTRY_BYTES + entry.fileNameLength + entry.extraFieldLength + entry.fileCommentLength;
    if (directoryBytes > MAX_DIRECTORY_BYTES) {
      throw new BadFileError('too_many_members', 'The zip archive has too many members. Split it into several.');
    }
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

async function* readRange(file: RandomAccess, start: number, end: number): AsyncGenerator<Uint8Array> {
  for (let at = start; at < end; at += MB) yield await file.read(at, Math.min(end, at + MB));
}

async function* unpack(packed: AsyncIterable<Uint8Array>, entry: Entry, member: string): AsyncGenerator<Uint8Array> {
  const method = entry.compressionMethod;
  if (method !== STORED && method !== DEFLATED) {
    const message =
      `The zip archive is compressed with ${METHOD_NAMES[method] ?? `method ${method}`}, which is not supported. ` +
      'Ask for a zip with ordinary Deflate compression, or for gzip.';
    throw new BadFileError('unsupported_format', message, { member });
  }
  const isPlain = method === STORED || entry.compressedSize === 0;
  let size = 0;
  let checksum = 0;
  for await (const chunk of isPlain ? packed : inflateRaw(packed, (reason) => damaged(reason, member))) {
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
