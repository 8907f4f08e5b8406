import type { Command } from 'commander';
import type { BackfillOptions } from '../actions/backfill.js';
import { addChangeCommand, addOperatorCommand, wholeNumber, type OperatorOptions } from '../options.js';

const FILES_PER_SECOND = 20;
const FILES_AT_ONCE = 25;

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
