import { rmSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import { METRIC_UNITS } from '../../shared/core/ports/metrics.js';
import { copyProject, packageProject } from '../support/package.js';
import { ACCOUNT, arnOf, resolveTemplate } from '../support/template.js';
import { admits, grantsOf, isAllowed, isDeniedByBucket, refuses, statementsOf } from './iam.js';
import { lint } from './lint.js';
import { emittedMetrics } from './metrics.js';
import { propertyFaults, stuckResources, unknownAttributes } from './specification.js';

const LONGEST_STAGE = 'acme-production-europe';
const [OWN_KEY, RAW_KEY] = [arnOf('kms', 'key/own'), arnOf('kms', 'key/raw')];
const EVERY_METRIC = Object.fromEntries(Object.keys(METRIC_UNITS).map((name) => [name, 1]));
const OURS = { 'aws:SourceAccount': ACCOUNT };
const ALERTS = { alertEmail: 'ops@example.com', alertWebhook: 'https://hooks.example.com/a', alertValues: true };

// Object Lock and an existing bucket exclude each other, so it takes two variants to turn every option on.
const VARIANTS = [
  { name: 'by default', stage: 'dev', parameters: {}, raw: 'lakegate-raw' },
  {
    name: 'with a new key, Object Lock, alerts and a table bucket',
    stage: LONGEST_STAGE,
    parameters: {
      kmsKey: 'create',
      objectLockDays: 400,
      objectLockMode: 'COMPLIANCE',
      logDays: 90,
      tableBucket: 'create',
      ...ALERTS,
    },
    raw: 'lakegate-raw',
    key: 'DataKey.Arn',
  },
  {
    name: 'with an existing bucket and keys, and no Glue databases',
    stage: 'prod',
    parameters: {
      kmsKey: OWN_KEY,
      rawBucket: 'vendor-drop',
      rawBucketKey: RAW_KEY,
      createGlueDatabases: false,
      datasetMetrics: false,
      ...ALERTS,
    },
    raw: 'vendor-drop',
    key: OWN_KEY,
  },
];

const templates = {};

beforeAll(async () => {
  for (const { stage, parameters } of VARIANTS) {
    const project = copyProject(stage, parameters);
    templates[stage] = await packageProject(project, stage).finally(() => rmSync(project, { recursive: true }));
  }
});

// All in one run, since it is slow to start.
it('passes cfn-lint in every variant, which finds out a small template that is wrong', async () => {
  const { Metadata } = templates.dev;
  const Queue = { Type: 'AWS::SQS::Queue', Properties: { KmsMasterKeyId: 'create' } };
  expect(await lint({ ...templates, wrong: { Metadata, Resources: { Queue } } })).toEqual({
    ...Object.fromEntries(VARIANTS.map(({ stage }) => [stage, []])),
    wrong: expect.arrayContaining([expect.stringMatching(/^E.*KmsMasterKeyId/)]),
  });
}, 900_000);

describe.each(VARIANTS)('the template $name', ({ stage, parameters, raw, key }) => {
  const ownBuckets = [...(parameters.rawBucket ? [] : ['RawBucket']), 'QuarantineBucket', 'LakeBucket'];
  const buckets = [...ownBuckets, 'AccessLogBucket'];
  const object = (action: string, path: string) => ({ action: `s3:${action}`, resource: arnOf('s3', path) });
  const all = (type: string) => stack.idsOf(type).map(stack.properties);
  const identities = () => [...stack.idsOf('AWS::IAM::Role'), ...stack.idsOf('AWS::IAM::ManagedPolicy')];
  const whoMay = (access, facts?) => identities().filter((id) => isAllowed(stack, id, access, facts));
  let template;
  let stack;

  beforeAll(() => {
    template = templates[stage];
    stack = resolveTemplate(template, { stackName: `lakegate-${stage}` });
  });

  it("agrees with AWS's specification, and has no circular dependency", () => {
    expect([...propertyFaults(stack.resources), ...unknownAttributes(template)]).toEqual([]);
    expect(stuckResources(template)).toEqual([]);
  });

  it('would be found out if it did not', () => {
    const spoilt = structuredClone(template);
    const { LakeBucket, IngestQueuePolicy } = spoilt.Resources;
    Object.assign(LakeBucket.Properties, { Versioning: true, VersioningConfiguration: { Status: 'On' } });
    IngestQueuePolicy.Properties.Queues = { 'Fn::GetAtt': ['LakeBucket', 'Name'] };
    expect(propertyFaults(resolveTemplate(spoilt).resources).sort()).toEqual([
      'IngestQueuePolicy.Queues: not array',
      'LakeBucket.Versioning: unknown',
      'LakeBucket.VersioningConfiguration.Status: On is not allowed',
    ]);
    expect(unknownAttributes(spoilt)).toEqual(['LakeBucket.Name']);
    IngestQueuePolicy.Properties.Queues = [{ 'Fn::Sub': '${RawBucket.Arn}' }];
    expect(stuckResources(spoilt)).toContain('RawBucket');
  });

  it.each(buckets)('keeps %s private, encrypted, versioned, logged and behind TLS', (id) => {
    const usesKey = key && id !== 'AccessLogBucket';
    const encryption = usesKey ? { SSEAlgorithm: 'aws:kms', KMSMasterKeyID: key } : { SSEAlgorithm: 'AES256' };
    expect(Object.values(stack.properties(id).PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
    expect(stack.properties(id)).toMatchObject({
      OwnershipControls: { Rules: [{ ObjectOwnership: 'BucketOwnerEnforced' }] },
      VersioningConfiguration: { Status: 'Enabled' },
      BucketEncryption: { ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: encryption }] },
      ...(id !== 'AccessLogBucket' && { LoggingConfiguration: { DestinationBucketName: 'AccessLogBucket' } }),
    });
    for (const access of [object('ListBucket', stack.outputs[id]), object('GetObject', `${stack.outputs[id]}/a`)]) {
      expect(isDeniedByBucket(stack, access, { 'aws:SecureTransport': 'false' })).toBe(true);
      expect(isDeniedByBucket(stack, access)).toBe(false);
    }
  });

  it('has no other bucket but the private one of the bundles, and takes access logs from this account alone', () => {
    expect(stack.idsOf('AWS::S3::Bucket')).toEqual(['ServerlessDeploymentBucket', ...buckets]);
    expect(stack.properties('ServerlessDeploymentBucket').PublicAccessBlockConfiguration.BlockPublicPolicy).toBe(true);
    const log = ['AccessLogBucketPolicy', 'logging.s3.amazonaws.com', object('PutObject', 'AccessLogBucket/raw/a')];
    expect([admits(stack, ...log, OURS), admits(stack, ...log, { 'aws:SourceAccount': '1' })]).toEqual([true, false]);
  });

  it.each(ownBuckets)('lets no lifecycle rule of %s take away what a snapshot or a replay needs', (id) => {
    const { Rules } = stack.properties(id).LifecycleConfiguration;
    expect(Rules.map(({ Status }) => Status)).toEqual(['Enabled', 'Enabled']);
    const instant = [{ StorageClass: 'GLACIER_IR', TransitionInDays: 90 }];
    expect(Object.assign({}, ...Rules, { Id: undefined, Status: undefined })).toEqual({
      AbortIncompleteMultipartUpload: { DaysAfterInitiation: 7 },
      ...(id === 'RawBucket'
        ? { Transitions: instant, NoncurrentVersionTransitions: instant }
        : { NoncurrentVersionExpiration: { NoncurrentDays: 36 }, ExpiredObjectDeleteMarker: true }),
    });
  });

  it('retains all that holds data, and the key', () => {
    const types = [
      'SQS::Queue',
      'DynamoDB::Table',
      'Glue::Database',
      'KMS::Key',
      'S3Tables::TableBucket',
      'S3Tables::Namespace',
    ];
    for (const id of [...buckets, ...types.flatMap((type) => stack.idsOf(`AWS::${type}`))]) {
      const { DeletionPolicy, UpdateReplacePolicy } = stack.resources[id];
      expect(`${id} ${DeletionPolicy} ${UpdateReplacePolicy}`).toMatch(/ Retain(ExceptOnCreate)? Retain$/);
    }
  });

  it('encrypts tables, queues and alerts, and can restore the tables', () => {
    const table = {
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      DeletionProtectionEnabled: true,
      SSESpecification: { SSEEnabled: true, ...(key && { KMSMasterKeyId: key }) },
    };
    expect(all('AWS::DynamoDB::Table')).toMatchObject([table, table]);
    const queues = all('AWS::SQS::Queue').map((queue) => [queue.SqsManagedSseEnabled, queue.KmsMasterKeyId]);
    expect(queues).toEqual(Array(4).fill([!key, key]));
    expect(all('AWS::SNS::Topic').map((topic) => topic.KmsMasterKeyId)).toEqual([key ?? 'alias/aws/sns', key]);
  });

  it('refuses requests without TLS at every queue and topic', () => {
    const guarded = [
      ...stack
        .idsOf('AWS::SQS::Queue')
        .map((id) => [id, 'sqs:SendMessage', arnOf('sqs', stack.outputs[id].split('/').at(-1))]),
      ...stack.idsOf('AWS::SNS::Topic').map((id) => [id, 'sns:Publish', stack.outputs[id]]),
    ];
    expect(guarded).toHaveLength(6);
    for (const [id, action, resource] of guarded) {
      const { Queues, Topics } = stack.properties(`${id}Policy`);
      expect(Queues ?? Topics).toEqual([stack.outputs[id]]);
      const over = (tls: string) => refuses(stack, `${id}Policy`, { action, resource }, { 'aws:SecureTransport': tls });
      expect([over('false'), over('true')], id).toEqual([true, false]);
    }
  });

  it.each(ownBuckets)('lets no upload to %s choose other encryption than a chosen key', (id) => {
    const isRefused = (algorithm?: string, keyId?: string, sendersAlgorithm?: string) =>
      isDeniedByBucket(stack, object('PutObject', `${stack.outputs[id]}/a`), {
        's3:x-amz-server-side-encryption': algorithm,
        's3:x-amz-server-side-encryption-aws-kms-key-id': keyId,
        's3:x-amz-server-side-encryption-customer-algorithm': sendersAlgorithm,
      });
    expect([isRefused(), isRefused('aws:kms', key), isRefused(undefined, key)]).toEqual([false, false, false]);
    const others = [
      ['AES256'],
      ['aws:kms'],
      ['aws:kms', RAW_KEY],
      ['aws:kms:dsse', key],
      [undefined, undefined, 'AES256'],
    ];
    expect(others.map((headers) => isRefused(...headers))).toEqual(others.map(() => key !== undefined));
  });

  it('makes the Glue databases unless told not to, and lets the mirror use them either way', () => {
    const names = ['', '_delta', '_hudi'].map((suffix) => `lakegate_${stage}${suffix}`);
    const made = all('AWS::Glue::Database').map(({ DatabaseInput }) => DatabaseInput.Name);
    expect(made).toEqual(parameters.createGlueDatabases === false ? [] : names);
    expect(stack.outputs.GlueDatabase).toBe(names[0]);
    for (const name of names) {
      const update = { action: 'glue:UpdateTable', resource: arnOf('glue', `table/${name}/orders`) };
      expect(whoMay(update)).toEqual(['MirrorRole', 'OperatorPolicy']);
    }
  });

  it('has a table bucket if asked, which only the mirror function and operators write to', () => {
    const bucket = arnOf('s3tables', `bucket/lakegate-${stage}-tables`);
    const [arn, writers] = parameters.tableBucket ? [bucket, ['MirrorRole', 'OperatorPolicy']] : [undefined, []];
    expect(stack.outputs.TableBucketArn).toBe(arn);
    expect(stack.properties('MirrorLambdaFunction').Environment.Variables.LAKEGATE_TABLE_BUCKET_ARN).toBe(arn ?? '');
    expect(whoMay({ action: 's3tables:CreateTable', resource: bucket })).toEqual(writers);
    expect(whoMay({ action: 's3tables:PutTableData', resource: `${bucket}/table/id` })).toEqual(writers);
    expect(whoMay({ action: 's3tables:PutTableData', resource: `${bucket}2/table/id` })).toEqual([]);
    expect(whoMay({ action: 's3tables:DeleteTableBucket', resource: bucket })).toEqual([]);
  });

  it.runIf(parameters.tableBucket)("encrypts the table bucket, and lends the key only for that bucket's tables", () => {
    const encryption = { SSEAlgorithm: 'aws:kms', KMSKeyArn: key };
    expect(stack.properties('TableBucket').EncryptionConfiguration).toEqual(encryption);
    const use = { action: 'kms:GenerateDataKey', resource: key };
    const [ours, other] = [stack.outputs.TableBucketArn, arnOf('s3tables', 'bucket/other')].map((bucket) => ({
      'kms:EncryptionContext:aws:s3:arn': `${bucket}/table/id`,
    }));
    const maintains = (facts) => admits(stack, 'DataKey', 'maintenance.s3tables.amazonaws.com', use, facts);
    expect([maintains(ours), maintains(other)]).toEqual([true, false]);
    expect([whoMay(use, ours), whoMay(use, other)]).toEqual([['MirrorRole', 'OperatorPolicy'], []]);
  });

  it('has timeouts, visibility, retention, concurrency and grace that agree', () => {
    const mappings = Object.entries(template.Resources).filter(([, { Type }]) => Type.endsWith('EventSourceMapping'));
    expect(mappings).toHaveLength(3);
    for (const [id, { Properties }] of mappings) {
      const [lambda, queue] = [Properties.FunctionName, Properties.EventSourceArn].map((link) =>
        stack.properties(link['Fn::GetAtt'][0]),
      );
      expect(queue.VisibilityTimeout, id).toBe(6 * lambda.Timeout);
      const receives = queue.RedrivePolicy?.maxReceiveCount ?? 1;
      expect(queue.MessageRetentionPeriod, id).toBeGreaterThan(receives * queue.VisibilityTimeout);
      expect(queue.MessageRetentionPeriod).toBeLessThan(stack.properties('DeadLetterQueue').MessageRetentionPeriod);
      expect(Properties.ScalingConfig.MaximumConcurrency).toBeGreaterThanOrEqual(2);
    }
    for (const { Timeout, Environment, ReservedConcurrentExecutions } of all('AWS::Lambda::Function')) {
      expect(Number(Environment.Variables.LAKEGATE_GRACE_SECONDS)).toBeGreaterThan(2 * Timeout);
      expect(Environment.Variables.LAKEGATE_RAW_BUCKET).toBe(raw);
      expect(ReservedConcurrentExecutions).toBeUndefined();
    }
  });

  it('gives each function its own role, and nobody a wildcard', () => {
    const roles = stack.idsOf('AWS::IAM::Role');
    expect(new Set(all('AWS::Lambda::Function').map(({ Role }) => Role))).toEqual(
      new Set(roles.map((id) => `${id}.Arn`)),
    );
    expect(roles).toHaveLength(stack.idsOf('AWS::Lambda::Function').length);
    expect(roles.flatMap((id) => stack.properties(id).ManagedPolicyArns ?? [])).toEqual([]);
    const grants = identities().flatMap((id) => grantsOf(stack, id));
    expect(grants.filter(({ action, resource }) => action.includes('*') || resource === '*')).toEqual([]);
  });

  it('lets no function write to the raw zone, and nobody delete a version from it', () => {
    const access = (action: string) => object(action, `${raw}/orders/a.csv`);
    const tagged = { 'aws:PrincipalTag/lakegate-prefix': 'orders' };
    expect(whoMay(access('PutObject'))).toEqual(['OperatorPolicy']);
    expect(whoMay(access('DeleteObject'), tagged)).toEqual(['VendorPolicy']);
    expect(whoMay(access('DeleteObjectVersion'), tagged)).toEqual([]);
    expect(isDeniedByBucket(stack, access('DeleteObjectVersion'))).toBe(!parameters.rawBucket);
  });

  it.each(['data', 'metadata', 'staged', 'journal', 'tombstones'])('lets only maintain delete from %s/', (folder) => {
    const path = `lakegate-lake/orders/${folder}/a`;
    expect(whoMay(object('DeleteObject', path))).toEqual(['MaintainRole']);
    expect(isDeniedByBucket(stack, object('DeleteObject', path), { 'aws:PrincipalArn': 'admin' })).toBe(true);
    const asMaintain = { 'aws:PrincipalArn': 'MaintainRole.Arn' };
    expect(isDeniedByBucket(stack, object('DeleteObjectVersion', path), asMaintain)).toBe(true);
  });

  it('lets a vendor work only under its own prefix, and a reader only read', () => {
    const may = (action: string, path: string, facts = { 'aws:PrincipalTag/lakegate-prefix': 'orders' }) =>
      isAllowed(stack, 'VendorPolicy', object(action, `${raw}/${path}`), facts);
    for (const action of ['PutObject', 'GetObject', 'DeleteObject']) {
      const answers = [may(action, 'orders/2026/a.csv'), may(action, 'orders2/a'), may(action, 'orders/a', {})];
      expect(answers).toEqual([true, false, false]);
    }
    expect(may('GetObjectVersion', 'orders/a')).toBe(false);
    const mayList = (prefix?: string) =>
      isAllowed(stack, 'VendorPolicy', object('ListBucket', raw), {
        'aws:PrincipalTag/lakegate-prefix': 'orders',
        's3:prefix': prefix,
      });
    expect(['orders/', 'orders/2026/', 'orders', '', undefined].map(mayList)).toEqual([
      true,
      true,
      false,
      false,
      false,
    ]);
    const actions = grantsOf(stack, 'ReaderPolicy').map(({ action }) => action);
    expect(actions.filter((action) => !/:(Get|BatchGet|List|Query|Describe|Decrypt|Invoke)/.test(action))).toEqual([]);
    expect(isAllowed(stack, 'ReaderPolicy', object('GetObject', `${raw}/orders/a.csv`))).toBe(false);
  });

  it('lets the key be used only through the services that hold the data', () => {
    const use = (action: string, resource = key ?? OWN_KEY) => ({ action: `kms:${action}`, resource });
    const through = (service: string) => ({ 'kms:ViaService': `${service}.us-east-1.amazonaws.com` });
    const users = key ? identities() : [];
    const writers = users.filter((id) => id !== 'ApiRole' && id !== 'ReaderPolicy');
    for (const service of ['s3', 'sqs', 'sns', 'dynamodb']) {
      expect(whoMay(use('Decrypt'), through(service))).toEqual(users);
      expect(whoMay(use('GenerateDataKey'), through(service))).toEqual(writers);
    }
    expect(whoMay(use('Decrypt'))).toEqual([]);
    const rawUsers = parameters.rawBucketKey ? ['ValidateRole', 'CommitRole', 'OperatorPolicy', 'VendorPolicy'] : [];
    expect(whoMay(use('Decrypt', RAW_KEY), through('s3'))).toEqual(rawUsers);
  });

  it.runIf(parameters.kmsKey === 'create')('lets S3, EventBridge and CloudWatch send under the new key', () => {
    expect(stack.properties('DataKey').EnableKeyRotation).toBe(true);
    for (const service of ['s3', 'events', 'cloudwatch']) {
      for (const action of ['kms:GenerateDataKey', 'kms:Decrypt']) {
        const use = ['DataKey', `${service}.amazonaws.com`, { action, resource: key }];
        expect([admits(stack, ...use, OURS), admits(stack, ...use, {})]).toEqual([true, false]);
      }
    }
  });

  it('takes events from the raw bucket alone', () => {
    const send = { action: 'sqs:SendMessage', resource: arnOf('sqs', 'lakegate-ingest') };
    const [service, source] = parameters.rawBucket
      ? ['events.amazonaws.com', 'ArrivalRule.Arn']
      : ['s3.amazonaws.com', arnOf('s3', stack.properties('RawBucket').BucketName)];
    const from = (arn: string) => admits(stack, 'IngestQueuePolicy', service, send, { ...OURS, 'aws:SourceArn': arn });
    expect([from(source), from(arnOf('s3', 'another'))]).toEqual([true, false]);
    expect(statementsOf(stack, 'IngestQueuePolicy').filter(({ Effect }) => Effect === 'Allow')).toHaveLength(1);
    expect(stack.resources.ArrivalRule?.Properties).toEqual(
      parameters.rawBucket && {
        EventPattern: { source: ['aws.s3'], 'detail-type': ['Object Created'], detail: { bucket: { name: [raw] } } },
        Targets: [{ Id: 'ingest', Arn: send.resource }],
      },
    );
  });

  it.skipIf(parameters.rawBucket)('locks the raw bucket if asked, and names it within 63 characters', () => {
    const { BucketName, ObjectLockEnabled, ObjectLockConfiguration } = stack.properties('RawBucket');
    expect(BucketName.replace('us-east-1', 'ap-southeast-2')).toMatch(/^[a-z\d-]{3,63}$/);
    expect([ObjectLockEnabled, ObjectLockConfiguration?.Rule.DefaultRetention]).toEqual(
      parameters.objectLockDays ? [true, { Mode: 'COMPLIANCE', Days: 400 }] : [undefined, undefined],
    );
  });

  it('puts every route behind IAM, and lets every log expire', () => {
    expect(new Set(all('AWS::ApiGatewayV2::Route').map((route) => route.AuthorizationType))).toEqual(
      new Set(['AWS_IAM']),
    );
    expect(stack.idsOf('AWS::Lambda::Url')).toEqual([]);
    const days = all('AWS::Logs::LogGroup').map((group) => group.RetentionInDays);
    expect(days).toEqual(Array(all('AWS::Lambda::Function').length + 1).fill(parameters.logDays ?? 30));
  });

  it('raises alarms on dead letters, queue age, errors, throttles and late feeds, and tells whom it should', () => {
    const alarms = all('AWS::CloudWatch::Alarm');
    expect(alarms.map(({ MetricName, Dimensions }) => `${MetricName} ${Dimensions.at(-1).Value}`)).toEqual(
      expect.arrayContaining([
        'ApproximateNumberOfMessagesVisible DeadLetterQueue.QueueName',
        ...['Ingest', 'WakeUp', 'Mirror'].map((queue) => `ApproximateAgeOfOldestMessage ${queue}Queue.QueueName`),
        ...stack.idsOf('AWS::Lambda::Function').flatMap((id) => [`Errors ${id}`, `Throttles ${id}`]),
        `LateFeeds ${stage}`,
        `MirrorLag ${stage}`,
      ]),
    );
    const { AlertTopic, AlarmTopic } = stack.outputs;
    for (const { AlarmActions } of alarms) expect(AlarmActions).toEqual([AlarmTopic]);
    const publish = { action: 'sns:Publish', resource: AlarmTopic };
    expect(admits(stack, 'AlarmTopicPolicy', 'cloudwatch.amazonaws.com', publish, OURS)).toBe(true);
    const topics = parameters.alertEmail ? [AlertTopic, AlarmTopic] : [];
    expect(all('AWS::SNS::Subscription')).toEqual(
      topics.map((TopicArn) => ({ TopicArn, Protocol: 'email', Endpoint: parameters.alertEmail })),
    );
    expect(stack.properties('AlertLambdaFunction').Environment.Variables).toMatchObject({
      LAKEGATE_ALERT_WEBHOOK_URL: parameters.alertWebhook ?? '',
      LAKEGATE_ALERT_VALUES: String(parameters.alertValues ?? false),
    });
  });

  it('watches and draws only metrics that the functions emit, by their dimensions', () => {
    const { widgets } = JSON.parse(stack.properties('Dashboard').DashboardBody);
    const watched = all('AWS::CloudWatch::Alarm').map(({ Namespace, MetricName, Dimensions }) =>
      [Namespace, MetricName, Dimensions.flatMap(({ Name, Value }) => [Name, Value])].flat(),
    );
    const own = [...watched, ...widgets.flatMap(({ properties }) => properties.metrics)].filter(
      ([namespace]) => !namespace.startsWith('AWS/'),
    );
    expect(own.length).toBeGreaterThan(10);
    for (const { Environment } of all('AWS::Lambda::Function')) {
      const emitted = emittedMetrics(Environment.Variables, [[EVERY_METRIC, { dataset: 'a' }]]);
      expect(emitted).toEqual(expect.arrayContaining(own));
      expect(emitted.some((metric) => metric.includes('dataset'))).toBe(parameters.datasetMetrics ?? true);
    }
  });
});
