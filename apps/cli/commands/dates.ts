import type { Command } from 'commander';
import type * as Dates from '../actions/dates.js';
import { WAIT_SECONDS } from '../../library/context.js';
import { addChangeCommand, addStackCommand, isoDate, wholeNumber } from './options.js';

const dates = (): Promise<typeof Dates> => import('../actions/dates.js');

export function addDateCommands(program: Command): void {
  addStackCommand(program, {
    usage: 'wait <dataset>',
    description: 'Wait until a date is complete, and exit with 1 at the timeout',
    example: 'wait orders --date 2026-10-05 --timeout 3600',
  })
    .requiredOption('--date <yyyy-mm-dd>', 'the business date, or without one the day of arrival', isoDate)
    .option('--timeout <seconds>', 'how long to wait; 0 looks once', wholeNumber(0), WAIT_SECONDS)
    .action(async (dataset: string, options: Dates.DateWaitOptions) => (await dates()).wait(dataset, options));

  addChangeCommand(program, {
    usage: 'dismiss <dataset>',
    description: 'Say that a date will never be complete, so that it no longer needs a person',
    example: 'dismiss orders --date 2026-10-06 --reason "the shop was closed"',
  })
    .requiredOption('--date <yyyy-mm-dd>', 'the date', isoDate)
    .option('--to <yyyy-mm-dd>', 'also each incomplete date up to this one', isoDate)
    .requiredOption('--reason <text>', 'why, for status to show')
    .action(async (dataset: string, options: Dates.DismissOptions) => (await dates()).dismiss(dataset, options));
}
