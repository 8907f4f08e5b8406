import type { Command } from 'commander';
import type { ConsoleOptions } from '../actions/console.js';
import { addStackCommand, wholeNumber } from '../options.js';

/** Clear of the local stack's default ports. */
const DEFAULT_PORT = 4610;

export function addConsoleCommand(program: Command): void {
  addStackCommand(program, {
    usage: 'console',
    description: 'Serve the web console on this machine, until Ctrl-C',
    example: 'console --port 4610',
  })
    .option('--port <port>', 'the loopback port to use', wholeNumber(1, 65535), DEFAULT_PORT)
    .action(async (options: ConsoleOptions) => (await import('../actions/console.js')).openConsole(options));
}
