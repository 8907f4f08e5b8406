import middy from '@middy/core';
import type { Context } from '../shared/ledger/context.js';
import { maintainOrFail } from '../shared/operations/upkeep/maintain.js';
import { deployedContext, onSchedule, type ScheduledHandler } from '../shared/runtime/lambda.js';

export function maintainHandler(contextOf: () => Context): ScheduledHandler {
  return middy({ timeoutEarlyInMillis: 0 }).handler(
    onSchedule(maintainOrFail, contextOf),
  ) as unknown as ScheduledHandler;
}

export const handler = maintainHandler(deployedContext);
