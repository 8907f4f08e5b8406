import { createReadStream } from 'node:fs';
import { access, constants, readdir, stat } from 'node:fs/promises';
import { basename, join, resolve, sep } from 'node:path';
import { InfraError, messageOf, UsageError } from '../../shared/core/errors.js';
import { MB } from '../../shared/core/limits.js';
import { memoryFile } from '../../shared/core/memory-file.js';
import type { FileSource } from '../../shared/core/ports/bytes.js';

/** A path, or a file's name and content. */
export type FileInput = string | { name: string; bytes: Uint8Array };

/** What the system says when a person has named the wrong path. */
const PATH_FAULTS: Record<string, string> = {
  ENOENT: 'does not exist. Check the path',
  EISDIR: 'is a folder. Name a file',
  ENOTDIR: 'has a file where a folder should be. Check the path',
  EEXIST: 'is a file. Name a folder',
  EACCES: 'may not be used by this user. Check its permissions',
  EPERM: 'may not be used by this user. Check its permissions',
  EROFS: 'is on a read-only disk. Choose another place',
  ENAMETOOLONG: 'is too long a name. Check the path',
  ELOOP: 'is a link that leads back to itself. Check the path',
};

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
  return memoryFile(file.name, file.bytes);
}

/** @internal */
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

/**
 * The mistake that a system error stands for, if it is one.
 * @internal
 */
export function pathFault(error: unknown): UsageError | undefined {
  const { code = '', path } = (error ?? {}) as NodeJS.ErrnoException;
  if (path === undefined || !(code in PATH_FAULTS)) return undefined;
  return new UsageError('bad_path', `${path} ${PATH_FAULTS[code]}.`, { cause: error });
}

/**
 * A file, or every file in and below a folder, in name order. `within` is the path from the folder, with `/`.
 */
async function filesAt(path: string): Promise<{ path: string; within?: string }[]> {
  if (!(await stat(path)).isDirectory()) return [{ path }];
  const names = (await readdir(path, { recursive: true })).sort();
  const areFiles = await Promise.all(names.map(async (name) => !(await stat(join(path, name))).isDirectory()));
  const files = names.filter((_, index) => areFiles[index]);
  if (files.length === 0) throw new UsageError('bad_path', `${path} is a folder with no files. Check the path.`);
  return files.map((name) => ({ path: join(path, name), within: name.replaceAll(sep, '/') }));
}

/**
 * What each file is called in a key. A folder's own name is kept, since it often has the date.
 * @internal
 */
export async function namedFilesAt(paths: string[]): Promise<{ path: string; name: string; within?: string }[]> {
  const lists = paths.map(async (root) =>
    (await filesAt(root)).map((file) => ({
      ...file,
      name: [basename(resolve(root)), ...(file.within === undefined ? [] : [file.within])].join('/'),
    })),
  );
  return (await Promise.all(lists)).flat();
}

/**
 * The key that `--key` gives a file. A folder's contents go below it, as do files when it ends with `/`.
 * @internal
 */
export function keyUnder(key: string, { name, within }: { name: string; within?: string }): string {
  if (within !== undefined) return `${key.replace(/\/$/, '')}/${within}`;
  return key.endsWith('/') ? key + name : key;
}
