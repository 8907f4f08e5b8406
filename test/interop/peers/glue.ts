import { CreateDatabaseCommand, GlueClient } from '@aws-sdk/client-glue';
import { connectionOf, LOCAL_CREDENTIALS } from '../../../apps/local/stack-file.js';
import type { Context } from '../../../shared/ledger/context.js';
import { withGlue } from '../../../shared/runtime/glue.js';
import { startMoto } from './moto.js';

/** As the namespace of the other catalogs, so that a table has one name in all. */
const DATABASE = 'lake';

/** moto with the three databases that serverless.yml declares. */
export async function startGlue() {
  const moto = await startMoto();
  const { endpoint, info, dispose } = moto;
  const client = new GlueClient({ region: info.region, endpoint, credentials: { ...LOCAL_CREDENTIALS } });
  for (const suffix of ['', '_delta', '_hudi']) {
    await client.send(new CreateDatabaseCommand({ DatabaseInput: { Name: DATABASE + suffix } }));
  }
  const connection = { ...connectionOf(info), endpoints: { glue: endpoint }, glueDatabase: DATABASE };
  return { moto, endpoint, dispose, addTo: (ctx: Context) => withGlue(ctx, connection) };
}
