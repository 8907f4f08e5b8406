import type { Command } from 'commander';
import type { CheckOptions } from '../actions/check.js';
import { addCommand } from '../options.js';

export function addCheckCommand(program: Command): void {
  addCommand(program, {
    usage: 'check <file>',
    description: 'Validate a file as the pipeline would, with no stack',
    example: 'check examples/orders/orders_2026-10-07.csv --contract contracts/orders.yaml',
  })
    .requiredOption('-c, --contract <file>', 'the contract to hold it to')
    .option('--out <dir>', "write the Parquet and the rejected rows there, in place of an earlier run's")
    .option('--rows', 'print the accepted rows as JSON Lines, and the report on stderr')
    .option('--lineage', 'with --rows, print the lineage columns too')
    .action(async (file: string, options: CheckOptions) => (await import('../actions/check.js')).check(file, options));
}
