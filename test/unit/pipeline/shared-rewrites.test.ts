import fc from 'fast-check';
import { expect, it } from 'vitest';
import { memoryLake, patched } from '../../support/memory/lake.js';
import { stockLake } from '../upkeep/lake.js';
import { csv } from './stock.js';

it.each([
  ['upserts', 'write: { mode: upsert, key: [sku] }', 'g'],
  ['corrections', 'write: { resend: replace }', 'f'],
])('%s that share a commit search a file once and rewrite it once', async (_, rules, prefix) => {
  const lake = await stockLake(['K0,0', 'K1,0', 'K2,0', 'K3,0', 'K4,0'], rules);
  await lake.compact();
  const [{ location }] = await lake.files();
  for (const n of [0, 1, 2, 3]) await lake.stage(await lake.upload(`stock/${prefix}${n}.csv`, csv(`K${n},1`)));
  const before = await lake.keys('data/');
  let reads = 0;
  await lake.commit(
    patched(lake.ctx, 'objects', 'get', (real, ref: { key: string }, range) => {
      if (location.endsWith(ref.key)) reads++;
      return real(ref, range);
    }),
  );
  expect([reads, (await lake.keys('data/')).length - before.length]).toEqual([2, 1]);
  expect(await lake.rows()).toEqual(['K0,1', 'K1,1', 'K2,1', 'K3,1', 'K4,0']);
});

it.each([
  ['upserts', 'mode: upsert, key: [sku]', 'g'],
  ['corrections', 'resend: replace', 'f'],
])('%s that are planned again for lack of time take only their own rows', async (_, rules, prefix) => {
  const lake = await stockLake([], `write: { ${rules}, partition_by: [qty] }`);
  const partitionOf = (n: number) => n % 4;
  const numbers = [0, 1, 2, 3, 4, 5, 6, 7];
  for (const n of numbers) await lake.load(`f${n}`, `K${n},${partitionOf(n)}`);
  for (const n of [0, 1, 2, 3]) await lake.load(`stays${n}`, `S${n},${n}`);
  await lake.compact();
  for (const n of numbers) await lake.stage(await lake.upload(`stock/${prefix}${n}.csv`, csv(`K${n},9`)));
  const before = (await lake.snapshots()).length;
  await lake.settle(
    patched(lake.ctx, 'objects', 'upload', (real, address) => {
      lake.ctx.clock.advance(61_000);
      return real(address);
    }),
  );
  const snapshots = (await lake.snapshots()).slice(before);
  expect(snapshots.length).toBeGreaterThan(1);
  for (const snapshot of snapshots) {
    const rows = await lake.rows({ snapshot: snapshot['snapshot-id'] });
    const changed = rows.filter((row) => row.endsWith(',9')).length;
    expect(rows.slice(0, -4)).toEqual(numbers.map((n) => `K${n},${n < changed ? 9 : partitionOf(n)}`));
  }
  expect((await lake.rows()).slice(0, -4)).toEqual(numbers.map((n) => `K${n},9`));
});

it('upserts and full loads that share a commit give the rows that they would one by one', async () => {
  const contract = (deletes: string, orderBy: boolean) => `dataset: stock
sources: [{ name: full, match: stock/full*, full: true, fields: "_{shop}_" }, { name: cdc, match: stock/cdc*, fields: "_{shop}_" }]
columns: [{ name: sku, type: int }, { name: qty, type: int }, { name: op, type: string }]
write: { mode: upsert, key: [sku], scope: [shop], delete_when: { column: op, equals: D }, deletes: ${deletes}${orderBy ? ', order_by: qty' : ''} }`;
  const row = fc.tuple(fc.nat(6), fc.nat(2), fc.constantFrom('U', 'U', 'D'));
  const file = fc.record({
    kind: fc.constantFrom('cdc', 'cdc', 'full'),
    shop: fc.constantFrom('a', 'a', 'b'),
    rows: fc.uniqueArray(row, { minLength: 1, maxLength: 5, selector: ([sku]) => sku }),
    round: fc.nat(2),
  });
  const files = fc.array(file, { minLength: 9, maxLength: 9 });
  const mode = fc.constantFrom('copy_on_write', 'merge_on_read');
  const property = fc.asyncProperty(files, mode, fc.boolean(), async (files, deletes, orderBy) => {
    const outcomes = [];
    for (const isShared of [true, false]) {
      const lake = await memoryLake(contract(deletes, orderBy));
      const uploads = [];
      for (const [at, { kind, shop, rows }] of files.entries()) {
        uploads.push(
          await lake.upload(`stock/${kind}_${shop}_${'abcdefghi'[at]}.csv`, ['sku,qty,op', ...rows].join('\n')),
        );
      }
      const versions = [];
      for (const round of [0, 1, 2]) {
        const group = uploads.filter((_, at) => files[at].round === round);
        await (isShared ? lake.stage(...group).then(() => lake.settle()) : lake.process(...group));
        versions.push(await lake.rows({ lineage: true }));
      }
      expect(await lake.states(...uploads)).not.toContain('quarantined');
      outcomes.push(versions);
    }
    expect(outcomes[0]).toEqual(outcomes[1]);
  });
  await fc.assert(property, { seed: 1, numRuns: 6 });
});
