// An erasure rewrites old snapshots and cuts the Delta log short, which nothing else does.
import { expect, it, onTestFinished } from 'vitest';
import { NO_DEADLINE } from '../../shared/ledger/context.js';
import { syncMirrors } from '../../shared/mirrors/sync.js';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import { awaitDrop, dropFile } from '../../shared/operations/deliveries/drop.js';
import { eraseRows } from '../../shared/operations/erasure/erase.js';
import { WAIT } from '../e2e/harness.js';
import { chunksOf } from '../support/bytes.js';
import { startTestStack } from '../support/stack.js';
import { startDelta } from './peers/delta.js';
import { dynamoDbCatalog, startPyiceberg } from './peers/pyiceberg.js';

const CONTRACT = `
dataset: people
columns: [{ name: id, type: int }, { name: email, type: string, protect: hash }, { name: region, type: string }]
write: { resend: replace, partition_by: [region] }
publish: [delta]`;

it('pyiceberg reads every version without the erased rows, and deltalake the latest', async () => {
  const stack = await startTestStack({ schedules: false });
  onTestFinished(stack.dispose);
  const ctx = stack.context;
  const pyiceberg = await startPyiceberg(stack.info);
  onTestFinished(pyiceberg.stop);
  const delta = await startDelta(stack.info, async () => undefined);
  onTestFinished(delta.stop);
  const iceberg = await pyiceberg.connect(dynamoDbCatalog(stack.info));
  const load = async (file: string, ...rows: string[]) => {
    const drop = await dropFile(ctx, `people/${file}.csv`, chunksOf(['id,email,region', ...rows].join('\n')));
    const { snapshotId } = await awaitDrop(ctx, drop, WAIT);
    await syncMirrors(ctx, 'people', NO_DEADLINE);
    return snapshotId;
  };
  const expectIds = async (readers, ids: number[], snapshot?: number) => {
    for (const { name, read } of readers) {
      expect((await read('people', { snapshot })).map(({ id }) => id).sort(), name).toEqual(ids);
    }
  };

  await applyContract(ctx, { name: 'people.yaml', text: CONTRACT });
  const first = await load('a', '1,ann,north', '2,bob,north', '3,ann,south');
  const second = await load('a', '4,ann,north', '5,bob,north');
  await load('b', '6,cat,east');
  await eraseRows(ctx, 'people', { actor: 'tester', where: "email = 'ann'", now: true });
  await expectIds([iceberg], [2], first);
  await expectIds([iceberg], [5], second);
  await expectIds([iceberg, ...delta.readers], [5, 6]);

  // Past the log's next checkpoint, which is replayed from the cut.
  for (let amount = 0; amount < 8; amount++) await load('b', '7,ann,east', `${8 + (amount % 2)},cat,east`);
  await expectIds([iceberg, ...delta.readers], [5, 9]);
});
