import type { Command } from 'commander';
import type { DrillOptions } from '../actions/drill.js';
import type { ReconcileOptions } from '../actions/reconcile.js';
import type { VerifyOptions } from '../actions/verify.js';
import { addChangeCommand, addCommand, addStackCommand, wholeNumber } from '../options.js';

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

  addCommand(program, {
    usage: 'drill',
    description: 'Kill a load at every stage on a scratch stack, and show the totals that a reader sees',
    example: 'drill',
  })
    .option('--port <port>', 'the first of the loopback ports to use (default: free ones from 4700)', wholeNumber(1))
    .action(async (options: DrillOptions) => (await import('../actions/drill.js')).drill(options));
}
