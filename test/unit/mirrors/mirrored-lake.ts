import { expect } from 'vitest';
import type { Context } from '../../../shared/ledger/context.js';
import { mirrorStatuses } from '../../../shared/mirrors/status.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { collectGarbage } from '../../../shared/operations/upkeep/collect.js';
import { expireTable } from '../../../shared/operations/upkeep/expire.js';
import { readPointer } from '../../../shared/table/catalog.js';
import { MemoryGlue } from '../../support/memory/glue.js';
import { memoryLake } from '../../support/memory/lake.js';
import { MemoryTableBucket } from '../../support/memory/table-bucket.js';
import { hudiSlicesView, icebergView, MIRROR_VIEWS } from '../../support/mirror-views.js';
import { csv, stock } from '../pipeline/stock.js';

export const ALL = ['hint', 'glue', 'delta', 'hudi'] as const;

/** `columns` are further lines of the column list. */
export const contract = (publish = 'glue, delta, hudi', columns = '', rest = '') =>
  stock(`${columns}\nwrite: { resend: replace }\npublish: [${publish}]\n${rest}`);

/** The table `stock`, whose mirrors move only when `sync` is called. */
export async function mirroredLake(text = contract()) {
  const lake = await memoryLake(text);
  const glue = new MemoryGlue();
  const ctx = { ...lake.ctx, glue, tableBucket: new MemoryTableBucket(lake.ctx.objects, lake.ctx.clock) };
  const logged: string[] = [];
  ctx.log = {
    info() {},
    warn: (message) => logged.push(message),
    error: (message, { stack }) => logged.push(stack ?? message),
  };
  const self = {
    ...lake,
    ctx,
    logged,
    load: async (file: string, ...rows: string[]) =>
      expect((await lake.deliver(`stock/${file}.csv`, csv(...rows))).state).toBe('loaded'),
    async sync(through: Context = ctx) {
      const outcomes = await syncMirrors(through, 'stock', lake.deadline());
      return Object.fromEntries(outcomes.map(({ mirror, state }) => [mirror, state]));
    },
    status: async (name: string) => (await mirrorStatuses(ctx, 'stock')).find(({ mirror }) => mirror === name),
    view: (mirror: string) => MIRROR_VIEWS[mirror](ctx, 'stock'),
    tableView: async () => icebergView(ctx.objects, (await readPointer(ctx, 'stock')).location),
    async expectCurrent(mirrors: readonly string[] = ALL) {
      const table = await self.tableView();
      for (const mirror of mirrors) {
        expect(await self.view(mirror), mirror).toEqual(mirror === 'hudi' ? { files: table.files } : table);
        if (mirror === 'hudi') expect((await hudiSlicesView(ctx.objects, 'stock')).files).toBe(table.files);
        expect(await self.status(mirror)).toMatchObject({ state: 'current', versionsBehind: 0, lagMs: 0 });
      }
    },
    put: (key: string, text: string) => ctx.objects.put({ bucket: 'lake', key }, Buffer.from(text)),
    /** Expires every old snapshot, and lets the collector delete all that it will. */
    async purge() {
      await expireTable(ctx, 'stock', lake.deadline(), { olderThan: Infinity });
      for (let scan = 0; scan < 2; scan++) {
        ctx.clock.advance(ctx.settings.graceMs + 1000);
        await collectGarbage(ctx, 'stock', lake.deadline());
      }
    },
  };
  return self;
}

export type MirroredLake = Awaited<ReturnType<typeof mirroredLake>>;

/** A context whose every request passes through `gate`, which is given the call to make. */
export function gated(
  ctx: Context,
  gate: (send: () => Promise<unknown>, name: string, args) => Promise<unknown>,
): Context {
  const wrap = (port: string) =>
    ctx[port] &&
    new Proxy(ctx[port], {
      get:
        (target, method: string) =>
        (...args) =>
          gate(() => target[method](...args), `${port}.${method}`, args),
    });
  return {
    ...ctx,
    objects: wrap('objects'),
    items: wrap('items'),
    glue: wrap('glue'),
    tableBucket: wrap('tableBucket'),
  };
}
