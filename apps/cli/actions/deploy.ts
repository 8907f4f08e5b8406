import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { InfraError, UsageError } from '../../../shared/core/errors.js';
import { unreservedConcurrency } from '../../../shared/runtime/quota.js';
import { findStage, stageContext } from '../../../shared/runtime/stage.js';
import { DEFAULT_DIR } from '../../library/context.js';
import { formatNextSteps, type Step } from '../terminal/next-steps.js';
import { note, print, printJson, warn } from '../terminal/output.js';
import { readContractFiles } from './contract-files.js';
import { applyAll, formatPlans } from './contract.js';
import { declaredFunctions, demandOf, shortfall, type Functions } from './deploy-concurrency.js';
import { checkParameters, glueNameWarning, parameterWarnings } from './deploy-parameters.js';
import type { OutputOptions } from './options.js';

export interface DeployOptions extends OutputOptions {
  stage: string;
  region?: string;
  contracts: string;
  dryRun?: boolean;
  ignoreQuota?: boolean;
}

const SERVICE_FILE = 'serverless.yml';
const TEMPLATE_FILE = '.serverless/cloudformation-template-update-stack.json';
/** The raw bucket is lakegate-STAGE-raw-ACCOUNT-REGION. S3 allows 63 characters, and a region has up to 14. */
const MAX_STAGE_LENGTH = 22;

const NEW_BUCKETS =
  'For about 15 minutes, S3 can answer 404 for objects in the new buckets while their versioning takes effect. Wait ' +
  'that long before vendors upload or you run smoke. If applying the contracts fails now, deploy again then.';

const NEXT_STEPS: Step[] = [
  ['smoke', 'prove the stack end to end'],
  ['drop FILE --dataset NAME --wait', 'load a file'],
  ['status', 'see what has arrived'],
];

/** Whatever can be checked without AWS is checked before anything is changed there. */
export async function deploy(options: DeployOptions): Promise<void> {
  const { stage } = options;
  checkProject(stage);
  const files = await readContractFiles(options.contracts);
  const serverless = findServerless();
  if (options.dryRun) return packageOnly(serverless, options);

  const { stackName, region, stack } = await findStage(stage, options.region);
  // A first deployment that failed leaves a stack with only the framework's own bucket.
  const isFirst = !stack?.outputs.LakeBucket;
  const target = ['--stage', stage, '--region', region];
  const lack = await concurrencyLack(serverless, target, stage, region);
  // A stack that is running must be able to get its next fix.
  if (lack && isFirst && !options.ignoreQuota) {
    throw new UsageError('low_concurrency', `${lack} Nothing was changed. To deploy all the same, add --ignore-quota.`);
  }
  if (lack) warn(lack);
  note(`${stack ? 'Updating' : 'Creating'} the stack ${stackName} in ${region}...`);
  await runServerless(serverless, ['deploy', ...target]);
  if (isFirst) warn(NEW_BUCKETS);
  const deployed = await findStage(stage, region);
  const service = readFileSync(SERVICE_FILE, 'utf8');
  parameterWarnings(service, SERVICE_FILE, stage).forEach(warn);
  const badName = isFirst && glueNameWarning(service, SERVICE_FILE, stage);
  if (badName) warn(badName);
  note(`Deployed. Applying ${options.contracts}...`);
  const plans = await applyAll(stageContext(deployed), files, { keepsRetired: true });

  const { outputs } = deployed.stack!;
  if (options.json) return printJson({ stack: stackName, region, outputs, contracts: plans });
  print(
    formatPlans(plans, 'applied'),
    `Vendors upload to s3://${outputs.RawBucket}/. The Iceberg REST catalog is at ${outputs.CatalogUrl}.`,
    formatNextSteps(NEXT_STEPS, { ...options, dir: DEFAULT_DIR }),
  );
}

function checkProject(stage: string): void {
  if (stage.length > MAX_STAGE_LENGTH) {
    const message = `The stage is part of a bucket's name. Give one of at most ${MAX_STAGE_LENGTH} characters.`;
    throw new UsageError('stage_too_long', message);
  }
  if (!existsSync(SERVICE_FILE)) {
    const remedy = 'Run this in a project\'s folder, or make one with "lakegate init".';
    throw new UsageError('no_project', `There is no ${SERVICE_FILE} in ${process.cwd()}. ${remedy}`);
  }
  checkParameters(readFileSync(SERVICE_FILE, 'utf8'), SERVICE_FILE, stage);
}

/** A quota that cannot be read is only a warning, since the right to read it is no part of deploying. */
async function concurrencyLack(
  serverless: string,
  target: string[],
  stage: string,
  region: string,
): Promise<string | undefined> {
  // The framework is slow to start, so it is asked only about variables that it alone can resolve.
  const printed = async (): Promise<Functions> =>
    JSON.parse(
      await runServerless(serverless, ['print', '--path', 'functions', '--format', 'json', ...target], 'pipe'),
    ) as Functions;
  const declared = declaredFunctions(readFileSync(SERVICE_FILE, 'utf8'), SERVICE_FILE, stage);
  try {
    const quota = await unreservedConcurrency({ region });
    const demand = demandOf(declared) ?? demandOf(await printed());
    return demand && shortfall(demand, quota, region);
  } catch (error) {
    if (!(error instanceof InfraError || error instanceof SyntaxError)) throw error;
    warn(`The account's Lambda concurrency was not checked against the settings. ${error.message}`);
    return undefined;
  }
}

async function packageOnly(serverless: string, { stage, region, json }: DeployOptions): Promise<void> {
  await runServerless(serverless, ['package', '--stage', stage, ...(region ? ['--region', region] : [])]);
  if (json) printJson({ dry_run: true, template: TEMPLATE_FILE });
  else print(`Would deploy ${TEMPLATE_FILE}. Nothing was sent to AWS.`);
}

/** The script of the framework that the project in the current folder has installed. */
function findServerless(): string {
  try {
    return createRequire(resolve('package.json')).resolve('serverless/bin/serverless.js');
  } catch {
    throw new UsageError('no_serverless', 'This project has no "serverless" package installed. Run "npm install".');
  }
}

/** Unless it is piped and returned, its output goes to standard error, and leaves standard output to our own result. */
async function runServerless(script: string, args: string[], output?: 'pipe'): Promise<string> {
  // serverless.yml lets these replace its references, for the local stack. A deployment must not pick them up.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('LAKEGATE_')));
  const child = spawn(process.execPath, [script, ...args], {
    env,
    stdio: ['inherit', output ?? process.stderr, 'inherit'],
  });
  const [printed] = await Promise.all([child.stdout ? text(child.stdout) : '', once(child, 'close')]);
  if (child.exitCode === 0) return printed;
  throw new InfraError('deploy_failed', `"serverless ${args[0]}" failed, as shown above. No contract was applied.`);
}
