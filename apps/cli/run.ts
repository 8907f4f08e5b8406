import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { reportFailure } from './failure.js';

const HELP_FOOTER = `
Example:
  lakegate check examples/orders/orders_2026-10-07.csv --contract contracts/orders.yaml

Exit status: 0 success, 1 a negative verdict, 2 wrong usage, 3 an infrastructure fault.`;

/** With no commands yet. */
export function emptyProgram(): Command {
  return new Command('lakegate')
    .description('Vendor files in S3 become exactly-once Apache Iceberg commits.')
    .version(manifest.version)
    .exitOverride()
    .configureOutput({ outputError() {} })
    .addHelpText('after', HELP_FOOTER);
}

/** Runs the process's arguments, and sets its exit status. */
export async function runProgram(program: Command): Promise<void> {
  const asJson = process.argv.includes('--json');

  // A reader that has seen enough, as `head` has, closes the pipe. That is not an error.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) =>
      process.exit(error.code === 'EPIPE' ? process.exitCode : reportFailure(error, false)),
    );
  }
  // Node's own status for a crash is 1, which a script would take for a verdict.
  process.on('uncaughtException', (error) => process.exit(reportFailure(error, asJson)));

  try {
    await program.parseAsync();
  } catch (error) {
    process.exitCode = reportFailure(error, asJson);
  }
}
