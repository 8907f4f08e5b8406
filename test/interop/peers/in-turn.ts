// Runs the real handlers one invocation at a time, for services that cannot be trusted with races.
import { FUNCTIONS } from '../../../apps/local/resources.js';
import { inProcessRunner } from '../../../apps/local/runner.js';
import type { Context } from '../../../shared/ledger/context.js';

/** Invokes the functions until no message is visible on their queues. `ctx` polls, as the Lambda service does. */
export async function runFunctions(ctx: Context, contextOf: (name: string) => Context = () => ctx) {
  let received;
  do {
    received = 0;
    for (const name of Object.keys(FUNCTIONS)) received += await invokeOnce(ctx, name, contextOf(name));
  } while (received > 0);
}

/** A context in which the functions run whenever a caller waits, as `awaitDrop` does. */
export function withFunctionsInTurn(ctx: Context): Context {
  const sleep = (milliseconds: number) => runFunctions(ctx).then(() => ctx.clock.sleep(milliseconds));
  return { ...ctx, clock: { ...ctx.clock, sleep } };
}

async function invokeOnce(ctx: Context, name: string, own: Context) {
  const { queue, batchSize, timeoutSeconds } = FUNCTIONS[name];
  const url = ctx.settings.queues[queue];
  const messages = await ctx.queues.receive(url, { max: batchSize, visibilitySeconds: timeoutSeconds, waitSeconds: 0 });
  if (messages.length === 0) return 0;
  const Records = messages.map(({ id, receipt, body, receiveCount, sentAt }) => ({
    messageId: id,
    receiptHandle: receipt,
    body,
    attributes: { ApproximateReceiveCount: String(receiveCount), SentTimestamp: String(sentAt) },
  }));
  const { batchItemFailures } = await inProcessRunner(own).invoke(name, { Records });
  for (const { id, receipt } of messages) {
    if (!batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === id)) await ctx.queues.delete(url, receipt);
  }
  return messages.length;
}
