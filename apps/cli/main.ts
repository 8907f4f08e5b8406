#!/usr/bin/env node
import { reportFailure } from './failure.js';
import { createProgram } from './program.js';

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
  await createProgram().parseAsync();
} catch (error) {
  process.exitCode = reportFailure(error, asJson);
}
