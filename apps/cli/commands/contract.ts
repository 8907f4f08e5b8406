import type { Command } from 'commander';
import type * as History from '../actions/contract-history.js';
import type * as Contracts from '../actions/contract.js';
import type { LintOptions } from '../actions/contract-lint.js';
import type { StackOptions } from '../actions/options.js';
import { addChangeCommand, addCommand, addGroup, addStackCommand, wholeNumber } from './options.js';

const contracts = (): Promise<typeof Contracts> => import('../actions/contract.js');
const history = (): Promise<typeof History> => import('../actions/contract-history.js');

export function addContractCommands(program: Command): void {
  const group = addGroup(program, {
    usage: 'contract',
    description: 'Create or evolve tables from their contracts',
    example: 'contract apply contracts',
  });

  const apply = addChangeCommand(group, {
    usage: 'apply <path>',
    description: 'Put a contract in force, or every contract in a folder',
    example: 'contract apply contracts/orders.yaml',
  }).action(async (path: string, options: Contracts.ApplyCommandOptions) =>
    (await contracts())[options.dryRun ? 'diff' : 'apply'](path, options),
  );

  const diff = addStackCommand(group, {
    usage: 'diff <path>',
    description: 'Show what applying would change, and exit with 1 if it would be refused',
    example: 'contract diff contracts/orders.yaml',
  }).action(async (path: string, options: Contracts.ApplyCommandOptions) => (await contracts()).diff(path, options));

  addCommand(group, {
    usage: 'lint <path>',
    description:
      'Check contracts and their sample files, through subfolders and with no stack. Exit with 1 on an error',
    example: 'contract lint contracts',
  })
    .option('--samples <dir>', 'also check the files in <dir>/<dataset>/')
    .action(async (path: string, options: LintOptions) =>
      (await import('../actions/contract-lint.js')).lint(path, options),
    );

  addStackCommand(group, {
    usage: 'show <table>',
    description: 'Print the contract that is in force',
    example: 'contract show orders',
  })
    .option('--at <version>', 'an earlier version, by its number', wholeNumber(1))
    .action(async (name: string, options: History.ShowOptions) => (await history()).show(name, options));

  addStackCommand(group, {
    usage: 'history <table>',
    description: "List a contract's versions and what each changed",
    example: 'contract history orders',
  }).action(async (name: string, options: StackOptions) => (await history()).history(name, options));

  const revert = addChangeCommand(group, {
    usage: 'revert <table>',
    description: "Put an earlier contract back in force, with its columns' values",
    example: 'contract revert orders --to 1',
  })
    .option('--to <version>', 'its number (default: the one before the one in force)', wholeNumber(1))
    .option('--contract <file>', 'an edited copy of that version, to restore in its place')
    .action(async (name: string, options: Contracts.RevertCommandOptions) => (await contracts()).revert(name, options));

  for (const command of [apply, diff]) command.option('-r, --recursive', 'take the contracts in subfolders too');
  for (const command of [apply, diff, revert]) {
    command
      .option('--no-drop', 'refuse a change that would hide stored values')
      .option('--if-version <version>', 'refuse unless this version is in force (0: no table yet)', wholeNumber(0));
  }
}
