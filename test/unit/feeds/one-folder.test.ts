// Vendors that use one folder, or one manifest, for every day.
import { describe, expect, test } from 'vitest';
import { queryBodies } from '../../../shared/ledger/items.js';
import { listBatches } from '../../../shared/operations/deliveries/batches.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { OPERATOR } from '../../support/memory/lake.js';
import { contractOf, csv, feed } from './feed.js';

const FOLDER = 'sales/';
const DAY_MS = 24 * 3_600_000;
const contract = (batch: string, write: string) =>
  contractOf(`source: { business_date: '{yyyy}{MM}{dd}', batch: { ${batch} } }`, `write: { mode: ${write} }`);
const day = (n: number, amount: number) => ({
  [`2026100${n}_a.csv`]: csv(10 * n, amount),
  [`2026100${n}_b.csv`]: csv(10 * n + 1, 2 * amount),
});
const listed = (parts: Record<string, string>) => ({ ...parts, list: Object.keys(parts).join('\n') });

describe.each(['append', 'replace_date', 'replace_partitions, partition_by: [id]'])('in %s', (write) => {
  test("today's manifest leaves yesterday's rows, and a restatement corrects only its own day", async () => {
    const lake = await feed(contract('manifest: list', write));
    await lake.send(listed(day(1, 100)), FOLDER);
    await lake.send(listed(day(2, 1)), FOLDER);
    await lake.send(listed({ '20261001_c.csv': csv(10, 50) }), FOLDER);
    expect(await lake.totals()).toEqual([300, 303, 53]);
    await lake.expectTidy();
  });

  test.each([true, false])('a quiet folder gains a day, with no alert (emptied first: %s)', async (isEmptied) => {
    const lake = await feed(contract('settle: 1m', write));
    await lake.send(day(1, 100), FOLDER);
    lake.ctx.clock.advance(DAY_MS);
    if (isEmptied) await lake.remove(Object.keys(day(1, 100)), FOLDER);
    await lake.send(day(2, 1), FOLDER);
    expect(await lake.totals()).toEqual([300, 303]);
    // There the dates of a batch are one file, since they may share a partition.
    if (isEmptied || !write.includes('partition')) expect(await queryBodies(lake.ctx, { hash: 'notices' })).toEqual([]);
    await lake.expectTidy();
  });
});

test('a run of several dates replaces those that it repeats, and is unloaded whole', async () => {
  const lake = await feed(contract('manifest: list', 'append'));
  await lake.send(listed({ ...day(1, 100), ...day(2, 10) }), FOLDER);
  const [part] = await lake.send(listed({ ...day(2, 20), ...day(3, 1) }), FOLDER);
  expect(await unloadDelivery(lake.ctx, 'sales', part.id, OPERATOR)).toMatchObject({ rows: 4, batch: { parts: 4 } });
  expect(await lake.totals()).toEqual([330, 363, 300]);
  await lake.expectTidy();
});

test("two days' copies of a table in one quiet folder are not added up", async () => {
  const lake = await feed(contract('settle: 1m', 'replace_table'));
  await lake.send(day(1, 100), FOLDER);
  lake.ctx.clock.advance(DAY_MS);
  await lake.send(day(2, 1), FOLDER);
  const [held] = await lake.quarantined();
  expect(held.reason).toMatchObject({ code: 'mixed_dates', message: expect.stringContaining('batch.earlier_parts') });
  await lake.apply(contract('settle: 1m, earlier_parts: drop', 'replace_table'));
  await resolveQuarantined(lake.ctx, 'retry', held.id, OPERATOR);
  await lake.settle();
  expect(await lake.totals()).toEqual([300, 3]);
  await lake.expectTidy();
});

test("the same bytes for the next day are that day's table", async () => {
  const lake = await feed(contract('manifest: list', 'replace_table'));
  await lake.send(listed({ '20261001.csv': csv(1, 5) }), FOLDER);
  const [next] = await lake.send(listed({ '20261002.csv': csv(1, 5) }), FOLDER);
  expect(await lake.states(next)).toEqual(['loaded']);
});

test('a manifest may be in UTF-16', async () => {
  const lake = await feed(contract('manifest: list', 'append'));
  const { list, ...parts } = listed(day(1, 100));
  await lake.send({ ...parts, list: Buffer.from(`\ufeff${list}`, 'utf16le') }, FOLDER);
  expect(await lake.totals()).toEqual([300]);
});

test('an absent part is named with the zeros that the others have', async () => {
  const lake = await feed(contract("count: '{n}of{total}'", 'append'));
  await lake.send({ '20261001_01of02.csv': csv(1, 5) }, FOLDER);
  expect((await listBatches(lake.ctx))[0].lacks).toEqual([{ key: 'sales/20261001_02of02.csv', state: 'absent' }]);
});
