import { expect, test } from 'vitest';
import { readList } from '../../../apps/cli/actions/deliveries.js';
import { selectQuarantined } from '../../../apps/cli/actions/quarantine.js';
import { memoryLake } from '../../support/memory/lake.js';
import { stock } from '../pipeline/stock.js';

test.each([false, true])('a list tells a mistyped dataset from an empty one (json: %s)', async (json) => {
  const lake = await memoryLake(stock());
  expect((await readList(lake.ctx, { dataset: 'stock' }, { json })).deliveries).toEqual([]);
  await expect(readList(lake.ctx, { dataset: 'stok' }, { json })).rejects.toMatchObject({
    code: 'unknown_dataset',
    message: 'No dataset is named "stok". The datasets are: stock.',
  });
});

test('an action on all held files of a mistyped dataset is refused', async () => {
  const lake = await memoryLake(stock());
  expect(await selectQuarantined(lake.ctx, [], { dataset: 'stock' })).toEqual([]);
  await expect(selectQuarantined(lake.ctx, [], { dataset: 'stok' })).rejects.toMatchObject({ code: 'unknown_dataset' });
});
