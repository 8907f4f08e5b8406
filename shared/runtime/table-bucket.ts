// Kept out of context.ts, so that only the bundles that publish mirrors hold the S3 Tables SDK.
import { S3TableBucket } from '../aws/s3-tables.js';
import type { Context } from '../ledger/context.js';
import { NAMESPACE } from '../table/catalog.js';
import type { Connection } from './context.js';

/** A local stack must not write to the real S3 Tables, so it has a table bucket only if it sets its own endpoint. */
export function withTableBucket(ctx: Context, { tableBucketArn, endpoints, ...client }: Connection): Context {
  if (!tableBucketArn || (endpoints?.s3 && !endpoints.s3tables)) return ctx;
  const place = { tableBucketARN: tableBucketArn, namespace: NAMESPACE };
  return { ...ctx, tableBucket: new S3TableBucket({ ...client, endpoint: endpoints?.s3tables }, place) };
}
