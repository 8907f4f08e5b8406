import { userInfo } from 'node:os';
import type { Operator } from '../../shared/core/delivery.js';
import type { OperatorOptions } from './options.js';

/** Who is acting and why, as the use cases take it. */
export function operatorOf({ reason, dryRun }: OperatorOptions): Operator & { dryRun?: boolean } {
  return { actor: userName(), note: reason, dryRun };
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no name.
    return `uid ${process.getuid?.()}`;
  }
}
