import type { Command } from 'commander';
import type * as Actions from '../actions/quarantine.js';
import type { ListOptions } from '../actions/deliveries.js';
import { addGroup, addOperatorCommand, addStackCommand, addWaitOptions, wholeNumber } from '../options.js';
import { addDeliveryFilters, addPaging } from './deliveries.js';

const actions = (): Promise<typeof Actions> => import('../actions/quarantine.js');

const RESOLUTIONS = [
  {
    action: 'retry',
    description: 'Check held files again, under the current contract',
    example: 'quarantine retry --all --dataset orders --wait',
  },
  {
    action: 'release',
    description: 'Load held or duplicate files with their quality checks waived. Types and order still apply',
    example: 'quarantine release 3fa9c2d1 --reason "a holiday: few orders" --wait',
  },
  {
    action: 'discard',
    description: 'Close held files without loading them',
    example: 'quarantine discard 3fa9c2d1 --reason "the vendor sent it again"',
  },
] as const;

export function addQuarantineCommands(program: Command): void {
  const group = addGroup(program, {
    usage: 'quarantine',
    description: 'Inspect and resolve the files that are held',
    example: 'quarantine list',
  });

  const list = addStackCommand(group, {
    usage: 'list',
    description: 'List the held files, oldest first',
    example: 'quarantine list --dataset orders --rule invalid_value',
  });
  addPaging(addDeliveryFilters(list)).action(async (options: ListOptions) => (await actions()).list(options));

  addStackCommand(group, {
    usage: 'show <id>',
    description: "Show a file's problems, and the offending lines in context",
    example: 'quarantine show 3fa9c2d1',
  })
    .option('--lines <n>', 'how many offending lines to show (default: 10)', wholeNumber(0, 1000))
    .action(async (id: string, options: Actions.ShowOptions) => (await actions()).show(id, options));

  addStackCommand(group, {
    usage: 'export <id>',
    description: "Write a file's rejected rows and their reasons as CSV, for the vendor",
    example: 'quarantine export 3fa9c2d1 --out rejected.csv',
  })
    .option('--out <file>', 'write to this file, marked as UTF-8 for spreadsheets (default: print it)')
    .action(async (id: string, options: Actions.ExportOptions) => (await actions()).exportRows(id, options));

  for (const { action, ...about } of RESOLUTIONS) {
    const command = addOperatorCommand(group, { usage: `${action} [id...]`, ...about });
    addDeliveryFilters(command.option('--all', 'every held file that passes the filters'));
    if (action !== 'discard') addWaitOptions(command);
    command.action(async (ids: string[], options: Actions.ResolveOptions) =>
      (await actions()).resolve(action, ids, options),
    );
  }
}
