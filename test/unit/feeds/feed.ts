import { expect } from 'vitest';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { readWaiting } from '../../../shared/ledger/inbox.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { memoryLake } from '../../support/memory/lake.js';

export const DATED = "business_date: 'dt={yyyy}-{MM}-{dd}'";
export const DAY = 'sales/dt=2026-10-07/';

/** One row for each amount, with ids that count up from `first`. */
export const csv = (first: number, ...amounts: number[]) =>
  `id,amount\n${amounts.map((amount, at) => `${first + at},${amount}\n`).join('')}`;

export const contractOf = (source: string, rest = '', columns = '{ name: id, type: int }') =>
  `dataset: sales\n${source}\ncolumns: [${columns}, { name: amount, type: int }]\n${rest}`;

export async function feed(contract: string, options: Parameters<typeof memoryLake>[1] = {}) {
  const lake = await memoryLake(contract, options);
  const { ctx } = lake;
  const total = async (snapshot?: number) =>
    (await lake.rows({ snapshot })).reduce((sum, row) => sum + Number(row.split(',').at(-1)), 0);
  return {
    ...lake,
    total,
    /** Uploads all the files, and only then lets their events through. */
    async send(files: Record<string, string | Uint8Array>, folder = DAY) {
      const uploads = [];
      for (const [name, content] of Object.entries(files)) uploads.push(await lake.upload(folder + name, content));
      await lake.announce(...uploads);
      await lake.settle();
      return uploads;
    },
    remove: (names: string[], folder = DAY) =>
      ctx.objects.delete(
        ctx.settings.buckets.raw,
        names.map((name) => folder + name),
      ),
    /** What a reader could have seen, oldest first. */
    async totals() {
      const { snapshots } = (await loadTable(ctx, 'sales')).metadata;
      return Promise.all(snapshots.map((snapshot) => total(snapshot['snapshot-id'])));
    },
    quarantined: () => listDeliveries(ctx, { states: ['quarantined'] }),
    /** Nothing is left over, and the ledger agrees with the table. */
    async expectTidy() {
      expect(await readWaiting(ctx, 'sales')).toEqual([]);
      expect(
        await listDeliveries(ctx, { states: ['validating', 'staged', 'waiting', 'quarantined', 'failed'] }),
      ).toEqual([]);
      expect((await verify(ctx)).differences).toEqual([]);
    },
  };
}
