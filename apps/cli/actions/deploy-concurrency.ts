// A new account may run only a few functions at once. Lambda then throttles, and each throttle uses up one of a
// message's receives, so a burst of good files would end as dead letters.
import { parse } from 'yaml';
import { formatCount } from '../../../shared/core/wording.js';
import { readParameters } from './deploy-parameters.js';

/** The `functions` of a serverless.yml, as far as they matter here. */
export type Functions = Record<
  string,
  { reservedConcurrency?: unknown; events?: { sqs?: { maximumConcurrency?: number | string } }[] }
>;

export interface Demand {
  total: number;
  validators: number;
}

/** Lambda takes no lower limit for a queue. */
const LEAST_VALIDATORS = 2;

/** With the stage's parameters filled in. Other variables stay as they are. */
export function declaredFunctions(text: string, fileName: string, stage: string): Functions | undefined {
  const parameters = readParameters(text, fileName, stage);
  const fill = (_key: unknown, value: unknown): unknown =>
    typeof value === 'string' ? (parameters.get(/^\$\{param:(\w+)\}$/.exec(value)?.[1] ?? '')?.value ?? value) : value;
  return (parse(text, fill, { logLevel: 'error', merge: true }) as { functions?: Functions }).functions;
}

/** Each queue's limit, and one for each other function. Undefined while a variable hides a figure. */
export function demandOf(functions: Functions | undefined): Demand | undefined {
  if (!functions?.validate?.events) return undefined;
  const atOnce = ({ events = [], reservedConcurrency }: Functions[string]): number => {
    if (reservedConcurrency !== undefined) return 0;
    const limits = [events].flat().map(({ sqs }) => Number(sqs?.maximumConcurrency ?? 0));
    return Math.max(1, sum(limits));
  };
  const total = sum(Object.values(functions).map(atOnce));
  return Number.isNaN(total) ? undefined : { total, validators: atOnce(functions.validate) };
}

/** Undefined when the quota is enough. */
export function shortfall({ total, validators }: Demand, quota: number, region: string): string | undefined {
  if (total <= quota) return undefined;
  const room = quota - (total - validators);
  return (
    `The stack can run ${formatCount(total)} functions at once, and Lambda allows this account ${formatCount(quota)} in ${region}. ` +
    'A burst of files would be throttled, and could end as dead letters. ' +
    `Ask for more "Concurrent executions" for Lambda in Service Quotas` +
    (room >= LEAST_VALIDATORS ? `, or set validateConcurrency to ${room} or less.` : '.')
  );
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
