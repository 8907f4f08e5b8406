// test/package/upgraded.test.ts does the like with a real install.
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { invoke, unzipFunctions } from '../package/functions.js';
import { run } from '../package/sources.js';
import { temporaryFolder } from '../support/stack.js';
import { referencesIn, resolveTemplate } from '../support/template.js';
import { startDev } from './build.js';
import { dataResourcesOf, installByLinks, packageInstalled } from './project.js';
import { releases } from './releases.js';
import { command } from './transcript.js';

const readYaml = (path: string) => parse(readFileSync(path, 'utf8'), { logLevel: 'error', merge: true });

describe.each(releases())('a project that $name made, with this package', ({ path, text, json }) => {
  const released = json('stack.json');
  let project: string;
  let answer, template;

  beforeAll(async () => {
    project = temporaryFolder();
    cpSync(path('project'), project, { recursive: true });
    installByLinks(process.cwd(), project);
    ({ answer, template } = await packageInstalled(project));
  });
  afterAll(() => rmSync(project, { recursive: true }));

  it('packages, and keeps its outputs and each resource that holds data', () => {
    expect(answer).toMatchObject(released.answer);
    expect(dataResourcesOf(template)).toMatchObject(released.resources);
    expect(Object.keys(template.Outputs)).toEqual(expect.arrayContaining(released.outputs));
  });

  it('gets none of the later options: it keeps its Glue databases and its metrics, and takes any encryption', () => {
    const Conditions = { ...template.Conditions, HasKey: { 'Fn::Equals': [1, 1] } };
    const { idsOf, properties } = resolveTemplate({ ...template, Conditions });
    expect([idsOf('AWS::Glue::Database').length, idsOf('AWS::S3Tables::TableBucket').length]).toEqual([3, 0]);
    expect(properties('AlertLambdaFunction').Environment.Variables).not.toHaveProperty('LAKEGATE_DATASET_METRICS');
    const sids = properties('RawBucketPolicy').PolicyDocument.Statement.map(({ Sid }) => Sid);
    expect(sids).toEqual(['TlsOnly', 'KeepEveryDelivery']);
  });

  it('refers to no resource or condition that only a newer serverless.yml brings in', () => {
    expect(referencesIn(template).filter(([id]) => !(id in template.Resources))).toEqual([]);
    const needed = Object.values(template.Resources).flatMap(({ DependsOn = [] }) => DependsOn);
    expect(needed.filter((id) => !(id in template.Resources))).toEqual([]);
    expect(() => resolveTemplate(template)).not.toThrow();
  });

  it("would keep its stack, log groups and resources if it took over today's serverless.yml", () => {
    const [old, today] = [readYaml(path('project/serverless.yml')), readYaml('serverless.yml')];
    const namesIn = ({ service, provider, params, functions, resources }) => [
      `service ${service}`,
      `stack ${provider.stackName}`,
      ...Object.keys(params.default).map((name) => `parameter ${name}`),
      ...Object.keys(functions).map((name) => `function ${name}`),
      ...resources.map((file) => String(file).replace('node_modules/lakegate/', '')),
    ];
    expect(namesIn(old).filter((name) => !namesIn(today).includes(name))).toEqual([]);
  });

  it('runs: locally, from a program, and each function with only the variables that it is given', async () => {
    const [, ...args] = json('project/package.json').scripts.dev.split(' ');
    const dev = await startDev({ checkout: process.cwd(), cwd: project, now: new Date().toISOString() }, args);
    onTestFinished(dev.stop);
    const sample = ['drop', 'examples/orders/orders_2026-10-05.csv', '--dataset', 'orders', '--wait'];
    const [[delivery]] = (await command(dev, sample)).lines;
    expect(delivery).toMatchObject({ state: 'loaded', rows_accepted: 5 });

    cpSync(path('library-example.js'), join(project, 'example.js'));
    const promised = [...text('library-example.js').matchAll(/; \/\/ (.*\n)/g)].map(([, line]) => line).join('');
    expect(await run(project, process.execPath, ['example.js'], { FORCE_COLOR: '0' })).toBe(promised);

    const { properties } = resolveTemplate(template, { local: dev.info });
    const request = { rawPath: '/v1/namespaces/lake/tables', rawQueryString: '', headers: {} };
    const event = { ...request, requestContext: { http: { method: 'GET' } }, Records: [] };
    const answers = {};
    for (const [name, bundle] of Object.entries(await unzipFunctions(project, join(project, 'unzipped')))) {
      const { Variables } = properties(`${name[0].toUpperCase()}${name.slice(1)}LambdaFunction`).Environment;
      answers[name] = await invoke(process.execPath, { ...bundle, variables: Variables }, dev.info, event);
    }
    expect(answers).toMatchObject({ validate: { batchItemFailures: [] }, api: { statusCode: 200 } });
  });
});
