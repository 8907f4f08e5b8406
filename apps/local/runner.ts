import type { SQSEvent } from 'aws-lambda';
import { alertHandler } from '../../functions/alert.js';
import { commitHandler } from '../../functions/commit.js';
import { maintainHandler } from '../../functions/maintain.js';
import { mirrorHandler } from '../../functions/mirror.js';
import { sweepHandler } from '../../functions/sweep.js';
import { validateHandler } from '../../functions/validate.js';
import type { Context } from '../../shared/ledger/context.js';
import type { QueueHandler, ScheduledHandler } from '../../shared/runtime/lambda.js';
import { FUNCTIONS, SCHEDULED_FUNCTIONS, type FunctionName, type ScheduledName } from './resources.js';

/** Stands in for Lambda. */
export interface Runner {
  /** Gives the function's response. Rejects when it throws or times out. */
  invoke(name: FunctionName | ScheduledName, event: object): Promise<unknown>;
  /** Set when it serves the api function itself, at the stack's catalog endpoint. */
  servesCatalog?: boolean;
  stop(): Promise<void>;
}

/** Runs the real handlers in this process. A handler that times out cannot be killed, so its answer is ignored. */
export function inProcessRunner(context: Context): Runner {
  const handlers: Record<FunctionName, QueueHandler> & Record<ScheduledName, ScheduledHandler> = {
    validate: validateHandler(() => context),
    commit: commitHandler(() => context),
    mirror: mirrorHandler(() => context),
    maintain: maintainHandler(() => context),
    alert: alertHandler(() => context),
    sweep: sweepHandler(() => context),
  };
  return {
    invoke(name, event) {
      const timeoutMs = { ...FUNCTIONS, ...SCHEDULED_FUNCTIONS }[name].timeoutSeconds * 1000;
      const endsAt = Date.now() + timeoutMs;
      return new Promise((resolve, reject) => {
        const timer = setTimeout(() => reject(new Error(`${name} timed out after ${timeoutMs} ms`)), timeoutMs).unref();
        handlers[name](event as SQSEvent, { getRemainingTimeInMillis: () => endsAt - Date.now() })
          .then(resolve, reject)
          .finally(() => clearTimeout(timer));
      });
    },
    stop: () => Promise.resolve(),
  };
}
