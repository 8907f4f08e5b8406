// Rebuilds in a bucket without versions, where the quarantine's copy may be all that is left of a file.
import { expect, test } from 'vitest';
import { addressOf } from '../../../shared/core/location.js';
import { assertNotOvertaken } from '../../../shared/ingest/personal-data.js';
import { listDatasets } from '../../../shared/ledger/datasets.js';
import { locate, quarantineFile } from '../../../shared/ledger/quarantine.js';
import { quarantineReport } from '../../../shared/core/report.js';
import { rebuild } from '../../support/memory/rebuild.js';
import { contractOf, csv, DATED, DAY, feed } from '../feeds/feed.js';

const HOUR = 3_600_000;

async function withBadFile() {
  const lake = await feed(contractOf(`source: { ${DATED} }`), { versioned: false });
  const [upload] = await lake.send({ a: 'id,amount\n1,x\n' });
  return { ...lake, bad: await lake.delivery(upload) };
}

test('an attempt that outlives its rebuild empties only its own copy of a file', async () => {
  const { ctx, bad } = await withBadFile();
  const begun = { ...bad, copy: undefined };
  const { evidence } = await quarantineFile(ctx, begun, quarantineReport(bad.key, { code: 'late', message: 'Late.' }));
  const ended = { ...(await listDatasets(ctx))[0], name: 'ended' };
  await expect(assertNotOvertaken(ctx, ended, begun, evidence)).rejects.toMatchObject({ code: 'contention' });
  expect(ctx.objects.peek(addressOf(bad.copy))).toHaveLength(bad.size);
});

test('a file that is read from its copy keeps the time at which it came', async () => {
  const { ctx, bad, remove } = await withBadFile();
  ctx.clock.advance(HOUR);
  await ctx.objects.put(addressOf(bad.copy), ctx.objects.peek(addressOf(bad.copy)));
  await remove(['a']);
  expect(await locate(ctx, { ...bad, lastModified: undefined })).toMatchObject({ lastModified: bad.lastModified });
});

test('a part that survives as a copy does not load without the rest of its run', async () => {
  const write = 'write: { mode: replace_date }';
  const lake = await feed(contractOf(`source: { ${DATED} }`, write), { versioned: false });
  const parts = await lake.send({ 'part-00000': csv(1, 1), 'part-00001': csv(2, 10), _SUCCESS: '' });
  expect(await lake.states(...parts)).toEqual(['loaded', 'quarantined', 'ignored']);
  lake.ctx.clock.advance(HOUR);
  await lake.send({ 'part-00000': csv(1, 2) });
  lake.ctx.clock.advance(5000);
  await lake.upload(`${DAY}part-00001`, csv(2, 20)).then((upload) => lake.process(upload));
  await lake.remove(['part-00000', 'part-00001']);
  const batched = contractOf(`source: { ${DATED}, batch: { complete: _SUCCESS, settle: 1s } }`, write);
  await rebuild(lake, 'sales', batched, { allowGone: true, allowQuarantined: true });
  expect(await lake.total()).toBe(0);
});
