import middy from '@middy/core';
import type { Context } from '../shared/ledger/context.js';
import { sweep } from '../shared/operations/sweep/sweep.js';
import { deployedContext, onSchedule, type ScheduledHandler } from '../shared/runtime/lambda.js';

export function sweepHandler(contextOf: () => Context): ScheduledHandler {
  return middy({ timeoutEarlyInMillis: 0 }).handler(onSchedule(sweep, contextOf)) as unknown as ScheduledHandler;
}

export const handler = sweepHandler(deployedContext);
