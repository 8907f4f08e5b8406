import { UsageError } from '../../shared/core/errors.js';
import { MB } from '../../shared/core/limits.js';
import type { FileSource } from '../../shared/core/ports/bytes.js';
import { openLocalFile } from '../cli/files/local-file.js';
import { pathFault } from '../cli/files/path-fault.js';

/** A path, or a file's name and content. */
export type FileInput = string | { name: string; bytes: Uint8Array };

/** @internal */
export async function openInput(file: FileInput): Promise<FileSource> {
  if (typeof file === 'string') {
    return openLocalFile(file).catch((error: unknown) => {
      throw pathFault(error) ?? error;
    });
  }
  if (typeof file?.name !== 'string' || !(file.bytes instanceof Uint8Array)) {
    throw new UsageError('wrong_usage', 'Give a file as a path, or as { name, bytes } with the bytes in a Uint8Array.');
  }
  return { name: file.name, size: file.bytes.length, stream: () => chunksOf(file.bytes) };
}

// eslint-disable-next-line @typescript-eslint/require-await
async function* chunksOf(bytes: Uint8Array): AsyncIterable<Uint8Array> {
  for (let at = 0; at < bytes.length; at += MB) yield bytes.subarray(at, at + MB);
}
