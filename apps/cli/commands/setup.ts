import { Option, type Command } from 'commander';
import type { DeployOptions } from '../actions/deploy.js';
import type { DevOptions } from '../actions/dev.js';
import type { InferCommandOptions } from '../actions/infer.js';
import type { InitOptions } from '../actions/init.js';
import type { SecretOptions } from '../actions/secret.js';
import {
  addCommand,
  addGroup,
  addLocalCommand,
  addStackCommand,
  regionOption,
  secretName,
  stageOption,
  wholeNumber,
} from './options.js';

export function addInitCommand(program: Command): void {
  addCommand(program, {
    usage: 'init <dir>',
    description: 'Make a project of your own to run and deploy, with a sample contract',
    example: 'init my-lake',
  })
    .option('--dry-run', 'say what would be written, and write nothing')
    .action(async (dir: string, options: InitOptions) => (await import('../actions/init.js')).init(dir, options));
}

export function addDevCommand(program: Command): void {
  addLocalCommand(program, {
    usage: 'dev',
    description: 'Run the whole pipeline on this machine, until Ctrl-C',
    example: 'dev --contracts contracts',
  })
    .option('--port <port>', 'the first of the loopback ports to use (default: 4600)', wholeNumber(1))
    .option('--contracts <dir>', 'apply these contracts at the start, but no unchanged file over a newer contract')
    .option('--examples <dir>', 'drop the files in <dir>/<dataset>/ that were never dropped, and show the outcome')
    .option('--no-schedules', 'never run the scheduled functions: alert, sweep and maintain')
    .option('--once', 'stop after that')
    .action(async (options: DevOptions) => (await import('../actions/dev.js')).dev(options));
}

export function addDeployCommand(program: Command): void {
  addCommand(program, {
    usage: 'deploy',
    description: "Deploy this folder's serverless.yml to AWS, and apply its contracts",
    example: 'deploy --stage prod --region eu-west-1',
  })
    .addOption(stageOption().makeOptionMandatory())
    .addOption(regionOption())
    .option('--contracts <dir>', 'the contracts to apply', 'contracts')
    .option('--dry-run', 'check the project and write the template to .serverless/, without calling AWS')
    .option('--ignore-quota', "create the stack although the account's Lambda concurrency is below its settings")
    .action(async (options: DeployOptions) => (await import('../actions/deploy.js')).deploy(options));
}

export function addInferCommand(program: Command): void {
  addCommand(program, {
    usage: 'infer <files...>',
    description: 'Print a contract that accepts sample files, or a folder of them',
    example: 'infer examples/orders/orders_2026-10-07.csv --dataset orders > orders.yaml',
  })
    .option('--dataset <name>', "the dataset's name (default: from the first file's name)")
    .addOption(new Option('--decimal <mark>', 'the decimal mark, if the samples leave it open').choices(['.', ',']))
    .addOption(new Option('--date-order <order>', 'how to read 03/04/2026').choices(['dmy', 'mdy']))
    .option('--encoding <name>', 'the text encoding, such as windows-1250')
    .option('--delimiter <character>', 'the character between fields')
    .option('--sheet <name>', 'the sheet to read in a workbook')
    .option('--member <glob>', 'the members to read in an archive')
    .option('--rows <path>', 'the list whose items are the rows, in JSON, XML, Avro or Parquet')
    .option('--names <path>', "the columns' names, where each row is an array")
    .option('--nested', 'draft structs, lists and maps, in place of paths and json')
    .option('--header', 'the first row is a header, although it looks like data')
    .option('--no-header', 'the first row is data')
    .action(async (files: string[], options: InferCommandOptions) =>
      (await import('../actions/infer.js')).infer(files, options),
    );
}

export function addSecretCommands(program: Command): void {
  const example = 'secret set vendor-key --file private.asc';
  const group = addGroup(program, { usage: 'secret', description: 'Store the keys that contracts name', example });
  addStackCommand(group, { usage: 'set', description: 'Store a secret, from a file or standard input', example })
    .argument('<name>', 'the name by which a contract refers to it', secretName)
    .option('--file <file>', 'read it from this file')
    .option('--passphrase-file <file>', 'the passphrase of a PGP key that is locked, which is then stored unlocked')
    .action(async (name: string, options: SecretOptions) =>
      (await import('../actions/secret.js')).setSecret(name, options),
    );
}
