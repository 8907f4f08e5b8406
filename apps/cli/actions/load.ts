import type { Arrival } from '../../../shared/core/arrival.js';
import type { Delivery } from '../../../shared/core/delivery.js';
import { harmless, plural } from '../../../shared/core/wording.js';
import { loadHere } from '../../../shared/operations/deliveries/load.js';
import { connect } from '../../library/context.js';
import { formatBytes, print, printJson } from '../terminal/output.js';
import { startProgress } from '../terminal/progress.js';
import { reportOutcomes } from './deliveries.js';
import { operatorOf, type OperatorOptions } from './options.js';

const LOADABLE: (Delivery['state'] | undefined)[] = [undefined, 'validating', 'staged', 'quarantined', 'failed'];

export async function load(target: string, options: OperatorOptions): Promise<void> {
  const ctx = await connect(options);
  const operator = operatorOf(options);
  const found = await loadHere(ctx, target, { ...operator, dryRun: true });
  if (options.dryRun) return reportPlan(found.arrival, found.delivery?.state, options);

  const progress = startProgress(found.arrival.key, found.arrival.size);
  const onProgress = (bytes: number, rows: number): void => progress.update(bytes, plural(rows, 'row'));
  const { delivery } = await loadHere(ctx, target, { ...operator, onProgress }).finally(() => progress.clear());
  reportOutcomes([delivery!], options);
}

function reportPlan({ key, size }: Arrival, state: Delivery['state'] | undefined, { json }: OperatorOptions): void {
  const wouldLoad = LOADABLE.includes(state);
  if (json) return printJson({ dry_run: true, key, size, state: state ?? null, would_load: wouldLoad });
  const file = `${harmless(key)} (${formatBytes(size)})`;
  print(wouldLoad ? `Would load ${file} on this machine.` : `Would leave ${file} alone: it is ${state}.`);
}
