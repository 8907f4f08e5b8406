import { writeFile } from 'node:fs/promises';
import { obstacleTo, stampOf, type Seen } from '../../../shared/core/delivery-actions.js';
import type { Delivery } from '../../../shared/core/delivery.js';
import { UsageError } from '../../../shared/core/errors.js';
import { harmless, plural, shortId } from '../../../shared/core/wording.js';
import type { Context } from '../../../shared/ledger/context.js';
import { requireDataset } from '../../../shared/ledger/datasets.js';
import { awaitDeliveries } from '../../../shared/operations/deliveries/drop.js';
import { holdDelivery } from '../../../shared/operations/deliveries/hold.js';
import {
  listQuarantine,
  resolveQuarantined,
  showDelivery,
  type ActionResult,
  type QuarantineAction,
} from '../../../shared/operations/deliveries/quarantine.js';
import { readExcerpts } from '../../../shared/operations/evidence/excerpts.js';
import { exportRejected } from '../../../shared/operations/evidence/export.js';
import { connect } from '../../library/context.js';
import { deliveryJson, formatDelivery } from '../terminal/deliveries.js';
import { formatExcerpt } from '../terminal/excerpt.js';
import { confirm } from '../terminal/input.js';
import { formatNextSteps, type Step } from '../terminal/next-steps.js';
import { print, printChunk, printJson, warn } from '../terminal/output.js';
import { startProgress } from '../terminal/progress.js';
import { formatReport } from '../terminal/report.js';
import {
  filterOf,
  formatPage,
  olderPage,
  readList,
  reportOutcomes,
  stepsAfter,
  type ListOptions,
} from './deliveries.js';
import { operatorOf, type OperatorOptions, type StackOptions, type WaitOptions } from './options.js';

export interface ResolveOptions extends OperatorOptions, WaitOptions, ListOptions {
  all?: boolean;
}

export interface ShowOptions extends StackOptions {
  lines?: number;
}

export interface ExportOptions extends StackOptions {
  out?: string;
}

/** A file that was named by its id has not been seen yet. */
type Chosen = Pick<Seen, 'id'> & Partial<Seen>;

const DONE: Record<QuarantineAction, string> = { retry: 'Retried', release: 'Released', discard: 'Discarded' };
const NONE_FOUND = 'No quarantined files found.';

export async function list(options: ListOptions): Promise<void> {
  const filter = { ...filterOf(options), states: ['quarantined'] as const };
  const { deliveries: quarantined, cursor } = await readList(await connect(options), filter, options);
  if (options.json) return printJson(quarantined.map(deliveryJson));
  const steps = [...quarantined.slice(-1).flatMap(stepsAfter), ...olderPage('quarantine', options, cursor)];
  print(formatPage(quarantined, cursor, NONE_FOUND), formatNextSteps(steps, options));
}

export async function show(id: string, { json, lines, ...stack }: ShowOptions): Promise<void> {
  const ctx = await connect(stack);
  const { delivery, report, correction } = await showDelivery(ctx, id);
  const excerpts = await readExcerpts(ctx, { delivery, report }, { lines });
  if (json) return printJson({ ...report, ...deliveryJson(delivery), correction, excerpts });
  const short = shortId(delivery.id);
  const release: Step = [`quarantine release ${short} --wait`, 'to waive its quality checks'];
  const remedies: Step[] = [
    [`quarantine export ${short} --out rejected.csv`, 'to tell the vendor'],
    [`quarantine retry ${short} --wait`, 'after a change to the contract'],
    ...(obstacleTo('release', delivery) ? [] : [release]),
    [`quarantine discard ${short}`, 'once the vendor has sent a better file'],
  ];
  const steps = delivery.state === 'quarantined' ? remedies : stepsAfter(delivery);
  print(
    formatDelivery(delivery),
    correction && harmless(correction.warning),
    report && formatReport(report),
    ...excerpts.map(formatExcerpt),
    formatNextSteps(steps, stack),
  );
}

export async function exportRows(id: string, { json, out, ...stack }: ExportOptions): Promise<void> {
  if (json && out === undefined)
    throw new UsageError('wrong_usage', 'The export is CSV. With --json, name a file for it with --out.');
  const { delivery, records, chunks } = await exportRejected(await connect(stack), id, { bom: out !== undefined });
  if (out === undefined) {
    for await (const chunk of chunks) await printChunk(chunk);
    return;
  }
  await writeFile(out, chunks);
  if (json) return printJson({ id: delivery.id, file: out, records });
  print(harmless(`Wrote ${plural(records, 'record')} on ${delivery.key} to ${out}.`));
}

