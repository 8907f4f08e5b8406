import { addCheckCommand } from './commands/check.js';
import { emptyProgram, runProgram } from './run.js';

const program = emptyProgram();
addCheckCommand(program);
await runProgram(program);
