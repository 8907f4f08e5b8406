import { InvalidArgumentError, Option, type Command } from 'commander';
import type * as Changes from '../actions/table-changes.js';
import type * as Erase from '../actions/table-erase.js';
import type * as Info from '../actions/table-info.js';
import type * as Rows from '../actions/table-rows.js';
import type * as Upkeep from '../actions/table-upkeep.js';
import { DURATION, durationMs } from '../../../shared/contract/setting-values.js';
import { parseTime } from '../../../shared/table/read/selector.js';
import type { ChangeOptions, OperatorOptions, StackOptions } from '../actions/options.js';
import type { SqlOptions } from '../actions/sql.js';
import type { MirrorOptions } from '../actions/table-mirror.js';
import type { TableRebuildOptions } from '../actions/table-rebuild.js';
import type { TraceOptions } from '../actions/trace.js';
import {
  addChangeCommand,
  addGroup,
  addOperatorCommand,
  addStackCommand,
  addVersionOptions,
  isoDate,
  wholeNumber,
} from './options.js';

const info = (): Promise<typeof Info> => import('../actions/table-info.js');
const rows = (): Promise<typeof Rows> => import('../actions/table-rows.js');
const changes = (): Promise<typeof Changes> => import('../actions/table-changes.js');
const erasing = (): Promise<typeof Erase> => import('../actions/table-erase.js');
const upkeep = (): Promise<typeof Upkeep> => import('../actions/table-upkeep.js');

const PUBLISHED = ['glue', 'delta', 'hudi', 's3tables'];

const TRACE_LIMIT = 20;

export function addTableCommands(program: Command): void {
  const group = addGroup(program, {
    usage: 'table',
    description: 'Read tables and manage their history',
    example: 'table read orders --limit 10',
  });
  addInfoCommands(group);
  addRowCommands(group);
  addHistoryCommands(group);
  addRebuildCommand(group);
  addEndingCommands(group);
  addUpkeepCommands(group);
  addMirrorCommand(group);
}

function addInfoCommands(group: Command): void {
  addStackCommand(group, { usage: 'list', description: 'List the tables', example: 'table list' }).action(
    async (options: StackOptions) => (await info()).list(options),
  );

  addStackCommand(group, {
    usage: 'show <name>',
    description: "Show a table's columns, partitioning, size, tags and mirrors",
    example: 'table show orders',
  }).action(async (name: string, options: StackOptions) => (await info()).show(name, options));

  addStackCommand(group, {
    usage: 'history <name>',
    description: 'List the versions that a table keeps, newest first',
    example: 'table history orders --limit 20',
  })
    .option('--limit <n>', 'only the latest n', wholeNumber(1))
    .action(async (name: string, options: Info.HistoryOptions) => (await info()).history(name, options));
}

function addRowCommands(group: Command): void {
  const read = addStackCommand(group, {
    usage: 'read <name>',
    description: 'Print rows: aligned in a terminal, and otherwise as JSON Lines',
    example: `table read orders --columns order_id,amount --where "status = 'paid' and amount > 100"`,
  });
  addColumnOptions(addVersionOptions(read))
    .option('--where <filter>', 'as in SQL: comparisons, IN, BETWEEN, IS NULL, AND, OR, NOT')
    .option('--limit <n>', 'at most n rows', wholeNumber(0))
    .action(async (name: string, options: Rows.ReadOptions) => (await rows()).read(name, options));

  const diff = addStackCommand(group, {
    usage: 'diff <name> <from> [to]',
    description: 'Print the rows that differ between two versions, each a snapshot id, a tag or a time',
    example: 'table diff orders audit-2026   # from that tag to now',
  });
  addColumnOptions(diff).action(async (name: string, from: string, to: string | undefined, options: Rows.RowOptions) =>
    (await rows()).diff(name, { from, to }, options),
  );
}

function addHistoryCommands(group: Command): void {
  const tag = addChangeCommand(group, {
    usage: 'tag <name> <tag>',
    description: 'Pin a version, by default the current one, so that it never expires',
    example: 'table tag orders audit-2026',
  });
  addVersionOptions(tag)
    .option('--delete', 'remove the tag')
    .action(async (name: string, label: string, options: Changes.TagOptions) =>
      (await changes()).tag(name, label, options),
    );

  const rollback = addOperatorCommand(group, {
    usage: 'rollback <name>',
    description: 'Give a table the rows of an earlier version, as a new version',
    example: 'table rollback orders --tag audit-2026 --dry-run',
  });
  addVersionOptions(rollback)
    .option('--before <snapshot>', "the version just before this snapshot's commit")
    .action(async (name: string, options: Changes.RollbackOptions) => (await changes()).rollback(name, options));

  addOperatorCommand(group, {
    usage: 'unload <name> <delivery>',
    description: "Take one delivery's rows out of an append table",
    example: 'table unload orders 3fa9c2d1 --reason "test data"',
  }).action(async (name: string, id: string, options: OperatorOptions) => (await changes()).unload(name, id, options));
}

