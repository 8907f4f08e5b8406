// Kept out of context.ts, so that only the mirror function's bundle holds the EventBridge SDK.
import { EventBridgeBus } from '../aws/eventbridge.js';
import type { Context } from '../ledger/context.js';
import { connectionFromEnvironment } from './environment.js';

/** A local stack must not send to the real EventBridge, so it has a bus only if it sets its own endpoint. */
export function withEventBridge(ctx: Context, environment: NodeJS.ProcessEnv = process.env): Context {
  const { region, endpoints } = connectionFromEnvironment(environment);
  const { LAKEGATE_STAGE: stage = 'local', AWS_ENDPOINT_URL_EVENTBRIDGE: endpoint } = environment;
  if (endpoints?.s3 && !endpoint) return ctx;
  return { ...ctx, events: new EventBridgeBus({ region, endpoint }, stage) };
}
