import { Option, type Command } from 'commander';
import type * as Deliveries from '../actions/deliveries.js';
import type * as DeadLetters from '../actions/dlq.js';
import type * as Quarantine from '../actions/quarantine.js';
import { DELIVERY_STATES } from '../../../shared/core/delivery.js';
import type { ConsoleOptions } from '../actions/console.js';
import type { DropOptions } from '../actions/drop.js';
import type { OperatorOptions, StackOptions } from '../actions/options.js';
import type { StatusCommandOptions } from '../actions/status.js';
import {
  addChangeCommand,
  addGroup,
  addOperatorCommand,
  addStackCommand,
  addWaitOptions,
  isoDate,
  someText,
  wholeNumber,
} from './options.js';

const deliveries = (): Promise<typeof Deliveries> => import('../actions/deliveries.js');
const quarantine = (): Promise<typeof Quarantine> => import('../actions/quarantine.js');
const deadLetters = (): Promise<typeof DeadLetters> => import('../actions/dlq.js');

/** Clear of the local stack's default ports. */
const CONSOLE_PORT = 4610;

const RESOLUTIONS = [
  {
    action: 'retry',
    description: 'Check quarantined files again, under the current contract',
    example: 'quarantine retry --all --dataset orders --wait',
  },
  {
    action: 'release',
    description: 'Load quarantined or duplicate files with their quality checks waived. Types and order still apply',
    example: 'quarantine release 3fa9c2d1 --reason "a holiday: few orders" --wait',
  },
  {
    action: 'discard',
    description: 'Close quarantined files without loading them',
    example: 'quarantine discard 3fa9c2d1 --reason "the vendor sent it again"',
  },
] as const;

export function addDeliveryCommands(program: Command): void {
  const group = addGroup(program, {
    usage: 'deliveries',
    description: 'What arrived, and what became of it',
    example: 'deliveries list --dataset orders',
  });

  const list = addStackCommand(group, {
    usage: 'list',
    description: 'List deliveries, oldest first. With --dataset, a page holds the latest business dates',
    example: 'deliveries list --dataset orders --state loaded --limit 20',
  });
  addPaging(addDeliveryFilters(list))
    .addOption(new Option('--state <state...>', 'only in these states').choices(DELIVERY_STATES))
    .option('--key <key>', 'only under this key of the raw zone')
    .action(async (options: Deliveries.ListOptions) => (await deliveries()).list(options));

  addStackCommand(group, {
    usage: 'show <id>',
    description: "Show one delivery and its timeline, by its id or the id's start",
    example: 'deliveries show 3fa9c2d1',
  }).action(async (id: string, options: StackOptions) => (await deliveries()).show(id, options));

  addOperatorCommand(group, {
    usage: 'hold <id>',
    description: 'Move a staged or waiting delivery to quarantine, so that its table can go on without it',
    example: 'deliveries hold 3fa9c2d1 --reason "its commit fills the scratch disk"',
  }).action(async (id: string, options: OperatorOptions) => (await quarantine()).hold(id, options));
}

function addDeliveryFilters(command: Command): Command {
  return command
    .option('--dataset <name>', 'only of this dataset')
    .option('--date <yyyy-mm-dd>', 'only of this business date', isoDate)
    .option('--search <text>', 'only with this in their key, in any case', someText)
    .option('--rule <code>', 'only with this reason or broken rule, such as invalid_value');
}

function addPaging(command: Command): Command {
  return command
    .option('--limit <n>', 'only the latest n (default: 50, and all with --json)', wholeNumber(1))
    .option('--cursor <cursor>', 'go on to older ones, from where a page ended');
}

export function addDropCommand(program: Command): void {
  const command = addChangeCommand(program, {
    usage: 'drop <file...>',
    description: 'Upload files or folders to the raw zone, as a vendor would',
    example: 'drop examples/orders/orders_2026-10-05.csv --dataset orders --wait',
  })
    .addOption(new Option('--dataset <name>', "upload into this dataset's folder").conflicts('key'))
    .option('--key <key>', 'upload under this key, or into this folder if it ends with / or a folder is dropped');
  addWaitOptions(command).action(async (files: string[], options: DropOptions) =>
    (await import('../actions/drop.js')).drop(files, options),
  );
}

