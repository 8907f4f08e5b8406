import { describe, expect, test } from 'vitest';
import { parseContract } from '../../../shared/contract/parse.js';
import { Calendar } from '../../../shared/ledger/dates/calendar.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { listQuarantine } from '../../../shared/operations/deliveries/quarantine.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { memoryLake, OPERATOR, patched, type MemoryLake } from '../../support/memory/lake.js';
import { csv, stock } from '../pipeline/stock.js';

describe('deadlines', () => {
  const deadlines = (expectation: string, dates: string[], pattern = '{yyyy}-{MM}-{dd}') => {
    const text = `${stock(`expect: { ${expectation} }`)}\nsource: { business_date: "${pattern}" }`;
    const calendar = new Calendar(parseContract(text, 'c.yaml'), 0);
    return dates.map((date) => calendar.deadlineOf(date)).map((at) => at && new Date(at).toISOString().slice(5, 16));
  };

  test('follow the clocks, also at a time that they skip or repeat', () => {
    const dates = ['2026-03-28', '2026-03-29', '2026-03-30', '2026-10-25', '2026-10-26'];
    expect(deadlines('by: "02:30", timezone: Europe/Berlin', dates)).toEqual([
      '03-28T01:30',
      '03-29T01:30',
      '03-30T00:30',
      '10-25T00:30',
      '10-26T01:30',
    ]);
    expect(deadlines('by: "06:00", timezone: Pacific/Auckland', ['2026-01-02'])).toEqual(['01-01T17:00']);
  });

  test('with a lag, skip weekends and holidays', () => {
    const rule = 'by: "06:00", days: [mon, tue, wed, thu, fri], except: [2026-12-25], lag_days: 1';
    const dates = ['2026-12-23', '2026-12-24', '2026-12-25', '2026-12-26'];
    expect(deadlines(rule, dates)).toEqual(['12-24T06:00', '12-28T06:00', undefined, undefined]);
  });

  test('of monthly files come once a month', () => {
    const dates = ['2026-10-01', '2026-10-02'];
    expect(deadlines('by: "06:00", lag_days: 35', dates, '{yyyy}-{MM}')).toEqual(['11-05T06:00', undefined]);
  });

  test('cannot lag without a business date', () => {
    expect(() => parseContract(stock('expect: { by: "06:00", lag_days: 1 }'), 'c.yaml')).toThrow(
      /line 6: expect.lag_days counts from the business date/,
    );
  });
});

// A lake is created on Thursday 2026-10-08, at 06:00 UTC.
const goTo = ({ ctx }: MemoryLake, time: string) => ctx.clock.advance(Date.parse(`2026-10-${time}Z`) - ctx.clock.now());

async function summary({ ctx, deadline }: MemoryLake, days = 7) {
  await syncMirrors(ctx, 'stock', deadline());
  const { datasets, attention } = await readStatus(ctx, { days });
  const shown = [...datasets[0].earlier, ...datasets[0].days].filter(({ state }) => state !== 'none');
  return {
    days: shown.map(({ date, state, rows }) => `${date.slice(8)} ${state} ${rows}`),
    attention: attention.map(({ kind, date, command }) => `${kind} ${date?.slice(8)}: ${command}`),
  };
}

test('a date goes from not due to late to missing, and none is owed from before the dataset', async () => {
  const lake = await memoryLake(stock('expect: { by: "09:00", days: [mon, thu, fri] }', { dated: true }));
  expect(await summary(lake)).toEqual({ days: ['08 not_due 0'], attention: [] });
  goTo(lake, '09T09:00');
  const next = 'deliveries list --dataset stock';
  expect(await summary(lake)).toEqual({
    days: ['08 missing 0', '09 late 0'],
    attention: [`missing 08: ${next}`, `late 09: ${next}`],
  });
  await lake.deliver('stock/2026-10-08.csv', csv('a,1', 'b,2'));
  await lake.stage(await lake.upload('stock/2026-10-09.csv', csv('c,1')));
  expect(await summary(lake)).toEqual({ days: ['08 loaded 2', '09 loading 0'], attention: [] });
});

test('a quarantined or unloaded file is not a delivery, nor is the one that it had replaced', async () => {
  const lake = await memoryLake(stock('expect: { by: "07:00" }', { dated: true }));
  goTo(lake, '09T08:00');
  await lake.deliver('stock/2026-10-08.csv', csv('a,1'));
  const correction = await lake.deliver('stock/2026-10-08.csv', csv('a,2'));
  await unloadDelivery(lake.ctx, 'stock', correction.id, OPERATOR);
  const bad = await lake.deliver('stock/2026-10-09.csv', csv('a,x', ',1'));
  expect(await summary(lake)).toEqual({
    days: ['08 missing 0', '09 held 0'],
    attention: [`quarantined 09: quarantine show ${bad.id.slice(0, 8)}`, 'missing 08: deliveries list --dataset stock'],
  });
  for (const rule of ['invalid_value', 'required']) expect(await listQuarantine(lake.ctx, { rule })).toEqual([bad]);
  expect(await listQuarantine(lake.ctx, { rule: 'min' })).toEqual([]);
});

test('without a business date the local day of arrival counts, and the next file closes a gap', async () => {
  const lake = await memoryLake(
    stock('write: { mode: replace_table }\nexpect: { by: "22:00", timezone: America/New_York }'),
  );
  goTo(lake, '09T01:00');
  await lake.deliver('stock/all.csv', csv('a,1'));
  goTo(lake, '10T03:00');
  expect((await summary(lake)).attention).toEqual(['late 09: deliveries list --dataset stock']);
  goTo(lake, '11T03:59');
  await lake.deliver('stock/all.csv', csv('a,1', 'b,2'));
  goTo(lake, '11T04:01');
  await lake.deliver('stock/all.csv', csv('a,1', 'b,2'));
  expect(await summary(lake)).toEqual({
    days: ['08 loaded 1', '09 missing 0', '10 loaded 2', '11 loaded 2'],
    attention: [],
  });
});

test('a date before the window is shown if it fell due within it, or was the last to have a file', async () => {
  const lake = await memoryLake(stock('expect: { by: "07:00", lag_days: 3 }', { dated: true }));
  await lake.deliver('stock/2026-09-01.csv', csv('a,1'));
  goTo(lake, '08T08:00');
  expect((await summary(lake, 1)).days).toEqual(['01 loaded 1', '05 late 0', '08 not_due 0']);
});

test('a mirror needs a person only once it is far behind', async () => {
  const lake = await memoryLake(stock());
  const kinds = async () => (await readStatus(lake.ctx)).attention.map(({ kind }) => kind);
  expect(await kinds()).toEqual([]);
  goTo(lake, '08T06:15');
  expect(await kinds()).toEqual(['mirror_behind']);
});

test('reads no date from before a feed without business dates was due, and every date since', async () => {
  const { ctx } = await memoryLake(stock('expect: { by: "09:00", days: [mon, tue, wed, thu, fri, sat, sun] }'));
  let keys = 0;
  const counting = patched(
    ctx,
    'items',
    'getMany',
    (real, table, asked) => ((keys += asked.length), real(table, asked)),
  );
  await readStatus(counting);
  expect(keys).toBeLessThan(92);
  ctx.clock.advance(20 * 86_400_000);
  expect((await readStatus(ctx)).datasets[0].gaps.days).toHaveLength(20);
});
