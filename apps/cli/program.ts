import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { addAssuranceCommands } from './commands/assurance.js';
import { addBulkCommands } from './commands/bulk.js';
import { addCheckCommand } from './commands/check.js';
import { addConsoleCommand } from './commands/console.js';
import { addContractCommands } from './commands/contract.js';
import { addDeliveryCommands } from './commands/deliveries.js';
import { addDeployCommand } from './commands/deploy.js';
import { addDevCommand } from './commands/dev.js';
import { addDeadLetterCommands } from './commands/dlq.js';
import { addDropCommand } from './commands/drop.js';
import { addInferCommand } from './commands/infer.js';
import { addInitCommand } from './commands/init.js';
import { addQuarantineCommands } from './commands/quarantine.js';
import { addSqlCommand } from './commands/sql.js';
import { addStatusCommand } from './commands/status.js';
import { addTableCommands } from './commands/table.js';
import { addTraceCommand } from './commands/trace.js';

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
  addDropCommand(program);
  addStatusCommand(program);
  addConsoleCommand(program);
  addDeliveryCommands(program);
  addQuarantineCommands(program);
  addDeadLetterCommands(program);
  addTableCommands(program);
  addTraceCommand(program);
  addBulkCommands(program);
  addAssuranceCommands(program);
  addSqlCommand(program);

  return program;
}
