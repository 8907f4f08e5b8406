import { InfraError } from '../core/errors.js';
import type { Snapshot } from '../iceberg/metadata.js';
import type { Context } from '../ledger/context.js';
import { backOff } from '../ledger/items.js';
import { requestMirrors } from '../ledger/mirror-requests.js';
import { readUnfinished } from '../ledger/undo-log.js';
import { loadTable, readPointer, type Table } from './catalog.js';
import { publish, publishNextPart } from './commit-transaction.js';
import { Revision } from './transaction.js';

const MAX_CONFLICTS = 20;

interface ChangeOptions {
  /** Plans the change and publishes nothing. */
  dryRun?: boolean;
  pulse?: () => Promise<void>;
  /** The caller will ask for the mirrors itself, when that holds nothing up. */
  deferMirrors?: boolean;
}

/**
 * The one way in which a table changes. `plan` fills in a revision of the current version; when another writer gets
 * there first, it is called again on the new version, so nothing is ever rebased.
 */
export async function changeTable<T>(
  ctx: Context,
  name: string,
  plan: (revision: Revision) => T | Promise<T>,
  { dryRun = false, pulse = () => Promise.resolve(), deferMirrors = false }: ChangeOptions = {},
): Promise<{ result: T; snapshot?: Snapshot }> {
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const revision = new Revision(ctx, await loadSettledTable(ctx, name, pulse), pulse);
    let result: T;
    try {
      result = await plan(revision);
    } catch (error) {
      // What was read after the pointer may mix two versions, and then an error proves nothing.
      if (error instanceof InfraError || (await readPointer(ctx, name))?.version === revision.table.version)
        throw error;
      continue;
    }
    if (dryRun) return { result };
    const { outcome, snapshot, unfinished } = await publish(revision);
    if (unfinished) await loadSettledTable(ctx, name, pulse);
    const isNewVersion = revision.snapshot !== undefined || revision.metadata !== revision.table.metadata;
    if (outcome === 'written' && isNewVersion && !deferMirrors) await requestMirrors(ctx, name);
    if (outcome === 'written') return { result, snapshot };
    await backOff(ctx, conflicts);
  }
  throw contention(name);
}

/** The current version, once the ledger has caught up with it. The pointer is read first: the swap vouches for the rest. */
export async function loadSettledTable(ctx: Context, name: string, pulse?: () => Promise<void>): Promise<Table> {
  for (let conflicts = 0; conflicts < MAX_CONFLICTS;) {
    await pulse?.();
    const table = await loadTable(ctx, name);
    const unfinished = await readUnfinished(ctx, name);
    if (!unfinished) return table;
    if ((await publishNextPart(ctx, table, unfinished)) === 'conflict') await backOff(ctx, conflicts++);
  }
  throw contention(name);
}

function contention(name: string): InfraError {
  return new InfraError(
    'contention',
    `Other writers changed the table ${name} ${MAX_CONFLICTS} times meanwhile. Try again.`,
  );
}
