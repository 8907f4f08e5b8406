import { createReadStream } from 'node:fs';
import { access, constants, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { InfraError, messageOf, UsageError } from '../../../shared/core/errors.js';
import { MB } from '../../../shared/core/limits.js';
import type { FileSource } from '../../../shared/core/ports/bytes.js';

export async function openLocalFile(path: string): Promise<FileSource> {
  const entry = await stat(path);
  if (entry.isDirectory()) throw new UsageError('bad_path', `${path} is a folder. Name a file.`);
  if (!entry.isFile()) {
    throw new UsageError('bad_path', `${path} is a pipe or a device, which cannot be read twice. Save it to a file.`);
  }
  await access(path, constants.R_OK);
  return { name: basename(path), size: entry.size, stream: () => readChunks(path, entry.size) };
}

async function* readChunks(path: string, size: number): AsyncIterable<Uint8Array> {
  const stream = createReadStream(path, { highWaterMark: MB });
  try {
    yield* stream as AsyncIterable<Buffer>;
  } catch (cause) {
    throw new InfraError('read_failed', `Cannot read ${path}: ${messageOf(cause)}.`, { cause });
  }
  if (stream.bytesRead !== size) {
    throw new InfraError('file_changed', `${path} changed while it was being read. Try again once it is complete.`);
  }
}
