// S3, SQS and DynamoDB can refuse a call without saying which permission it lacks, and a HEAD never says.
import type { S3Client } from '@aws-sdk/client-s3';

/** The parts of a request that decide what IAM is asked. */
interface Input {
  VersionId?: string;
  CopySource?: string;
  TransactItems?: object[];
}

type Actions = (input: Input) => string[];

const read: Actions = ({ VersionId }) => [VersionId ? 'GetObjectVersion' : 'GetObject'];

/** The commands whose action in IAM has another name than their own. */
const ACTIONS: Record<string, Actions | undefined> = {
  GetObject: read,
  HeadObject: read,
  CreateMultipartUpload: () => ['PutObject'],
  UploadPart: () => ['PutObject'],
  CompleteMultipartUpload: () => ['PutObject'],
  CopyObject: ({ CopySource = '' }) => [...read({ VersionId: CopySource.split('?versionId=')[1] }), 'PutObject'],
  DeleteObjects: () => ['DeleteObject'],
  ListObjectsV2: () => ['ListBucket'],
  ListObjectVersions: () => ['ListBucketVersions'],
  SendMessageBatch: () => ['SendMessage'],
  TransactWriteItems: ({ TransactItems = [] }) => [
    ...new Set(TransactItems.flatMap((item) => Object.keys(item)).map((kind) => `${kind}Item`)),
  ],
};

const refusals = new WeakMap<Error, string[]>();

/** Makes the client's refusals known to `permissionsOf`. `service` is the prefix of its actions in IAM. */
export function noteRefusals(client: { middlewareStack: unknown }, service: string): void {
  (client.middlewareStack as S3Client['middlewareStack']).add(
    (next, { commandName = '' }) =>
      (request) =>
        next(request).catch((error: unknown) => {
          const command = commandName.replace(/Command$/, '');
          const actions = (): string[] => ACTIONS[command]?.(request.input as Input) ?? [command];
          if (isRefusal(error))
            refusals.set(
              error,
              actions().map((action) => `${service}:${action}`),
            );
          throw error;
        }),
    { step: 'initialize' },
  );
}

/** What the call needed, if this error of the SDK is a refusal. */
export function permissionsOf(error: unknown): string[] {
  return (error instanceof Error && refusals.get(error)) || [];
}

/** Not every 403: one with another name is about the credentials or the clock. */
function isRefusal(error: unknown): error is Error {
  if (!(error instanceof Error)) return false;
  const status = (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
  return /^AccessDenied(Exception)?$/.test(error.name) || (error.name === 'Unknown' && status === 403);
}
