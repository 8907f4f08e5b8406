import { expect, it } from 'vitest';
import { eraseRows } from '../../../shared/operations/erasure/erase.js';
import { memoryLake, OPERATOR } from '../../support/memory/lake.js';
import { placesWith } from '../../support/stored-text.js';

it('erases at once from a table so wide that its staged documents are of version 2', async () => {
  const names = Array.from({ length: 40 }, (_, n) => `c${n}`);
  const columns = names.map((name) => `{ name: ${name}, type: string }`).join(', ');
  const lake = await memoryLake(`dataset: wide\ncolumns: [${columns}]`);
  const rowOf = (person: string) => names.map(() => person).join();
  await lake.deliver('wide/a.csv', [names.join(), rowOf('ann-lee'), rowOf('bob-roy')].join('\n'));
  await eraseRows(lake.ctx, 'wide', { ...OPERATOR, where: "c0 = 'ann-lee'", now: true });
  expect(await lake.rows()).toEqual([rowOf('bob-roy')]);
  expect(await placesWith(['ann-lee'], lake.ctx)).toEqual([]);
  expect((await lake.ctx.objects.list('lake', 'wide/staged/', {})).objects).toEqual([]);
});
