import { addCheckCommand } from './commands/check.js';
import { emptyProgram, runProgram } from './run.js';

export function runCheck(): Promise<void> {
  const program = emptyProgram();
  addCheckCommand(program);
  return runProgram(program);
}
