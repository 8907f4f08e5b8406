// The real handlers on moto, each with clients of its own, so that every call is known by who made it.
import { CreateDatabaseCommand } from '@aws-sdk/client-glue';
import { CreateTopicCommand } from '@aws-sdk/client-sns';
import { vi } from 'vitest';
import { inProcessRunner } from '../../apps/local/runner.js';
import { connectionOf, LOCAL_CREDENTIALS } from '../../apps/local/stack-file.js';
import { EventBridgeBus } from '../../shared/aws/eventbridge.js';
import { S3Objects } from '../../shared/aws/s3.js';
import { ManagedSecrets } from '../../shared/aws/secrets-manager.js';
import { SnsChannel } from '../../shared/aws/sns.js';
import { MB } from '../../shared/core/limits.js';
import type { Context } from '../../shared/ledger/context.js';
import { createContext } from '../../shared/runtime/context.js';
import { withGlue } from '../../shared/runtime/glue.js';
import { systemClock } from '../../shared/runtime/system.js';
import { withTableBucket } from '../../shared/runtime/table-bucket.js';
import { runFunctions } from '../interop/peers/in-turn.js';
import { startMoto } from '../interop/peers/moto.js';
import { createTableBucket } from '../interop/peers/table-bucket.js';
import { arnOf } from '../support/template.js';
import type { Access } from './iam.js';
import { record } from './recorder.js';

const GLUE_DATABASE = 'lakegate_dev';

export async function startRecordedStack() {
  const moto = await startMoto();
  const { endpoint, info, dispose } = moto;
  const { arn: tableBucketArn } = (await createTableBucket(moto)).catalog;
  const local = connectionOf(info);
  const connection = {
    ...local,
    endpoints: { ...local.endpoints, glue: endpoint, s3tables: endpoint },
    glueDatabase: GLUE_DATABASE,
    tableBucketArn,
  };
  const calls: Record<string, Access[]> = {};
  const contexts: Record<string, Context> = {};
  let skewMs = 0;
  let doomed: RegExp | undefined;
  let doomedCommand: string | undefined;
  const clock = { ...systemClock, now: () => Date.now() + skewMs };

  function failIfDoomed(command: string, input) {
    if (command === doomedCommand) {
      doomedCommand = undefined;
      throw new Error('the connection was lost');
    }
    if (command === 'AbortMultipartUpload') doomed = undefined;
    if (command === 'UploadPart' && doomed?.test(input.Key)) throw new Error('the connection was lost');
  }

  function connectAs(who: string): Context {
    const ctx = withTableBucket(withGlue({ ...createContext(connection), clock }, connection), connection);
    const options = { region: info.region, endpoint, credentials: LOCAL_CREDENTIALS };
    const sns = new SnsChannel(options, arnOf('sns', 'AlertTopic'));
    const secrets = new ManagedSecrets(options, 'lakegate-dev/');
    const bus = new EventBridgeBus(options, 'dev');
    calls[who] = [];
    for (const adapter of [ctx.objects, ctx.queues, ctx.items, ctx.glue, ctx.tableBucket, secrets, sns, bus]) {
      record(adapter, calls[who], failIfDoomed);
    }
    const events = who === 'mirror' ? bus : undefined;
    return { ...ctx, secrets, events, alerting: { channels: [sns], showValues: false } };
  }

  /** A new object each time, as after a cold start, so that no cache hides a read. */
  const as = (who: string): Context => ({ ...(contexts[who] ??= connectAs(who)) });

  const admin = as('admin');
  const unrecorded = connectAs('setup');
  for (const suffix of ['', '_delta', '_hudi']) {
    await unrecorded.glue.client.send(new CreateDatabaseCommand({ DatabaseInput: { Name: GLUE_DATABASE + suffix } }));
  }
  await unrecorded.alerting.channels[0].client.send(new CreateTopicCommand({ Name: 'AlertTopic' }));

  return {
    info,
    calls,
    admin,
    as,
    dispose,
    settle: () => runFunctions(admin, as),
    invoke: (name: string) => inProcessRunner(as(name)).invoke(name, {}),
    advance: (milliseconds: number) => void (skewMs += milliseconds),
    failNext: (command: string) => void (doomedCommand = command),
    /** The next upload to such a key is padded to two parts, the first of which fails. It must be aborted. */
    async breakingUpload(key: RegExp, work: () => Promise<unknown>) {
      const { upload } = S3Objects.prototype;
      const spy = vi.spyOn(S3Objects.prototype, 'upload').mockImplementation(function (address, options) {
        const sink = upload.call(this, address, options);
        if (!doomed?.test(address.key)) return sink;
        return { ...sink, close: () => sink.write(Buffer.alloc(9 * MB)).then(sink.close) };
      });
      doomed = key;
      await work().finally(() => spy.mockRestore());
      const isAborted = doomed === undefined;
      doomed = undefined;
      if (!isAborted) throw new Error(`No upload to ${key} was aborted`);
    },
  };
}
