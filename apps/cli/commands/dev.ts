import type { Command } from 'commander';
import type { DevOptions } from '../actions/dev.js';
import { addLocalCommand, wholeNumber } from '../options.js';

export function addDevCommand(program: Command): void {
  addLocalCommand(program, {
    usage: 'dev',
    description: 'Run the whole pipeline on this machine, until Ctrl-C',
    example: 'dev --contracts contracts',
  })
    .option('--port <port>', 'the first of the loopback ports to use (default: 4600)', wholeNumber(1))
    .option('--contracts <dir>', 'apply these contracts at the start')
    .option('--examples <dir>', 'drop the files in <dir>/<dataset>/ that were never dropped, and show the outcome')
    .option('--no-schedules', 'never run the scheduled functions: alert, sweep and maintain')
    .option('--once', 'stop after that')
    .action(async (options: DevOptions) => (await import('../actions/dev.js')).dev(options));
}
