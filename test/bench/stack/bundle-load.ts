import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { FUNCTION_OPTIONS } from '../../../scripts/build.js';
import { range } from '../../e2e/harness.js';
import { temporaryFolder } from '../../support/stack.js';
import { against, percentile } from './figures.js';

const CLIENTS = {
  S3Client: '@aws-sdk/client-s3',
  SQSClient: '@aws-sdk/client-sqs',
  DynamoDBClient: '@aws-sdk/client-dynamodb',
};

type Usage = Record<'load' | 'whole', number>;

/** The like of the validate bundle: built with its options, and tree-shaken to the three bare clients. */
async function bundleClients(folder: string) {
  const contents = Object.entries(CLIENTS).map(([name, from]) => `export { ${name} } from '${from}';`);
  const stdin = { contents: contents.join('\n'), resolveDir: process.cwd() };
  const outfile = join(folder, 'clients.mjs');
  await build({ ...FUNCTION_OPTIONS, stdin, outfile, write: true });
  return pathToFileURL(outfile).href;
}

function load(...specifiers: string[]): Usage {
  const script = join(import.meta.dirname, 'load-module.js');
  return JSON.parse(execFileSync(process.execPath, ['--no-warnings', script, ...specifiers], { encoding: 'utf8' }));
}

export async function measureBundleLoad(rounds: number) {
  const folder = temporaryFolder();
  try {
    const clients = await bundleClients(folder);
    const runs = range(0, rounds).map(() => ({
      validate: load(pathToFileURL('dist/functions/validate.mjs').href),
      bundled: load(clients),
      installed: load(...Object.values(CLIENTS)),
    }));
    const median = (figure: (run: (typeof runs)[0]) => number) => percentile(runs.map(figure), 0.5);
    const cpu = (name: string) => `${median((run) => run[name].load).toFixed(0)} ms`;
    const ratio = (name: string, part: keyof Usage) => median((run) => run.validate[part] / run[name][part]);
    const versus = (name: string) =>
      `${ratio(name, 'load').toFixed(2)} times (${ratio(name, 'whole').toFixed(2)} with Node's own start)`;
    console.log(`Loading the validate bundle: ${cpu('validate')} of CPU, the median of ${rounds} fresh processes`);
    console.log(`  against the three SDK clients bundled alike, ${cpu('bundled')}: ${versus('bundled')}`);
    console.log(`    ${against('at most 1.5 times', ratio('bundled', 'load') <= 1.5)}`);
    console.log(`  against the three SDK clients as installed, ${cpu('installed')}: ${versus('installed')}`);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
