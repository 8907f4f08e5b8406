import { Logger as PowertoolsLogger } from '@aws-lambda-powertools/logger';
import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { InfraError } from '../core/errors.js';
import type { QueueMessage } from '../core/ports/queues.js';
import type { Logger } from '../core/ports/system.js';
import type { Context, Deadline } from '../ledger/context.js';
import type { Consumer } from '../ledger/messages.js';
import { collectingBuffers } from './buffer-collection.js';
import { createContext } from './context.js';
import { connectionFromEnvironment } from './environment.js';
import { powertoolsMetrics } from './metrics.js';

/** The part of Lambda's context that the functions use. */
interface Invocation {
  getRemainingTimeInMillis(): number;
}

export type QueueHandler = (event: SQSEvent, invocation: Invocation) => Promise<SQSBatchResponse>;

export type ScheduledHandler = (event: unknown, invocation: Invocation) => Promise<void>;

/** Time kept back for recording a failure and returning the message. */
const MAX_MARGIN_MS = 15_000;
const MARGIN_SHARE = 0.2;

let shared: Context | undefined;

/** Built on first use, and kept with its connections for the life of the execution environment. */
export function deployedContext(): Context {
  return (shared ??= {
    ...createContext(connectionFromEnvironment(), powertoolsLogger()),
    metrics: powertoolsMetrics(),
  });
}

/** Settles each record in the form that middy's partial batch middleware reads. */
export function settleRecords(
  consume: Consumer,
  contextOf: () => Context,
): (event: SQSEvent, invocation: Invocation) => Promise<PromiseSettledResult<void>[]> {
  return async (event, invocation) => {
    const ctx = contextOf();
    const messages = event.Records.map(queueMessageOf);
    const outcomes = await withDeadline(ctx, invocation, (deadline) => consume(ctx, messages, deadline));
    return outcomes.map((outcome) =>
      outcome === 'done' ? { status: 'fulfilled', value: undefined } : { status: 'rejected', reason: outcome },
    );
  };
}

export function onSchedule(
  work: (ctx: Context, deadline: Deadline) => Promise<void>,
  contextOf: () => Context,
): ScheduledHandler {
  return (_event, invocation) => {
    const ctx = contextOf();
    return withDeadline(ctx, invocation, (deadline) => work(ctx, deadline));
  };
}

/** The consumers log their own failures, so only an error that escaped them is left to report. */
export function logEscapedError(reason: unknown): void {
  if (reason !== 'returned') console.error(reason);
}

async function withDeadline<T>(
  ctx: Context,
  invocation: Invocation,
  work: (deadline: Deadline) => Promise<T>,
): Promise<T> {
  const remainingMs = invocation.getRemainingTimeInMillis();
  const allowedMs = remainingMs - Math.min(MAX_MARGIN_MS, remainingMs * MARGIN_SHARE);
  const controller = new AbortController();
  const giveUp = (): void =>
    controller.abort(
      new InfraError('out_of_time', `Gave up after ${Math.round(allowedMs / 1000)} s, near the timeout.`),
    );
  const timer = setTimeout(giveUp, allowedMs).unref();
  try {
    return await collectingBuffers(() => work({ at: ctx.clock.now() + remainingMs, signal: controller.signal }));
  } finally {
    clearTimeout(timer);
  }
}

function queueMessageOf({ messageId, receiptHandle, body, attributes }: SQSRecord): QueueMessage {
  return {
    id: messageId,
    receipt: receiptHandle,
    body,
    receiveCount: Number(attributes.ApproximateReceiveCount),
    sentAt: Number(attributes.SentTimestamp),
    group: attributes.MessageGroupId,
  };
}

function powertoolsLogger(): Logger {
  const logger = new PowertoolsLogger({ serviceName: 'lakegate' });
  return {
    info: (message, fields = {}) => logger.info(message, fields),
    warn: (message, fields = {}) => logger.warn(message, fields),
    error: (message, fields = {}) => logger.error(message, fields),
  };
}
