// Reads the table and its shadow side by side. Catching up, the differences and the swap all start from one such reading.
import type { Delivery } from '../../core/delivery.js';
import type { Context } from '../../ledger/context.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import { LoadedDeliveries, type LoadedDelivery } from '../../ledger/loaded-deliveries.js';
import type { Rebuild } from '../../ledger/rebuild/records.js';
import { isPlayed, readProgress, readScript, type Progress, type Script } from '../../ledger/rebuild/script.js';
import { shadowOf } from '../../ledger/rebuild/shadow.js';
import { TableState } from '../../ledger/table-state.js';
import type { Heartbeat } from '../../ledger/time-limit.js';
import type { Table } from '../../table/catalog.js';
import { loadSettledTable } from '../../table/change-table.js';
import { contractHashOf, readContractVersion, type ContractVersion } from '../../table/contract-versions.js';
import { readHistory, type History } from './history.js';
import { EMPTY_SCRIPT, extendScript } from './plan.js';

/** The table, or its shadow. */
export interface Side {
  ctx: Context;
  table: Table;
  version: ContractVersion;
  entries: LoadedDelivery[];
  deliveries: Map<string, Delivery>;
}

export interface Survey {
  rebuild: Rebuild;
  real: Side;
  shadow: Side;
  history: History;
  /** By hash, the contracts that the table's files were loaded under. */
  loadedUnder: Map<string, ContractVersion>;
  progress?: Progress;
  script: Script;
  /** A longer script, or `current` if the shadow has all that the table has, or `restart`. */
  next: Script | 'current' | 'restart';
}

/** `table` is the real one, with its ledger caught up. Undefined while the script is still being played. */
export async function survey(
  ctx: Context,
  rebuild: Rebuild,
  table: Table,
  heartbeat?: Heartbeat,
): Promise<Survey | undefined> {
  const { dataset } = rebuild;
  const shadowCtx = shadowOf(ctx, rebuild);
  const shadowTable = await loadSettledTable(shadowCtx, dataset, heartbeat);
  const progress = await readProgress(shadowCtx, dataset);
  if (progress && !isPlayed(progress)) return undefined;
  const script = progress ? await readScript(ctx, progress.script) : EMPTY_SCRIPT;
  const ids = script.versions.map(({ id }) => id);
  const shadow = await sideOf(shadowCtx, shadowTable, await getDeliveries(shadowCtx, ids));
  const history = await readHistory(ctx, rebuild, shadow.version.contract, { also: ids, heartbeat });
  const real = await sideOf(ctx, table, history.deliveries);
  const loadedUnder = new Map<string, ContractVersion>();
  for (const { state, contract } of history.deliveries.values()) {
    if (state !== 'loaded' || contract === undefined || loadedUnder.has(contract)) continue;
    loadedUnder.set(contract, await readContractVersion(ctx, contract));
  }
  // A column that a file has added to the table has taken a field id that the shadow uses too.
  const isRebased = contractHashOf(table.metadata) !== rebuild.base;
  const next = isRebased ? 'restart' : extendScript(script, history, shadow.version.contract, shadow.deliveries);
  return { rebuild, real, shadow, history, loadedUnder, progress, script, next };
}

async function sideOf(ctx: Context, table: Table, deliveries: Map<string, Delivery>): Promise<Side> {
  const version = await readContractVersion(ctx, contractHashOf(table.metadata));
  return {
    ctx,
    table,
    version,
    deliveries,
    entries: await new LoadedDeliveries(new TableState(ctx), table.name).list(),
  };
}