export async function resolve(action: QuarantineAction, named: string[], options: ResolveOptions): Promise<void> {
  const ctx = await connect(options);
  const actOnAll = async (files: Chosen[], dryRun: boolean): Promise<ActionResult[]> => {
    const results: ActionResult[] = [];
    const progress = startProgress(dryRun ? 'checking' : action, files.length, (count) => plural(count, 'file'));
    try {
      for (const { id, stamp } of files) {
        results.push(await resolveQuarantined(ctx, action, id, { ...operatorOf(options), dryRun, stamp }));
        progress.update(results.length);
      }
    } finally {
      progress.clear();
    }
    return results;
  };
  // A dry run finds a mistyped id before anything has been changed.
  const chosen = await selectQuarantined(ctx, named, options);
  const planned = await actOnAll(chosen, true);
  for (const { delivery } of planned.filter(({ changed }) => changed)) {
    const obstacle = obstacleTo(action, delivery);
    if (obstacle) warn(`${nameOf(delivery)}: ${obstacle}`);
  }
  const corrections = planned.flatMap(({ correction }) => correction ?? []);
  for (const { warning } of corrections) warn(warning);
  if (options.dryRun) return printResults(action, planned, options);
  // A script cannot be asked, and has the warning.
  if (corrections.length > 0 && process.stdin.isTTY) {
    await confirm(`${action} ${plural(corrections.length, 'file')} that may have been corrected`, options);
  }
  const count = planned.filter(({ changed }) => changed).length;
  if (action === 'discard' && count > 0) await confirm(`discard ${plural(count, 'quarantined file')}`, options);
  // Only as they were before the question: someone else may have dealt with one while it was open.
  const seen = planned.map(({ delivery }, at) => ({ id: delivery.id, stamp: chosen[at].stamp ?? stampOf(delivery) }));
  const results = await actOnAll(seen, false);
  const fullIds = results.filter(({ skipped }) => !skipped).map(({ delivery }) => delivery.id);
  if (!options.wait || fullIds.length === 0) return printResults(action, results, options);
  for (const result of results) if (result.skipped) warn(lineOn(action, result));
  reportOutcomes(await awaitDeliveries(ctx, fullIds, { timeoutMs: options.timeout * 1000 }), options);
}

export async function hold(id: string, options: OperatorOptions): Promise<void> {
  const { json, dryRun = false } = options;
  const { delivery, changed } = await holdDelivery(await connect(options), id, operatorOf(options));
  if (json) return printJson({ ...deliveryJson(delivery), changed, dry_run: dryRun });
  const file = nameOf(delivery);
  const steps: Step[] = [[`quarantine retry ${shortId(delivery.id)} --wait`, 'once the fault is mended']];
  print(
    changed ? `${dryRun ? 'Would quarantine' : 'Quarantined'} ${file}` : `Nothing to do: ${file} is ${delivery.state}`,
    !dryRun && formatNextSteps(steps, options),
  );
}

export async function selectQuarantined(ctx: Context, ids: string[], options: ResolveOptions): Promise<Chosen[]> {
  const { all, dataset, date, rule, search } = options;
  const isBulk = [all, dataset, date, rule, search].some((value) => value !== undefined);
  if (isBulk === ids.length > 0) {
    throw new UsageError(
      'wrong_usage',
      'Either give ids, or choose files with --all, --dataset, --date, --rule or --search.',
    );
  }
  if (!isBulk) return ids.map((id) => ({ id }));
  if (dataset !== undefined) await requireDataset(ctx, dataset);
  return (await listQuarantine(ctx, filterOf(options))).map((delivery) => ({
    id: delivery.id,
    stamp: stampOf(delivery),
  }));
}

function printResults(
  action: QuarantineAction,
  results: ActionResult[],
  { json, dryRun = false, ...stack }: ResolveOptions,
): void {
  if (json)
    return printJson(
      results.map(({ delivery, changed, skipped, correction }) => ({
        ...deliveryJson(delivery),
        changed,
        skipped,
        correction,
        dry_run: dryRun,
      })),
    );
  if (results.length === 0) return print(NONE_FOUND);
  const lines = results.map((result) => lineOn(action, result, dryRun));
  const isUnderWay = !dryRun && action !== 'discard';
  print(lines.join('\n'), isUnderWay && formatNextSteps([['deliveries list', 'see the outcome']], stack));
}

function lineOn(action: QuarantineAction, { delivery, changed, skipped }: ActionResult, dryRun = false): string {
  const file = nameOf(delivery);
  if (skipped) return `Skipped ${file}: ${harmless(skipped)}`;
  if (!changed) return `Nothing to do: ${file} is ${delivery.state}`;
  return `${dryRun ? `Would ${action}` : DONE[action]} ${file}`;
}

function nameOf({ id, key }: Delivery): string {
  return `${shortId(id)} (${harmless(key)})`;
}
