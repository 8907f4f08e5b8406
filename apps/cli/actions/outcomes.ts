import type { Delivery } from '../../../shared/core/delivery.js';
import { harmless, shortId } from '../../../shared/core/wording.js';
import { EXIT } from '../failure.js';
import type { StackOptions } from '../options.js';
import { deliveryJson, formatDeliveries } from '../terminal/deliveries.js';
import { formatNextSteps } from '../terminal/next-steps.js';
import { print, printJson } from '../terminal/output.js';
import { stepsAfter } from './deliveries.js';

/** Prints what became of each file, and sets the exit status by the worst. */
export function reportOutcomes(deliveries: Delivery[], { json, ...stack }: StackOptions): void {
  const failed = deliveries.filter(({ state }) => state === 'failed');
  const held = deliveries.filter(({ state }) => state === 'quarantined');
  if (failed.length + held.length > 0) process.exitCode = failed.length > 0 ? EXIT.fault : EXIT.negative;
  if (json) return printJson(deliveries.map(deliveryJson));
  const troubled = [...failed, ...held];
  const reasons = troubled.map(({ id, reason, lastError }) =>
    harmless(`${shortId(id)}: ${reason?.message ?? lastError}`),
  );
  const steps = [...troubled, ...deliveries].slice(0, 1).flatMap(stepsAfter);
  print(formatDeliveries(deliveries), reasons.join('\n'), formatNextSteps(steps, stack));
}
