import { InvalidArgumentError, Option, type Command } from 'commander';
import { SECRET_NAME, SECRET_NAME_ADVICE } from '../../../shared/core/ports/secrets.js';
import { isCalendarDate } from '../../../shared/contract/key-templates.js';
import { parseTime } from '../../../shared/table/read/selector.js';
import { DEFAULT_DIR, WAIT_SECONDS, type StackChoice } from '../../library/context.js';

interface About {
  usage: string;
  description: string;
  example: string;
}

export function addCommand(parent: Command, { usage, description, example }: About): Command {
  return parent
    .command(usage)
    .description(description)
    .option('--json', 'print JSON, errors included')
    .addHelpText('after', `\nExample:\n  lakegate ${example}`);
}

export function addGroup(parent: Command, { usage, description, example }: About): Command {
  return parent.command(usage).description(description).addHelpText('after', `\nExample:\n  lakegate ${example}`);
}

export function addLocalCommand(parent: Command, about: About): Command {
  const dir = new Option('--dir <dir>', "the local stack's folder").env('LAKEGATE_DIR').default(DEFAULT_DIR);
  return addCommand(parent, about).addOption(dir);
}

export function addStackCommand(parent: Command, about: About): Command {
  return addLocalCommand(parent, about)
    .addOption(stageOption())
    .addOption(regionOption())
    .hook('preAction', requireOneStack);
}

/** A stage is part of the names of a bucket and of Glue databases, which take no capitals. */
export function stageOption(): Option {
  const advice = 'Give lower-case letters, digits and hyphens, starting with a letter.';
  return new Option('--stage <stage>', 'a stack on AWS').argParser(matching(/^[a-z][a-z\d-]*$/, advice));
}

export function regionOption(): Option {
  const region = matching(/^[a-z]+(-[a-z]+)+-\d+$/, 'Give a region, such as eu-west-1.');
  return new Option('--region <region>', "the stage's region (default: AWS_REGION, or the profile's)").argParser(
    region,
  );
}

function matching(pattern: RegExp, advice: string): (text: string) => string {
  return (text) => {
    if (pattern.test(text)) return text;
    throw new InvalidArgumentError(advice);
  };
}

/** Not Commander's `conflicts`, which would refuse --stage whenever LAKEGATE_DIR is set. */
function requireOneStack(command: Command): void {
  const { stage, region } = command.opts<StackChoice>();
  if (stage === undefined && region !== undefined) command.error('--region needs --stage.');
  if (stage !== undefined && command.getOptionValueSource('dir') === 'cli') {
    command.error('--dir names a local stack and --stage a deployed one. Give only one of them.');
  }
}

export function addChangeCommand(parent: Command, about: About): Command {
  return addStackCommand(parent, about)
    .option('--dry-run', 'say what would happen, and change nothing')
    .option('-y, --yes', 'never ask for confirmation');
}

/** A change that the ledger records, with who made it and why. */
export function addOperatorCommand(parent: Command, about: About): Command {
  return addChangeCommand(parent, about).option('--reason <text>', "why, for the deliveries' timelines");
}

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`Give a whole number ${range}.`);
  };
}

/** An unset shell variable must not turn a filter into one that takes everything. */
export const someText = matching(/\S/, 'Give some text.');

export function isoDate(text: string): string {
  if (isCalendarDate(text)) return text;
  throw new InvalidArgumentError('Write it as 2026-10-08.');
}

export function addWaitOptions(command: Command): Command {
  return command
    .option('--wait', 'wait for the outcome, and exit with 1 if a file is quarantined')
    .option('--timeout <seconds>', 'how long to wait', wholeNumber(1), WAIT_SECONDS);
}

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

export function secretName(text: string): string {
  if (SECRET_NAME.test(text)) return text;
  throw new InvalidArgumentError(`${SECRET_NAME_ADVICE}.`);
}
