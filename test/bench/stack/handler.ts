import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { connectionOf, LOCAL_CREDENTIALS } from '../../../apps/local/stack-file.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { dropFile } from '../../../shared/operations/deliveries/drop.js';
import { environmentOf } from '../../../shared/runtime/environment.js';
import { startTestStack, type TestStack } from '../../support/stack.js';
import { contractOf, inputOf } from '../convert/inputs.js';
import { SHAPES } from '../convert/shapes.js';
import { percentile } from './figures.js';
import { countRequests } from './observed-stack.js';

/** The deployable bundle in a process of its own, with the download, the uploads and the ledger that `check` lacks. */
export async function measureHandler(rounds: number, rows: number) {
  const shape = { ...SHAPES.mixed, rows };
  const input = await inputOf(shape);
  const stack = await startTestStack({ pollers: false });
  const runs = [];
  try {
    await applyContract(stack.context, { name: 'orders.yaml', text: contractOf(shape) });
    for (let round = 0; round < rounds; round++) {
      await dropFile(stack.context, `${shape.table}/${round}.csv`, createReadStream(input));
      runs.push(await validateNext(stack));
    }
    const staged = await listDeliveries(stack.context, { states: ['staged'] });
    if (staged.length !== rounds) throw new Error(`${staged.length} of ${rounds} files were staged.`);
  } finally {
    await stack.dispose();
  }
  const median = (figure: string) =>
    percentile(
      runs.map((run) => run[figure]),
      0.5,
    );
  const size = (statSync(input).size / 1e6).toFixed(0);
  console.log(
    `The validate function from a cold start, on ${size} MB of mixed rows, the median of ${rounds} processes`,
  );
  console.log(`  ${median('cpu').toFixed(2)} s of CPU, peak ${median('peakMb').toFixed(0)} MB`);
  console.log(`  ${[...runs[0].requests].map(([operation, count]) => `${count} ${operation}`).join(', ')}`);
}

export async function validateNext({ context: { queues, settings }, info }: TestStack) {
  const [message] = await queues.receive(settings.queues.ingest, { max: 1, waitSeconds: 10, visibilitySeconds: 900 });
  const attributes = { ApproximateReceiveCount: '1', SentTimestamp: String(message.sentAt) };
  const event = {
    Records: [{ messageId: message.id, receiptHandle: message.receipt, body: message.body, attributes }],
  };
  const words = [
    ...['--require', join(import.meta.dirname, '../convert/report-usage.cjs')],
    join(import.meta.dirname, 'invoke-once.js'),
    pathToFileURL('dist/functions/validate.mjs').href,
    JSON.stringify(event),
  ];
  const env = {
    ...environmentOf(connectionOf(info)),
    AWS_ACCESS_KEY_ID: LOCAL_CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: LOCAL_CREDENTIALS.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  let usage;
  const requests = await countRequests(async () => {
    const child = spawn(process.execPath, words, { env, stdio: ['ignore', 'ignore', 'inherit', 'pipe'] });
    const [report, [status]] = await Promise.all([text(child.stdio[3]), once(child, 'exit')]);
    if (status !== 0) throw new Error('The validate function failed.');
    usage = JSON.parse(report);
  });
  return { ...usage, requests };
}
