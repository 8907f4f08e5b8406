import type { Command } from 'commander';
import type * as Actions from '../actions/contract.js';
import { addChangeCommand, addGroup, addStackCommand, type ChangeOptions, type StackOptions } from '../options.js';

const actions = (): Promise<typeof Actions> => import('../actions/contract.js');

export function addContractCommands(program: Command): void {
  const group = addGroup(program, {
    usage: 'contract',
    description: 'Create or evolve tables from their contracts',
    example: 'contract apply contracts',
  });

  addChangeCommand(group, {
    usage: 'apply <path>',
    description: 'Put a contract in force, or every contract in a folder',
    example: 'contract apply contracts/orders.yaml',
  }).action(async (path: string, options: ChangeOptions) =>
    (await actions())[options.dryRun ? 'diff' : 'apply'](path, options),
  );

  addStackCommand(group, {
    usage: 'diff <path>',
    description: 'Show what applying would change, and exit with 1 if it would be refused',
    example: 'contract diff contracts/orders.yaml',
  }).action(async (path: string, options: StackOptions) => (await actions()).diff(path, options));
}
