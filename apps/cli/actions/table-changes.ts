import { harmless, plural, shortId } from '../../../shared/core/wording.js';
import type { VersionSelector } from '../../../shared/iceberg/resolve-snapshot.js';
import { rollBack, type Rollback, type RollbackTarget } from '../../../shared/operations/history/rollback.js';
import { tagVersion, untagVersion } from '../../../shared/operations/history/tags.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { retireTable } from '../../../shared/operations/retire.js';
import { connect } from '../../library/context.js';
import { confirm } from '../terminal/input.js';
import { formatNextSteps, type Step } from '../terminal/next-steps.js';
import { print, printJson, warn } from '../terminal/output.js';
import { operatorOf, type ChangeOptions, type OperatorOptions } from './options.js';

export interface TagOptions extends ChangeOptions, VersionSelector {
  delete?: boolean;
}

export interface RollbackOptions extends OperatorOptions, RollbackTarget {}

export async function tag(name: string, label: string, options: TagOptions): Promise<void> {
  const { dryRun = false, delete: isRemoval = false } = options;
  const ctx = await connect(options);
  if (isRemoval && !dryRun) {
    await untagVersion(ctx, name, label, { dryRun: true });
    await confirm(`remove the tag ${label}, after which its version can expire`, options);
  }
  const { snapshotId, warning } = await (isRemoval
    ? untagVersion(ctx, name, label, { dryRun })
    : tagVersion(ctx, name, label, options, { dryRun }));
  if (warning) warn(warning);
  if (options.json)
    return printJson({ tag: label, snapshot_id: String(snapshotId), deleted: isRemoval, dry_run: dryRun });
  const [planned, done] = isRemoval ? ['would no longer pin', 'no longer pins'] : ['would pin', 'pins'];
  print(`The tag ${harmless(label)} ${dryRun ? planned : done} snapshot ${snapshotId} of ${name}.`);
}

export async function rollback(name: string, options: RollbackOptions): Promise<void> {
  const ctx = await connect(options);
  const result = await confirmed(
    (dryRun) => rollBack(ctx, name, options, { ...operatorOf(options), dryRun }),
    (plan) => `roll back ${describeRollback(name, plan)}`,
    options,
  );
  if (result.warning) warn(result.warning);
  const { changed, rows, rolledBack, reloaded, restoredSnapshotId: restored } = result;
  if (result.restoredContract !== undefined && rolledBack.length > 0) {
    warn(
      `This also takes out ${plural(rolledBack.length, 'file')} loaded since that version, which no later rebuild ` +
        `brings back. Drop the good ones again. To list them afterwards: lakegate deliveries list --dataset ${name} --state rolled_back`,
    );
  }
  if (options.json) {
    const details = { rows, rolled_back: rolledBack, reloaded, restored_snapshot_id: restored?.toString() ?? null };
    return printJson({ ...changeJson(result, options), ...details, restored_contract: result.restoredContract });
  }
  if (!changed) return print(`Nothing to do: ${name} already has the rows of that version.`);
  print(
    `${options.dryRun ? 'Would roll' : 'Rolled'} back ${describeRollback(name, result)}.`,
    formatUndo(name, result, options),
  );
}

export async function unload(name: string, id: string, options: OperatorOptions): Promise<void> {
  const ctx = await connect(options);
  const describe = ({ rows, key, batch }: Awaited<ReturnType<typeof unloadDelivery>>): string =>
    `${plural(rows, 'row')} of ${batch ? `the batch ${batch.name} (${plural(batch.parts, 'part')})` : key} from ${name}`;
  const result = await confirmed(
    (dryRun) => unloadDelivery(ctx, name, id, { ...operatorOf(options), dryRun }),
    (plan) => `remove ${describe(plan)}`,
    options,
  );
  const { delivery, key, rows, changed, batch } = result;
  if (options.json) return printJson({ ...changeJson(result, options), delivery, key, rows, batch });
  if (!changed) return print(`Nothing to do: ${shortId(delivery)} is already unloaded.`);
  print(
    harmless(`${options.dryRun ? 'Would remove' : 'Removed'} ${describe(result)}.`),
    formatUndo(name, result, options),
  );
}

export async function retire(name: string, options: OperatorOptions): Promise<void> {
  const { dryRun = false } = options;
  const ctx = await connect(options);
  const { changed, waiting } = await confirmed(
    (isDryRun) => retireTable(ctx, name, { ...operatorOf(options), dryRun: isDryRun }),
    () => `retire ${name}, after which its files are quarantined and none is expected`,
    options,
  );
  if (options.json) return printJson({ changed, dry_run: dryRun, waiting });
  const done = `${dryRun ? 'Would retire' : 'Retired'} ${name}. It stays readable, and "contract apply" revives it.`;
  const steps: Step[] = [
    [`batch list --dataset ${name}`, `close or discard the batches of ${plural(waiting, 'waiting part')}`],
  ];
  print(changed ? done : `Nothing to do: ${name} is already retired.`, waiting > 0 && formatNextSteps(steps, options));
}

interface Change {
  changed: boolean;
  snapshotId?: number;
}

/** Does a dry run first, so that the confirmation can say what will change. */
async function confirmed<T extends Change>(
  act: (dryRun: boolean) => Promise<T>,
  describe: (plan: T) => string,
  options: ChangeOptions,
): Promise<T> {
  if (options.yes && !options.dryRun) return act(false);
  const plan = await act(true);
  if (options.dryRun || !plan.changed) return plan;
  await confirm(describe(plan), options);
  return act(false);
}

function describeRollback(name: string, { restoredSnapshotId, restoredContract, rows, rolledBack }: Rollback): string {
  const version = restoredSnapshotId === undefined ? 'its empty state' : `snapshot ${restoredSnapshotId}`;
  const rebuild =
    restoredContract === undefined ? '' : ` and a rebuild, and restoring version ${restoredContract} of its contract`;
  return `${name} to ${version} (${plural(rows, 'row')}), undoing ${plural(rolledBack.length, 'delivery', 'deliveries')}${rebuild}`;
}

function changeJson({ changed, snapshotId }: Change, { dryRun = false }: ChangeOptions): object {
  return { changed, dry_run: dryRun, snapshot_id: snapshotId?.toString() ?? null };
}

function formatUndo(name: string, { snapshotId }: Change, stack: ChangeOptions): string {
  return snapshotId === undefined
    ? ''
    : formatNextSteps([[`table rollback ${name} --before ${snapshotId}`, 'to undo this']], stack);
}
