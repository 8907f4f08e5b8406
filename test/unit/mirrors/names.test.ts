import { describe, expect, it } from 'vitest';
import { readRecord, storeRecord } from '../../../shared/mirrors/common/records.js';
import { removeMirror, restartMirror } from '../../../shared/mirrors/operate.js';
import { mirrorStatuses } from '../../../shared/mirrors/status.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { rebuildTable } from '../../../shared/operations/rebuild/rebuild.js';
import { readPointer } from '../../../shared/table/catalog.js';
import { OPERATOR } from '../../support/memory/lake.js';
import { contract, mirroredLake } from './mirrored-lake.js';

const NOTE = '  - { name: note, type: string }';

async function catalogs() {
  const { ctx, deadline } = await mirroredLake(contract(''));
  const { entries } = ctx.glue;
  const self = {
    ctx,
    entries,
    deadline,
    apply: (dataset: string, publish = 'glue, delta, s3tables', columns = '') =>
      applyContract(ctx, { name: 'c.yaml', text: contract(publish, columns).replace('stock', dataset) }),
    sync: async (dataset: string) => (await syncMirrors(ctx, dataset, deadline())).map(({ state }) => state).join(),
    names: async (dataset: string) => (await mirrorStatuses(ctx, dataset)).flatMap(({ name }) => name ?? []),
    async expectPointers(dataset: string, ...names: string[]) {
      const { location } = await readPointer(ctx, dataset);
      for (const name of names) expect(entries.get(`iceberg.${name}`).parameters.metadata_location).toBe(location);
    },
    /** Leaves its entries and its record as release 1 did. */
    async release(dataset: string) {
      await self.apply(dataset, 'glue, delta');
      await self.sync(dataset);
      const record = await readRecord(ctx, dataset, 'glue');
      for (const format of ['iceberg', 'delta']) {
        const entry = entries.get(`${format}.${record.head.name}`);
        entries.delete(`${format}.${record.head.name}`);
        entries.set(`${format}.${dataset}`, entry);
      }
      await storeRecord(ctx, dataset, { ...record, head: { ...record.head, name: undefined } });
    },
  };
  return self;
}

it('gives both catalogs a name without hyphens, and says so at apply', async () => {
  const lake = await catalogs();
  expect((await lake.apply('uk-stock_')).warnings).toEqual(
    expect.arrayContaining([
      'In Glue the table is named uk_stock_, since its engines take no hyphen.',
      'In S3 Tables the table is named uk_stock, since its engines take no hyphen.',
    ]),
  );
  await lake.sync('uk-stock_');
  expect([...lake.entries.keys()].sort()).toEqual(['delta.uk_stock_', 'iceberg.uk_stock_']);
  expect([...lake.ctx.tableBucket.tables.keys()]).toEqual(['uk_stock']);
});

describe('two datasets whose names come to the same', () => {
  it('leave that name to the one that has it already, and refuse the other', async () => {
    const lake = await catalogs();
    await lake.apply('uk-stock');
    await lake.sync('uk-stock');
    await expect(lake.apply('uk_stock')).rejects.toThrow(
      'In Glue, uk_stock is already the name of the dataset uk-stock',
    );
    await lake.apply('uk_stock', 'delta');
    await expect(lake.apply('uk_stock', 's3tables')).rejects.toThrow('take s3tables out of publish');
    const rebuilt = { name: 'c.yaml', text: contract('s3tables').replace('stock', 'uk_stock') };
    await expect(rebuildTable(lake.ctx, 'uk_stock', { ...OPERATOR, contract: rebuilt })).rejects.toThrow(
      'take s3tables out of publish',
    );
    await lake.apply('uk-stock', undefined, NOTE);
    await lake.sync('uk-stock');
    expect(await lake.names('uk-stock')).toEqual(['uk_stock', 'uk_stock']);
  });

  it('give the one that is respelt a suffix', async () => {
    const lake = await catalogs();
    await lake.apply('uk_stock');
    const { warnings } = await lake.apply('uk-stock');
    for (const dataset of ['uk-stock', 'uk_stock']) expect(await lake.sync(dataset)).not.toContain('stopped');
    const [name, inBucket] = await lake.names('uk-stock');
    expect([name, inBucket]).toEqual([expect.stringMatching(/^uk_stock_[0-9a-f]{6}$/), name]);
    expect(warnings.join()).toContain(`named ${name},`);
    await lake.expectPointers('uk-stock', name);
    await lake.expectPointers('uk_stock', 'uk_stock');
  });
});

describe("release 1's entries with a hyphen", () => {
  it('get others beside them with no change to the table, stay current, and are removed with them', async () => {
    const lake = await catalogs();
    await lake.release('uk-stock');
    await lake.sync('uk-stock');
    await lake.expectPointers('uk-stock', 'uk-stock', 'uk_stock');
    await lake.apply('uk-stock', 'glue, delta', NOTE);
    await lake.sync('uk-stock');
    await lake.expectPointers('uk-stock', 'uk-stock', 'uk_stock');
    expect([...lake.entries.values()].map(({ columns }) => columns[2].name)).toEqual(Array(4).fill('note'));
    await lake.apply('uk-stock', 'delta');
    await removeMirror(lake.ctx, 'uk-stock', 'glue', lake.deadline());
    expect(lake.entries.size).toBe(0);
  });

  it.each(['iceberg', 'delta'])('may be deleted, and cost nobody their %s entry of the new name', async (format) => {
    const lake = await catalogs();
    await lake.release('uk-stock');
    const theirs = { location: 's3://other', columns: [], parameters: {}, versionId: '7' };
    lake.entries.set(`${format}.uk_stock`, theirs);
    await lake.sync('uk-stock');
    lake.entries.delete('iceberg.uk-stock');
    await lake.apply('uk-stock', 'glue, delta', NOTE);
    expect(await lake.sync('uk-stock')).toBe('current,current,current');
    await lake.expectPointers('uk-stock', ...(await lake.names('uk-stock')));
    expect([lake.entries.get(`${format}.uk_stock`), lake.entries.has('iceberg.uk-stock')]).toEqual([theirs, false]);
  });

  it('stop the mirror when an engine commits to them, until a restart', async () => {
    const lake = await catalogs();
    await lake.release('uk-stock');
    await lake.sync('uk-stock');
    lake.entries.get('iceberg.uk-stock').parameters.metadata_location = 's3://theirs';
    expect(await lake.sync('uk-stock')).toContain('stopped');
    await restartMirror(lake.ctx, 'uk-stock', 'glue', lake.deadline());
    expect(await lake.sync('uk-stock')).not.toContain('stopped');
    await lake.expectPointers('uk-stock', 'uk-stock', 'uk_stock');
  });
});
