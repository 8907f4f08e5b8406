import type { Skipped } from '../../../shared/core/delivery-actions.js';
import { UsageError } from '../../../shared/core/errors.js';
import { clip, plural, shortId } from '../../../shared/core/wording.js';
import { DEFAULT_PAGE_SIZE } from '../../../shared/ledger/delivery-lists.js';
import {
  discardDeadLetters,
  listDeadLetters,
  replayDeadLetters,
  listDiscardedLetters,
  pageDeadLetters,
  type DeadLetter,
  type ResolveOptions as Pace,
  type Selection,
  type DiscardedLetter,
} from '../../../shared/operations/deliveries/dead-letters.js';
import { awaitDeliveries } from '../../../shared/operations/deliveries/drop.js';
import { connect } from '../../library/context.js';
import { confirm } from '../terminal/input.js';
import { formatNextSteps, type Step } from '../terminal/next-steps.js';
import { formatTime, note, print, printJson, warn } from '../terminal/output.js';
import { startProgress, type Progress } from '../terminal/progress.js';
import { formatDetails, formatTable } from '../terminal/table.js';
import { reportOutcomes } from './deliveries.js';
import { operatorOf, type OperatorOptions, type StackOptions, type WaitOptions } from './options.js';

export interface ResolveOptions extends OperatorOptions, WaitOptions {
  all?: boolean;
  rate?: number;
}

export interface ListOptions extends StackOptions {
  limit?: number;
  cursor?: string;
  discarded?: boolean;
}

const ERROR_LENGTH = 90;

export async function list({ json, cursor, discarded, ...options }: ListOptions): Promise<void> {
  const ctx = await connect(options);
  const { limit = json ? undefined : DEFAULT_PAGE_SIZE, ...stack } = options;
  if (discarded) return printDiscarded(await listDiscardedLetters(ctx, limit), json);
  const { letters, hidden, cursor: next } = await pageDeadLetters(ctx, limit, cursor);
  if (hidden > 0)
    warn(`About ${plural(hidden, 'more message')} could not be read. Another command may be hiding them.`);
  if (json) return printJson(letters.map(letterJson));
  if (letters.length === 0) return print(hidden > 0 ? 'No dead letters can be seen now.' : 'No dead letters.');
  const steps: Step[] = [
    [`dlq show ${shortId(letters[0].id)}`, 'see the whole error'],
    ['dlq replay --all', 'once the fault is mended'],
  ];
  if (next !== undefined) steps.push([`dlq list --limit ${limit} --cursor ${next}`, 'the next page']);
  const more = next !== undefined && 'There are more dead letters than these.';
  print(formatLetters(letters), more, formatNextSteps(steps, stack));
}

function printDiscarded(letters: DiscardedLetter[], json?: boolean): void {
  const jsonOf = ({ actor, note, discardedAt, ...letter }: DiscardedLetter): object => ({
    ...letterJson({ ...letter, inQueue: false }),
    discarded_at: new Date(discardedAt).toISOString(),
    actor,
    note,
  });
  if (json) return printJson(letters.map(jsonOf));
  const rows = letters.map(({ id, discardedAt, files, actor, note }) => [
    shortId(id),
    formatTime(discardedAt),
    files.map(({ key }) => key).join(', '),
    actor,
    note,
  ]);
  print(rows.length > 0 ? formatTable(['ID', 'DISCARDED', 'FILE', 'BY', 'WHY'], rows) : 'None has been discarded.');
}

