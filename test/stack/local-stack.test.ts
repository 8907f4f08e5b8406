import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import yauzl from 'yauzl';
import { tableDefinition } from '../../apps/local/emulators/dynamodb.js';
import { describeStack, FUNCTIONS, QUEUES, SCHEDULED_FUNCTIONS } from '../../apps/local/resources.js';
import { connectionFromEnvironment } from '../../shared/runtime/environment.js';
import { copyProject, packageProject } from '../support/package.js';
import { resolveTemplate } from '../support/template.js';

const project = copyProject();
const local = describeStack(4600, 'run');
const capitalized = (name: string) => name[0].toUpperCase() + name.slice(1);
const properties = (id: string) => template.Resources[id].Properties;
const ofType = (type: string) => Object.values(template.Resources).filter(({ Type }) => Type === type);
let template;

beforeAll(async () => {
  template = await packageProject(project);
});
afterAll(() => rmSync(project, { recursive: true }));

it('declares every file in functions/, as the local stack does', () => {
  const names = readdirSync('functions').map((file) => file.replace('.ts', ''));
  expect(['api', ...Object.keys({ ...FUNCTIONS, ...SCHEDULED_FUNCTIONS })].sort()).toEqual(names);
  expect(ofType('AWS::Lambda::Function')).toHaveLength(names.length);
});

it.each(Object.entries(FUNCTIONS))('packages %s alone, wired as it is locally', async (name, spec) => {
  const zip = await promisify(yauzl.open)(join(project, `.serverless/${name}.zip`), { lazyEntries: true });
  const entry = await new Promise((found) => zip.on('entry', found).readEntry());
  zip.close();
  expect([zip.entryCount, entry.fileName]).toEqual([1, `dist/functions/${name}.mjs`]);

  const [id, queue] = [capitalized(name), `${capitalized(spec.queue)}Queue`];
  expect(properties(`${id}LambdaFunction`)).toMatchObject({
    Runtime: 'nodejs24.x',
    Architectures: ['arm64'],
    Timeout: spec.timeoutSeconds,
    Role: { 'Fn::GetAtt': [`${id}Role`, 'Arn'] },
  });
  expect(properties(`${id}EventSourceMappingSQS${queue}`)).toMatchObject({
    BatchSize: spec.batchSize,
    FunctionResponseTypes: ['ReportBatchItemFailures'],
    ScalingConfig: { MaximumConcurrency: expect.any(Number) },
  });
  expect(properties(queue).VisibilityTimeout).toBe(6 * spec.timeoutSeconds);
});

it.each(Object.entries(SCHEDULED_FUNCTIONS))('schedules %s as it is locally', (name, spec) => {
  const id = capitalized(name);
  expect(properties(`${id}LambdaFunction`).Timeout).toBe(spec.timeoutSeconds);
  expect(properties(`${id}LambdaFunction`).Role).toEqual({ 'Fn::GetAtt': [`${id}Role`, 'Arn'] });
  expect(properties(`${id}EventsRuleSchedule1`)).toMatchObject({
    ScheduleExpression: spec.everyMinutes === 1 ? 'rate(1 minute)' : `rate(${spec.everyMinutes} minutes)`,
    State: 'ENABLED',
  });
});

it('keeps the SNS SDK in the alert bundle', () => {
  const hasSns = (name: string) =>
    readFileSync(`dist/functions/${name}.mjs`, 'utf8').includes('node_modules/@aws-sdk/client-sns/');
  expect(['validate', 'commit', 'alert'].map(hasSns)).toEqual([false, false, true]);
});

it('keeps the Glue SDK in the mirror bundle', () => {
  const hasGlue = (name: string) => readFileSync(`dist/functions/${name}.mjs`, 'utf8').includes('AWSGlue');
  expect(['validate', 'commit', 'mirror'].map(hasGlue)).toEqual([false, false, true]);
});

it.each(Object.keys({ ...FUNCTIONS, ...SCHEDULED_FUNCTIONS }))(
  'gives %s every setting, with the local values',
  (name) => {
    const { Variables } = resolveTemplate(template).properties(`${capitalized(name)}LambdaFunction`).Environment;
    const { tables, buckets, retry, graceMs } = local;
    // On AWS, events go to EventBridge.
    const queues = Object.fromEntries(Object.keys(QUEUES).map((queue) => [queue, local.queues[queue]]));
    expect(connectionFromEnvironment({ AWS_REGION: 'us-east-1', ...Variables })).toMatchObject({
      tables,
      settings: { buckets, queues, retry: { maxReceives: retry.maxReceives }, graceMs },
    });
  },
);

it('declares the queues and tables of the local stack', () => {
  expect(ofType('AWS::SQS::Queue')).toHaveLength(Object.keys(QUEUES).length);
  const deadLetterTargetArn = { 'Fn::GetAtt': ['DeadLetterQueue', 'Arn'] };
  for (const [name, { visibilitySeconds, deadLetters }] of Object.entries(QUEUES)) {
    const queue = properties(`${capitalized(name)}Queue`);
    expect(queue.VisibilityTimeout).toBe(visibilitySeconds);
    const redrive = { deadLetterTargetArn, maxReceiveCount: local.retry.maxReceives };
    expect(queue.RedrivePolicy).toEqual(deadLetters ? redrive : undefined);
  }
  expect(properties('CatalogTable')).toMatchObject(tableDefinition('catalog'));
  expect(properties('LedgerTable')).toMatchObject(tableDefinition('ledger'));
});

it('keeps raw versions, and announces each on the ingest queue', () => {
  expect(properties('RawBucket')).toMatchObject({
    VersioningConfiguration: { Status: 'Enabled' },
    NotificationConfiguration: {
      QueueConfigurations: [{ Event: 's3:ObjectCreated:*', Queue: { 'Fn::GetAtt': ['IngestQueue', 'Arn'] } }],
    },
  });
});
