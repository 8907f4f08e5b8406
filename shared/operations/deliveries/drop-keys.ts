// Where in the raw zone a dropped file goes.
import picomatch from 'picomatch';
import { matchesSource } from '../../contract/source.js';
import { UsageError } from '../../core/errors.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';

const MAX_KEY_BYTES = 1024;

/** Each file goes in the folder that its dataset's glob starts with. */
export async function keysIn(ctx: Context, dataset: string, names: string[]): Promise<string[]> {
  const datasets = await listDatasets(ctx);
  const source = datasets.find(({ name }) => name === dataset)?.source;
  if (!source) {
    const known = datasets.length > 0 ? `The datasets are: ${datasets.map(({ name }) => name).join(', ')}. ` : '';
    const remedy = 'Add it with "lakegate contract apply", or upload to any key with --key.';
    throw new UsageError('unknown_dataset', `No dataset is named "${dataset}". ${known}${remedy}`);
  }
  const { base, isGlob } = picomatch.scan(source.match);
  const folder = isGlob ? base : base.slice(0, Math.max(base.lastIndexOf('/'), 0));
  const keys = names.map((name) => (folder === '' ? name : `${folder}/${name}`));
  const stray = keys.find((key) => !matchesSource(source, key));
  if (stray === undefined) return keys;
  const message = `The dataset ${dataset} takes keys that match ${source.match}, and ${stray} does not. Give one with --key.`;
  throw new UsageError('key_not_matched', message);
}

export function checkKeys(keys: string[]): void {
  const repeated = keys.find((key, index) => keys.indexOf(key) < index);
  if (repeated !== undefined) {
    const remedy = 'Drop them one at a time, or give files with different names a --key that ends with /.';
    throw new UsageError('repeated_key', `Several files would be uploaded as ${repeated}. ${remedy}`);
  }
  if (keys.some((key) => Buffer.byteLength(key) > MAX_KEY_BYTES)) {
    throw new UsageError('key_too_long', `S3 allows a key ${MAX_KEY_BYTES} bytes at most. Give a shorter --key.`);
  }
}