function addRebuildCommand(group: Command): void {
  const starting = ['contract', 'from', 'to', 'allowQuarantined', 'allowGone', 'concurrency'];
  addOperatorCommand(group, {
    usage: 'rebuild <name>',
    description: "Read a table's files again from the raw zone, beside the table, and swap the result in",
    example: 'table rebuild orders --contract contracts/orders.yaml --dry-run',
  })
    .option('--contract <file>', "the new contract (default: the open rebuild's, or else the one in force)")
    .option('--from <date>', 'only the business dates from this one on', isoDate)
    .option('--to <date>', 'only the business dates up to this one', isoDate)
    .option('--allow-quarantined', 'swap although files would now be quarantined')
    .option('--allow-gone', 'swap although raw versions are gone, and lose their rows')
    .option('--concurrency <n>', 'the most files under way at once (default: 48)', wholeNumber(1, 1000))
    .addOption(
      new Option('--show', "show the open rebuild's progress or differences").conflicts([...starting, 'cancel']),
    )
    .addOption(new Option('--cancel', 'give up the open rebuild').conflicts(starting))
    .action(async (name: string, options: TableRebuildOptions) =>
      (await import('../actions/table-rebuild.js')).rebuild(name, options),
    );
}

function addEndingCommands(group: Command): void {
  addChangeCommand(group, {
    usage: 'erase <name>',
    description: 'Remove rows from every version of a table, and leave them out of later loads',
    example: `table erase orders --where "customer = 'ann@example.com'" --reason "request 1042"`,
  })
    .option('--where <filter>', 'the rows, by = and IN with plain values (default: finish an unfinished erasure)')
    .option('--reason <text>', "why, for the table's list of erasures")
    .option('--now', 'delete the files that held them with no grace period')
    .option('--once', 'take any filter, and do not remember it')
    .action(async (name: string, options: Erase.EraseCommandOptions) => (await erasing()).erase(name, options));

  addStackCommand(group, {
    usage: 'erasures <name>',
    description: "List a table's erasures: who, when and why",
    example: 'table erasures orders',
  }).action(async (name: string, options: StackOptions) => (await erasing()).list(name, options));

  addChangeCommand(group, {
    usage: 'retire <name>',
    description: 'Stop taking and expecting files; the table stays readable, and contract apply revives it',
    example: 'table retire orders --reason "the vendor has closed"',
  })
    .option('--reason <text>', 'why, for status')
    .action(async (name: string, options: OperatorOptions) => (await changes()).retire(name, options));
}

function addColumnOptions(command: Command): Command {
  return command
    .option('--columns <a,b>', 'only these columns', (text) => text.split(',').map((name) => name.trim()))
    .option('--lineage', 'add the delivery and the line that each row came from');
}

function addUpkeepCommands(group: Command): void {
  addChangeCommand(group, {
    usage: 'compact <name>',
    description: "Merge a table's small files and manifests; its rows stay the same",
    example: 'table compact orders --dry-run',
  })
    .option('--target-mb <n>', 'the size of a full file (default: 128)', wholeNumber(1))
    .action(async (name: string, options: Upkeep.CompactOptions) => (await upkeep()).compact(name, options));

  addChangeCommand(group, {
    usage: 'expire <name>',
    description: "Drop a table's old versions, except tagged ones",
    example: 'table expire orders --older-than 7d --keep-last 10',
  })
    .option('--older-than <age>', "an age such as 7d, or an ISO 8601 time (default: the contract's retention)", cutoff)
    .option('--keep-last <n>', 'keep the latest n whatever their age (default: 1)', wholeNumber(1))
    .action(async (name: string, options: Upkeep.ExpireOptions) => (await upkeep()).expire(name, options));

  addChangeCommand(group, {
    usage: 'gc <name>',
    description: 'Delete the files that two runs, a grace period apart, both find unreachable',
    example: 'table gc orders --dry-run',
  }).action(async (name: string, options: ChangeOptions) => (await upkeep()).collect(name, options));
}

function cutoff(text: string): number {
  const time = DURATION.test(text) ? Date.now() - durationMs(text) : parseTime(text);
  if (time === undefined) throw new InvalidArgumentError('Write it as 12h, 7d, 2026-10-08 or 2026-10-08T06:00:00Z.');
  return time;
}

function addMirrorCommand(group: Command): void {
  const restart = new Option('--restart <mirror>', "give a stopped mirror the table's state, over what others wrote");
  const remove = new Option('--remove <mirror>', 'delete a mirror that is no longer in publish');
  addChangeCommand(group, {
    usage: 'mirror <name>',
    description: "Bring a table's Glue, Delta, Hudi and S3 Tables mirrors up to date now",
    example: 'table mirror orders --restart delta',
  })
    .addOption(restart.choices(['hint', ...PUBLISHED]).conflicts('remove'))
    .addOption(remove.choices(PUBLISHED))
    .action(async (name: string, options: MirrorOptions) =>
      (await import('../actions/table-mirror.js')).mirror(name, options),
    );
}

export function addTraceCommand(program: Command): void {
  const command = addStackCommand(program, {
    usage: 'trace <table>',
    description: 'Find the file and line that rows came from',
    example: 'trace orders --where "order_id = 70415"',
  });
  addVersionOptions(command)
    .requiredOption('--where <filter>', 'the rows to trace, as in table read')
    .option('--limit <n>', 'at most n rows', wholeNumber(1), TRACE_LIMIT)
    .action(async (table: string, options: TraceOptions) =>
      (await import('../actions/trace.js')).trace(table, options),
    );
}

export function addSqlCommand(program: Command): void {
  const command = addStackCommand(program, {
    usage: 'sql <query>',
    description: 'Query tables by name with DuckDB. "orders@V" is orders at the tag, snapshot or time V',
    example: 'sql "select status, sum(amount) from orders group by all"',
  });
  addVersionOptions(command)
    .addOption(new Option('--format <format>', 'json is JSON Lines').choices(['table', 'csv', 'json']).default('table'))
    .option('--lineage', 'include the lineage columns in *')
    .action(async (query: string, options: SqlOptions) => (await import('../actions/sql.js')).sql(query, options));
}
