import { Decompress } from 'fzstd';
import loadXxhash from 'xxhash-wasm';
import { BadFileError, messageOf } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import { ByteQueue } from '../byte-queue.js';

const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a50;
const RLE_BLOCK = 1;
const MAX_BLOCK_BYTES = 128 * 1024;
/** The most that the zstd tool accepts unless told otherwise. */
const MAX_WINDOW_BYTES = 128 * MB;
/** fzstd moves its whole window for each block, so tiny blocks under a large window would take it hours. */
const FREE_MOVED_BYTES = 8192 * MB;
const MOVED_BYTES_PER_BYTE = 32 * 1024;

interface FrameHeader {
  bytes: Uint8Array;
  windowSize: number;
  contentSize: number | undefined;
  hasChecksum: boolean;
}

let xxhash: ReturnType<typeof loadXxhash> | undefined;

/**
 * fzstd checks neither the checksum nor the size, misses some truncations, and inflates all that it is given at once.
 * So the frames (RFC 8878) are walked here, and it gets one block at a time. The streams of one file share `work`.
 */
export async function* unzstd(chunks: AsyncIterable<Uint8Array>, work = { excess: 0 }): AsyncGenerator<Uint8Array> {
  const input = new ByteQueue(chunks);
  try {
    while ((await input.peek(1)).length > 0) {
      const magic = await takeExactly(input, 4);
      if (magic.readUInt32LE() >>> 4 === SKIPPABLE_MAGIC >>> 4) {
        await skipFrame(input);
        continue;
      }
      const header = await readFrameHeader(input, magic);
      for await (const block of readFrame(input, header)) {
        work.excess += header.windowSize - block.length * MOVED_BYTES_PER_BYTE;
        if (work.excess > FREE_MOVED_BYTES) throw unsupported('is written in blocks too small to unpack in good time');
        yield block;
      }
    }
  } finally {
    await input.close();
  }
}

async function skipFrame(input: ByteQueue): Promise<void> {
  let left = (await takeExactly(input, 4)).readUInt32LE();
  while (left > 0) left -= (await takeExactly(input, Math.min(left, MB))).length;
}

async function readFrameHeader(input: ByteQueue, magic: Buffer): Promise<FrameHeader> {
  if (magic.readUInt32LE() !== FRAME_MAGIC) throw damaged('other bytes follow the compressed data');
  const descriptor = await takeExactly(input, 1);
  const flags = descriptor[0];
  const isSingleSegment = (flags & 0x20) !== 0;
  const window = await takeExactly(input, isSingleSegment ? 0 : 1);
  const dictionary = await takeExactly(input, [0, 1, 2, 4][flags & 3]);
  const size = await takeExactly(input, [isSingleSegment ? 1 : 0, 2, 4, 8][flags >> 6]);
  const contentSize = size.reduceRight((sum, byte) => sum * 256 + byte, 0) + (size.length === 2 ? 256 : 0);
  const windowSize = isSingleSegment ? contentSize : 2 ** (10 + (window[0] >> 3)) * (1 + (window[0] & 7) / 8);
  if (dictionary.some((byte) => byte !== 0)) throw unsupported('needs a dictionary');
  if (windowSize > MAX_WINDOW_BYTES) throw unsupported(`needs a window of more than ${MAX_WINDOW_BYTES / MB} MB`);
  return {
    bytes: Buffer.concat([magic, descriptor, window, dictionary, size]),
    windowSize,
    contentSize: size.length > 0 ? contentSize : undefined,
    hasChecksum: (flags & 4) !== 0,
  };
}

async function* readFrame(input: ByteQueue, header: FrameHeader): AsyncGenerator<Uint8Array> {
  const hash = (await (xxhash ??= loadXxhash())).create64();
  const blocks: Uint8Array[] = [];
  const decoder = new Decompress((block) => blocks.push(block));
  let size = 0;
  let checksum: Buffer = Buffer.alloc(0);
  let prefix = header.bytes;
  for (let isLast = false; !isLast; prefix = new Uint8Array(0)) {
    const blockHeader = await takeExactly(input, 3);
    const bits = blockHeader.readUIntLE(0, 3);
    if (bits >> 3 > MAX_BLOCK_BYTES) throw damaged('a block is too large');
    isLast = (bits & 1) === 1;
    const body = await takeExactly(input, ((bits >> 1) & 3) === RLE_BLOCK ? 1 : bits >> 3);
    if (isLast && header.hasChecksum) checksum = await takeExactly(input, 4);
    decode(decoder, Buffer.concat([prefix, blockHeader, body, checksum]), isLast);
    for (const block of blocks.splice(0)) {
      size += block.length;
      if (header.hasChecksum) hash.update(block);
      yield block;
    }
  }
  if (header.hasChecksum && checksum.readUInt32LE() !== Number(hash.digest() & 0xffffffffn)) {
    throw damaged('it fails its checksum');
  }
  if (size !== (header.contentSize ?? size)) throw damaged('it does not have its declared size');
}

function decode(decoder: Decompress, bytes: Buffer, isLast: boolean): void {
  try {
    // A plain view, because fzstd relies on `slice` and `subarray` as Uint8Array has them.
    decoder.push(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length), isLast);
  } catch (error) {
    throw damaged(messageOf(error));
  }
}

async function takeExactly(input: ByteQueue, count: number): Promise<Buffer> {
  const bytes = await input.take(count);
  if (bytes.length < count) throw damaged('unexpected end of file');
  return bytes;
}

function damaged(reason: string): BadFileError {
  return new BadFileError(
    'bad_zstd',
    `The zstd file is damaged or cut short (${reason}). Ask for it to be sent again.`,
  );
}

function unsupported(reason: string): BadFileError {
  const message = `The zstd file ${reason}. Ask for it to be compressed with the default settings.`;
  return new BadFileError('unsupported_format', message);
}
