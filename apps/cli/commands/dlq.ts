import type { Command } from 'commander';
import type * as Actions from '../actions/dlq.js';
import {
  addGroup,
  addOperatorCommand,
  addStackCommand,
  addWaitOptions,
  wholeNumber,
  type StackOptions,
} from '../options.js';

const actions = (): Promise<typeof Actions> => import('../actions/dlq.js');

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
    .action(async (options: Actions.ListOptions) => (await actions()).list(options));

  addStackCommand(group, {
    usage: 'show <id>',
    description: "Show one dead letter, by its own id or its delivery's",
    example: 'dlq show 3fa9c2d1',
  }).action(async (id: string, options: StackOptions) => (await actions()).show(id, options));

  const replay = addOperatorCommand(group, {
    usage: 'replay [id...]',
    description: 'Send dead letters through the pipeline again',
    example: 'dlq replay --all --rate 10',
  });
  addWaitOptions(replay)
    .option('--all', 'every dead letter')
    .option('--rate <n>', 'at most n a second', wholeNumber(1))
    .action(async (ids: string[], options: Actions.ResolveOptions) => (await actions()).replay(ids, options));

  addOperatorCommand(group, {
    usage: 'discard [id...]',
    description: 'Delete dead letters, and close their deliveries',
    example: 'dlq discard 3fa9c2d1 --reason "a test message"',
  })
    .option('--all', 'every dead letter')
    .option('--rate <n>', 'at most n a second', wholeNumber(1))
    .action(async (ids: string[], options: Actions.ResolveOptions) => (await actions()).discard(ids, options));
}
