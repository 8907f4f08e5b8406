// Apart from context.ts, so that only the bundles that publish mirrors hold the Glue SDK.
import { GlueTables } from '../aws/glue.js';
import type { Context } from '../ledger/context.js';
import type { Connection } from './context.js';

/** AWS's Glue is never told of a lake that is not in AWS's S3, so a local stack has none unless it names its own. */
export function withGlue(ctx: Context, { glueDatabase, endpoints, ...client }: Connection): Context {
  if (glueDatabase === undefined || (endpoints?.s3 && !endpoints.glue)) return ctx;
  return { ...ctx, glue: new GlueTables({ ...client, endpoint: endpoints?.glue }, glueDatabase) };
}
