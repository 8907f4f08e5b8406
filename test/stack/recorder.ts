// Turns the SDK's calls into what IAM is asked about each.
import { isWarehouse } from '../support/memory/objects.js';
import { arnOf } from '../support/template.js';
import type { Access } from './iam.js';

type Needs = (input) => [action: string, resource: string, facts?: Access['facts']][];

const objectArn = ({ Bucket, Key }) => arnOf('s3', `${Bucket}/${Key}`);
const tableArn = ({ TableName, IndexName }) =>
  arnOf('dynamodb', `table/${TableName}${IndexName ? `/index/${IndexName}` : ''}`);

/** A table's ARN has an id that the service chose. Its warehouse's objects count as the table. */
const TABLE_BUCKET = arnOf('s3tables', 'bucket/lakegate-dev-tables');
const onBucketTable =
  (action: string): Needs =>
  () => [[`s3tables:${action}`, `${TABLE_BUCKET}/table/id`]];
const unlessWarehouse =
  (action: string, needs: Needs): Needs =>
  (input) =>
    (isWarehouse(input.Bucket) ? onBucketTable(action) : needs)(input);

const read = unlessWarehouse('GetTableData', (input) => [
  [input.VersionId ? 's3:GetObjectVersion' : 's3:GetObject', objectArn(input)],
]);
const write = unlessWarehouse('PutTableData', (input) => [
  ['s3:PutObject', objectArn(input)],
  ...(input.IfMatch ? read(input) : []),
]);

const onBucket =
  (action: string): Needs =>
  ({ Bucket }) => [[action, arnOf('s3', Bucket)]];
const onQueue =
  (action: string): Needs =>
  ({ QueueUrl }) => [[action, arnOf('sqs', QueueUrl.split('/').at(-1))]];
const onTable =
  (action: string): Needs =>
  (input) => [[action, tableArn(input)]];

/** AWS ends a secret's ARN with six characters of its own. */
const onSecret =
  (action: string): Needs =>
  ({ SecretId, Name }) => [[action, arnOf('secretsmanager', `secret:${SecretId ?? Name}-a1b2c3`)]];

/** Glue asks about the catalog and the database too. */
const onGlue =
  (action: string): Needs =>
  ({ DatabaseName, Name, TableInput }) =>
    ['catalog', `database/${DatabaseName}`, `table/${DatabaseName}/${Name ?? TableInput.Name}`].map((path) => [
      action,
      arnOf('glue', path),
    ]);

const copy: Needs = (input) => {
  const [path, VersionId] = input.CopySource.split('?versionId=');
  const [Bucket, ...key] = decodeURIComponent(path).split('/');
  const source = { Bucket, Key: key.join('/'), VersionId };
  // S3 copies both kinds unless it is told not to.
  const extras = [
    input.TaggingDirective !== 'REPLACE' && 'Tagging',
    input.AnnotationDirective !== 'EXCLUDE' && 'Annotation',
  ];
  return [
    ...read(source),
    ...write(input),
    ...extras.filter(Boolean).flatMap((kind) => [
      [`s3:GetObject${kind}`, objectArn(source)],
      [`s3:PutObject${kind}`, objectArn(input)],
    ]),
  ];
};

