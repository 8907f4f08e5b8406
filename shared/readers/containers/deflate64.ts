// Windows writes Deflate64 when it zips a large file, and zlib cannot read it. zip.js has a decoder, but gives no way
// to it other than through an archive that it has opened itself.
import { Readable } from 'node:stream';
import { TransformStream } from 'node:stream/web';
import { configure, Reader, ZipReader } from '@zip.js/zip.js/lib/zip-core-native.js';
import { MB } from '../../core/limits.js';
import type { RandomAccess } from '../../core/ports/bytes.js';

// The decoder unpacks a whole chunk at once, and each byte can become 20,000.
configure({ useWebWorkers: false, chunkSize: 2048, maxWorkers: 1024 });

/** By the offset of a member's local header, its bytes. */
export type Deflate64Members = (offset: number) => AsyncIterable<Uint8Array>;

export async function openDeflate64(file: RandomAccess): Promise<Deflate64Members> {
  const entries = await new ZipReader(new CachedReader(file)).getEntries();
  const byOffset = new Map(entries.map((entry) => [entry.offset, entry]));
  return async function* (offset) {
    const entry = byOffset.get(offset);
    if (!entry || entry.directory) throw new Error('its directory can be read in two ways');
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
    const unpacked = Readable.fromWeb(readable);
    const done = entry.getData(writable).catch((error: Error) => void unpacked.destroy(error));
    try {
      yield* unpacked;
    } finally {
      await done;
    }
  };
}

/** Reads the file in larger pieces than the decoder asks for. */
class CachedReader extends Reader<RandomAccess> {
  private cached: { start: number; bytes: Uint8Array } = { start: 0, bytes: new Uint8Array(0) };

  constructor(private readonly file: RandomAccess) {
    super(file);
    this.size = file.size;
  }

  override async readUint8Array(start: number, length: number): Promise<Uint8Array> {
    const end = Math.min(start + length, this.size);
    if (start < this.cached.start || end > this.cached.start + this.cached.bytes.length) {
      this.cached = { start, bytes: await this.file.read(start, Math.min(Math.max(end, start + MB), this.size)) };
    }
    return new Uint8Array(this.cached.bytes.subarray(start - this.cached.start, end - this.cached.start));
  }
}
