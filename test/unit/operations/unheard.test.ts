import { expect, test } from 'vitest';
import { readStatus } from '../../../shared/operations/status/status.js';
import { sweep } from '../../../shared/operations/sweep/sweep.js';
import { memoryLake } from '../../support/memory/lake.js';

test.each([true, false])(
  'a file that no validator takes needs a person until one does (versioned: %s)',
  async (versioned) => {
    const lake = await memoryLake('dataset: stock\ncolumns: [{ name: id, type: int }]', { versioned });
    await lake.announce(await lake.upload('stock/a.csv', 'id\n1\n'));
    for (let run = 0; run < 6; run++) {
      lake.ctx.clock.advance(5 * 60_000);
      await sweep(lake.ctx, lake.deadline());
    }
    const stalls = async () => (await readStatus(lake.ctx)).attention.filter(({ kind }) => kind === 'stalled');
    expect(await stalls()).toMatchObject([
      { dataset: 'stock', summary: expect.stringContaining('No validator has taken stock/a.csv') },
    ]);
    await lake.settle();
    expect([await stalls(), await lake.rows()]).toEqual([[], ['1']]);
  },
);
