// A project that a release's `init` made, with a checkout standing in for the installed package.
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { run } from '../package/sources.js';
import { readTemplate } from '../support/package.js';

export const STAGE = 'prod';

/** CloudFormation deletes or abandons one of these if its logical id changes. A topic holds its subscriptions. */
const HOLDS_DATA = /^AWS::(S3::Bucket|DynamoDB::Table|SQS::Queue|KMS::Key|Glue::Database|Logs::LogGroup|SNS::Topic)$/;
/** It replaces the resource if one of these changes. */
const IDENTITY = ['BucketName', 'TableName', 'KeySchema', 'QueueName', 'FifoQueue', 'LogGroupName', 'TopicName'];

/** Links only what the package ships, so that the project cannot reach the rest of the checkout. */
export function installByLinks(checkout: string, project: string) {
  const link = (from: string, to: string) => {
    mkdirSync(dirname(to), { recursive: true });
    symlinkSync(resolve(checkout, from), to, 'junction');
  };
  const installed = join(project, 'node_modules/lakegate');
  const { files } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
  for (const path of files) link(path, join(installed, path));
  cpSync(join(checkout, 'package.json'), join(installed, 'package.json'));
  link('node_modules/serverless', join(project, 'node_modules/serverless'));
}

export async function packageInstalled(project: string) {
  const args = ['node_modules/lakegate/dist/cli.js', 'deploy', '--stage', STAGE, '--dry-run', '--json'];
  const answer = JSON.parse(await run(project, process.execPath, args, { HOME: project }));
  return { answer, template: readTemplate(project) };
}

/** What must stay as it is in a template, for an update to keep the data. */
export function dataResourcesOf({ Resources }) {
  const holders = Object.entries(Resources).filter(([, { Type }]) => HOLDS_DATA.test(Type));
  return Object.fromEntries(
    holders.map(([id, { Type, Condition = null, DeletionPolicy, UpdateReplacePolicy, Properties = {} }]) => {
      const identity = Object.fromEntries(IDENTITY.map((name) => [name, Properties[name]]));
      const named = { ...identity, DatabaseName: Properties.DatabaseInput?.Name };
      const kept = { Type, Condition, DeletionPolicy, UpdateReplacePolicy, identity: JSON.stringify(named) };
      return [id, kept];
    }),
  );
}
