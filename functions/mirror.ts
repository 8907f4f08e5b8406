import middy from '@middy/core';
import sqsPartialBatchFailure from '@middy/sqs-partial-batch-failure';
import type { SQSEvent } from 'aws-lambda';
import type { Context } from '../shared/ledger/context.js';
import { consumeMirrorRequests } from '../shared/mirrors/consume.js';
import { connectionFromEnvironment } from '../shared/runtime/environment.js';
import { withEventBridge } from '../shared/runtime/eventbridge.js';
import { withGlue } from '../shared/runtime/glue.js';
import { deployedContext, logEscapedError, settleRecords, type QueueHandler } from '../shared/runtime/lambda.js';
import { withTableBucket } from '../shared/runtime/table-bucket.js';

export function mirrorHandler(contextOf: () => Context): QueueHandler {
  // Middy's early timeout would answer while the work went on. The deadline's signal stops the work instead.
  return middy<SQSEvent>({ timeoutEarlyInMillis: 0 })
    .use(sqsPartialBatchFailure({ logger: logEscapedError }))
    .handler(settleRecords(consumeMirrorRequests, contextOf)) as unknown as QueueHandler;
}

let context: Context | undefined;

function mirrorContext(): Context {
  const connection = connectionFromEnvironment();
  return withTableBucket(withGlue(withEventBridge(deployedContext()), connection), connection);
}

export const handler = mirrorHandler(() => (context ??= mirrorContext()));
