import type { Arrival } from '../core/arrival.js';
import { deliveryIdOf } from '../core/delivery.js';
import { decodeEvent, type ReportedArrival } from '../core/events.js';
import type { QueueMessage } from '../core/ports/queues.js';
import type { LogFields } from '../core/ports/system.js';
import type { Context, Deadline } from '../ledger/context.js';
import { backoffSeconds, giveBack, logFailure, type Consumer, type MessageOutcome } from '../ledger/messages.js';
import { findObject } from '../ledger/missing-objects.js';
import { decodeRebuildEvent, isRebuildEvent } from '../ledger/rebuild/messages.js';
import { regroupInBacklog } from './backlog.js';
import { ingest } from './ingest.js';
import { ingestAgain } from './rebuild.js';

interface Failure {
  error: unknown;
  about?: LogFields;
}

/** A file started with less time than this would only waste an attempt. */
const MIN_START_MS = 1000;

export const consumeArrivals: Consumer = async (ctx, messages, deadline) => {
  const outcomes: MessageOutcome[] = [];
  for (const message of messages) outcomes.push(await consumeArrival(ctx, message, deadline));
  return outcomes;
};

async function consumeArrival(ctx: Context, message: QueueMessage, deadline: Deadline): Promise<MessageOutcome> {
  const queue = ctx.settings.queues.ingest;
  if (deadline.signal?.aborted || deadline.at - ctx.clock.now() < MIN_START_MS) return giveBack(ctx, queue, message, 0);
  const lastReceive = message.receiveCount >= ctx.settings.retry.maxReceives;
  if (isRebuildEvent(message.body)) {
    try {
      await ingestAgain(ctx, decodeRebuildEvent(message.body), deadline);
      return 'done';
    } catch (error) {
      logFailure(ctx, 'A file could not be read for a rebuild', message, error);
      // It is no dead letter, since the rebuild sends it again.
      return lastReceive ? 'done' : giveBack(ctx, queue, message, backoffSeconds(ctx, message));
    }
  }
  if (await regroupInBacklog(ctx, message)) return 'done';
  const errors = await ingestAll(ctx, message.body, { deadline, lastReceive });
  if (errors.length === 0) return 'done';
  for (const { error, about } of errors) logFailure(ctx, 'An event could not be processed', message, error, about);
  // SQS moves a message to the dead-letter queue at its next receive, so after the last there is nothing to wait for.
  return giveBack(ctx, queue, message, lastReceive ? 0 : backoffSeconds(ctx, message));
}

/** Goes on after a failure, so that each object of a message gets its own state. Returns the errors. */
async function ingestAll(ctx: Context, body: string, attempt: Parameters<typeof ingest>[2]): Promise<Failure[]> {
  const errors: Failure[] = [];
  try {
    for (const reported of decodeEvent(body)) {
      let arrival: Arrival = reported;
      try {
        arrival = await withTrueKey(ctx, reported);
        await ingest(ctx, arrival, attempt);
      } catch (error) {
        errors.push({ error, about: { delivery: deliveryIdOf(arrival), key: arrival.key } });
      }
    }
  } catch (undecodable) {
    errors.push({ error: undecodable });
  }
  return errors;
}

/** Where a key can be read in two ways, the bucket tells which of them holds this version. */
export async function withTrueKey(ctx: Context, { decodedKey, ...arrival }: ReportedArrival): Promise<Arrival> {
  if (decodedKey === undefined || (await findObject(ctx, arrival))) return arrival;
  const decoded = { ...arrival, key: decodedKey };
  return (await findObject(ctx, decoded)) ? decoded : arrival;
}
