import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { checkParameters, glueNameWarning } from '../../../apps/cli/actions/deploy-parameters.js';

const SERVICE = readFileSync('serverless.yml', 'utf8');
const DEFAULTS = parse(SERVICE, { logLevel: 'error' }).params.default;

const withProd = (parameters: string, rest = '') =>
  SERVICE.replace(/^params:\n/m, `$&  prod: { ${parameters} }\n`) + rest;
const checking =
  (text: string, stage = 'prod') =>
  () =>
    checkParameters(text, 'serverless.yml', stage);

it('accepts good values, variables and parameters that the project itself uses', () => {
  const good = "kmsKey: create, objectLockDays: 30, graceSeconds: 1801, alertWebhook: '${env:HOOK}', team: data";
  expect(checking(withProd(good, 'x: ${param:team}\n'))).not.toThrow();
});

it.each([
  ['kmsKey: alias/data', /line \d+: kmsKey is "alias\/data". Give "create", or the ARN/],
  ['graceSeconds: 1800', /from 1801/],
  ['logDays: 31', /one of 1, 3/],
  ['rawBucket: "s3://drop"', /without s3:/],
  ['objectLock: 30', /nothing uses the parameter objectLock. Did you mean objectLockDays/],
  ['rawBucket: drop, objectLockDays: 1', /cannot lock an existing rawBucket/],
])('refuses %s, for its own stage only', (parameters, message) => {
  expect(checking(withProd(parameters))).toThrow(message);
  expect(checking(withProd(parameters), 'dev')).not.toThrow();
});

it.each(Object.keys(DEFAULTS))('checks and documents %s', (name) => {
  expect(checking(withProd(`${name}: "not valid"`))).toThrow(`${name} is "not valid"`);
  expect(readFileSync('docs/deploy.md', 'utf8')).toContain(`| \`${name}\``);
});

it('documents every variable that the functions are given', () => {
  const page = readFileSync('docs/deploy.md', 'utf8');
  expect(SERVICE.match(/LAKEGATE_[A-Z_]+/g).filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

it.each([
  ['datasetMetrics: false', 'LAKEGATE_DATASET_METRICS under provider.environment'],
  ['tableBucket: create', 'LAKEGATE_TABLE_BUCKET_ARN under functions.mirror.environment'],
  ['createGlueDatabases: false', 'stack/optional-glue.yml under resources'],
])("refuses %s in release 1's project, which would ignore it", (parameter, line) => {
  const released = readFileSync('test/released/fixtures/release-1/project/serverless.yml', 'utf8');
  expect(checking(released)).not.toThrow();
  expect(checking(released.replace(/^params:\n/m, `$&  prod: { ${parameter} }\n`))).toThrow(line);
  expect(checking(withProd(parameter))).not.toThrow();
});

it('warns of a Glue database whose name has a hyphen', () => {
  const warning = (text: string, stage: string) => glueNameWarning(text, 'serverless.yml', stage);
  expect(warning(SERVICE, 'eu-prod')).toMatch(/named lakegate_eu-prod\..* to lakegate_eu_prod in/);
  expect(warning(withProd('glueDatabase: my-lake'), 'prod')).toContain('my_lake');
  expect(warning(SERVICE, 'prod')).toBeUndefined();
  expect(warning(withProd("glueDatabase: '${ssm:/my-lake}'"), 'prod')).toBeUndefined();
});
