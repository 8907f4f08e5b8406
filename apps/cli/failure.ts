import { CommanderError } from 'commander';
import { InfraError, messageOf, ObjectGoneError, UsageError } from '../../shared/core/errors.js';
import { pathFault } from '../library/file-input.js';
import { EXIT, harmlessLines, note, paint, printJson } from './terminal/output.js';

interface Failure {
  status: number;
  code: string;
  message: string;
}

/** Prints an error as text or JSON, and returns the exit status. Only a bug shows its stack. */
export function reportFailure(error: unknown, asJson: boolean): number {
  if (error instanceof CommanderError && error.exitCode === 0) return EXIT.success;
  const { status, code, message } = failureOf(pathFault(error) ?? error);
  if (asJson) printJson({ error: { code, message } });
  else note(`${paint('red', 'Error:', process.stderr)} ${harmlessLines(message)}`);
  return status;
}

function failureOf(error: unknown): Failure {
  if (error instanceof UsageError) return { status: EXIT.usage, code: error.code, message: error.message };
  if (error instanceof InfraError || error instanceof ObjectGoneError) {
    return { status: EXIT.fault, code: error.code, message: error.message };
  }
  if (error instanceof CommanderError) {
    const text = error.code === 'commander.help' ? 'name one of the commands' : error.message.replace(/^error: /, '');
    const cause = text[0].toUpperCase() + text.slice(1);
    return { status: EXIT.usage, code: 'wrong_usage', message: `${cause}\nAdd --help for the options and an example.` };
  }
  const { syscall, stack } = (error ?? {}) as NodeJS.ErrnoException;
  if (syscall) return { status: EXIT.fault, code: 'system_fault', message: messageOf(error) };
  return { status: EXIT.fault, code: 'bug', message: `This is a bug in Lakegate.\n${stack ?? messageOf(error)}` };
}
