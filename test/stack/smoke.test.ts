// `lakegate smoke` on a local stack whose services refuse one permission to one caller at a time, as AWS would.
import { Readable } from 'node:stream';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { createProgram } from '../../apps/cli/program.js';
import { connect } from '../../apps/library/context.js';
import { connectionOf } from '../../apps/local/stack-file.js';
import type { Context } from '../../shared/ledger/context.js';
import { listDatasets } from '../../shared/ledger/datasets.js';
import { queryBodies } from '../../shared/ledger/items.js';
import { NOTICES } from '../../shared/ledger/notices.js';
import { readStatus } from '../../shared/operations/status/status.js';
import { createContext } from '../../shared/runtime/context.js';
import { runFunctions } from '../interop/peers/in-turn.js';
import { startTestStack, type TestStack } from '../support/stack.js';
import { needsOf } from './recorder.js';

vi.mock('../../apps/library/context.js');

let local: TestStack;
let denial: { who: string; action: string; wording?: string } | undefined;
let skewMs = 0;
const contexts: Record<string, Context> = {};

/** The refusal takes the place of the HTTP request, so the SDK parses it as it would AWS's. */
function refusal(isS3: boolean, method: string, message = 'Access Denied') {
  const [statusCode, body] = isS3
    ? [403, method === 'HEAD' ? '' : `<Error><Code>AccessDenied</Code><Message>${message}</Message></Error>`]
    : [400, JSON.stringify({ __type: 'com.amazon.coral.service#AccessDeniedException', message })];
  return { response: { statusCode, headers: {}, body: Readable.from([Buffer.from(body)]) } };
}

function connectAs(who: string): Context {
  const ctx = createContext(connectionOf(local.info));
  for (const port of ['objects', 'queues', 'items']) {
    const refusing =
      (next, { commandName }) =>
      (args) => {
        const isDenied =
          denial?.who === who && needsOf(commandName, args.input).some(({ action }) => action === denial.action);
        return isDenied
          ? Promise.resolve(refusal(port === 'objects', args.request.method, denial.wording))
          : next(args);
      };
    ctx[port].client.middlewareStack.add(refusing, { step: 'deserialize', priority: 'low' });
  }
  return { ...ctx, clock: { ...ctx.clock, now: () => Date.now() + skewMs } };
}

const as = (who: string) => (contexts[who] ??= connectAs(who));
const settle = () => runFunctions(as('admin'), as);

/** The functions run whenever the command waits, and each wait counts as a long one. */
async function smoke(...flags: string[]) {
  const operator = as('operator');
  const sleep = () => settle().then(() => void (skewMs += 5000));
  vi.mocked(connect).mockResolvedValue({ ...operator, clock: { ...operator.clock, sleep } });
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  try {
    await createProgram().parseAsync(['smoke', '--stage', 'prod', '--timeout', '14', ...flags], { from: 'user' });
    return { status: process.exitCode ?? 0, output: write.mock.calls.map(([text]) => text).join('') };
  } finally {
    write.mockRestore();
    process.exitCode = undefined;
    denial = undefined;
  }
}

async function expectClean() {
  await settle();
  expect((await readStatus(as('admin'))).attention).toEqual([]);
  expect(await queryBodies(as('admin'), { hash: NOTICES })).toEqual([]);
  expect((await listDatasets(as('admin'))).filter(({ retired }) => !retired)).toEqual([]);
}

async function failureWithout(who: string, action: string) {
  denial = { who, action };
  const { status, output } = await smoke('--json');
  expect(status).toBe(1);
  await expectClean();
  return JSON.parse(output).steps.find(({ passed }) => !passed);
}

beforeAll(async () => {
  local = await startTestStack({ pollers: false, schedules: false, retryBaseSeconds: 15 });
});
afterAll(() => local.dispose());

it.each([
  ['operator', 'dynamodb:Query', 'prepare'],
  ['operator', 'dynamodb:PutItem', 'prepare'],
  ['operator', 's3:PutObject', 'prepare'],
  ['validate', 's3:GetObjectVersion', 'load'],
  ['validate', 's3:PutObject', 'load'],
  ['commit', 's3:GetObject', 'load'],
  ['commit', 's3:PutObject', 'load'],
  ['commit', 'dynamodb:DeleteItem', 'load'],
  ['operator', 'sqs:SendMessage', 'replay'],
  ['mirror', 's3:PutObject', 'mirror'],
  ['mirror', 'sqs:SendMessage', 'mirror'],
])('names the %s that lacks %s, at the step %s, and leaves nothing behind', async (identity, action, step) => {
  const permissions = expect.arrayContaining([action]);
  expect(await failureWithout(identity, action)).toMatchObject({ step, identity, permissions });
  // As after a run that could not give its lease back.
  skewMs += 30_000;
});

it.each([
  ['validate', 'dynamodb:PutItem', 'load'],
  ['validate', 'sqs:SendMessage', 'load'],
  ['commit', 'dynamodb:PutItem', 'load'],
  ['mirror', 'dynamodb:DeleteItem', 'mirror'],
])('suspects the %s that lacks %s, and so cannot record its error', async (identity, action, step) => {
  const suspects = { [identity]: expect.arrayContaining([action]) };
  expect(await failureWithout(identity, action)).toMatchObject({ step, permissions: [], suspects });
});

it("takes AWS's word for what was refused, and says where the log is", async () => {
  const wording = 'User: arn:aws:sts::000000000000:assumed-role/R/f is not authorized to perform: kms:GenerateDataKey';
  denial = { who: 'validate', action: 's3:PutObject', wording };
  const { output } = await smoke();
  expect(output).toMatch(/^passed +prepare.*\nfailed +load.*\npassed +retire.*\n\nThe step "load" failed/);
  expect(output).toMatch(
    /the validate function\n.*Denied.* kms:GenerateDataKey\n.* \/aws\/lambda\/lakegate-prod-validate/,
  );
});

it('passes once every permission is there', async () => {
  expect(await smoke()).toEqual({ status: 0, output: expect.stringContaining('The stack works') });
  await expectClean();
});
