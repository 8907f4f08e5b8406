import { expect, it } from 'vitest';
import { memoryLake, patched } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

async function backlog(files: number, waitedMs: number) {
  const lake = await memoryLake(stock());
  await lake.apply(stock().replace('dataset: stock', 'dataset: other'));
  const uploads = [await lake.upload('other/a.csv', csv('K,1'))];
  for (let n = 1; n < files; n++) uploads.push(await lake.upload(`stock/${n}.csv`, csv(`K${n},1`)));
  await lake.announce(...uploads);
  lake.ctx.clock.advance(waitedMs);
  const groups: Record<string, string[]> = { ingest: [], 'wake-up': [] };
  await lake.settle(
    patched(
      lake.ctx,
      'queues',
      'send',
      (real, queue, bodies, group) => (groups[queue]?.push(group), real(queue, bodies)),
    ),
  );
  expect(new Set(await lake.states(...uploads))).toEqual(new Set(['loaded']));
  return groups;
}

it("sends each event of a backlog back once, in its dataset's message group", async () => {
  const expected = ['other', ...Array(21).fill('stock')];
  expect(await backlog(22, 5000)).toEqual({ ingest: expected, 'wake-up': expected });
});

it('sends none back from a short queue', async () => expect((await backlog(3, 5000)).ingest).toEqual([]));