const NEEDS: Record<string, Needs> = {
  GetObject: read,
  HeadObject: read,
  PutObject: write,
  CreateMultipartUpload: write,
  UploadPart: write,
  CompleteMultipartUpload: write,
  AbortMultipartUpload: unlessWarehouse('PutTableData', (input) => [['s3:AbortMultipartUpload', objectArn(input)]]),
  CopyObject: copy,
  DeleteObjects: ({ Bucket, Delete }) =>
    Delete.Objects.map(({ Key, VersionId }) => [
      `s3:DeleteObject${VersionId ? 'Version' : ''}`,
      objectArn({ Bucket, Key }),
    ]),
  ListObjectsV2: onBucket('s3:ListBucket'),
  ListObjectVersions: onBucket('s3:ListBucketVersions'),
  SendMessageBatch: onQueue('sqs:SendMessage'),
  ReceiveMessage: onQueue('sqs:ReceiveMessage'),
  DeleteMessage: onQueue('sqs:DeleteMessage'),
  ChangeMessageVisibility: onQueue('sqs:ChangeMessageVisibility'),
  GetQueueAttributes: onQueue('sqs:GetQueueAttributes'),
  GetItem: onTable('dynamodb:GetItem'),
  PutItem: onTable('dynamodb:PutItem'),
  DeleteItem: (input) => [['dynamodb:DeleteItem', tableArn(input), { 'dynamodb:LeadingKeys': input.Key.pk?.S }]],
  Query: onTable('dynamodb:Query'),
  BatchGetItem: ({ RequestItems }) =>
    Object.keys(RequestItems).map((TableName) => ['dynamodb:BatchGetItem', tableArn({ TableName })]),
  TransactWriteItems: ({ TransactItems }) =>
    TransactItems.flatMap(Object.entries).map(([kind, item]) => [`dynamodb:${kind}Item`, tableArn(item)]),
  GetTable: onGlue('glue:GetTable'),
  // Glue and S3 Tables share the names of these two.
  CreateTable: (input) =>
    input.tableBucketARN ? [['s3tables:CreateTable', TABLE_BUCKET]] : onGlue('glue:CreateTable')(input),
  DeleteTable: (input) => (input.tableBucketARN ? onBucketTable('DeleteTable') : onGlue('glue:DeleteTable'))(input),
  UpdateTable: onGlue('glue:UpdateTable'),
  GetTableMetadataLocation: onBucketTable('GetTableMetadataLocation'),
  UpdateTableMetadataLocation: onBucketTable('UpdateTableMetadataLocation'),
  PutTableMaintenanceConfiguration: onBucketTable('PutTableMaintenanceConfiguration'),
  GetSecretValue: onSecret('secretsmanager:GetSecretValue'),
  PutSecretValue: onSecret('secretsmanager:PutSecretValue'),
  CreateSecret: onSecret('secretsmanager:CreateSecret'),
  PutEvents: ({ Entries }) =>
    Entries.map(({ Source, EventBusName = 'default' }) => [
      'events:PutEvents',
      arnOf('events', `event-bus/${EventBusName}`),
      { 'events:source': Source },
    ]),
  Publish: ({ TopicArn }) => [['sns:Publish', TopicArn]],
};

/** S3 says that an object is missing only to a caller who may list its bucket. */
function needsToLearnOfAbsence(command: string, input): ReturnType<Needs> {
  if (command === 'CopyObject') return NEEDS.ListObjectsV2({ Bucket: input.CopySource.split('/')[0] });
  return NEEDS[command] === read && !isWarehouse(input.Bucket) ? NEEDS.ListObjectsV2(input) : [];
}

/** What IAM is asked about one command of the SDK. */
export function needsOf(commandName: string, input): Access[] {
  return NEEDS[commandName.replace(/Command$/, '')](input).map(([action, resource, facts]) => ({
    action,
    resource,
    facts,
  }));
}

/** The names of the SDK commands that anyone has sent. */
export const sentCommands = new Set<string>();

/** Notes every call of an adapter. `before` sees each first, and may throw to make it fail. No policy allows an unknown call. */
export function record(adapter, calls: Access[], before: (command: string, input) => void) {
  const note = (needs: ReturnType<Needs>) =>
    calls.push(...needs.map(([action, resource, facts]) => ({ action, resource, facts })));
  const middleware =
    (next, { commandName }) =>
    async (request) => {
      const command = commandName.replace(/Command$/, '');
      sentCommands.add(command);
      note(NEEDS[command]?.(request.input) ?? [[`unknown:${command}`, '*']]);
      before(command, request.input);
      return next(request).catch((error) => {
        if (error.$metadata?.httpStatusCode === 404) note(needsToLearnOfAbsence(command, request.input));
        throw error;
      });
    };
  adapter.client.middlewareStack.add(middleware, { step: 'initialize' });
}
