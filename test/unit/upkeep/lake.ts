import { addressOf } from '../../../shared/core/location.js';
import type { Context } from '../../../shared/ledger/context.js';
import { collectGarbage } from '../../../shared/operations/upkeep/collect.js';
import { compactTable, type CompactOptions } from '../../../shared/operations/upkeep/compact.js';
import { expireTable } from '../../../shared/operations/upkeep/expire.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import { memoryLake, patched, tableRows } from '../../support/memory/lake.js';
import { csv, stock } from '../pipeline/stock.js';

export const DAY = 24 * 3_600_000;
export const CORRECTED = 'write: { resend: replace }';

/** The stock table, with one file loaded for each of these rows. The grace period is a day. */
export async function stockLake(rows: string[] = [], rules = CORRECTED) {
  const lake = await memoryLake(stock(rules));
  const { ctx } = lake;
  const load = (name: string, ...lines: string[]) => lake.deliver(`stock/${name}.csv`, csv(...lines));
  for (const [at, row] of rows.entries()) await load(`f${at}`, row);
  const collect = (through: Context = ctx, options = {}) => collectGarbage(through, 'stock', lake.deadline(), options);
  return {
    ...lake,
    load,
    collect,
    compact: (options?: CompactOptions, through: Context = ctx) =>
      compactTable(through, 'stock', lake.deadline(), options),
    expireAll: () => expireTable(ctx, 'stock', lake.deadline(), { olderThan: Infinity }),
    /** Two scans a grace period apart, after everything has aged. Gives the second. */
    async collectFully() {
      ctx.clock.advance(DAY);
      await collect();
      ctx.clock.advance(DAY);
      return collect();
    },
    /** Past the cache, which would hide a deleted manifest. */
    coldRows: (options = {}) => tableRows({ ...ctx }, 'stock', options),
    files: async () => (await scanTable(ctx, 'stock')).files,
    snapshots: async () => (await loadTable(ctx, 'stock')).metadata.snapshots,
    keys: async (folder = '') =>
      (await ctx.objects.list('lake', `stock/${folder}`, { limit: Infinity })).objects.map(({ key }) => key),
    put: (key: string) => ctx.objects.put({ bucket: 'lake', key }, Buffer.from('x')),
    exists: async (location: string) => (await ctx.objects.head(addressOf(location))) !== undefined,
  };
}

/** A context in which `act` happens just after the first data file is written. */
export function afterFirstUpload(ctx: Context, act: () => unknown) {
  let pending = true;
  return patched(ctx, 'objects', 'upload', (upload, address) => {
    const sink = upload(address);
    const close = async () => {
      await sink.close();
      if (!pending) return;
      pending = false;
      await act();
    };
    return { ...sink, close };
  });
}
