import type { Command } from 'commander';
import type { TraceOptions } from '../actions/trace.js';
import { addStackCommand, wholeNumber } from '../options.js';
import { addVersionOptions } from '../version-arguments.js';

const DEFAULT_LIMIT = 20;

export function addTraceCommand(program: Command): void {
  const command = addStackCommand(program, {
    usage: 'trace <table>',
    description: 'Find the file and line that rows came from',
    example: 'trace orders --where "order_id = 70415"',
  });
  addVersionOptions(command)
    .requiredOption('--where <filter>', 'the rows to trace, as in table read')
    .option('--limit <n>', 'at most n rows', wholeNumber(1), DEFAULT_LIMIT)
    .action(async (table: string, options: TraceOptions) =>
      (await import('../actions/trace.js')).trace(table, options),
    );
}
