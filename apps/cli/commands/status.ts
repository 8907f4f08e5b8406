import type { Command } from 'commander';
import type { Options } from '../actions/status.js';
import { addStackCommand, wholeNumber } from '../options.js';
import { isoDate } from './deliveries.js';

export function addStatusCommand(program: Command): void {
  addStackCommand(program, {
    usage: 'status',
    description: 'Show each dataset by date, and exit with 1 if something needs a person',
    example: 'status --dataset orders --days 30',
  })
    .option('--dataset <name>', 'only this dataset')
    .option('--days <n>', 'how many dates to show (default: 7)', wholeNumber(1, 92))
    .option('--to <yyyy-mm-dd>', 'the last of them (default: today)', isoDate)
    .action(async (options: Options) => (await import('../actions/status.js')).status(options));
}
