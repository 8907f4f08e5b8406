import { InvalidArgumentError, type Command } from 'commander';
import type { CheckOptions } from '../actions/check.js';
import { addCommand, secretName } from './options.js';

export function addCheckCommand(program: Command): void {
  addCommand(program, {
    usage: 'check <file...>',
    description: 'Validate a file, or several as one batch, as the pipeline would, with no stack',
    example: 'check examples/orders/orders_2026-10-07.csv --contract contracts/orders.yaml',
  })
    .requiredOption('-c, --contract <file>', 'the contract to check it against')
    .option('--key <key>', "its key in the raw zone, or its folder if that ends with / (default: the file's path)")
    .option('--out <dir>', "write the Parquet and the rejected rows there, in place of an earlier run's")
    .option('--rows', 'print the accepted rows as JSON Lines, and the report on stderr')
    .option('--lineage', 'with --rows, print the lineage columns too')
    .option(
      '--secret <name=file>',
      'a secret that the contract names, such as a PGP key; may be repeated',
      addSecretFile,
    )
    .option('--passphrase-file <file>', 'the passphrase of a PGP key that is locked')
    .action(async (files: string[], options: CheckOptions) =>
      (await import('../actions/check.js')).check(files, options),
    );
}

function addSecretFile(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, file] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (file === undefined)
    throw new InvalidArgumentError('Write it as NAME=FILE, with the name that the contract uses.');
  return { ...earlier, [secretName(name)]: file };
}
