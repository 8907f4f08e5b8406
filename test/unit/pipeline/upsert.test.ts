import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { runContest, runSpilledContest, type Contender } from '../../../shared/commit/upsert/contest.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import { memoryLake, patched } from '../../support/memory/lake.js';
import { memoryScratch } from '../../support/memory/scratch.js';

const contract = (write = '') => `dataset: stock
columns:
  - { name: sku, type: string }
  - { name: qty, type: int, required: true }
  - { name: op, type: string }
write: { mode: upsert, key: [sku], delete_when: { column: op, equals: D } ${write} }`;

const csv = (...rows: string[]) => ['sku,qty,op', ...rows].join('\n');

describe('upsert', () => {
  it('inserts, updates and deletes, and a delete needs only its key', async () => {
    const lake = await memoryLake(contract());
    await lake.deliver('stock/1.csv', csv('K1,1,', 'K2,1,', 'K3,1,'));
    await lake.deliver('stock/2.csv', csv('K1,2,U', 'K2,,D', 'K4,2,', 'K9,,D'));
    expect(await lake.rows()).toEqual(['K1,2,U', 'K3,1,', 'K4,2,']);
  });

  it('lets a late file neither overwrite a newer row nor bring back a deleted one', async () => {
    const lake = await memoryLake(contract());
    const older = await lake.upload('stock/1.csv', csv('K1,1,', 'K2,1,', 'K3,1,'));
    await lake.deliver('stock/2.csv', csv('K1,2,', 'K2,,D'));
    await lake.process(older);
    expect(await lake.rows()).toEqual(['K1,2,', 'K3,1,']);
    await lake.deliver('stock/3.csv', csv('K2,3,'));
    expect(await lake.rows()).toEqual(['K1,2,', 'K2,3,', 'K3,1,']);
  });

  it('holds a file that repeats a key, unless order_by chooses', async () => {
    const file = csv('K1,5,', 'K1,7,', 'K1,6,');
    const lake = await memoryLake(contract());
    expect((await lake.deliver('stock/1.csv', file)).reason?.message).toContain('order_by');
    await lake.apply(contract(', order_by: qty'));
    await lake.deliver('stock/2.csv', file);
    await lake.deliver('stock/3.csv', csv('K1,3,', 'K1,4,D'));
    expect(await lake.rows()).toEqual(['K1,7,']);
  });

  it('keeps a key deleted from a late file after order_by is added', async () => {
    const lake = await memoryLake(contract());
    const older = await lake.upload('stock/1.csv', csv('K1,1,'));
    await lake.deliver('stock/2.csv', csv('K1,5,D'));
    await lake.apply(contract(', order_by: qty'));
    await lake.process(older);
    expect(await lake.rows()).toEqual([]);
    await lake.deliver('stock/3.csv', csv('K1,6,'));
    expect(await lake.rows()).toEqual(['K1,6,']);
  });

  it('refuses a delete that has no order_by value, which could never win', async () => {
    const lake = await memoryLake(contract(', order_by: qty'));
    expect((await lake.deliver('stock/1.csv', csv('K1,,D'))).state).toBe('quarantined');
  });

  it('moves a row between partitions', async () => {
    const lake = await memoryLake(contract(', partition_by: [qty]'));
    await lake.deliver('stock/1.csv', csv('K1,1,', 'K2,1,'));
    await lake.deliver('stock/2.csv', csv('K1,2,'));
    expect(await lake.rows()).toEqual(['K1,2,', 'K2,1,']);
  });

  it('reads only files whose bounds admit a key, and rewrites only those that hold one', async () => {
    const lake = await memoryLake(contract());
    for (const [at, rows] of [
      ['A1,1,', 'A9,1,'],
      ['M1,1,', 'M9,1,'],
      ['X1,1,', 'X9,1,'],
    ].entries()) {
      await lake.deliver(`stock/${at}.csv`, csv(...rows));
    }
    const locations = async () => (await scanTable(lake.ctx, 'stock')).files.map(({ location }) => location);
    const before = await locations();
    await lake.stage(await lake.upload('stock/9.csv', csv('M5,2,', 'X1,2,')));
    const read = new Set<string>();
    await lake.commit(
      patched(lake.ctx, 'objects', 'get', (real, ref: { bucket: string; key: string }, range) => {
        read.add(`s3://lake/${ref.key}`);
        return real(ref, range);
      }),
    );
    const after = await locations();
    expect(before.map((location) => read.has(location))).toEqual([false, true, true]);
    expect(before.map((location) => after.includes(location))).toEqual([true, true, false]);
  });
});

it("a contest brings each key's standing row together with the best of each turn, in memory and on disk", async () => {
  const key = fc.integer({ min: 0, max: 40 }).map(String);
  const version = fc.bigInt({ min: -2n, max: 2n });
  // Either every row of a delivery has an order_by value, or none has.
  const incomingRows = fc.oneof(
    fc.array(fc.tuple(key, version), { size: 'medium' }),
    fc.array(fc.tuple(key, fc.constant(null)), { size: 'medium' }),
  );
  const standingKeys = fc.uniqueArray(key, { size: 'medium' });
  const property = fc.asyncProperty(incomingRows, standingKeys, fc.nat(5), async (ours, theirs, shares) => {
    const incoming = ours.map(([name, orderBy], row): Contender => [name, orderBy, row, Math.floor(row / 30), row]);
    const standing = theirs.map((name, row): Contender => [name, null, 0, 99, row]);
    const [lost, met] = [[], []];
    const once = async function* (batch: Contender[]) {
      yield batch;
    };
    const options = {
      incoming: once(incoming),
      standing: () => once(standing),
      turnOf: (source: number) => source,
      lose: (_: number, row: number) => void lost.push(row),
      meet: (holder, challengers) => void met.push([holder, ...challengers].join('|')),
    };
    await (shares === 0 ? runContest(options) : runSpilledContest(options, memoryScratch(), shares));
    const outranks = (b: Contender, a: Contender) => (a[1] === b[1] ? b[2] > a[2] : b[1] > a[1]);
    const isBeaten = (a: Contender) => incoming.some((b) => a[0] === b[0] && a[3] === b[3] && outranks(b, a));
    expect(lost.sort()).toEqual(
      incoming
        .filter(isBeaten)
        .map((each) => each[4])
        .sort(),
    );
    const meeting = (name: string) =>
      [standing.find(([own]) => own === name), ...incoming.filter((each) => each[0] === name && !isBeaten(each))].join(
        '|',
      );
    expect(met.sort()).toEqual([...new Set([...incoming, ...standing].map(([name]) => name))].map(meeting).sort());
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});
