import { expect, it } from 'vitest';
import { tagVersion } from '../../../shared/operations/history/tags.js';
import { deltaActions, hudiSlicesView } from '../../support/mirror-views.js';
import { asReleasedDelta, asReleasedHudi, asReleasedRecord } from '../../support/released-mirrors.js';
import { contract, mirroredLake } from './mirrored-lake.js';

it('says the decimal bounds of a released Delta log again as numbers, once, and carries them into checkpoints', async () => {
  const lake = await mirroredLake(contract('delta').replace('type: int', 'type: "decimal(9,2)"'));
  const version = async () => Number((await lake.status('delta')).head.version);
  const goTo = async (wanted: number) => {
    while ((await version()) < wanted)
      await tagVersion(lake.ctx, 'stock', `t${await version()}`).then(() => lake.sync());
  };
  const bounds = async () => {
    const adds = (await deltaActions(lake.ctx.objects, 'stock')).flatMap(({ add }) => add ?? []);
    return [...new Map(adds.map(({ path, stats }) => [path, JSON.parse(stats).minValues.qty])).values()];
  };
  await lake.load('a', 'A,1.25');
  await lake.sync();
  await goTo(10);
  await asReleasedDelta(lake.ctx, 'stock', ['qty']);
  await asReleasedRecord(lake.ctx, 'stock', 'delta');
  expect(await bounds()).toEqual(['1.25']);
  await lake.sync();
  await lake.sync();
  expect([await version(), await bounds()]).toEqual([11, [1.25]]);
  await goTo(20);
  expect(await bounds()).toEqual([1.25]);
  await lake.expectCurrent(['delta']);
});

it('leaves a released Delta log without decimals as it is', async () => {
  const lake = await mirroredLake(contract('delta'));
  await lake.load('a', 'A,1');
  await lake.sync();
  await asReleasedRecord(lake.ctx, 'stock', 'delta');
  await lake.sync();
  expect((await lake.status('delta')).head.version).toBe('0');
});

it('gives the replaced groups of a released Hudi mirror their empty slices, with no change to the table', async () => {
  const lake = await mirroredLake(contract('hudi'));
  for (const round of [1, 2, 3]) {
    await lake.load('a', `A,${round}`);
    await lake.sync();
  }
  await asReleasedHudi(lake.ctx, 'stock');
  await asReleasedRecord(lake.ctx, 'stock', 'hudi');
  expect((await hudiSlicesView(lake.ctx.objects, 'stock')).files.split(',')).toHaveLength(3);
  await lake.sync();
  await lake.expectCurrent(['hudi']);
  const properties = lake.ctx.objects.peek({ bucket: 'lake', key: '_hudi/stock/.hoodie/hoodie.properties' });
  expect(String(properties)).toContain('drop.partition.columns=false');
  lake.ctx.clock.advance(lake.ctx.settings.graceMs + 1000);
  await lake.sync();
  await lake.expectCurrent(['hudi']);
});
