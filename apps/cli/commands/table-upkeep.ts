import { InvalidArgumentError, type Command } from 'commander';
import type * as Upkeep from '../actions/table-upkeep.js';
import { DURATION, durationMs } from '../../../shared/contract/setting-values.js';
import { parseTime } from '../../../shared/table/read/version-text.js';
import { addChangeCommand, wholeNumber, type ChangeOptions } from '../options.js';

const upkeep = (): Promise<typeof Upkeep> => import('../actions/table-upkeep.js');

export function addUpkeepCommands(group: Command): void {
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
