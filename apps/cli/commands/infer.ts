import { Option, type Command } from 'commander';
import type { InferCommandOptions } from '../actions/infer.js';
import { addCommand } from '../options.js';

export function addInferCommand(program: Command): void {
  addCommand(program, {
    usage: 'infer <files...>',
    description: 'Print a contract that accepts sample files',
    example: 'infer examples/orders/orders_2026-10-07.csv --dataset orders > orders.yaml',
  })
    .option('--dataset <name>', "the dataset's name (default: from the first file's name)")
    .addOption(new Option('--decimal <mark>', 'the decimal mark, if the samples leave it open').choices(['.', ',']))
    .addOption(new Option('--date-order <order>', 'how to read 03/04/2026').choices(['dmy', 'mdy']))
    .option('--encoding <name>', 'the text encoding, such as windows-1250')
    .option('--delimiter <character>', 'the character between fields')
    .option('--sheet <name>', 'the sheet to read in a workbook')
    .action(async (files: string[], options: InferCommandOptions) =>
      (await import('../actions/infer.js')).infer(files, options),
    );
}
