import { InvalidArgumentError, Option, type Command } from 'commander';
import type * as Actions from '../actions/deliveries.js';
import { isCalendarDate } from '../../../shared/contract/business-date.js';
import { DELIVERY_STATES } from '../../../shared/core/delivery.js';
import { addGroup, addStackCommand, wholeNumber, type StackOptions } from '../options.js';

const actions = (): Promise<typeof Actions> => import('../actions/deliveries.js');

export function addDeliveryCommands(program: Command): void {
  const group = addGroup(program, {
    usage: 'deliveries',
    description: 'What arrived, and what became of it',
    example: 'deliveries list --dataset orders',
  });

  const list = addStackCommand(group, {
    usage: 'list',
    description: 'List deliveries, oldest first',
    example: 'deliveries list --dataset orders --state loaded --limit 20',
  });
  addPaging(addDeliveryFilters(list))
    .addOption(new Option('--state <state...>', 'only in these states').choices(DELIVERY_STATES))
    .option('--key <key>', 'only under this key of the raw zone')
    .action(async (options: Actions.ListOptions) => (await actions()).list(options));

  addStackCommand(group, {
    usage: 'show <id>',
    description: "Show one delivery and its timeline, by its id or the id's start",
    example: 'deliveries show 3fa9c2d1',
  }).action(async (id: string, options: StackOptions) => (await actions()).show(id, options));
}

export function addDeliveryFilters(command: Command): Command {
  return command
    .option('--dataset <name>', 'only of this dataset')
    .option('--date <yyyy-mm-dd>', 'only of this business date', isoDate)
    .option('--rule <code>', 'only with this reason or broken rule, such as invalid_value');
}

export function addPaging(command: Command): Command {
  return command
    .option('--limit <n>', 'only the latest n (default: 50, and all with --json)', wholeNumber(1))
    .option('--cursor <cursor>', 'go on to older ones, from where a page ended');
}

export function isoDate(text: string): string {
  if (isCalendarDate(text)) return text;
  throw new InvalidArgumentError('Write it as 2026-10-08.');
}
