import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { addBatchCommands } from './commands/batches.js';
import { addContractCommands } from './commands/contract.js';
import { addDateCommands } from './commands/dates.js';
import {
  addConsoleCommand,
  addDeadLetterCommands,
  addDeliveryCommands,
  addDropCommand,
  addQuarantineCommands,
  addStatusCommand,
} from './commands/deliveries.js';
import { addAssuranceCommands, addBulkCommands } from './commands/recovery.js';
import {
  addCheckCommand,
  addDeployCommand,
  addDevCommand,
  addInferCommand,
  addInitCommand,
  addSecretCommands,
} from './commands/setup.js';
import { addSqlCommand, addTableCommands, addTraceCommand } from './commands/table.js';

const HELP_FOOTER = `
Example:
  lakegate check examples/orders/orders_2026-10-07.csv --contract contracts/orders.yaml

Exit status: 0 success, 1 a negative verdict, 2 wrong usage, 3 an infrastructure fault.`;

/** Commands import their actions only when they run, so that `check` starts without the AWS SDK or the emulators. */
export function createProgram(): Command {
  const program = new Command('lakegate')
    .description('Vendor files in S3 become exactly-once Apache Iceberg commits.')
    .version(manifest.version)
    .exitOverride()
    .configureOutput({ outputError() {} })
    .addHelpText('after', HELP_FOOTER);

  addInitCommand(program);
  addDevCommand(program);
  addDeployCommand(program);
  addCheckCommand(program);
  addInferCommand(program);
  addContractCommands(program);
  addSecretCommands(program);
  addDropCommand(program);
  addStatusCommand(program);
  addDateCommands(program);
  addConsoleCommand(program);
  addDeliveryCommands(program);
  addBatchCommands(program);
  addQuarantineCommands(program);
  addDeadLetterCommands(program);
  addTableCommands(program);
  addTraceCommand(program);
  addBulkCommands(program);
  addAssuranceCommands(program);
  addSqlCommand(program);

  return program;
}