export function addStatusCommand(program: Command): void {
  addStackCommand(program, {
    usage: 'status',
    description: 'Show each dataset by date, and exit with 1 if something needs a person',
    example: 'status --dataset orders --days 30',
  })
    .option('--dataset <name>', 'only this dataset')
    .option('--days <n>', 'how many dates to show (default: 7)', wholeNumber(1, 92))
    .option('--to <yyyy-mm-dd>', 'the last of them (default: today)', isoDate)
    .action(async (options: StatusCommandOptions) => (await import('../actions/status.js')).status(options));
}

export function addConsoleCommand(program: Command): void {
  addStackCommand(program, {
    usage: 'console',
    description: 'Serve the web console on this machine, until Ctrl-C',
    example: 'console --port 4610',
  })
    .option('--port <port>', 'the loopback port to use', wholeNumber(1, 65535), CONSOLE_PORT)
    .action(async (options: ConsoleOptions) => (await import('../actions/console.js')).openConsole(options));
}

export function addQuarantineCommands(program: Command): void {
  const group = addGroup(program, {
    usage: 'quarantine',
    description: 'Inspect and resolve quarantined files',
    example: 'quarantine list',
  });

  const list = addStackCommand(group, {
    usage: 'list',
    description: 'List the quarantined files, oldest first',
    example: 'quarantine list --dataset orders --rule invalid_value',
  });
  addPaging(addDeliveryFilters(list)).action(async (options: Deliveries.ListOptions) =>
    (await quarantine()).list(options),
  );

  addStackCommand(group, {
    usage: 'show <id>',
    description: "Show a file's problems, and the offending lines in context",
    example: 'quarantine show 3fa9c2d1',
  })
    .option('--lines <n>', 'how many offending lines to show (default: 10)', wholeNumber(0, 1000))
    .action(async (id: string, options: Quarantine.ShowOptions) => (await quarantine()).show(id, options));

  addStackCommand(group, {
    usage: 'export <id>',
    description: "Write a file's rejected rows and their reasons as CSV, for the vendor",
    example: 'quarantine export 3fa9c2d1 --out rejected.csv',
  })
    .option('--out <file>', 'write to this file, marked as UTF-8 for spreadsheets (default: print it)')
    .action(async (id: string, options: Quarantine.ExportOptions) => (await quarantine()).exportRows(id, options));

  for (const { action, ...about } of RESOLUTIONS) {
    const command = addOperatorCommand(group, { usage: `${action} [id...]`, ...about });
    addDeliveryFilters(command.option('--all', 'every quarantined file that passes the filters'));
    if (action !== 'discard') addWaitOptions(command);
    command.action(async (ids: string[], options: Quarantine.ResolveOptions) =>
      (await quarantine()).resolve(action, ids, options),
    );
  }
}

export function addDeadLetterCommands(program: Command): void {
  const group = addGroup(program, {
    usage: 'dlq',
    description: 'Dead letters: events that kept failing through no fault of their file',
    example: 'dlq list',
  });

  addStackCommand(group, {
    usage: 'list',
    description: 'List dead letters with their file and last error',
    example: 'dlq list',
  })
    .option('--limit <n>', 'at most n (default: 50, and all with --json)', wholeNumber(1))
    .option('--cursor <cursor>', 'go on to later ones, from where a page ended')
    .addOption(new Option('--discarded', 'those that were discarded, with who did it and why').conflicts('cursor'))
    .action(async (options: DeadLetters.ListOptions) => (await deadLetters()).list(options));

  addStackCommand(group, {
    usage: 'show <id>',
    description: "Show one dead letter, by its own id or its delivery's",
    example: 'dlq show 3fa9c2d1',
  }).action(async (id: string, options: StackOptions) => (await deadLetters()).show(id, options));

  const replay = addOperatorCommand(group, {
    usage: 'replay [id...]',
    description: 'Send dead letters through the pipeline again',
    example: 'dlq replay --all --rate 10',
  });
  addWaitOptions(replay)
    .option('--all', 'every dead letter that names a file')
    .option('--rate <n>', 'at most n a second', wholeNumber(1))
    .action(async (ids: string[], options: DeadLetters.ResolveOptions) => (await deadLetters()).replay(ids, options));

  addOperatorCommand(group, {
    usage: 'discard [id...]',
    description: 'Delete dead letters, and close their deliveries',
    example: 'dlq discard 3fa9c2d1 --reason "a test message"',
  })
    .option('--all', 'every dead letter')
    .option('--rate <n>', 'at most n a second', wholeNumber(1))
    .action(async (ids: string[], options: DeadLetters.ResolveOptions) => (await deadLetters()).discard(ids, options));
}
