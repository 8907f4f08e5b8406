// Kept out of context.ts, so that only the bundles that publish mirrors hold the Glue SDK.
import { GlueTables } from '../aws/glue.js';
import type { Context } from '../ledger/context.js';
import type { Connection } from './context.js';

/** A local stack must not write to the real Glue, so it has Glue only if it sets its own endpoint. */
export function withGlue(ctx: Context, { glueDatabase, endpoints, ...client }: Connection): Context {
  if (glueDatabase === undefined || (endpoints?.s3 && !endpoints.glue)) return ctx;
  return { ...ctx, glue: new GlueTables({ ...client, endpoint: endpoints?.glue }, glueDatabase) };
}
