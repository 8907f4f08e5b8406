import { CreateNamespaceCommand, CreateTableBucketCommand, S3TablesClient } from '@aws-sdk/client-s3tables';
import { connectionOf, LOCAL_CREDENTIALS } from '../../../apps/local/stack-file.js';
import type { Context } from '../../../shared/ledger/context.js';
import { withTableBucket } from '../../../shared/runtime/table-bucket.js';
import { isWarehouse } from '../../support/memory/objects.js';
import type { startMoto } from './moto.js';

/** The table bucket and namespace that the stack declares, on moto. */
export async function createTableBucket({ endpoint, info, context }: Awaited<ReturnType<typeof startMoto>>) {
  const client = new S3TablesClient({ region: info.region, endpoint, credentials: { ...LOCAL_CREDENTIALS } });
  const { arn } = await client.send(new CreateTableBucketCommand({ name: 'lakegate-tables' }));
  await client.send(new CreateNamespaceCommand({ tableBucketARN: arn, namespace: ['lake'] }));
  const connection = { ...connectionOf(info), endpoints: { s3tables: endpoint }, tableBucketArn: arn };
  return {
    /** For pyiceberg. */
    catalog: { type: 's3tables', arn, 's3.endpoint': endpoint },
    /** Only moto has the warehouses, so their objects go there, and all others stay where they were. */
    addTo(ctx: Context): Context {
      const storeOf = (target) => (isWarehouse(target.bucket ?? target) ? context.objects : ctx.objects);
      const get =
        (_: unknown, method: string) =>
        (target, ...args) =>
          storeOf(target)[method](target, ...args);
      return withTableBucket({ ...ctx, objects: new Proxy(ctx.objects, { get }) }, connection);
    },
  };
}
