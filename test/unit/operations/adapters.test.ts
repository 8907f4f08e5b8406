import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { formatExcerpt } from '../../../apps/cli/terminal/excerpt.js';
import { describeStack } from '../../../apps/local/resources.js';
import { connectionOf } from '../../../apps/local/stack-file.js';
import { SnsChannel } from '../../../shared/aws/sns.js';
import type { Alert } from '../../../shared/core/ports/alerts.js';
import { deployedAlerting } from '../../../shared/runtime/alerting.js';
import { environmentOf } from '../../../shared/runtime/environment.js';
import { powertoolsMetrics } from '../../../shared/runtime/metrics.js';
import { webhookChannel } from '../../../shared/runtime/webhook.js';
import { freePort } from '../../support/stack.js';

const ALERT: Alert = {
  kind: 'quarantined',
  dataset: 'stock',
  owner: 'team@example.com',
  count: 1,
  subject: 'stock: a file is quarantined',
  lines: ['File: ```<!channel> @here <https://example.com|click> &amp; *bold*'],
  command: 'quarantine show 3fa9c2d1',
};

afterEach(() => void [vi.unstubAllEnvs(), vi.restoreAllMocks()]);

async function mock(status: number, answer = '') {
  const bodies: string[] = [];
  const server = createServer(async (request, response) => {
    bodies.push(await text(request));
    response.writeHead(status, { connection: 'close' }).end(answer);
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${port}`, bodies };
}

test('SNS gets the kind, the dataset and the owner as attributes', async () => {
  const { url, bodies } = await mock(200, '<PublishResponse><PublishResult/></PublishResponse>');
  const options = { region: 'us-east-1', endpoint: url, credentials: { accessKeyId: 'a', secretAccessKey: 'b' } };
  await new SnsChannel(options, 'arn:topic').send(ALERT);
  const sent = new URLSearchParams(bodies[0]);
  const attribute = (at: number) =>
    ['Name', 'Value.StringValue'].map((part) => sent.get(`MessageAttributes.entry.${at}.${part}`));
  expect([1, 2, 3].map(attribute)).toEqual([
    ['kind', 'quarantined'],
    ['dataset', 'stock'],
    ['owner', 'team@example.com'],
  ]);
  expect(sent.get('TopicArn')).toBe('arn:topic');
  expect(sent.get('Message')).toMatch(/\nNext: lakegate quarantine show 3fa9c2d1$/);
});

test("a local stack is given no topic of AWS's", () => {
  const local = { ...environmentOf(connectionOf(describeStack(20000, 'test'))), LAKEGATE_ALERT_TOPIC: 'arn:topic' };
  expect(deployedAlerting(local).channels).toEqual([]);
  expect(deployedAlerting({ ...local, AWS_ENDPOINT_URL_SNS: local.AWS_ENDPOINT_URL_S3 }).channels).toHaveLength(1);
});

test('markup and mentions stay text in the webhook', async () => {
  const { url, bodies } = await mock(200);
  await webhookChannel(url).send(ALERT);
  const payload: string = JSON.parse(bodies[0]).text;
  expect(payload.split('```')).toEqual([`${ALERT.subject}\n`, expect.stringContaining('&amp;amp; *bold*'), '']);
  expect(payload).not.toMatch(/[<>]|@here|https:\/\//);
});

test("the webhook's faults never quote its URL", async () => {
  const { url } = await mock(404);
  await expect(webhookChannel(`${url}/SECRET`).send(ALERT)).rejects.toThrow(/^(?!.*SECRET).*HTTP 404/);
  await expect(webhookChannel('SECRET').send(ALERT)).rejects.toThrow(/^(?!.*SECRET).*is not an http/);
});

test('a metric counts for the stack and for its dataset, and carries nothing over to the next', () => {
  vi.stubEnv('POWERTOOLS_DEV', 'true');
  vi.stubEnv('POWERTOOLS_METRICS_DISABLED', 'false');
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  const warn = vi.spyOn(console, 'warn');
  const metrics = powertoolsMetrics('prod');
  metrics.record({ FilesLoaded: 1, RowsLoaded: undefined }, { dataset: 'stock', delivery: 'abc' });
  metrics.record({ AlertsSent: 0 });
  const [first, second] = log.mock.calls.map(([line]) => JSON.parse(line));
  expect(first).toMatchObject({ FilesLoaded: 1, stage: 'prod', dataset: 'stock', delivery: 'abc' });
  expect(first._aws.CloudWatchMetrics).toEqual([
    {
      Namespace: 'Lakegate',
      Dimensions: [
        ['service', 'stage'],
        ['service', 'stage', 'dataset'],
      ],
      Metrics: [{ Name: 'FilesLoaded', Unit: 'Count' }],
    },
  ]);
  expect(Object.keys(second)).toEqual(['_aws', 'service', 'stage', 'AlertsSent']);
  expect(warn).not.toHaveBeenCalled();
});

test('an excerpt marks the bad cell, and its control characters stay text in the terminal', () => {
  const problems = [{ code: 'invalid_value', message: '', cell: 1 }];
  const excerpt = formatExcerpt({
    member: '\u001b]0;a.csv',
    header: { line: 1, kind: 'row', cells: ['s\rku', 'quantity sold'], problems: [] },
    rows: [
      { line: 9, kind: 'row', cells: ['a', '\u009b2J'], problems },
      { line: 10, kind: 'misshapen', cells: ['\u202e', 'b\n'], problems: [] },
    ],
  });
  expect(excerpt.split('\n')).toEqual([
    '\\u001b]0;a.csv',
    '   1 | s\\rku  quantity sold',
    '>  9 | a      \\u009b2J',
    '     |        ^^^^^^^^',
    '  10 | \\u202e | b\\n',
  ]);
});
