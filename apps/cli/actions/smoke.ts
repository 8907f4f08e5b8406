import { SMOKE } from '../../../shared/ledger/notices.js';
import { runSmoke, SMOKE_STEPS, type StepResult } from '../../../shared/operations/smoke/smoke.js';
import { userName } from '../../../shared/runtime/system.js';
import { connect } from '../../library/context.js';
import { logFilePath } from '../../local/log-file.js';
import { EXIT, note, paint, print, printJson } from '../terminal/output.js';
import { formatDetails } from '../terminal/table.js';
import type { StackOptions } from './options.js';

export interface SmokeOptions extends StackOptions {
  timeout: number;
}

const SIGNALS = ['SIGINT', 'SIGTERM'];

export async function smoke({ timeout, json, ...stack }: SmokeOptions): Promise<void> {
  const ctx = await connect(stack);
  const controller = new AbortController();
  const interrupt = (): void => {
    if (!controller.signal.aborted) note(`Stopping, and retiring ${SMOKE.dataset}...`);
    controller.abort();
  };
  for (const signal of SIGNALS) process.on(signal, interrupt);
  const results = await runSmoke(ctx, {
    actor: userName(),
    timeoutMs: timeout * 1000,
    signal: controller.signal,
    onStep: (result) => json || print(stepLine(result)),
  }).finally(() => SIGNALS.forEach((signal) => process.off(signal, interrupt)));

  const failed = results.filter(({ failure }) => failure);
  if (failed.length > 0) process.exitCode = EXIT.negative;
  if (json) return printJson({ passed: failed.length === 0, dataset: SMOKE.dataset, steps: results.map(stepJson) });
  const isLeft = failed.some(({ step }) => step === 'retire');
  print('');
  print(
    ...failed.map((result) => formatFailure(result, stack)),
    isLeft && `The next run that passes clears what is unfinished in ${SMOKE.dataset}.`,
    failed.length === 0 && paint('green', `The stack works. Its scratch dataset, ${SMOKE.dataset}, is retired.`),
  );
}

function stepLine({ step, durationMs, failure }: StepResult): string {
  const verdict = failure ? paint('red', 'failed') : paint('green', 'passed');
  return `${verdict}  ${step.padEnd(10)} ${(durationMs / 1000).toFixed(1).padStart(5)} s  ${SMOKE_STEPS[step]}`;
}

function formatFailure({ step, failure }: StepResult, { dir, stage }: StackOptions): string {
  const { identity, message, permissions, suspects = {} } = failure!;
  const isFunction = identity !== undefined && identity !== 'operator';
  const isDenied = permissions.length > 0;
  const lacks = Object.entries(suspects).map(([name, actions]) => `${name}: ${actions.join(', ')}`);
  const details = {
    Cause: message,
    Caller: isFunction
      ? `the ${identity} function`
      : isDenied && "your own credentials, which need the stack's OperatorPolicy",
    Denied: permissions.join(' or '),
    // A local stack has no permissions.
    'May lack': stage !== undefined && lacks.join('; '),
    Log: isFunction && (stage === undefined ? logFilePath(dir) : `/aws/lambda/lakegate-${stage}-${identity}`),
  };
  const given = Object.entries(details).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `${paint('red', `The step "${step}" failed.`)}\n${formatDetails(Object.fromEntries(given))}`;
}

function stepJson({ step, durationMs, failure }: StepResult): object {
  return { step, passed: !failure, duration_ms: Math.round(durationMs), ...failure };
}