export async function show(id: string, { json, ...stack }: StackOptions): Promise<void> {
  const [letter] = await listDeadLetters(await connect(stack), [id]);
  if (json) return printJson(letterJson(letter));
  const details = formatDetails({
    'Dead letter': letter.id,
    Sent: formatTime(letter.sentAt),
    'Kept in': letter.inQueue ? 'the dead-letter queue' : 'the ledger only',
    Files: letter.files.map(({ key, delivery }) => `${key} (${shortId(delivery)})`).join(', ') || undefined,
    'Last error': letter.lastError,
    Body: letter.body,
  });
  const step: Step =
    letter.files.length > 0
      ? [`dlq replay ${shortId(letter.id)}`, 'once the fault is mended']
      : [`dlq discard ${shortId(letter.id)}`, 'it names no file, so there is nothing to replay'];
  print(details, formatNextSteps([step], stack));
}

export async function replay(ids: string[], options: ResolveOptions): Promise<void> {
  const selection = selectionOf(ids, options);
  const ctx = await connect(options);
  const letters = await paced(options, (pace) => replayDeadLetters(ctx, selection, pace));
  const deliveries = [...new Set(letters.flatMap(({ files }) => files.map(({ delivery }) => delivery)))];
  if (!options.wait || options.dryRun || deliveries.length === 0) {
    return printLetters(options.dryRun ? 'Would replay' : 'Replayed', letters, options);
  }
  reportOutcomes(await awaitDeliveries(ctx, deliveries, { timeoutMs: options.timeout * 1000 }), options);
}

export async function discard(ids: string[], options: ResolveOptions): Promise<void> {
  const selection = selectionOf(ids, options);
  const ctx = await connect(options);
  const chosen = await paced(options, (pace) => discardDeadLetters(ctx, selection, { ...pace, dryRun: true }));
  if (options.dryRun) return printLetters('Would discard', chosen, options);
  if (chosen.length > 0) await confirm(`discard ${plural(chosen.length, 'dead letter')}`, options);
  // By id, so that a dead letter that arrived during the confirmation is not discarded unseen.
  const seen = chosen.map(({ id }) => id);
  printLetters('Discarded', await paced(options, (pace) => discardDeadLetters(ctx, { seen }, pace)), options);
}

async function paced(options: ResolveOptions, act: (pace: Pace) => Promise<DeadLetter[]>): Promise<DeadLetter[]> {
  let progress: Progress | undefined;
  const onProgress = (done: number, total: number): void =>
    (progress ??= startProgress('', total, (count) => plural(count, 'dead letter'))).update(done);
  let hasSaid = false;
  const onWait = (hidden: number): void => {
    if (!hasSaid) note(`Waiting for ${plural(hidden, 'message')} that another command has hidden.`);
    hasSaid = true;
  };
  const onSkip = ({ id, why }: Skipped): void => warn(`Skipped ${shortId(id)}: ${why}`);
  try {
    return await act({ ...operatorOf(options), ratePerSecond: options.rate, onProgress, onWait, onSkip });
  } finally {
    progress?.clear();
  }
}

function selectionOf(ids: string[], { all = false }: ResolveOptions): Selection {
  if (all === ids.length > 0) throw new UsageError('wrong_usage', 'Give either the ids of dead letters, or --all.');
  return all ? 'all' : ids;
}

function printLetters(verb: string, letters: DeadLetter[], { json, dryRun = false }: ResolveOptions): void {
  if (json) return printJson(letters.map((letter) => ({ ...letterJson(letter), dry_run: dryRun })));
  print(`${verb} ${plural(letters.length, 'dead letter')}.`, letters.length > 0 && formatLetters(letters));
}

function formatLetters(letters: DeadLetter[]): string {
  return formatTable(
    ['ID', 'SENT', 'FILE', 'LAST ERROR'],
    letters.map(({ id, sentAt, files, lastError = '' }) => [
      shortId(id),
      formatTime(sentAt),
      files.map(({ key }) => key).join(', ') || { text: 'none', style: 'dim' },
      clip(lastError, ERROR_LENGTH),
    ]),
  );
}

function letterJson({ id, inQueue, sentAt, files, lastError, body }: DeadLetter): object {
  return { id, in_queue: inQueue, sent_at: new Date(sentAt).toISOString(), files, last_error: lastError, body };
}
