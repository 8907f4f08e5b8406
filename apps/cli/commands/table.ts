import type { Command } from 'commander';
import type * as Changes from '../actions/table-changes.js';
import type * as Info from '../actions/table-info.js';
import type * as Rows from '../actions/table-rows.js';
import {
  addChangeCommand,
  addGroup,
  addOperatorCommand,
  addStackCommand,
  wholeNumber,
  type OperatorOptions,
  type StackOptions,
} from '../options.js';
import { addVersionOptions } from '../version-arguments.js';
import { addMirrorCommand } from './table-mirror.js';
import { addUpkeepCommands } from './table-upkeep.js';

const info = (): Promise<typeof Info> => import('../actions/table-info.js');
const rows = (): Promise<typeof Rows> => import('../actions/table-rows.js');
const changes = (): Promise<typeof Changes> => import('../actions/table-changes.js');

export function addTableCommands(program: Command): void {
  const group = addGroup(program, {
    usage: 'table',
    description: 'Read tables and manage their history',
    example: 'table read orders --limit 10',
  });
  addInfoCommands(group);
  addRowCommands(group);
  addHistoryCommands(group);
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
    description: "List a table's versions, newest first",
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
    .option('--before <snapshot>', 'the version just before this snapshot')
    .action(async (name: string, options: Changes.RollbackOptions) => (await changes()).rollback(name, options));

  addOperatorCommand(group, {
    usage: 'unload <name> <delivery>',
    description: "Take one delivery's rows out of an append table",
    example: 'table unload orders 3fa9c2d1 --reason "test data"',
  }).action(async (name: string, id: string, options: OperatorOptions) => (await changes()).unload(name, id, options));
}

function addColumnOptions(command: Command): Command {
  return command
    .option('--columns <a,b>', 'only these columns', (text) => text.split(',').map((name) => name.trim()))
    .option('--lineage', 'add the delivery and the line that each row came from');
}
