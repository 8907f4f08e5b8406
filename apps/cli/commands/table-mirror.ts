import { Option, type Command } from 'commander';
import type { MirrorOptions } from '../actions/table-mirror.js';
import { addChangeCommand } from '../options.js';

const PUBLISHED = ['glue', 'delta', 'hudi'];

export function addMirrorCommand(group: Command): void {
  const restart = new Option('--restart <mirror>', "give a stopped mirror the table's state, over what others wrote");
  const remove = new Option('--remove <mirror>', 'delete a mirror that is no longer in publish');
  addChangeCommand(group, {
    usage: 'mirror <name>',
    description: "Bring a table's Glue, Delta and Hudi mirrors up to date now",
    example: 'table mirror orders --restart delta',
  })
    .addOption(restart.choices(['hint', ...PUBLISHED]).conflicts('remove'))
    .addOption(remove.choices(PUBLISHED))
    .action(async (name: string, options: MirrorOptions) =>
      (await import('../actions/table-mirror.js')).mirror(name, options),
    );
}
