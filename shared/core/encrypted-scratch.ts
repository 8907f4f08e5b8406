import { createCipheriv, generateKeySync, type KeyObject } from 'node:crypto';
import type { Scratch, ScratchFile } from './ports/bytes.js';

const BLOCK_BYTES = 16;

/** Scratch space for data that must not reach a disk as it is. Each file has a key of its own, kept only in memory. */
export function encryptedScratch(scratch: Scratch): Scratch {
  return {
    async create(): Promise<ScratchFile> {
      const file = await scratch.create();
      const key = generateKeySync('aes', { length: 256 });
      return {
        get size() {
          return file.size;
        },
        append: (bytes) => file.append(crypt(key, bytes, file.size)),
        read: async (start, end, room) => {
          const plain = crypt(key, await file.read(start, end, room), start);
          // Callers lay typed arrays over the result, so it must start where `room` or a buffer of its own does.
          const result = room?.subarray(0, plain.length) ?? new Uint8Array(plain.length);
          result.set(plain);
          return result;
        },
        discard: () => file.discard(),
      };
    },
  };
}

/** In counter mode, any range can be read by itself, and encrypting is the same as decrypting. */
function crypt(key: KeyObject, bytes: Uint8Array, position: number): Buffer {
  const counter = Buffer.alloc(BLOCK_BYTES);
  counter.writeBigUInt64BE(BigInt(Math.floor(position / BLOCK_BYTES)), BLOCK_BYTES / 2);
  const cipher = createCipheriv('aes-256-ctr', key, counter);
  cipher.update(Buffer.alloc(position % BLOCK_BYTES));
  return cipher.update(bytes);
}
