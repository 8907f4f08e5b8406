import type { Command } from 'commander';
import { addBatchCommands } from './commands/batches.js';
import { addCheckCommand } from './commands/check.js';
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
  addDeployCommand,
  addDevCommand,
  addInferCommand,
  addInitCommand,
  addSecretCommands,
} from './commands/setup.js';
import { addSqlCommand, addTableCommands, addTraceCommand } from './commands/table.js';
import { emptyProgram } from './run.js';

/** Commands import their actions only when they run, so that few of them load the AWS SDK or the emulators. */
export function createProgram(): Command {
  const program = emptyProgram();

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
