import { describe, expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { addressOf } from '../../../shared/core/location.js';
import { beginAttempt } from '../../../shared/ingest/attempt.js';
import { ingest } from '../../../shared/ingest/ingest.js';
import { routesOf } from '../../../shared/ingest/route.js';
import { listDatasets } from '../../../shared/ledger/datasets.js';
import { showDelivery } from '../../../shared/operations/deliveries/quarantine.js';
import { memoryLake, patched } from '../../support/memory/lake.js';
import { csv, stock } from '../pipeline/stock.js';

describe('a verdict', () => {
  it('loads a good file with its lineage', async () => {
    const lake = await memoryLake(stock());
    const delivery = await lake.deliver('stock/a.csv', csv('K1,4', '', 'K2,5'));
    expect(delivery).toMatchObject({ state: 'loaded', dataset: 'stock', rows: { read: 2, accepted: 2, rejected: 0 } });
    expect(await lake.rows({ lineage: true, snapshot: delivery.snapshotId })).toEqual([
      `K1,4,${delivery.id},2`,
      `K2,5,${delivery.id},4`,
    ]);
  });

  it('quarantines a bad file with its report and a copy', async () => {
    const lake = await memoryLake(stock());
    const content = csv('K1,4', 'K2,five');
    const { id, state, copy } = await lake.deliver('stock/a.csv', content);
    expect(state).toBe('quarantined');
    const { report } = await showDelivery(lake.ctx, id.slice(0, 6));
    expect(report?.problems).toContainEqual(expect.objectContaining({ line: 3, column: 'qty', value: 'five' }));
    expect(String(await lake.ctx.objects.get(addressOf(copy!)))).toBe(content);
    expect(await lake.rows()).toEqual([]);
  });

  it('counts the rows that a rule skips', async () => {
    const lake = await memoryLake(stock('format: { skip_when: { column: sku, matches: Subtotal } }'));
    const { id } = await lake.deliver('stock/a.csv', csv('K1,4', 'Subtotal,4', 'K3,6'));
    const { delivery } = await showDelivery(lake.ctx, id);
    expect(delivery.rows).toEqual({ read: 2, accepted: 2, rejected: 0, skipped: 1 });
  });

  it('keeps the rejected rows of a file that loads', async () => {
    const lake = await memoryLake(stock('checks: { max_rejected_share: 0.5 }'));
    const delivery = await lake.deliver('stock/a.csv', csv('K1,4', 'K2,five', 'K3,6'));
    expect(delivery).toMatchObject({ state: 'loaded', rows: { read: 3, accepted: 2, rejected: 1 } });
    const rejected = JSON.parse(String(await lake.ctx.objects.get(addressOf(delivery.rejectedRows!))));
    expect(rejected.line).toBe(3);
    expect(await lake.rows()).toEqual(['K1,4', 'K3,6']);
  });

  it.each([
    ['other/a.csv', 'quarantined', 'no_contract'],
    ['stock/undated.csv', 'quarantined', 'no_business_date'],
    ['stock/2026-10-08/', 'ignored', 'ignored'],
    ['stock/2026-10-08/_SUCCESS', 'ignored', 'ignored'],
  ])('gives %s the state %s', async (key, state, code) => {
    const lake = await memoryLake(stock('', { dated: true }));
    expect(await lake.deliver(key, csv('K1,4'))).toMatchObject({ state, reason: { code } });
  });

  it('holds a key that two contracts match', async () => {
    const lake = await memoryLake(stock());
    await lake.apply(stock('source: { match: "**/*.csv" }').replace('dataset: stock', 'dataset: rival'));
    expect((await lake.deliver('stock/a.csv', csv('K1,4'))).reason?.code).toBe('ambiguous_contract');
  });

  it('supersedes a version that an unversioned bucket no longer holds', async () => {
    const lake = await memoryLake(stock(), { versioned: false });
    const uploads = [await lake.upload('stock/a.csv', csv('K1,1')), await lake.upload('stock/a.csv', csv('K1,2'))];
    await lake.process(...uploads);
    expect(await lake.states(...uploads)).toEqual(['superseded', 'loaded']);
    expect(await lake.rows()).toEqual(['K1,2']);
  });
});

describe('a repeated event', () => {
  it('loads nothing twice, at whatever stage it comes', async () => {
    const lake = await memoryLake(stock());
    const upload = await lake.upload('stock/a.csv', csv('K1,4'));
    const attempt = () => ingest(lake.ctx, upload.arrival, { deadline: lake.deadline(), lastReceive: false });
    await Promise.all([attempt(), attempt()]);
    await lake.stage(upload);
    await lake.process(upload, upload);
    expect(await lake.rows()).toEqual(['K1,4']);
  });

  it('sends the wake-up that the first attempt lost', async () => {
    const lake = await memoryLake(stock());
    const upload = await lake.upload('stock/a.csv', csv('K1,4'));
    await lake.announce(upload);
    await lake.validate(patched(lake.ctx, 'queues', 'send', () => Promise.reject(new InfraError('sqs', 'down'))));
    expect(await lake.states(upload)).toEqual(['staged']);
    await lake.settle();
    expect(await lake.states(upload)).toEqual(['loaded']);
  });
});

describe('a fault', () => {
  it.each([
    ['breaks', () => Promise.reject(new InfraError('s3', 'connection reset'))],
    ['ends early', () => Promise.resolve()],
  ])('is no verdict when the download %s', async (_, end) => {
    const lake = await memoryLake(stock());
    const upload = await lake.upload('stock/a.csv', csv('K1,4', 'K2,5'));
    await lake.announce(upload);
    await lake.validate(
      patched(lake.ctx, 'objects', 'stream', async function* () {
        yield Buffer.from(csv('K1,4'));
        await end();
      }),
    );
    expect(await lake.delivery(upload)).toMatchObject({ state: 'validating', lastError: expect.any(String) });
    await lake.settle();
    expect(await lake.rows()).toEqual(['K1,4', 'K2,5']);
  });

  it('stops trying a file after three crashes', async () => {
    const lake = await memoryLake(stock());
    const upload = await lake.upload('stock/a.csv', csv('K1,4'));
    const route = routesOf(await listDatasets(lake.ctx), upload.arrival.key)[0];
    for (let crash = 0; crash < 3; crash++) {
      await beginAttempt(lake.ctx, upload.arrival, route, lake.deadline());
      lake.ctx.clock.advance(1_800_000);
    }
    await lake.process(upload);
    expect(await lake.delivery(upload)).toMatchObject({ state: 'failed', reason: { code: 'crashed' }, attempts: 3 });
    expect(lake.ctx.queues.messages('dead-letter')).toHaveLength(1);
  });

  it('does not stage files that the collector may have taken', async () => {
    const lake = await memoryLake(stock());
    const upload = await lake.upload('stock/a.csv', csv('K1,4'));
    const slow = patched(lake.ctx, 'objects', 'stream', (real, ref) => {
      lake.ctx.clock.advance(lake.ctx.settings.graceMs / 2);
      return real(ref);
    });
    await expect(ingest(slow, upload.arrival, { deadline: lake.deadline(), lastReceive: false })).rejects.toThrow(
      'so long',
    );
    expect(await lake.states(upload)).toEqual(['validating']);
  });
});
