import { createHmac } from 'node:crypto';
import { expect } from 'vitest';
import type { Alert } from '../../../shared/core/ports/alerts.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { gatherNotices, sendAlerts } from '../../../shared/operations/alerts/alerts.js';
import { showDelivery } from '../../../shared/operations/deliveries/quarantine.js';
import { eraseRows, type EraseOptions } from '../../../shared/operations/erasure/erase.js';
import { readExcerpts } from '../../../shared/operations/evidence/excerpts.js';
import { exportRejected } from '../../../shared/operations/evidence/export.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { MemoryGlue } from '../../support/memory/glue.js';
import { memoryLake, OPERATOR } from '../../support/memory/lake.js';
import { MemoryTableBucket } from '../../support/memory/table-bucket.js';
import { placesWith } from '../../support/stored-text.js';

/** `email` is further keys of that column. */
export const people = (rest = '', email = '') => `
dataset: people
columns:
  - { name: id, type: int, required: true }
  - { name: email, type: string${email && `, ${email}`} }
  - { name: region, type: string }
  - { name: amount, type: int }
${rest}`;

export const csv = (...rows: string[]) => ['id,email,region,amount', ...rows, ''].join('\n');

/** The table `people`, with all that its stack says and stores open to a search. */
export async function watchedLake(contract: string, options?: Parameters<typeof memoryLake>[1]) {
  const lake = await memoryLake(contract, options);
  const said: unknown[] = [];
  const record = (...words: unknown[]) => void said.push(words);
  const channels = [{ name: 'test', send: async (alert: Alert) => record(alert) }];
  const ctx = Object.assign(lake.ctx, {
    glue: new MemoryGlue(),
    tableBucket: new MemoryTableBucket(lake.ctx.objects, lake.ctx.clock),
    log: { info: record, warn: record, error: record },
    alerting: { channels, showValues: true },
  });
  const exported = async (id: string) => {
    let text = '';
    for await (const chunk of (await exportRejected(ctx, id)).chunks) text += chunk;
    return text;
  };
  return {
    ...lake,
    ctx,
    exported,
    load: (file: string, ...rows: string[]) => lake.deliver(`people/${file}.csv`, csv(...rows)),
    sync: () => syncMirrors(ctx, 'people', lake.deadline()),
    erase: (where?: string, more?: Partial<EraseOptions>) =>
      eraseRows(ctx, 'people', { ...OPERATOR, where, now: true, ...more }),
    hash: async (text: string) =>
      createHmac('sha256', (await ctx.secrets.get('hash-key'))!)
        .update(text)
        .digest('hex'),
    expectVerified: async () => expect((await verify(ctx)).differences).toEqual([]),
    /** Also in the logs, the alerts, the events, and every delivery's excerpts and export. */
    async placesWith(...values: string[]) {
      await gatherNotices(ctx, lake.deadline());
      await sendAlerts(ctx, lake.deadline());
      await syncMirrors(ctx, 'people', lake.deadline());
      const shown: unknown[] = [];
      for (const { id } of await listDeliveries(ctx)) {
        const found = await showDelivery(ctx, id);
        shown.push(await readExcerpts(ctx, found), found.report?.problems.length && (await exported(id)));
      }
      return placesWith(values, ctx, { said, shown, events: ctx.events });
    },
  };
}
