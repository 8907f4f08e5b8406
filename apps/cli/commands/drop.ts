import { Option, type Command } from 'commander';
import type { DropOptions } from '../actions/drop.js';
import { addChangeCommand, addWaitOptions } from '../options.js';

export function addDropCommand(program: Command): void {
  const command = addChangeCommand(program, {
    usage: 'drop <file...>',
    description: 'Upload files to the raw zone, as a vendor would',
    example: 'drop examples/orders/orders_2026-10-05.csv --dataset orders --wait',
  })
    .addOption(new Option('--dataset <name>', "upload into this dataset's folder").conflicts('key'))
    .option('--key <key>', 'upload under this key, or into this folder if it ends with /');
  addWaitOptions(command).action(async (files: string[], options: DropOptions) =>
    (await import('../actions/drop.js')).drop(files, options),
  );
}
