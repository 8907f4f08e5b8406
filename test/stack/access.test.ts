// One history that takes every function and command down its rare paths too, and then the policies against its calls.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { createProgram } from '../../apps/cli/program.js';
import { copyProject, packageProject } from '../support/package.js';
import { resolveTemplate } from '../support/template.js';
import { batches } from './history/batches.js';
import { commands } from './history/commands.js';
import { contracts } from './history/contracts.js';
import { loading } from './history/loading.js';
import { mirrors } from './history/mirrors.js';
import { personalData } from './history/personal-data.js';
import { schedules } from './history/schedules.js';
import { aws, commandLines, endSession, startSession } from './history/session.js';
import { grantsOf, isAllowed, matches } from './iam.js';
import { sentCommands } from './recorder.js';

vi.mock('../../apps/library/context.js');

const project = copyProject('dev', { tableBucket: 'create' });
let stack;

beforeAll(async () => {
  const [template] = await Promise.all([packageProject(project), startSession()]);
  stack = resolveTemplate(template, { local: aws.info });
});
afterAll(async () => {
  await endSession();
  rmSync(project, { recursive: true });
});

// In this order, and in one file, since a grant counts as unused only when no part has used it.
describe('loading', loading);
describe('schedules', schedules);
describe('batches', batches);
describe('mirrors', mirrors);
describe('personal data', personalData);
describe('contracts', contracts);
describe('commands', commands);

describe('the history', () => {
  it('has run every command that addresses a stack, but the console, which calls the same operations', () => {
    const namesUnder = (parent, path = '') =>
      parent.commands.flatMap((command) => {
        const isOnStack = ['--dir', '--stage'].every((flag) => command.options.some(({ long }) => long === flag));
        return isOnStack ? path + command.name() : namesUnder(command, `${path}${command.name()} `);
      });
    const hasRun = (name: string) => commandLines.some((line) => `${line} `.startsWith(`${name} `));
    expect(namesUnder(createProgram()).filter((name) => !hasRun(name))).toEqual(['console']);
  });

  it('has sent every kind of request that an adapter builds, but those of --stage and deploy', () => {
    const sources = readdirSync('shared/aws').map((name) => readFileSync(`shared/aws/${name}`, 'utf8'));
    const built = new Set([...sources.join().matchAll(/new (\w+)Command\(/g)].map(([, name]) => name));
    expect([...built].filter((name) => !sentCommands.has(name)).sort()).toEqual([
      'DescribeStacks',
      'GetAccountSettings',
    ]);
  });
});

const LOGS = { 'logs:CreateLogStream': "Lambda opens the function's log", 'logs:PutLogEvents': 'and writes to it' };
const RECEIVING = {
  ...LOGS,
  'sqs:ReceiveMessage': "Lambda polls the function's queue",
  'sqs:DeleteMessage': 'and acknowledges messages',
};
const POLLING = { ...RECEIVING, 'sqs:GetQueueAttributes': 'and watches its depth' };
const FINDING = { 'cloudformation:DescribeStacks': '--stage reads the outputs; this history skips that step' };
const ENGINES = {
  'execute-api:Invoke': 'an engine calls the REST catalog',
  'dynamodb:DescribeTable': "Iceberg's DynamoDB catalog makes sure that its table exists",
  'dynamodb:Query': 'and lists namespaces from it, and tables from its index',
  ...Object.fromEntries(
    ['GetDatabase', 'GetDatabases', 'GetTable', 'GetTables', 'GetPartitions'].map((action) => [
      `glue:${action}`,
      'an engine finds tables in Glue',
    ]),
  ),
};

/** Who calls, under which role or policy, and the only actions that may be granted without a call here, with why. */
describe.each([
  ['validate', 'ValidateRole', RECEIVING],
  ['commit', 'CommitRole', POLLING],
  ['mirror', 'MirrorRole', POLLING],
  ['maintain', 'MaintainRole', LOGS],
  ['sweep', 'SweepRole', LOGS],
  ['alert', 'AlertRole', LOGS],
  ['api', 'ApiRole', LOGS],
  ['operator', 'OperatorPolicy', FINDING],
  ['reader', 'ReaderPolicy', { ...FINDING, ...ENGINES }],
])('%s', (who, id, usedByOthers) => {
  const inWords = (accesses) => [...new Set(accesses.map(({ action, resource }) => `${action} ${resource}`))];

  it('is allowed every call that it made', () => {
    expect(aws.calls[who].length).toBeGreaterThan(0);
    expect(inWords(aws.calls[who].filter((call) => !isAllowed(stack, id, call)))).toEqual([]);
  });

  it('is allowed no action on any resource that it did not use', () => {
    const isUsed = ({ action, resource }) =>
      aws.calls[who].some((call) => call.action === action && matches(resource, call.resource));
    const unused = grantsOf(stack, id).filter((grant) => !isUsed(grant));
    expect(inWords(unused.filter(({ action }) => !(action in usedByOthers)))).toEqual([]);
    expect(new Set(unused.map(({ action }) => action))).toEqual(new Set(Object.keys(usedByOthers)));
  });
});
