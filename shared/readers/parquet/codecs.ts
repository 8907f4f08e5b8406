import zlib, { brotliDecompressSync, gunzipSync } from 'node:zlib';
import type { CompressionCodec, Compressors } from 'hyparquet/src/types.js';
import { BadFileError } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import { uncompressSnappy } from '../../parquet/snappy.js';

/** What zstd's strongest level uses. */
const MAX_ZSTD_WINDOW = 128 * MB;

/** Since Node 22.15. */
const { zstdDecompressSync } = zlib as { zstdDecompressSync?: typeof gunzipSync };

/** Node's own inflaters are used where it has them: they check sums, and stop at the declared length. */
export async function loadCodecs(used: Set<CompressionCodec>): Promise<Compressors> {
  if (used.has('LZO')) {
    const message = 'The Parquet file is compressed with LZO, which is not supported. Ask for Snappy, zstd or gzip.';
    throw new BadFileError('unsupported_format', message);
  }
  const codecs: Compressors = {
    SNAPPY: uncompressSnappy,
    GZIP: (input, length) => gunzipSync(input, { maxOutputLength: length }),
    BROTLI: (input, length) => brotliDecompressSync(input, { maxOutputLength: length }),
  };
  if (used.has('ZSTD') || used.has('LZ4') || used.has('LZ4_RAW')) {
    const { decompressLz4, decompressLz4Raw, decompressZstd } = await import('hyparquet-compressors');
    codecs.LZ4 = decompressLz4;
    codecs.LZ4_RAW = decompressLz4Raw;
    codecs.ZSTD = (input, length) => {
      checkZstdFrame(input, length);
      // Node's decoder may stop after the first of several frames.
      const native = zstdDecompressSync?.(input, { maxOutputLength: length });
      return native?.length === length ? native : decompressZstd(input);
    };
  }
  return codecs;
}

/** The decoder allocates the window and the content size that the frame's header declares (RFC 8878, 3.1.1.1). */
function checkZstdFrame(input: Uint8Array, length: number): void {
  const descriptor = input[4];
  const hasWindow = (descriptor & 0x20) === 0;
  const sizeStart = 5 + Number(hasWindow) + [0, 1, 2, 4][descriptor & 3];
  const sizeBytes = input.subarray(sizeStart, sizeStart + [hasWindow ? 0 : 1, 2, 4, 8][descriptor >> 6]);
  const contentSize = sizeBytes.reduceRight((size, byte) => size * 256 + byte, 0);
  const window = hasWindow ? 2 ** (10 + (input[5] >> 3)) : 0;
  if (contentSize > length || window > MAX_ZSTD_WINDOW) throw new Error('a page has the wrong length');
}
