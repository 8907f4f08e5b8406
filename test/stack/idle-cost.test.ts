// The idle cost in docs/deploy.md: quantities from the packaged template and from running the scheduled functions.
import { readFileSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { inProcessRunner } from '../../apps/local/runner.js';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import { MemoryGlue } from '../support/memory/glue.js';
import { memoryContext } from '../support/memory/context.js';
import { copyProject, packageProject } from '../support/package.js';
import { resolveTemplate } from '../support/template.js';
import { emittedMetrics } from './metrics.js';

const DATASETS = 40;
const HOUR_MS = 3_600_000;
const HOURS_A_MONTH = 730;

/** Assumed, in dollars. */
const PRICES = {
  alarm: 0.1,
  dashboard: 3,
  metric: 0.3,
  dynamoRead: 0.125e-6,
  dynamoWrite: 0.625e-6,
  s3Read: 0.4e-6,
  s3WriteOrList: 5e-6,
  sqs: 0.4e-6,
  glue: 1e-6,
  invocation: 0.2e-6,
  gbSecond: 13.3334e-6,
  logGb: 0.5,
};

/** Assumed too. Each queue has five pollers that wait for 20 seconds. */
const POLLS_AN_HOUR = 5 * 180;
const SECONDS = { invocation: 0.05, request: 0.005 };
const LOG_ENTRY_GB = 400e-9;

/** What each method of a port is billed as, and how many times. A read is taken to fit one unit, and a write too. */
const BILLING = {
  items: {
    get: () => ['dynamoRead', 1],
    getMany: (_, keys) => ['dynamoRead', keys.length],
    query: () => ['dynamoRead', 1],
    write: () => ['dynamoWrite', 1],
    transact: (writes) => ['dynamoWrite', 2 * writes.length],
  },
  objects: {
    ...Object.fromEntries(['head', 'get', 'stream'].map((name) => [name, () => ['s3Read', 1]])),
    ...Object.fromEntries(['put', 'putIf', 'list', 'listVersions'].map((name) => [name, () => ['s3WriteOrList', 1]])),
    delete: () => ['s3WriteOrList', 0],
  },
  queues: { send: (_, bodies) => ['sqs', Math.ceil(bodies.length / 10)], depth: () => ['sqs', 1] },
  glue: { get: () => ['glue', 1], put: () => ['glue', 1] },
};

/** Runs the schedules of the template for an hour in which no file comes or falls due, and counts what they use. */
async function idleHour(stack, template) {
  const ctx = { ...memoryContext(), glue: new MemoryGlue() };
  const days = '[mon, tue, wed, thu, fri, sat, sun]';
  const deadline = new Date(ctx.clock.now() + 12 * HOUR_MS).toISOString().slice(11, 16);
  for (let at = 0; at < DATASETS; at++) {
    const source = "source: { business_date: '{yyyy}-{MM}-{dd}' }";
    const settings = [source, 'publish: [glue]', `expect: { days: ${days}, by: "${deadline}" }`];
    const text = [`dataset: d${at}`, 'columns: [{ name: id, type: int }]', ...settings].join('\n');
    await applyContract(ctx, { name: 'contract.yaml', text });
  }
  let used: Record<string, number> = {};
  let records = [];
  const add = (what: string, count: number) => void (used[what] = (used[what] ?? 0) + count);

  function metered(name: string) {
    const gb = stack.properties(`${name[0].toUpperCase()}${name.slice(1)}LambdaFunction`).MemorySize / 1024;
    const port = (real, methods) =>
      new Proxy(real, {
        get:
          (_, method) =>
          (...args) => {
            add(...methods[method](...args));
            add('gbSecond', gb * SECONDS.request);
            return real[method](...args);
          },
      });
    const log = () => add('logGb', LOG_ENTRY_GB);
    const runner = inProcessRunner({
      ...ctx,
      ...Object.fromEntries(Object.entries(BILLING).map(([key, methods]) => [key, port(ctx[key], methods)])),
      alerting: { channels: [{ name: 'sns', send: () => Promise.reject(new Error('An idle stack sends no alert')) }] },
      metrics: { record: (...record) => (records.push(record), log()) },
      log: { info: log, warn: log, error: (message) => expect.fail(message) },
    });
    return (event = {}) => {
      add('invocation', 1);
      add('gbSecond', gb * SECONDS.invocation);
      log();
      return runner.invoke(name, event);
    };
  }

  const schedules = ['alert', 'sweep', 'maintain'].map((name) => {
    const { ScheduleExpression } =
      template.Resources[`${name[0].toUpperCase()}${name.slice(1)}EventsRuleSchedule1`].Properties;
    return { minutes: Number(/\d+/.exec(ScheduleExpression)[0]), invoke: metered(name) };
  });
  const mirror = metered('mirror');
  for (let minute = 0; minute < 61; minute++) {
    // The first minute fills the caches and the mirrors.
    if (minute === 1) [used, records] = [{}, []];
    for (const { minutes, invoke } of schedules) if (minute % minutes === 0) await invoke();
    const waiting = ctx.queues.messages(ctx.settings.queues.mirror);
    while (waiting.length > 0) {
      const Records = waiting.splice(0, 10).map(({ id, body }) => ({ messageId: id, body, attributes: {} }));
      expect(await mirror({ Records })).toEqual({ batchItemFailures: [] });
      add('sqs', 2);
    }
    ctx.clock.advance(60_000);
  }
  add('sqs', POLLS_AN_HOUR * stack.idsOf('AWS::Lambda::EventSourceMapping').length);
  return { used, records };
}

it('costs what the docs say when it is idle', async () => {
  const project = copyProject();
  const template = await packageProject(project).finally(() => rmSync(project, { recursive: true }));
  const stack = resolveTemplate(template);
  const { used, records } = await idleHour(stack, template);
  const monthly = (...kinds: string[]) =>
    kinds.reduce((sum, kind) => sum + (used[kind] ?? 0) * HOURS_A_MONTH * PRICES[kind], 0);
  const kinds = [
    ...new Map(records.map((record) => [JSON.stringify([Object.keys(record[0]), record[1]]), record])).values(),
  ];
  const [ofStack, all] = ['false', 'true'].map(
    (LAKEGATE_DATASET_METRICS) => new Set(emittedMetrics({ LAKEGATE_DATASET_METRICS }, kinds).map(String)).size,
  );
  const alarms = stack.idsOf('AWS::CloudWatch::Alarm').length;
  const always = {
    [`${alarms} alarms`]: alarms * PRICES.alarm,
    'The dashboard': stack.idsOf('AWS::CloudWatch::Dashboard').length * PRICES.dashboard,
    [`${ofStack} metrics of the stack`]: ofStack * PRICES.metric,
    'DynamoDB requests': monthly('dynamoRead', 'dynamoWrite'),
    'S3 and Glue requests': monthly('s3Read', 's3WriteOrList', 'glue'),
    'SQS requests': monthly('sqs'),
    'Lambda and its logs': monthly('invocation', 'gbSecond', 'logGb'),
  };
  const total = Object.values(always).reduce((sum, cost) => sum + cost);
  const rows = {
    ...always,
    'Total with `datasetMetrics: false`': total,
    [`${all - ofStack} metrics by dataset`]: (all - ofStack) * PRICES.metric,
    'Total with `datasetMetrics: true`': total + (all - ofStack) * PRICES.metric,
  };
  console.table(Object.fromEntries(Object.entries(rows).map(([item, cost]) => [item, cost.toFixed(2)])));

  const page = readFileSync('docs/deploy.md', 'utf8').replaceAll('**', '');
  const published = Object.fromEntries(
    [...page.matchAll(/^\| (.+?) +\|.*\| +\$([\d.]+) \|$/gm)].map(([, item, cost]) => [item, Number(cost)]),
  );
  // To within 50 cents, so that one more request somewhere does not call for a new table.
  expect(published).toEqual(
    Object.fromEntries(Object.entries(rows).map(([item, cost]) => [item, expect.closeTo(cost, 0)])),
  );
});
