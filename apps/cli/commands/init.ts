import type { Command } from 'commander';
import type { InitOptions } from '../actions/init.js';
import { addCommand } from '../options.js';

export function addInitCommand(program: Command): void {
  addCommand(program, {
    usage: 'init <dir>',
    description: 'Make a project of your own to run and deploy, with a sample contract',
    example: 'init my-lake',
  })
    .option('--dry-run', 'say what would be written, and write nothing')
    .action(async (dir: string, options: InitOptions) => (await import('../actions/init.js')).init(dir, options));
}
