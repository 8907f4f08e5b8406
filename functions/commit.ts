import middy from '@middy/core';
import sqsPartialBatchFailure from '@middy/sqs-partial-batch-failure';
import type { SQSEvent } from 'aws-lambda';
import { wakeUpConsumer } from '../shared/commit/consume.js';
import type { Context } from '../shared/ledger/context.js';
import { newColumnProblem } from '../shared/mirrors/refusals.js';
import { deployedContext, logEscapedError, settleRecords, type QueueHandler } from '../shared/runtime/lambda.js';

export function commitHandler(contextOf: () => Context): QueueHandler {
  // Middy's early timeout would answer while the work went on. The deadline's signal stops the work instead.
  return middy<SQSEvent>({ timeoutEarlyInMillis: 0 })
    .use(sqsPartialBatchFailure({ logger: logEscapedError }))
    .handler(settleRecords(wakeUpConsumer(newColumnProblem), contextOf)) as unknown as QueueHandler;
}

export const handler = commitHandler(deployedContext);
