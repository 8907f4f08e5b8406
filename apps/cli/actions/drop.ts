import { UsageError } from '../../../shared/core/errors.js';
import { harmless } from '../../../shared/core/wording.js';
import {
  checkKeys,
  keysIn,
  dropFile,
  markersLast,
  awaitDrops,
  type Drop,
} from '../../../shared/operations/deliveries/drop.js';
import { connect } from '../../library/context.js';
import { keyUnder, namedFilesAt, openLocalFile } from '../../library/file-input.js';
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
  const named = await namedFilesAt(paths);
  const opened = await Promise.all(named.map(({ path }) => openLocalFile(path)));
  const ctx = await connect(options);
  const keys = key
    ? named.map((file) => keyUnder(key, file))
    : await keysIn(
        ctx,
        dataset!,
        named.map(({ name }) => name),
      );
  checkKeys(keys);
  const files = await markersLast(
    ctx,
    named.map(({ path }, index) => ({ path, key: keys[index], source: opened[index] })),
  );

  const drops: Drop[] = [];
  for (const { key, source } of dryRun ? [] : files)
    drops.push(await dropFile(ctx, key, withProgress(source).stream(), source.size));
  if (options.wait && !dryRun)
    return reportOutcomes(await awaitDrops(ctx, drops, { timeoutMs: options.timeout * 1000 }), options);
  const uploads = files.map(({ path, key, source }) => ({ file: path, key, size: source.size, dry_run: dryRun }));
  if (options.json) return printJson(uploads);
  const verb = dryRun ? 'Would upload' : 'Uploaded';
  print(
    uploads.map(({ file, key, size }) => harmless(`${verb} ${file} as ${key} (${formatBytes(size)})`)).join('\n'),
    !dryRun && formatNextSteps([['deliveries list', 'see what became of it']], options),
  );
}
