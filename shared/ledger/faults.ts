// The record of work that keeps failing, which is how a person comes to hear of it.
import { InfraError, messageOf } from '../core/errors.js';

const MAX_ERROR_LENGTH = 1000;

export interface LastError {
  lastError: string;
  /** Set when the error was a service's. The text of any other may quote a file. */
  lastErrorCode?: string;
}

/** A run of failures, which the next success ends. */
export interface Fault extends LastError {
  since: number;
  failures: number;
}

export function lastErrorOf(error: unknown): LastError {
  const lastErrorCode = error instanceof InfraError ? error.code : undefined;
  return { lastError: messageOf(error).slice(0, MAX_ERROR_LENGTH), lastErrorCode };
}

export function faultAfter(earlier: Fault | undefined, error: unknown, now: number): Fault {
  return { ...lastErrorOf(error), since: earlier?.since ?? now, failures: (earlier?.failures ?? 0) + 1 };
}
