import { folderOf } from '../../../shared/contract/keys.js';
import { UsageError } from '../../../shared/core/errors.js';
import { describeLack } from '../../../shared/core/lack.js';
import { shortId, clip, harmless, formatCount, plural } from '../../../shared/core/wording.js';
import {
  listBatches,
  showBatch,
  closeBatch,
  discardBatch,
  type BatchDetail,
  type BatchAction,
  type BatchSummary,
} from '../../../shared/operations/deliveries/batches.js';
import { connect } from '../../library/context.js';
import { deliveryJson, formatDeliveries } from '../terminal/deliveries.js';
import { confirm } from '../terminal/input.js';
import { formatNextSteps, shellWord, type Step } from '../terminal/next-steps.js';
import { formatTime, print, printJson } from '../terminal/output.js';
import { formatDetails, formatTable } from '../terminal/table.js';
import { operatorOf, type OperatorOptions } from './options.js';

export interface BatchOptions extends OperatorOptions {
  dataset?: string;
}

const NAME_LENGTH = 80;
/** How many parts, or things that are lacking, are printed. --json has them all. */
const SHOWN = 50;

export async function list(options: BatchOptions): Promise<void> {
  const ctx = await connect(options);
  const batches = await listBatches(ctx, options.dataset);
  if (options.json) return printJson(batches.map((batch) => detailJson(batch, ctx.clock.now())));
  if (batches.length === 0) return print('No batch is incomplete.');
  const rows = batches.map((batch) => [
    shortId(batch.id),
    batch.dataset,
    clip(batch.name, NAME_LENGTH),
    batch.waiting,
    { text: formatTime(batch.since), style: batch.overdueAt <= ctx.clock.now() ? ('red' as const) : ('dim' as const) },
    clip(lacksOf(batch, 1).join(' '), 2 * NAME_LENGTH),
  ]);
  print(
    formatTable(['ID', 'DATASET', 'BATCH', 'WAITING', 'SINCE', 'LACKS'], rows),
    formatNextSteps([[`batch show ${shortId(batches[0].id)}`, 'see its parts']], options),
  );
}

export async function show(wanted: string, options: BatchOptions): Promise<void> {
  const ctx = await connect(options);
  const batch = await showBatch(ctx, wanted, options.dataset);
  if (options.json) return printJson(detailJson(batch, ctx.clock.now()));
  const { members, overdueAt } = batch;
  const details = formatDetails({
    Batch: batch.name,
    Id: batch.id,
    Dataset: batch.dataset,
    Source: batch.source,
    'Business date': batch.businessDate,
    'Waiting since': formatTime(batch.since),
    [overdueAt <= ctx.clock.now() ? 'Overdue since' : 'Overdue at']: formatTime(overdueAt),
  });
  const rows = members
    .slice(0, SHOWN)
    .map(({ key, state, delivery, rows }) => [delivery && shortId(delivery), clip(key, NAME_LENGTH), state, rows]);
  print(
    details,
    lacksOf(batch, SHOWN).map(harmless).join('\n'),
    rows.length > 0 && formatTable(['ID', 'KEY', 'STATE', 'ROWS'], rows),
    members.length > SHOWN && `And ${formatCount(members.length - SHOWN)} more. For all, give --json.`,
    formatNextSteps(stepsFor(batch), options),
  );
}

function lacksOf({ lacks, quietAt }: BatchDetail, most: number): string[] {
  if (quietAt !== undefined) return [`Nothing. It loads at ${formatTime(quietAt)} if no more comes.`];
  if (lacks.length === 0) return ['Nothing. It is about to be committed.'];
  const more = lacks.length > most ? [`And ${formatCount(lacks.length - most)} more.`] : [];
  return [...lacks.slice(0, most).map((lack) => `${describeLack(lack)}.`), ...more];
}

function stepsFor({ id, name, lacks }: BatchDetail): Step[] {
  const bad = lacks.find(({ state }) => state === 'quarantined' || state === 'failed');
  const steps: (Step | false | undefined)[] = [
    bad && [
      `${bad.state === 'failed' ? 'dlq' : 'quarantine'} show ${shortId(bad.delivery ?? '')}`,
      'see what is wrong',
    ],
    lacks.some(({ state }) => state === 'unseen') && [
      `backfill ${shellWord(folderOf(name))}`,
      'take in the objects that had no event',
    ],
    lacks.length > 0 && [`batch close ${shortId(id)} --reason "..."`, 'load it as it stands'],
    lacks.length > 0 && [`batch discard ${shortId(id)} --reason "..."`, 'give up on it'],
  ];
  return steps.filter((step) => !!step);
}

export async function close(wanted: string, options: BatchOptions): Promise<void> {
  if (!options.reason?.trim() && !options.dryRun) {
    throw new UsageError('wrong_usage', 'Say why the batch may load without the rest, with --reason.');
  }
  const ctx = await connect(options);
  const { lacks, name } = await showBatch(ctx, wanted, options.dataset);
  // The reason is what a script must give, so only a person is asked as well.
  if (!options.dryRun && process.stdin.isTTY) {
    await confirm(`load ${name}${lacks.length > 0 ? ` although ${describeLack(lacks[0])}` : ' now'}`, options);
  }
  report(await closeBatch(ctx, wanted, { ...operatorOf(options), dataset: options.dataset }), 'close', options);
}

export async function discard(wanted: string, options: BatchOptions): Promise<void> {
  const ctx = await connect(options);
  const how = { ...operatorOf(options), dataset: options.dataset };
  const plan = await discardBatch(ctx, wanted, { ...how, dryRun: true });
  if (options.dryRun) return report(plan, 'discard', options);
  await confirm(`discard ${plural(plan.deliveries.length, 'delivery', 'deliveries')} of ${plan.batch.name}`, options);
  report(await discardBatch(ctx, plan.batch.id, how), 'discard', options);
}

function report(
  { batch, deliveries }: BatchAction,
  verb: 'close' | 'discard',
  { json, dryRun = false }: BatchOptions,
): void {
  if (json) return printJson({ dry_run: dryRun, batch: summaryJson(batch), deliveries: deliveries.map(deliveryJson) });
  const done = dryRun ? `Would ${verb}` : verb === 'close' ? 'Closed' : 'Discarded';
  print(harmless(`${done} the batch ${batch.name}.`), formatDeliveries(deliveries.slice(0, SHOWN)));
}

function summaryJson({ id, dataset, name, source, businessDate, waiting, since, overdueAt }: BatchSummary): object {
  const times = { since: new Date(since).toISOString(), overdue_at: new Date(overdueAt).toISOString() };
  return { id, dataset, name, source, business_date: businessDate, waiting, ...times };
}

function detailJson(batch: BatchDetail, now: number): object {
  const { overdueAt, lacks, quietAt, members } = batch;
  const quiet = quietAt === undefined ? undefined : new Date(quietAt).toISOString();
  return { ...summaryJson(batch), overdue: overdueAt <= now, lacks, quiet_at: quiet, members };
}
