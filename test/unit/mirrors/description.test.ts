import { expect, it } from 'vitest';
import { schemaById } from '../../../shared/iceberg/metadata.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { describeTable } from '../../../shared/table/read/describe.js';
import { mirroredLake } from './mirrored-lake.js';

const contract = (table: string, sku: string, extra: string) => `
dataset: stock
${table && `description: ${table}`}
publish: [glue, delta, hudi]
columns:
  - { name: sku, type: string, ${sku && `description: "${sku}"`} }
  - { name: qty, type: int }
  - { name: extra, type: json, may_be_absent: true, ${extra && `description: "${extra}"`} }`;

async function commentsOf(lake) {
  await lake.sync();
  const { metadata } = await loadTable(lake.ctx, 'stock');
  const { description, fields } = await describeTable(lake.ctx, 'stock');
  const shown = [description, ...fields.slice(0, 3).map((field) => field.description)];
  expect(fields.slice(0, 3).map(({ id, type }) => `${id} ${type.kind}`)).toEqual(['1 string', '2 int', '3 json']);
  expect(lake.ctx.glue.entries.size).toBe(3);
  for (const { comment, columns } of lake.ctx.glue.entries.values()) {
    expect([comment, ...columns.slice(0, 3).map((column) => column.comment)]).toEqual(shown);
  }
  return {
    shown,
    iceberg: [
      metadata.properties.comment,
      ...schemaById(metadata)
        .fields.slice(0, 3)
        .map(({ doc }) => doc),
    ],
  };
}

it('carries descriptions to Iceberg and Glue as they are added, changed and removed, and keeps the rows', async () => {
  const lake = await mirroredLake(contract('Stock levels.', 'The article', 'The rest'));
  await lake.load('a', 'A,1');
  expect(await commentsOf(lake)).toEqual({
    shown: ['Stock levels.', 'The article', undefined, 'The rest'],
    iceberg: ['Stock levels.', 'The article', undefined, 'JSON text: The rest'],
  });

  // These words mark a json column, and must not turn a string column into one.
  const changed = contract('Stock at closing.', 'JSON text', 'The rest');
  expect((await lake.apply(changed)).changes.map(({ description }) => description)).toEqual([
    expect.stringContaining('columns.sku.description'),
    expect.stringMatching(/^\w+ description/),
  ]);
  expect((await commentsOf(lake)).shown).toEqual(['Stock at closing.', 'JSON text', undefined, 'The rest']);
  expect(await lake.apply(changed)).toMatchObject({ action: 'unchanged', changes: [] });

  await lake.apply(contract('', '', ''));
  await lake.load('b', 'B,2');
  expect((await commentsOf(lake)).iceberg).toEqual([undefined, undefined, undefined, 'JSON text']);
  expect(await lake.rows()).toEqual(['A,1,', 'B,2,']);
});
