import { afterAll, beforeAll, expect, test } from 'vitest';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import { lakegate } from '../support/cli.js';
import { startTestStack } from '../support/stack.js';

let stack;
beforeAll(async () => void (stack = await startTestStack({ pollers: false })));
afterAll(() => stack.dispose());

const run = (line: string) => lakegate(line.split(' '), { LAKEGATE_DIR: stack.dir });
const states = async (line: string) =>
  (await run(`${line} --json`)).json().mirrors.map(({ mirror, state }) => `${mirror} ${state}`);

test('table show gives the lag, and table mirror syncs, reports a stop in its status, and restarts', async () => {
  const text = 'dataset: stock\ncolumns: [{ name: sku, type: string }]\npublish: [glue, delta]\n';
  await applyContract(stack.context, { name: 'stock.yaml', text });
  expect((await run('table show stock')).stdout).toMatch(/delta +lagging +1 version, \d+ s/);
  expect(await states('table mirror stock')).toEqual(['hint current', 'glue unavailable', 'delta current']);

  const key = `stock/_delta_log/${'1'.padStart(20, '0')}.json`;
  await stack.context.objects.put({ bucket: stack.info.buckets.lake, key }, Buffer.from('{"commitInfo":{}}'));
  expect(await run('table mirror stock')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/did not write.*lakegate table mirror stock --restart delta/),
  });
  expect(await states('table mirror stock --restart delta --yes')).toContain('delta current');
});
