import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { temporaryFolder } from '../support/stack.js';
import { startDev, type Dev } from './build.js';
import { releases } from './releases.js';
import { answerOf, command, differences, type Transcript } from './transcript.js';

describe.each(releases())('on the data folder of $name, this build', ({ path, json }) => {
  const { now, chapters }: Transcript = json('transcript.json');
  let cwd: string;
  let dev: Dev;

  beforeAll(async () => {
    cwd = temporaryFolder();
    cpSync(path('inputs'), cwd, { recursive: true });
    cpSync(path('data'), join(cwd, '.lakegate'), { recursive: true });
    dev = await startDev({ checkout: process.cwd(), cwd, now });
    await dev.settle();
  });
  afterAll(async () => {
    await dev?.stop();
    rmSync(cwd, { recursive: true });
  });

  // Each chapter starts where the one before it ended, so read the first failure first.
  it.each(Object.entries(chapters))('%s', async (_, steps) => {
    for (const { request, exact, answer } of steps) {
      const today = await answerOf(dev, request, exact);
      expect.soft(differences(answer, today, exact), JSON.stringify(request)).toEqual([]);
    }
  });

  it('rebuilds tables to the same rows after all that operators did, and stops at overwritten files', async () => {
    // The release's raw bucket kept no versions, and `orders` was corrected under the same names.
    const stopped = await command(dev, ['table', 'rebuild', 'orders', '--yes']);
    expect(stopped).toMatchObject({ exit: 1, lines: [{ outcome: 'stopped', stopped_by: ['gone'] }] });
    for (const table of ['regions', 'customers']) {
      const before = await command(dev, ['table', 'read', table]);
      const rebuilt = await command(dev, ['table', 'rebuild', table, '--yes']);
      expect(rebuilt, table).toMatchObject({ exit: 0, lines: [{ outcome: 'swapped' }] });
      expect(await command(dev, ['table', 'read', table]), table).toEqual(before);
    }
    await dev.settle();
    expect(await command(dev, ['verify'])).toMatchObject({ exit: 0 });
  });
});

it('lets an answer gain keys and reword its messages, and nothing else', () => {
  const released = { id: 'a', state: 'loaded', message: 'Old.', list: [{ size: 1 }] };
  const count = (change: object, exact: boolean) => differences(released, { ...released, ...change }, exact).length;
  const bothWays = (change: object) => [count(change, true), count(change, false)];
  expect(bothWays({ added: 1, message: 'New.', list: [{ size: 1, added: 1 }] })).toEqual([0, 0]);
  expect(bothWays({ id: 'b' })).toEqual([1, 0]);
  for (const change of [{ id: undefined }, { id: 1 }, { state: 'done' }, { list: [] }, { list: [{ bytes: 1 }] }]) {
    expect(bothWays(change)).toEqual([1, 1]);
  }
});
