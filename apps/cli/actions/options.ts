import type { Operator } from '../../../shared/core/delivery.js';
import { userName } from '../../../shared/runtime/system.js';
import type { StackChoice } from '../../library/context.js';

export interface OutputOptions {
  json?: boolean;
}

export interface StackOptions extends OutputOptions, StackChoice {}

export interface ChangeOptions extends StackOptions {
  dryRun?: boolean;
  yes?: boolean;
}

export interface OperatorOptions extends ChangeOptions {
  reason?: string;
}

export interface WaitOptions extends StackOptions {
  wait?: boolean;
  timeout: number;
}

/** Who is acting and why, for the deliveries' timelines. */
export function operatorOf({ reason, dryRun }: OperatorOptions): Operator & { dryRun?: boolean } {
  return { actor: userName(), note: reason, dryRun };
}
