import type { Command } from 'commander';
import type * as Batches from '../actions/batches.js';
import { addGroup, addOperatorCommand, addStackCommand } from './options.js';

const batches = (): Promise<typeof Batches> => import('../actions/batches.js');

export function addBatchCommands(program: Command): void {
  const group = addGroup(program, {
    usage: 'batch',
    description: 'Batches whose parts are waiting, and what they lack',
    example: 'batch list',
  });
  const list = addStackCommand(group, {
    usage: 'list',
    description: 'List the incomplete batches',
    example: 'batch list --dataset sales',
  }).action(async (options: Batches.BatchOptions) => (await batches()).list(options));
  const show = addStackCommand(group, {
    usage: 'show <batch>',
    description: "Show a batch's parts, by its id, its name or the id of a waiting part",
    example: 'batch show 3fa9c2d1',
  }).action(async (batch: string, options: Batches.BatchOptions) => (await batches()).show(batch, options));
  const close = addOperatorCommand(group, {
    usage: 'close <batch>',
    description: 'Load a batch as it stands, without the parts that are absent or bad. It needs --reason',
    example: 'batch close 3fa9c2d1 --reason "store 042 was shut"',
  }).action(async (batch: string, options: Batches.BatchOptions) => (await batches()).close(batch, options));
  const discard = addOperatorCommand(group, {
    usage: 'discard <batch>',
    description: 'Give up on a batch, and close its waiting parts without loading them',
    example: 'batch discard 3fa9c2d1 --reason "a test run"',
  }).action(async (batch: string, options: Batches.BatchOptions) => (await batches()).discard(batch, options));
  for (const command of [list, show, close, discard]) command.option('--dataset <name>', 'only of this dataset');
}
