// The drill stands in for Lambda's event sources, so that it can choose which invocation runs in the doomed process.
import { wakeUpConsumer } from '../../../shared/commit/consume.js';
import { InfraError } from '../../../shared/core/errors.js';
import type { QueueMessage } from '../../../shared/core/ports/queues.js';
import { consumeArrivals } from '../../../shared/ingest/consume.js';
import type { Context } from '../../../shared/ledger/context.js';
import type { MessageOutcome } from '../../../shared/ledger/messages.js';
import { newColumnProblem } from '../../../shared/mirrors/refusals.js';
import { FUNCTIONS, QUEUES } from '../../local/resources.js';

const CONSUMERS = { validate: consumeArrivals, commit: wakeUpConsumer(newColumnProblem) };

export type DrilledFunction = keyof typeof CONSUMERS;

export function queueOf(ctx: Context, name: DrilledFunction): string {
  return ctx.settings.queues[FUNCTIONS[name].queue];
}

export async function nextMessage(ctx: Context, name: DrilledFunction): Promise<QueueMessage | undefined> {
  const { visibilitySeconds } = QUEUES[FUNCTIONS[name].queue];
  return (await ctx.queues.receive(queueOf(ctx, name), { max: 1, visibilitySeconds, waitSeconds: 0 })).at(0);
}

export async function invoke(ctx: Context, name: DrilledFunction, message: QueueMessage): Promise<MessageOutcome> {
  const deadline = { at: ctx.clock.now() + FUNCTIONS[name].timeoutSeconds * 1000 };
  return (await CONSUMERS[name](ctx, [message], deadline))[0];
}

/** Runs each function in turn until its queue is empty. */
export async function drain(ctx: Context, ...names: DrilledFunction[]): Promise<void> {
  for (const name of names) {
    for (let message; (message = await nextMessage(ctx, name));) {
      if ((await invoke(ctx, name, message)) !== 'done') {
        throw new InfraError('drill_failed', `The ${name} function failed in a run that the drill did not kill.`);
      }
      await ctx.queues.delete(queueOf(ctx, name), message.receipt);
    }
  }
}
