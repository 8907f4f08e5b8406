import { HOUR_MS } from '../../../shared/core/durations.js';
import { UsageError } from '../../../shared/core/errors.js';
import { MB } from '../../../shared/core/limits.js';
import { plural } from '../../../shared/core/wording.js';
import { NO_DEADLINE } from '../../../shared/ledger/context.js';
import { collectGarbage } from '../../../shared/operations/upkeep/collect.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { expireTable } from '../../../shared/operations/upkeep/expire.js';
import { connect } from '../../library/context.js';
import { confirm } from '../terminal/input.js';
import { formatBytes, print, printJson } from '../terminal/output.js';
import type { ChangeOptions } from './options.js';

export interface CompactOptions extends ChangeOptions {
  targetMb?: number;
}

export interface ExpireOptions extends ChangeOptions {
  olderThan?: number;
  keepLast?: number;
}

export async function compact(
  name: string,
  { json, targetMb, dryRun = false, ...stack }: CompactOptions,
): Promise<void> {
  const options = { targetBytes: targetMb && targetMb * MB, dryRun };
  const result = await compactTable(await connect(stack), name, NO_DEADLINE, options);
  const { filesRewritten, bytesRewritten, filesWritten, filesAbandoned, manifestsSaved } = result;
  if (json) {
    return printJson({
      dry_run: dryRun,
      files_rewritten: filesRewritten,
      bytes_rewritten: bytesRewritten,
      files_written: filesWritten,
      files_abandoned: filesAbandoned,
      manifests_saved: manifestsSaved,
    });
  }
  if (filesRewritten + filesAbandoned + manifestsSaved === 0) return print(`Nothing to do: ${name} is compact.`);
  const merge = dryRun ? 'Would merge' : 'Merged';
  const inputs = `${plural(filesRewritten, 'file')} (${formatBytes(bytesRewritten)})`;
  print(
    filesRewritten > 0 && `${merge} ${inputs} of ${name} into ${plural(filesWritten, 'file')}.`,
    manifestsSaved > 0 && `${merge} ${plural(manifestsSaved, 'manifest')} into others.`,
    filesAbandoned > 0 && `Left ${plural(filesAbandoned, 'file')}, because the table changed meanwhile. Run it again.`,
  );
}

export async function expire(name: string, options: ExpireOptions): Promise<void> {
  const { olderThan, keepLast, dryRun = false } = options;
  const ctx = await connect(options);
  const act = async (isDryRun: boolean): Promise<number[]> =>
    (await expireTable(ctx, name, NO_DEADLINE, { olderThan, keepLast, dryRun: isDryRun })).expired;
  let expired = await act(true);
  if (!dryRun && expired.length > 0) {
    const harm = 'which cannot be undone and stops any streaming reader that is still at one of them';
    await confirm(`expire ${plural(expired.length, 'version')} of ${name}, ${harm}`, options);
    expired = await act(false);
  }
  if (options.json) return printJson({ dry_run: dryRun, expired: expired.map(String) });
  if (expired.length === 0) return print(`Nothing to do: ${name} has no version to expire.`);
  print(`${dryRun ? 'Would expire' : 'Expired'} ${plural(expired.length, 'version')} of ${name}.`);
}

export async function collect(name: string, { json, dryRun = false, ...stack }: ChangeOptions): Promise<void> {
  if (stack.stage !== undefined && !dryRun) {
    const cause = 'On a deployed stack only the maintain function may delete table files, and it does so every hour.';
    throw new UsageError('not_permitted', `${cause} Add --dry-run to see what it will delete.`);
  }
  const ctx = await connect(stack);
  const result = await collectGarbage(ctx, name, NO_DEADLINE, { dryRun });
  const { filesDeleted, bytesDeleted, filesWaiting, journalEntriesPruned } = result;
  if (json) {
    return printJson({
      dry_run: dryRun,
      files_deleted: filesDeleted,
      bytes_deleted: bytesDeleted,
      files_waiting: filesWaiting,
      journal_entries_pruned: journalEntriesPruned,
    });
  }
  const hours = ctx.settings.graceMs / HOUR_MS;
  print(
    `${dryRun ? 'Would delete' : 'Deleted'} ${plural(filesDeleted, 'file')} (${formatBytes(bytesDeleted)}) of ${name}.`,
    filesWaiting > 0 &&
      `Left ${plural(filesWaiting, 'unreachable file')} for later. A run notes such a file once it is ${hours / 2} ` +
        `hours old, and a run ${hours} hours after that deletes it.`,
  );
}
