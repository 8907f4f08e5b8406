// The built command line against a stand-in for CloudFormation, which gives the template's outputs for a local stack.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { createProgram } from '../../apps/cli/program.js';
import { CLI } from '../support/cli.js';
import { copyProject, linkModules, readTemplate, SCHEMA_CACHE } from '../support/package.js';
import { startTestStack } from '../support/stack.js';
import { resolveTemplate } from '../support/template.js';
import { startCloudFormation } from './cloudformation.js';

const [packaged, project] = [0, 1].map(() => copyProject('varied', { validateConcurrency: '${env:AT_ONCE}' }));

/** Stands in for the framework: it notes how it was called, and from then on the stack exists. Only `print` is real. */
const SERVERLESS = `
  if (process.argv.includes('broken')) process.exit(1);
  if (process.argv[2] === 'print') {
    const args = ['node_modules/serverless/bin/serverless.js', ...process.argv.slice(2)];
    const options = { cwd: ${JSON.stringify(packaged)}, stdio: 'inherit' };
    process.exit(require('child_process').spawnSync(process.execPath, args, options).status);
  }
  const settings = Object.keys(process.env).filter((name) => name.startsWith('LAKEGATE_'));
  require('fs').writeFileSync('deployed.json', JSON.stringify({ args: process.argv.slice(2), settings }));
  console.log('Service deployed');`;

const isDeployed = () => existsSync(join(project, 'deployed.json'));
let local;
let cloudFormation;
let dryRun;

