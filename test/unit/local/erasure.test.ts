import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { eraseRows } from '../../../shared/operations/erasure/erase.js';
import { applyTable, stageAnHourAgo } from '../../e2e/harness.js';
import { startTestStack } from '../../support/stack.js';

it("leaves no erased value in the files of the ledger's database", async () => {
  const { context, dir, dispose } = await startTestStack({ pollers: false });
  onTestFinished(dispose);
  // Nothing in it repeats, so compression cannot hide it.
  const value = 'QZXJKVWY';
  const tables = join(dir, 'tables');
  const holders = () => readdirSync(tables).filter((name) => readFileSync(join(tables, name)).includes(value));
  await applyTable(context, 'stock');
  await stageAnHourAgo(context, 'stock/a.csv', `id,name\n${value},1\n`);
  expect(holders()).not.toEqual([]);
  await eraseRows(context, 'stock', { actor: 'tester', where: `name = '${value}'`, now: true });
  expect(holders()).toEqual([]);
});
