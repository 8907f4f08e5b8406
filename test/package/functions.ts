// Stands in for Lambda: each zip in a folder of its own, and a new Node process for each invocation.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import yauzl from 'yauzl';
import { connectionOf, LOCAL_CREDENTIALS } from '../../apps/local/stack-file.js';
import { environmentOf } from '../../shared/runtime/environment.js';
import { run } from './sources.js';

const INVOKE = `
  const [file, name, event] = process.argv.slice(1);
  const handler = (await import(file))[name];
  const response = await handler(JSON.parse(event), { getRemainingTimeInMillis: () => 300_000 });
  process.stdout.write('\\n' + JSON.stringify(response ?? null) + '\\n');`;

/** The functions of a packaged project, by name, as its template describes them. */
export async function unzipFunctions(project: string, into: string) {
  const packaged = join(project, '.serverless');
  const { Resources } = JSON.parse(readFileSync(join(packaged, 'cloudformation-template-update-stack.json'), 'utf8'));
  const functions = {};
  for (const { Type, Properties } of Object.values(Resources)) {
    if (Type !== 'AWS::Lambda::Function') continue;
    const name = basename(Properties.Code.S3Key, '.zip');
    const files = await unzip(join(packaged, `${name}.zip`), join(into, name));
    functions[name] = { folder: join(into, name), files, handler: Properties.Handler };
  }
  return functions;
}

async function unzip(path: string, folder: string) {
  const zip = await promisify(yauzl.open)(path, { autoClose: false });
  const entries = [];
  await new Promise((resolve, reject) =>
    zip
      .on('entry', (entry) => entries.push(entry))
      .on('end', resolve)
      .on('error', reject),
  );
  for (const entry of entries) {
    mkdirSync(dirname(join(folder, entry.fileName)), { recursive: true });
    writeFileSync(join(folder, entry.fileName), await buffer(await promisify(zip.openReadStream).call(zip, entry)));
  }
  zip.close();
  return entries.map(({ fileName }) => fileName);
}

/** `variables` defaults to those that today's serverless.yml gives every function. */
export async function invoke(node: string, { folder, handler, variables }, info, event: object, extra = {}) {
  const [, file, name] = /^(.*)\.(\w+)$/.exec(handler);
  const args = ['--input-type=module', '--eval', INVOKE, `./${file}.mjs`, name, JSON.stringify(event)];
  const printed = await run(folder, node, args, {
    ...(variables ?? environmentOf(connectionOf(info))),
    AWS_REGION: info.region,
    // Also for the services that the local stack lacks, so that no call can leave the machine.
    AWS_ENDPOINT_URL: info.endpoints.s3,
    AWS_ENDPOINT_URL_S3: info.endpoints.s3,
    AWS_ENDPOINT_URL_SQS: info.endpoints.sqs,
    AWS_ENDPOINT_URL_DYNAMODB: info.endpoints.dynamodb,
    HOME: folder,
    AWS_ACCESS_KEY_ID: LOCAL_CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: LOCAL_CREDENTIALS.secretAccessKey,
    ...extra,
  });
  return JSON.parse(printed.trimEnd().split('\n').at(-1));
}
