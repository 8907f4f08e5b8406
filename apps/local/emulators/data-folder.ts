import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { messageOf, UsageError } from '../../../shared/core/errors.js';

const FORMAT = '2';
/** Format 1 had no versions in the raw bucket. Its objects are read as they are, as S3's null versions. */
const READABLE_FORMATS = ['1', FORMAT];
const DRAFT_SUFFIX = '.draft';

/** Creates the folder, or checks that this version can read it. */
export function prepareDataFolder(dir: string): void {
  const path = join(dir, 'format');
  let format: string;
  try {
    mkdirSync(dir, { recursive: true });
    if (!existsSync(path)) replaceFile(path, `${FORMAT}\n`);
    format = readFileSync(path, 'utf8').trim();
  } catch (cause) {
    const message = `Cannot keep the stack's data in ${dir}: ${messageOf(cause)}. Name another folder with --dir.`;
    throw new UsageError('unusable_folder', message, { cause });
  }
  if (READABLE_FORMATS.includes(format)) return;
  throw new UsageError(
    'unknown_format',
    `${dir} holds data in format ${format}, and this version reads formats up to ${FORMAT}. ` +
      'Use the version of Lakegate that wrote it, or name another folder with --dir.',
  );
}

/** Keeps out older releases, which would misread what is written from now on. The caller has locked the folder. */
export function upgradeDataFolder(dir: string): void {
  const path = join(dir, 'format');
  if (readFileSync(path, 'utf8').trim() !== FORMAT) replaceFile(path, `${FORMAT}\n`);
}

/**
 * A kill at any point leaves the old content or the new. Nothing is flushed to the disk: the stack outlives the death
 * of its process, and does not claim to outlive a power cut.
 */
export function replaceFile(path: string, content: string | Iterable<Uint8Array>): void {
  const draft = path + DRAFT_SUFFIX;
  const file = openSync(draft, 'w');
  try {
    try {
      for (const piece of typeof content === 'string' ? [content] : content) writeFileSync(file, piece);
    } finally {
      closeSync(file);
    }
    renameSync(draft, path);
  } catch (error) {
    // On a full disk, the draft would keep it full.
    rmSync(draft, { force: true });
    throw error;
  }
}

/** Creates the folder, removes the drafts that a kill left in it, and gives the paths of the files named like `name`. */
export function recoverFolder(folder: string, name: RegExp): string[] {
  mkdirSync(folder, { recursive: true });
  const names = readdirSync(folder);
  for (const draft of names.filter((found) => found.endsWith(DRAFT_SUFFIX))) rmSync(join(folder, draft));
  return names.filter((found) => name.test(found)).map((found) => join(folder, found));
}

export function damagedFile(path: string, cause: unknown): UsageError {
  const message = `${path} is damaged (${messageOf(cause)}). Move it out of the folder, and start the stack again.`;
  return new UsageError('damaged_file', message, { cause });
}
