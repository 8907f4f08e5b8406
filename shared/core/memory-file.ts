import { MB } from './limits.js';
import type { FileSource } from './ports/bytes.js';

export function memoryFile(name: string, bytes: Uint8Array): FileSource {
  return { name, size: bytes.length, stream: () => chunksOf(bytes) };
}

// eslint-disable-next-line @typescript-eslint/require-await
async function* chunksOf(bytes: Uint8Array): AsyncIterable<Uint8Array> {
  for (let at = 0; at < bytes.length; at += MB) yield bytes.subarray(at, at + MB);
}
