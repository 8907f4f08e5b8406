// Has a release fill a data folder with one of everything that it stores.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { DeleteMessageCommand, ReceiveMessageCommand, SendMessageCommand } from '@aws-sdk/client-sqs';
import { invoke } from '../../package/functions.js';
import { startFaultyS3 } from '../../support/faulty-s3.js';
import { freePort } from '../../support/stack.js';
import { sqsOf, stackInfoIn, startCli, startDev, startProcess, type Place } from '../build.js';
import { command } from '../transcript.js';
import { CONTRACTS, FILES, ORDERS_WITH_CHANNEL } from './inputs.js';

export function writeFiles(folder: string, files: Record<string, string | Uint8Array>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** A file's name may end in ~WORD, which tells apart the versions of one key. */
export const keyOf = (file: string) => file.replace(/~\w+$/, '');

export async function fillDataFolder(place: Place) {
  writeFiles(place.cwd, { ...FILES, ...CONTRACTS, 'orders.yaml': ORDERS_WITH_CHANNEL });
  await makeHistory(place);
  await leaveWorkUnfinished(place);
}

async function succeed(cli, ...args: string[]) {
  const { exit, lines } = await command(cli, args);
  if (exit > 1) throw new Error(`lakegate ${args.join(' ')}: ${JSON.stringify(lines)}`);
  return lines[0];
}

async function makeHistory(place: Place) {
  const dev = await startDev(place, ['dev', '--contracts', 'contracts']);
  const run = async (...args: string[]) => succeed(dev, ...args).finally(dev.settle);
  async function drop(file: string, expected = 'loaded') {
    const [{ id, state, reason }] = await run('drop', file, '--key', keyOf(file), '--wait');
    if (state !== expected) throw new Error(`${file} is ${state}, not ${expected}: ${reason?.message}`);
    return id;
  }
  try {
    await drop('orders/2026-10-01.csv');
    await drop('orders/2026-10-02.csv');
    await run('table', 'tag', 'orders', 'audit');
    await drop('orders/2026-10-01.csv~corrected');
    await drop('orders/2026-10-02_copy.csv', 'duplicate');
    await run('contract', 'apply', 'orders.yaml');
    await drop('orders/2026-10-03.csv');
    await run('table', 'unload', 'orders', await drop('orders/2026-10-04.csv'), '--yes', '--reason', 'test data');
    await run('table', 'compact', 'orders');
    await drop('orders/2026-10-05.csv', 'quarantined');
    await drop('orders/2026-10-06.csv', 'quarantined');
    await run('quarantine', 'discard', await drop('orders/undated.csv', 'quarantined'), '--yes', '--reason', 'junk');
    await drop('orders/notes.txt', 'ignored');
    await drop('unknown/a.csv', 'quarantined');
    for (const dataset of ['stock', 'regions', 'prices', 'customers']) {
      await drop(`${dataset}/2026-10-02.csv`);
      await run('table', 'tag', dataset, 'audit');
      await drop(`${dataset}/2026-10-04.csv`);
    }
    await drop('stock/2026-10-04_again.csv');
    await drop('prices/2026-10-05.csv');
    const [{ snapshot_id: last }] = await run('table', 'history', 'prices');
    await run('table', 'rollback', 'prices', '--before', last, '--yes', '--reason', 'wrong currency');
    await drop('types/all.jsonl');
    await drop('visits/loaded.csv');
  } finally {
    await dev.stop();
  }
}

/** On the release's stack with no pollers, so that its validator runs only when it is called here. */
async function leaveWorkUnfinished(place: Place) {
  const { checkout, cwd } = place;
  const tsx = pathToFileURL(createRequire(join(checkout, 'package.json')).resolve('tsx')).href;
  const args = [join(cwd, '.lakegate'), String(await freePort())];
  const stack = startProcess(join(checkout, 'test/support/stack-process.ts'), args, place, {
    execArgv: ['--import', tsx],
  });
  await stack.during((child) => once(child, 'message'));
  const info = stackInfoIn(cwd);
  const [cli, sqs, s3] = [startCli(place), sqsOf(info), await startFaultyS3(info.endpoints.s3)];
  const QueueUrl = info.queues.ingest;
  const drop = (file: string) => succeed(cli, 'drop', file, '--key', file);
  const clock = {
    NODE_OPTIONS: `--import ${new URL('../clock.js', import.meta.url)}`,
    CLOCK_OFFSET_MS: String(Date.parse(place.now) + 600_000 - Date.now()),
  };

  /** Until the queue is empty: each message is then done with, or has run out of receives. */
  async function validate() {
    const receive = { QueueUrl, WaitTimeSeconds: 6, MessageSystemAttributeNames: ['All' as const] };
    for (let message; (message = (await sqs.send(new ReceiveMessageCommand(receive))).Messages?.[0]);) {
      const { MessageId: messageId, ReceiptHandle, Body: body, Attributes: attributes } = message;
      const event = { Records: [{ messageId, receiptHandle: ReceiptHandle, body, attributes }] };
      const bundle = { folder: checkout, handler: 'dist/functions/validate.handler' };
      const faulty = { ...info, endpoints: { ...info.endpoints, s3: s3.endpoint } };
      const { batchItemFailures } = await invoke(process.execPath, bundle, faulty, event, clock);
      if (batchItemFailures.length === 0) await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    }
  }

  try {
    s3.broken.add(`/${info.buckets.raw}/visits/failed.csv`);
    await drop('visits/failed.csv');
    await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: 'not an event' }));
    await drop('visits/staged.csv');
    await drop('accounts/staged.csv');
    await validate();
    await drop('visits/queued.csv');
    // A commit from outside the functions leaves a request on the mirror queue.
    await succeed(cli, 'table', 'rollback', 'regions', '--tag', 'audit', '--yes');
    const states = (await succeed(cli, 'deliveries', 'list', '--dataset', 'visits')).map(({ state }) => state);
    if (states.sort().join() !== 'failed,loaded,staged') throw new Error(`The visits are ${states.join()}.`);
  } finally {
    await Promise.all([cli.stop(), s3.stop(), stack.stop()]);
  }
}
