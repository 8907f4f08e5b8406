import { basename, relative } from 'node:path';
import { harmless } from '../../../shared/core/wording.js';
import { DEFAULT_DIR, type StackChoice } from '../../library/context.js';
import { paint } from './output.js';

/** A command's arguments, and what it is good for. */
export type Step = [command: string, purpose: string];

/** Commands that work as printed: they start as this process was started, and name its stack. */
export function formatNextSteps(steps: Step[], stack: StackChoice): string {
  if (steps.length === 0) return '';
  const commands = steps.map(([command]) => harmless(`${programName()} ${command}${stackFlags(stack)}`));
  const width = Math.max(...commands.map((command) => command.length));
  const lines = commands.map((command, index) => {
    const gap = ' '.repeat(width - command.length);
    return `  ${paint('cyan', command)}${gap}  ${paint('dim', `# ${steps[index][1]}`)}`;
  });
  return ['Next:', ...lines].join('\n');
}

function stackFlags({ dir, stage, region }: StackChoice): string {
  if (stage !== undefined) return ` --stage ${stage}${region === undefined ? '' : ` --region ${region}`}`;
  return dir === (process.env.LAKEGATE_DIR ?? DEFAULT_DIR) ? '' : ` --dir ${shellWord(dir)}`;
}

export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function programName(): string {
  if (process.env.npm_command) return 'npx lakegate';
  const script = process.argv[1];
  if (basename(script) === 'lakegate') return 'lakegate';
  const nearby = relative('.', script);
  return `node ${shellWord(nearby.startsWith('..') ? script : nearby)}`;
}
