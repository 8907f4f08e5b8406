import middy from '@middy/core';
import sqsPartialBatchFailure from '@middy/sqs-partial-batch-failure';
import type { SQSEvent } from 'aws-lambda';
import { consumeArrivals } from '../shared/ingest/consume.js';
import type { Context } from '../shared/ledger/context.js';
import { connectionFromEnvironment } from '../shared/runtime/environment.js';
import { deployedContext, logEscapedError, settleRecords, type QueueHandler } from '../shared/runtime/lambda.js';
import { withSecrets } from '../shared/runtime/secrets.js';

export function validateHandler(contextOf: () => Context): QueueHandler {
  // Middy's early timeout would answer while the work went on. The deadline's signal stops the work instead.
  return middy<SQSEvent>({ timeoutEarlyInMillis: 0 })
    .use(sqsPartialBatchFailure({ logger: logEscapedError }))
    .handler(settleRecords(consumeArrivals, contextOf)) as unknown as QueueHandler;
}

let context: Context | undefined;

export const handler = validateHandler(() => (context ??= withSecrets(deployedContext(), connectionFromEnvironment())));
