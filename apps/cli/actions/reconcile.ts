import { plural } from '../../../shared/core/wording.js';
import { reconcile as reconcileStack } from '../../../shared/operations/sweep/reconcile.js';
import { connect } from '../../library/context.js';
import { formatNextSteps } from '../terminal/next-steps.js';
import { print, printJson } from '../terminal/output.js';
import { formatTable } from '../terminal/table.js';
import type { ChangeOptions } from './options.js';

export interface ReconcileOptions extends ChangeOptions {
  prefix?: string;
}

export async function reconcile({ prefix, dryRun = false, json, ...stack }: ReconcileOptions): Promise<void> {
  const found = await reconcileStack(await connect(stack), { prefix, dryRun });
  const { objectsChecked, lost, stalled, waiting, unpaused } = found;
  if (json) {
    return printJson({
      dry_run: dryRun,
      objects_checked: objectsChecked,
      lost: lost.map(({ key, versionId }) => ({ key, version_id: versionId })),
      stalled: stalled.map(({ id, key }) => ({ id, key })),
      waiting: waiting.map(({ id, key }) => ({ id, key })),
      unpaused,
    });
  }
  const rows = [
    ...lost.map(({ key }) => [key, 'its event was lost', 'send it again']),
    ...stalled.map(({ key }) => [key, 'nothing is checking it', 'send it again']),
    ...waiting.map(({ key }) => [key, 'staged, with no commit coming', 'wake the committer']),
    ...unpaused.map((table) => [table, 'a ledger change was left unfinished', 'finish it']),
  ];
  const checked = `Checked ${plural(objectsChecked, 'object')}.`;
  if (rows.length === 0) return print(`${checked} Nothing is lost or stalled.`);
  print(
    formatTable(['KEY OR TABLE', 'FOUND', 'REMEDY'], rows),
    `${checked} ${dryRun ? 'Would apply' : 'Applied'} ${plural(rows.length, 'remedy', 'remedies')}.`,
    !dryRun && formatNextSteps([['verify', 'confirm that everything agrees']], stack),
  );
}
