import { Command } from 'commander';
import { DEFAULT_DIR } from '../library/context.js';
import { logFilePath } from '../local/log-file.js';
import { offlineRunner } from '../local/offline-runner.js';
import { DEFAULT_PORT } from '../local/resources.js';
import { startStack } from '../local/stack.js';
import { readContractFiles } from './actions/contract-files.js';
import { applyAtStart, formatPlans } from './actions/contract.js';
import { wholeNumber } from './commands/options.js';
import { reportFailure } from './failure.js';
import { note } from './terminal/output.js';

interface OfflineOptions {
  dir: string;
  port: number;
  contracts: string;
  schedules: boolean;
}

async function runOffline({ dir, port, contracts, schedules }: OfflineOptions): Promise<void> {
  note('Starting the local stack, with its functions under serverless-offline...');
  const stack = await startStack({
    dir,
    port,
    contracts,
    schedules,
    prepare: async (ctx) => note(formatPlans(await applyAtStart(ctx, await readContractFiles(contracts)), 'applied')),
    startRunner: offlineRunner(process.cwd()),
  });
  const interrupted = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
  note(`Ready. S3 is at ${stack.info.endpoints.s3}, and the functions log to ${logFilePath(dir)}. Ctrl-C stops it.`);
  await interrupted;
  await stack.stop();
}

try {
  await new Command('npm run offline --')
    .description('Run the local stack with the deployable bundles under serverless-offline.')
    .option('--dir <dir>', "the local stack's folder", process.env.LAKEGATE_DIR ?? DEFAULT_DIR)
    .option('--port <port>', 'the first of five ports', wholeNumber(1), DEFAULT_PORT)
    .option('--contracts <dir>', 'the contracts to apply', 'contracts')
    .option('--no-schedules', 'never run the scheduled functions, sweep and maintain')
    .exitOverride()
    .configureOutput({ outputError() {} })
    .action(runOffline)
    .parseAsync();
} catch (error) {
  process.exitCode = reportFailure(error, false);
}
