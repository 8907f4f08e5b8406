// Reads the list of a batch's parts out of a vendor's manifest.
import { buffer } from 'node:stream/consumers';
import { posix } from 'node:path';
import { matchesSource, isDataKey, folderOf } from '../../contract/keys.js';
import { sourcesOf, type Source } from '../../contract/model.js';
import { BadFileError } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import type { FileSource } from '../../core/ports/bytes.js';
import { clip, formatCount } from '../../core/wording.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import type { ListedPart } from '../../ledger/inbox.js';
import { detectUnicode } from '../../readers/detect.js';

/** A loaded batch lists its parts in one ledger item. */
export const MAX_PARTS = 10_000;

/** Room for that many parts with the longest keys. */
const MAX_MANIFEST_BYTES = 16 * MB;

type Json = Record<string, unknown> | undefined;

/** A name, and the JSON object that holds it. */
interface Entry {
  name: unknown;
  holder?: Json;
  line?: number;
}

/** Throws a BadFileError unless every name is a data file of the manifest's own source. */
export async function readManifest(ctx: Context, file: FileSource, source: Source): Promise<ListedPart[]> {
  if (file.size > MAX_MANIFEST_BYTES) {
    throw bad(`It has more than ${MAX_MANIFEST_BYTES / MB} MB. If it is a data file, narrow batch.manifest and retry.`);
  }
  const bytes = await buffer(file.stream());
  // Windows PowerShell writes a listing in UTF-16.
  const encoding = detectUnicode(bytes.toString('latin1', 0, 4), 'utf-8');
  const text = new TextDecoder(encoding?.startsWith('utf-16') ? encoding : 'utf-8').decode(bytes);
  const path = source.batch?.files;
  const entries = path ? entriesAt(parseJson(text), path) : linesOf(text);
  if (entries.length > MAX_PARTS) throw new BadFileError('too_many_parts', tooManyParts(entries.length));
  const bucket = ctx.settings.buckets.raw;
  const sources = (await listDatasets(ctx)).flatMap(sourcesOf);
  const isClaimed = (key: string): boolean => sources.some((each) => matchesSource(each, key));
  const parts = entries.map(({ name, holder, line }): ListedPart => {
    if (typeof name !== 'string')
      throw bad(`batch.files (${path?.join('.')}) does not lead to names. Correct it and retry.`);
    const key = keyNamed(name, file.name, bucket, isClaimed);
    if (key !== undefined && isDataKey(source, key)) return { key, ...statedCounts(holder) };
    const message =
      `The manifest lists ${clip(name, 200)}, which is not a file of its source (${source.match} in ${bucket}). Ask the ` +
      'vendor for a corrected manifest or, if the file does belong here, widen source.match and retry.';
    throw new BadFileError('manifest_outside_source', message, { line });
  });
  return [...new Map(parts.map((part) => [part.key, part])).values()];
}

export function tooManyParts(count: number): string {
  return `It has ${formatCount(count)} parts, and a batch may have ${formatCount(MAX_PARTS)}. Have it sent as fewer, larger files, or as several batches.`;
}

function bad(cause: string): BadFileError {
  return new BadFileError('bad_manifest', `The manifest cannot be read. ${cause}`);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw bad(
      'It is not whole JSON. Have it sent again or, if it lists one name a line, remove batch.files and retry.',
    );
  }
}

function linesOf(text: string): Entry[] {
  if (/^\s*[[{]/.test(text))
    throw bad('It is JSON. Set batch.files to the path of its names, such as entries.*.url, and retry.');
  return text
    .split(/\r\n?|\n/)
    .flatMap((line, index) => (line.trim() === '' ? [] : { name: line.trim(), line: index + 1 }));
}

/** A path that ends at a list takes its items. */
function entriesAt(value: unknown, [step, ...rest]: string[], holder?: Json): Entry[] {
  if (step === undefined)
    return Array.isArray(value) ? value.map((name: unknown) => ({ name })) : [{ name: value, holder }];
  if (typeof value !== 'object' || value === null) return [{ name: undefined }];
  if (step === '*') return Object.values(value).flatMap((item) => entriesAt(item, rest));
  return entriesAt((value as Json)?.[step], rest, value as Json);
}

/** A name with folders is a whole key if some source matches it. Any other name is relative to the manifest. */
function keyNamed(
  name: string,
  manifest: string,
  bucket: string,
  isClaimed: (key: string) => boolean,
): string | undefined {
  const url = /^s3[an]?:\/\/([^/]+)\/(.*)$/s.exec(name);
  if (url) return url[1] === bucket ? url[2] : undefined;
  const relative = posix.join(folderOf(manifest), name);
  if (!name.includes('/') || name.startsWith('.')) return relative;
  const key = name.replace(/^\//, '');
  return isClaimed(key) || name.startsWith('/') ? key : relative;
}

/** Redshift gives `meta.content_length` and `meta.record_count`, and S3 Inventory gives `size`. */
function statedCounts(holder: Json): Pick<ListedPart, 'bytes' | 'rows'> {
  const meta = holder?.meta as Json;
  const [bytes, rows] = [meta?.content_length ?? holder?.size, meta?.record_count];
  return { bytes: typeof bytes === 'number' ? bytes : undefined, rows: typeof rows === 'number' ? rows : undefined };
}
