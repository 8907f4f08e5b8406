import type { Command } from 'commander';
import type { BackfillOptions } from '../actions/backfill.js';
import type { DrillOptions } from '../actions/drill.js';
import type { OperatorOptions } from '../actions/options.js';
import type { ReconcileOptions } from '../actions/reconcile.js';
import type { SmokeOptions } from '../actions/smoke.js';
import type { VerifyOptions } from '../actions/verify.js';
import { addChangeCommand, addCommand, addOperatorCommand, addStackCommand, wholeNumber } from './options.js';

const FILES_PER_SECOND = 20;
const FILES_AT_ONCE = 25;
const SMOKE_STEP_SECONDS = 120;

export function addBulkCommands(program: Command): void {
  addChangeCommand(program, {
    usage: 'backfill <prefix>',
    description: 'Load the files that were already in the raw zone. Run it again to resume',
    example: 'backfill orders/2025/ --rate 5 --dry-run',
  })
    .option('--rate <n>', 'at most n files a second', wholeNumber(1), FILES_PER_SECOND)
    .option('--concurrency <n>', 'at most n files under way, ahead of any new file', wholeNumber(1), FILES_AT_ONCE)
    .action(async (prefix: string, options: BackfillOptions) =>
      (await import('../actions/backfill.js')).backfill(prefix, options),
    );

  addOperatorCommand(program, {
    usage: 'load <key-or-id>',
    description: 'Load a file of the raw zone on this machine, free of the limits of Lambda',
    example: 'load orders/orders_2026-10-05.csv',
  }).action(async (target: string, options: OperatorOptions) =>
    (await import('../actions/load.js')).load(target, options),
  );
}

export function addAssuranceCommands(program: Command): void {
  addStackCommand(program, {
    usage: 'verify',
    description: 'Audit the raw zone against the ledger and the tables, and exit with 1 on any difference',
    example: 'verify --dataset orders',
  })
    .option('--dataset <name>', 'only this dataset')
    .action(async (options: VerifyOptions) => (await import('../actions/verify.js')).verify(options));

  addChangeCommand(program, {
    usage: 'reconcile',
    description: 'Find files whose event was lost and work that has stalled, and set them going again',
    example: 'reconcile --prefix orders/ --dry-run',
  })
    .option('--prefix <prefix>', 'look for lost events only under this prefix of the raw zone')
    .action(async (options: ReconcileOptions) => (await import('../actions/reconcile.js')).reconcile(options));

  addStackCommand(program, {
    usage: 'smoke',
    description:
      'Prove a stack end to end on a scratch dataset, and exit with 1 naming the step and permission that fail',
    example: 'smoke --stage prod',
  })
    .option('--timeout <seconds>', 'how long each step may wait for the functions', wholeNumber(1), SMOKE_STEP_SECONDS)
    .action(async (options: SmokeOptions) => (await import('../actions/smoke.js')).smoke(options));

  addCommand(program, {
    usage: 'drill',
    description: 'Kill a load at every stage on a scratch stack, and show the totals that a reader sees',
    example: 'drill',
  })
    .option('--port <port>', 'the first of the loopback ports to use (default: free ones from 4700)', wholeNumber(1))
    .action(async (options: DrillOptions) => (await import('../actions/drill.js')).drill(options));
}
