import { UsageError } from '../../../shared/core/errors.js';
import { harmless } from '../../../shared/core/wording.js';
import { checkKeys, keysIn, awaitDrop, dropFile, type Drop } from '../../../shared/operations/deliveries/drop.js';
import { connect } from '../../library/context.js';
import { openLocalFile } from '../../library/file-input.js';
import { formatNextSteps } from '../terminal/next-steps.js';
import { formatBytes, print, printJson } from '../terminal/output.js';
import { withProgress } from '../terminal/progress.js';
import { reportOutcomes } from './deliveries.js';
import type { ChangeOptions, WaitOptions } from './options.js';

export interface DropOptions extends ChangeOptions, WaitOptions {
  dataset?: string;
  key?: string;
}

export async function drop(paths: string[], options: DropOptions): Promise<void> {
  const { dataset, key, dryRun = false } = options;
  if (!dataset && !key)
    throw new UsageError('wrong_usage', 'Say where the files go, with --dataset NAME or --key KEY.');
  const files = await Promise.all(paths.map(openLocalFile));
  const names = files.map(({ name }) => name);
  const ctx = await connect(options);
  const keys = key ? names.map((name) => (key.endsWith('/') ? key + name : key)) : await keysIn(ctx, dataset!, names);
  checkKeys(keys);

  const drops: Drop[] = [];
  if (!dryRun)
    for (const [index, file] of files.entries())
      drops.push(await dropFile(ctx, keys[index], withProgress(file).stream(), file.size));
  if (options.wait && !dryRun) {
    const limit = { timeoutMs: options.timeout * 1000 };
    return reportOutcomes(await Promise.all(drops.map((one) => awaitDrop(ctx, one, limit))), options);
  }

  const uploads = files.map(({ size }, index) => ({ file: paths[index], key: keys[index], size, dry_run: dryRun }));
  if (options.json) return printJson(uploads);
  const verb = dryRun ? 'Would upload' : 'Uploaded';
  print(
    uploads.map(({ file, key, size }) => harmless(`${verb} ${file} as ${key} (${formatBytes(size)})`)).join('\n'),
    !dryRun && formatNextSteps([['deliveries list', 'see what became of it']], options),
  );
}
