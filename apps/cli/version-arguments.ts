import { InvalidArgumentError, type Command } from 'commander';
import { parseTime } from '../../shared/table/read/version-text.js';

export function addVersionOptions(command: Command): Command {
  return command
    .option('--snapshot <id>', 'the version with this snapshot id')
    .option('--tag <tag>', 'the version with this tag')
    .option('--as-of <time>', 'the version at this ISO 8601 time (UTC unless it has an offset)', timeArgument);
}

function timeArgument(text: string): number {
  const time = parseTime(text);
  if (time === undefined) throw new InvalidArgumentError('Write it as 2026-10-08 or 2026-10-08T06:00:00Z.');
  return time;
}
