import { expect, test } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { alertText, type Alert } from '../../../shared/core/ports/alerts.js';
import type { Context } from '../../../shared/ledger/context.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { sendAlerts, PERIOD_MS } from '../../../shared/operations/alerts/alerts.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { memoryLake, patched } from '../../support/memory/lake.js';
import { csv, stock } from '../pipeline/stock.js';

function channel(name: string) {
  const self = {
    name,
    sent: [] as Alert[],
    isDown: false,
    send: async (alert: Alert) =>
      self.isDown ? Promise.reject(new InfraError('down', 'It is down.')) : void self.sent.push(alert),
  };
  return self;
}

async function watched(extra = '', alerting = {}) {
  const lake = await memoryLake(stock(`owner: team@example.com\n${extra}`, { dated: true }));
  const [first, second] = [channel('first'), channel('second')];
  const said: object[] = [];
  const log = (message: string, fields?: object) => void said.push({ message, ...fields });
  const ctx: Context = Object.assign(lake.ctx, {
    alerting: { channels: [first, second], ...alerting },
    metrics: { record: (values, about) => void said.push({ ...values, ...about }) },
    log: { info: log, warn: log, error: log },
  });
  /** One run, a minute after the last. Gives the alerts that the first channel got. */
  const run = async (afterMs = 60_000) => {
    lake.ctx.clock.advance(afterMs);
    await sendAlerts(ctx, lake.deadline());
    return first.sent.splice(0);
  };
  const total = (name: string) => said.reduce((sum, entry) => sum + (entry[name] ?? 0), 0);
  return { ...lake, run, second, said, total };
}

const SECRETS = 'sku,qty,SECRET-HEADER\na,1,\nb,SECRET-CELL,\nc,SECRET-TOO,\n';

test('an alert names the cause and the next command, and no alert, log or metric holds a value', async () => {
  const lake = await watched('', { stage: 'prod' });
  const { id } = await lake.deliver('stock/2026-10-08\u001b[2J\n.csv', SECRETS);
  const [alert, ...others] = await lake.run();
  expect(alert).toMatchObject({ kind: 'quarantined', dataset: 'stock', owner: 'team@example.com' });
  expect(alertText(alert).split('\n')).toEqual([
    'File: stock/2026-10-08\\u001b[2J\\n.csv',
    'Business date: 2026-10-08',
    `Delivery: ${id}`,
    'Rejected: 2 of 3 rows',
    'Unknown column, on line 1.',
    'Invalid value: qty, 2 times, first on line 3.',
    '',
    `Next: lakegate quarantine show ${id.slice(0, 8)} --stage prod`,
  ]);
  expect([...others, ...(await lake.run())]).toEqual([]);
  expect(JSON.stringify([alert, lake.said])).not.toContain('SECRET');
  expect(['FilesQuarantined', 'RowsRejected', 'BytesRead', 'AlertsSent'].map(lake.total)).toEqual([
    1,
    2,
    SECRETS.length,
    2,
  ]);
});

test('values are quoted when a setting asks for them', async () => {
  const lake = await watched('', { showValues: true });
  await lake.deliver('stock/2026-10-08.csv', SECRETS);
  expect(alertText((await lake.run())[0])).toMatch(/SECRET-HEADER.*SECRET-CELL/s);
});

test.each([
  [new InfraError('s3_failed', 'S3 is down'), /the last with: S3 is down/],
  [new Error('Cannot convert SECRET'), /the last with an unexpected error/],
])("a failed file's alert quotes only a service's error: %s", async (error, cause) => {
  const lake = await watched();
  const upload = await lake.upload('stock/2026-10-08.csv', csv('a,1'));
  await lake.announce(upload);
  await lake.settle(patched(lake.ctx, 'objects', 'head', () => Promise.reject(error)));
  const alerts = await lake.run();
  expect(alerts).toMatchObject([{ kind: 'failed', command: `dlq show ${upload.id.slice(0, 8)}` }]);
  expect(alerts[0].lines.at(-1)).toMatch(cause);
  expect(lake.said).toContainEqual(expect.objectContaining({ error: error.message, delivery: upload.id }));
  expect(lake.total('FilesFailed')).toBe(1);
});