function lakegate(command: string, env = {}, cwd = project) {
  const { s3, sqs, dynamodb } = local.info.endpoints;
  const loopbackOnly = {
    HOME: project,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: cloudFormation.endpoint,
    AWS_ENDPOINT_URL_S3: s3,
    AWS_ENDPOINT_URL_SQS: sqs,
    AWS_ENDPOINT_URL_DYNAMODB: dynamodb,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'local',
    AWS_SECRET_ACCESS_KEY: 'local',
  };
  return new Promise((resolve) =>
    execFile(
      process.execPath,
      [CLI, ...command.split(' ')],
      {
        cwd,
        env: { ...loopbackOnly, ...SCHEMA_CACHE, NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE, ...env },
        maxBuffer: Infinity,
      },
      (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

const NO_CREDENTIALS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
const refusal = (words: string) => ({ status: 2, stdout: '', stderr: expect.stringContaining(words) });

beforeAll(async () => {
  local = await startTestStack({ schedules: false });
  cloudFormation = await startCloudFormation((name, region) => {
    if (name === 'lakegate-half') return {};
    if (name !== 'lakegate-prod' || region !== 'us-east-1' || !isDeployed()) return undefined;
    return resolveTemplate(readTemplate(packaged), { local: local.info }).outputs;
  });
  mkdirSync(join(project, 'node_modules/serverless/bin'), { recursive: true });
  writeFileSync(join(project, 'node_modules/serverless/bin/serverless.js'), SERVERLESS);
  linkModules(packaged);
  dryRun = await lakegate('deploy --stage prod --dry-run', NO_CREDENTIALS, packaged);
});
afterAll(async () => {
  await Promise.all([local.dispose(), cloudFormation.stop()]);
  for (const folder of [packaged, project]) rmSync(folder, { recursive: true });
});

describe('deploy', () => {
  it('only packages in a dry run, with no credentials', () => {
    expect(dryRun).toMatchObject({ status: 0, stdout: expect.stringContaining('Nothing was sent') });
    expect(readTemplate(packaged).Resources.ApiLambdaFunction.Properties.FunctionName).toBe('lakegate-prod-api');
  });

  it.each([
    ['deploy', {}, '--stage'],
    ['deploy --stage Prod', {}, 'lower-case'],
    [`deploy --stage ${'a'.repeat(23)}`, {}, 'at most 22'],
    ['deploy --stage prod --contracts stack', {}, 'stack/access.yml'],
    ['deploy --stage prod', NO_CREDENTIALS, 'No usable AWS credentials'],
    ['deploy --stage prod', { AWS_ACCESS_KEY_ID: 'quota63' }, 'set validateConcurrency to 49 or less'],
    ['deploy --stage half', { AWS_ACCESS_KEY_ID: 'quota10' }, 'in Service Quotas. Nothing was changed'],
    ['deploy --stage varied', { AT_ONCE: '990' }, 'can run 1,004 functions at once'],
  ])('refuses "%s" before it changes anything', async (command, env, words) => {
    expect(await lakegate(command, env)).toEqual(refusal(words));
    expect(isDeployed()).toBe(false);
  });

  it('refuses a folder without a project, and a wrong parameter', async () => {
    expect(await lakegate('deploy --stage prod', {}, local.dir)).toEqual(refusal('no serverless.yml'));
    const wrong = copyProject('prod', { kmskey: 'create' });
    const result = await lakegate('deploy --stage prod', {}, wrong).finally(() => rmSync(wrong, { recursive: true }));
    expect(result).toEqual(refusal('Did you mean kmsKey?'));
  });

  it.each([
    ['--ignore-quota', 'quota10', /Warning: The stack can run 64.*Creating/s],
    ['--json', 'unlisted', /Warning: .* was not checked .*lambda:GetAccountSettings.*Creating/s],
    ['--json', 'quota64', /^Creating/],
  ])('goes on to the framework with %s, as %s', async (flag, key, words) => {
    expect((await lakegate(`deploy --stage broken ${flag}`, { AWS_ACCESS_KEY_ID: key })).stderr).toMatch(words);
  });

  it('stops when the framework fails', async () => {
    const failure = { status: 3, stderr: expect.stringContaining('No contract was applied') };
    expect(await lakegate('deploy --stage broken')).toMatchObject(failure);
  });

  it('deploys without the local settings of the shell, and then applies the contracts', async () => {
    const { status, stdout, stderr } = await lakegate('deploy --stage prod --json', { LAKEGATE_LAKE_BUCKET: 'local' });
    expect(stderr).toMatch(/For about 15 minutes.*Set alertEmail/s);
    expect([status, JSON.parse(stdout).outputs.RawBucket]).toEqual([0, 'lakegate-raw']);
    expect(JSON.parse(stdout).contracts).toContainEqual(
      expect.objectContaining({ dataset: 'orders', action: 'create' }),
    );
    expect(JSON.parse(readFileSync(join(project, 'deployed.json'), 'utf8'))).toEqual({
      args: ['deploy', '--stage', 'prod', '--region', 'us-east-1'],
      settings: [],
    });
  });

  it('updates a stack in spite of a low quota, with a warning, and with none of new buckets', async () => {
    const { stdout, stderr } = await lakegate('deploy --stage prod', { AWS_ACCESS_KEY_ID: 'quota10' });
    expect(stdout).toMatch(/orders: unchanged.*smoke --stage prod.*status --stage prod/s);
    expect(stderr).toMatch(/^Warning: The stack can run 64/);
    expect(stderr).not.toContain('15 minutes');
  });
});

describe('--stage', () => {
  it('is on every command that addresses a stack', () => {
    const leaves = (command) => (command.commands.length > 0 ? command.commands.flatMap(leaves) : [command]);
    const has = (command, flag: string) => command.options.some(({ long }) => long === flag);
    const localOnly = leaves(createProgram()).filter((command) => has(command, '--dir') && !has(command, '--stage'));
    expect(localOnly.map((command) => command.name())).toEqual(['dev']);
  });

  it("loads a file through the stack's outputs, and names the stage in the next commands", async () => {
    const file = join(process.cwd(), 'examples/orders/orders_2026-10-05.csv');
    const stage = '--stage prod --region us-east-1';
    const env = { AWS_REGION: 'eu-west-1', LAKEGATE_DIR: 'elsewhere' };
    const { status, stdout } = await lakegate(`drop ${file} --dataset orders --wait ${stage}`, env);
    expect([status, stdout]).toEqual([0, expect.stringMatching(new RegExp(`loaded.*Next:.* ${stage} `, 's'))]);
    expect((await lakegate('table read orders --limit 1 --stage prod')).stdout).toContain('"order_id"');
  });

  it('passes the smoke test there and by its folder, and leaves nothing that needs a person', async () => {
    const { status, stdout } = await lakegate('smoke --stage prod');
    expect([status, stdout]).toEqual([0, expect.stringMatching(/^(passed .*\n){9}\nThe stack works/)]);
    expect(JSON.parse((await lakegate(`smoke --dir ${local.dir} --json`)).stdout).passed).toBe(true);
    expect(
      JSON.parse((await lakegate('status --stage prod --dataset lakegate_smoke --json')).stdout).attention,
    ).toEqual([]);
    expect((await lakegate('verify --stage prod')).status).toBe(0);
  });

  it('is the only thing that loads the CloudFormation SDK', async () => {
    const loadsSdk = async (stack: string) => {
      const { stderr } = await lakegate(`table list ${stack}`, { NODE_DEBUG: 'esm' });
      const chunks = [...new Set(stderr.match(/file:\S+\/chunks\/[\w-]+\.js/g))];
      return chunks.some((url) => readFileSync(new URL(url), 'utf8').includes('DescribeStacksCommand'));
    };
    expect([await loadsSdk(`--dir ${local.dir}`), await loadsSdk('--stage prod')]).toEqual([false, true]);
  });

  it("takes the profile's region", async () => {
    writeFileSync(join(project, 'config'), '[default]\nregion = eu-north-1\n');
    const env = { AWS_REGION: undefined, AWS_CONFIG_FILE: join(project, 'config') };
    expect(await lakegate('status --stage prod', env)).toEqual(refusal('no stack named lakegate-prod in eu-north-1'));
  });

  it.each([
    ['status --stage prod', NO_CREDENTIALS, 'No usable AWS credentials'],
    ['status --stage prod', { AWS_ACCESS_KEY_ID: 'expired' }, 'have expired'],
    ['status --stage prod', { AWS_ACCESS_KEY_ID: 'revoked' }, 'does not accept'],
    ['status --stage prod', { AWS_ACCESS_KEY_ID: 'outsider' }, 'reader or operator policy'],
    ['status --stage prod', { AWS_REGION: undefined }, 'No AWS region'],
    ['status --stage test', {}, 'no stack named lakegate-test in us-east-1'],
    ['status --stage half', {}, 'has no output RawBucket'],
    ['status --stage prod --dir here', {}, 'only one'],
    ['status --region us-east-1', {}, 'needs --stage'],
    ['table gc orders --stage prod', {}, 'only the maintain function'],
  ])('explains why "%s" fails with %j', async (command, env, words) => {
    expect(await lakegate(command, env)).toEqual(refusal(words));
  });
});
