// Lambda's side of a queue: it receives a batch, invokes the function, and deletes what the function has finished.
import { wakeUpConsumer } from '../../../shared/commit/consume.js';
import type { QueueMessage } from '../../../shared/core/ports/queues.js';
import { consumeArrivals } from '../../../shared/ingest/consume.js';
import type { Consumer } from '../../../shared/ledger/messages.js';
import { newColumnProblem } from '../../../shared/mirrors/refusals.js';
import { Process } from '../engine/process.js';
import { SECOND } from '../engine/scheduler.js';
import type { World } from '../engine/world.js';
import type { Actor } from './actor.js';

interface EventSource {
  role: string;
  queue: string;
  consumer: Consumer;
  batchSize: number;
  concurrency: number;
  timeoutSeconds: number;
  outage?: { from: number; to: number };
}

export const validators: Actor = {
  start(world) {
    const source = { role: 'validate', queue: world.settings.queues.ingest, consumer: consumeArrivals };
    pollQueue(world, { ...source, batchSize: 1, concurrency: 4, timeoutSeconds: 120 });
  },
};

export const committers: Actor = {
  start(world) {
    const source = { role: 'commit', queue: world.settings.queues.wakeUp, consumer: wakeUpConsumer(newColumnProblem) };
    pollQueue(world, {
      ...source,
      batchSize: 10,
      concurrency: 3,
      timeoutSeconds: 120,
      outage: world.scenario.commitOutage,
    });
  },
};

export function pollQueue(world: World, source: EventSource) {
  const { scheduler, queues, random, scenario } = world;
  const { queue, timeoutSeconds, outage } = source;
  const environments: Process[] = [];
  let busy = 0;
  let due: { at: number; cancel(): void } | undefined;

  function plan() {
    let at = Math.max(world.now(), Math.min(...queues.messages(queue).map(({ visibleAt }) => visibleAt)));
    if (outage && at >= outage.from && at < outage.to) at = outage.to;
    if (busy === source.concurrency || at >= (due?.at ?? Infinity)) return;
    due?.cancel();
    due = { at, cancel: scheduler.at(at + random.spread(300), poll) };
  }

  async function poll() {
    due = undefined;
    const max = random.between(1, source.batchSize);
    const messages = await queues.receive(queue, { max, visibilitySeconds: 6 * timeoutSeconds });
    if (messages.length > 0) invoke(messages);
    plan();
  }

  function invoke(messages: QueueMessage[]) {
    let process = environments.find(({ idle }) => idle);
    if (!process) environments.push((process = new Process(world, source.role)));
    busy++;
    process.invoke(
      timeoutSeconds * SECOND,
      (ctx, deadline) => source.consumer(ctx, messages, deadline),
      (ending) => {
        busy--;
        const done = messages.filter((_, index) => ending.kind === 'returned' && ending.value[index] === 'done');
        for (const { receipt } of done) {
          if (!world.strikes('lost acknowledgement', scenario.faultShare)) void queues.delete(queue, receipt);
        }
        plan();
      },
    );
  }

  world.queueWatchers.push(plan);
}