test('holds at commit fit their transactions with their notices, and a flood becomes one digest a period', async () => {
  const lake = await watched('checks: { max_row_count_change: 0.1 }');
  await lake.deliver('stock/2026-09-01.csv', csv('a,1'));
  const uploads = [];
  for (let at = 0; at < 120; at++) {
    uploads.push(
      await lake.upload(`stock/2026-10-01-${at}.csv`, at % 4 === 0 ? csv(`a,${at}`) : csv(`a,${at}`, 'b,2')),
    );
  }
  await lake.stage(...uploads);
  await lake.settle();
  const [digest, ...others] = await lake.run();
  expect([digest.subject, digest.lines[0], digest.command, others]).toEqual([
    'stock: 90 files are quarantined',
    'Causes: max_row_count_change (90)',
    'quarantine list --dataset stock',
    [],
  ]);
  expect(['FilesLoaded', 'RowsLoaded', 'FilesQuarantined'].map(lake.total)).toEqual([31, 31, 90]);
  await lake.deliver('stock/2026-10-02.csv', csv('a,x'));
  await lake.deliver('stray.csv', csv('a,1'));
  expect(await lake.run()).toMatchObject([{ subject: 'No dataset: a file is quarantined' }]);
  expect(await lake.run(PERIOD_MS)).toMatchObject([{ subject: 'stock: a file is quarantined' }]);
});

test('a channel that is down gets its alerts later, shows in status, and repeats none on the other', async () => {
  const lake = await watched();
  const stuck = async () => (await readStatus(lake.ctx)).attention.some(({ kind }) => kind === 'alerts');
  lake.second.isDown = true;
  await lake.deliver('stock/2026-10-08.csv', csv('a,x'));
  expect([(await lake.run()).length, (await lake.run()).length, await stuck()]).toEqual([1, 0, true]);
  lake.second.isDown = false;
  expect([(await lake.run()).length, lake.second.sent.length, await stuck()]).toEqual([0, 1, false]);
});

test('a late date is told of once, though a quarantined file came, and is measured until it is loaded', async () => {
  const lake = await watched('expect: { by: "07:00" }');
  const gauge = () => lake.said.findLast((entry) => 'LateFeeds' in entry);
  await lake.deliver('stock/2026-10-08.csv', csv('a,x'));
  expect(await lake.run()).toMatchObject([{ kind: 'quarantined' }]);
  expect(await lake.run(3_600_000)).toMatchObject([{ subject: 'stock: the file for 2026-10-08 is late' }]);
  expect([await lake.run(PERIOD_MS), gauge()]).toEqual([[], { LateFeeds: 1, dataset: 'stock' }]);
  await lake.deliver('stock/2026-10-08.csv', csv('a,1'));
  expect([await lake.run(), gauge()]).toEqual([[], { LateFeeds: 0, dataset: 'stock' }]);
});

test('a stopped mirror is told of once, and needs a person', async () => {
  const lake = await watched('publish: [delta]');
  await lake.ctx.objects.put({ bucket: 'lake', key: `stock/_delta_log/${'0'.repeat(20)}.json` }, Buffer.from('{}\n'));
  await syncMirrors(lake.ctx, 'stock', lake.deadline());
  const stopped = { kind: 'mirror_stopped', command: 'table mirror stock' };
  expect(await lake.run()).toMatchObject([stopped]);
  await syncMirrors(lake.ctx, 'stock', lake.deadline());
  expect(await lake.run(PERIOD_MS)).toEqual([]);
  expect((await readStatus(lake.ctx)).attention).toMatchObject([stopped]);
  expect(lake.said.findLast((entry) => 'MirrorLag' in entry)).toMatchObject({ MirrorLag: 360, MirrorsStopped: 1 });
});
