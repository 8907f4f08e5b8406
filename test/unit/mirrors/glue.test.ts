import { expect, it } from 'vitest';
import { describeStack } from '../../../apps/local/resources.js';
import { connectionOf } from '../../../apps/local/stack-file.js';
import { withGlue } from '../../../shared/runtime/glue.js';
import { readPointer } from '../../../shared/table/catalog.js';
import { memoryContext } from '../../support/memory/context.js';
import { contract, gated, mirroredLake } from './mirrored-lake.js';

it('keeps the pointer and the columns of each entry current, and rewrites only what changed', async () => {
  const lake = await mirroredLake();
  const { entries } = lake.ctx.glue;
  const versions = () => ['iceberg', 'delta', 'hudi'].map((format) => entries.get(`${format}.stock`).versionId);
  await lake.sync();
  await lake.load('a', 'A,1');
  await lake.sync();
  expect(versions()).toEqual(['1', '0', '0']);
  await lake.apply(contract(undefined, '  - { name: Seen, type: timestamptz }\n  - { name: big, type: long }'));
  await lake.sync();
  expect(versions()).toEqual(['2', '1', '1']);
  const { location } = await readPointer(lake.ctx, 'stock');
  expect(entries.get('iceberg.stock').parameters).toMatchObject({ table_type: 'ICEBERG', metadata_location: location });
  for (const { columns } of entries.values()) {
    expect(columns.slice(0, 4).map(({ name, type }) => `${name} ${type}`)).toEqual([
      'sku string',
      'qty int',
      'seen timestamp',
      'big bigint',
    ]);
  }
  expect([entries.get('delta.stock').location, entries.get('hudi.stock').location]).toEqual([
    's3://lake/stock',
    's3://lake/_hudi/stock',
  ]);
});

it('does not write over a commit that lands between its read and its write', async () => {
  const lake = await mirroredLake(contract('glue'));
  await lake.sync();
  await lake.load('a', 'A,1');
  const { glue } = lake.ctx;
  const name = { format: 'iceberg', table: 'stock' } as const;
  const theirs = { location: 's3://lake/stock', columns: [], parameters: { metadata_location: 'theirs' } };
  await lake.sync(
    gated(lake.ctx, async (send, call) => (call === 'glue.put' && (await glue.put(name, theirs, '0')), send())),
  );
  expect((await lake.sync()).glue).toBe('stopped');
  expect((await glue.get(name)).parameters.metadata_location).toBe('theirs');
});

it('gives a local stack no Glue, whatever database the template names', () => {
  const local = { ...connectionOf(describeStack(20000, 'test')), glueDatabase: 'lakegate_local' };
  expect(withGlue(memoryContext(), local).glue).toBeUndefined();
  expect(
    withGlue(memoryContext(), { ...local, endpoints: { ...local.endpoints, glue: local.endpoints.s3 } }).glue,
  ).toBeDefined();
});
