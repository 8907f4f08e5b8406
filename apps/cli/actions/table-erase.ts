import type { Delivery } from '../../../shared/core/delivery.js';
import { harmless, plural, shortId } from '../../../shared/core/wording.js';
import { requireDataset } from '../../../shared/ledger/datasets.js';
import { readErasures } from '../../../shared/ledger/erasures.js';
import { eraseRows } from '../../../shared/operations/erasure/erase.js';
import { assertNotPinned, type Erased } from '../../../shared/operations/erasure/outcome.js';
import type { BeyondReach } from '../../../shared/operations/erasure/remains.js';
import { connect } from '../../library/context.js';
import { confirm } from '../terminal/input.js';
import { formatNextSteps, type Step } from '../terminal/next-steps.js';
import { EXIT, formatTime, note, paint, print, printJson, warn } from '../terminal/output.js';
import { formatTable } from '../terminal/table.js';
import { operatorOf, type OperatorOptions, type StackOptions } from './options.js';

export interface EraseCommandOptions extends OperatorOptions {
  where?: string;
  now?: boolean;
  once?: boolean;
}

/** Raw versions that only may hold the rows can be thousands. */
const LISTED_UNCHECKED = 20;

export async function erase(name: string, options: EraseCommandOptions): Promise<void> {
  const { where, now, once, json, dryRun = false, yes, stage } = options;
  const ctx = await connect(options);
  let step = '';
  const onProgress = (next: string): void => {
    if (next !== step && !json && process.stderr.isTTY) note(paint('dim', `${(step = next)}…`, process.stderr));
  };
  const request = { ...operatorOf(options), where, now, once, mayDelete: stage === undefined, onProgress };
  if (!yes && !dryRun) {
    const plan = await eraseRows(ctx, name, { ...request, dryRun: true });
    assertNotPinned(name, plan);
    if (!json) plan.warnings.forEach(warn);
    await confirm(`erase ${describeRows(name, plan)}, which cannot be undone`, options);
  }
  const result = await eraseRows(ctx, name, request);
  if (result.tags.length > 0) process.exitCode = EXIT.negative;
  if (json) return printJson(erasedJson(result, options));
  if (yes || dryRun) result.warnings.forEach(warn);
  const { number, isResumed, isRemembered, rows, keys, copies } = result;
  const tags = result.tags.map((tag) => tag.name);
  const also = [
    rows.uncommitted > 0 && `${plural(rows.uncommitted, 'row')} in files that were not yet committed`,
    rows.rejected > 0 && `the values of ${plural(rows.rejected, 'rejected row')}`,
    copies > 0 && `${plural(copies, 'copy', 'copies')} in the quarantine`,
  ].filter(Boolean);
  const lines = [
    isResumed && `Erasure ${number} was unfinished.`,
    `${dryRun ? 'Would erase' : 'Erased'} ${describeRows(name, result)}.`,
    !isResumed &&
      rows.anyVersion + rows.uncommitted + rows.rejected === 0 &&
      'Nothing that is stored matches. Text is compared exactly, with its case and spaces.',
    keys > 0 &&
      `That is every version of ${plural(keys, 'key')}, and later rows with ${keys === 1 ? 'it' : 'them'} are left out too.`,
    also.length > 0 && `Also: ${also.join(', ')}.`,
    !dryRun &&
      `It is recorded as erasure ${number}${isRemembered ? ', and every later load leaves such rows out' : ''}.`,
    tags.length > 0 && `It cannot go ahead while these tags pin such rows: ${tags.join(', ')}.`,
  ];
  const steps = tags.map((tag): Step => [`table tag ${name} ${tag} --delete`, 'let its version change']);
  print(
    lines.filter(Boolean).join('\n'),
    ...formatBeyondReach(result.beyondReach, options),
    formatNextSteps(steps, options),
  );
}

export async function list(name: string, options: StackOptions): Promise<void> {
  const ctx = await connect(options);
  await requireDataset(ctx, name);
  const erasures = (await readErasures(ctx, name)).map(
    ({ number, at, actor, note: reason, columns, rules, rows, unfinished }) => {
      return {
        number,
        at: new Date(at).toISOString(),
        by: actor,
        reason,
        columns,
        rows,
        remembered: rules.length > 0,
        finished: !unfinished,
      };
    },
  );
  if (options.json) return printJson(erasures);
  if (erasures.length === 0) return print(`${name} has had no erasure.`);
  const rows = erasures.map(({ number, at, by, reason, columns, rows: count, remembered, finished }) => {
    return [
      number,
      formatTime(at),
      by,
      columns.join(', '),
      count,
      !finished ? 'unfinished' : remembered ? 'remembered' : 'once',
      reason,
    ];
  });
  print(formatTable(['NUMBER', 'AT', 'BY', 'COLUMNS', 'ROWS', 'STATE', 'REASON'], rows));
}

function describeRows(name: string, { rows, versions }: Erased): string {
  const older = rows.anyVersion > rows.current ? ` and ${rows.anyVersion - rows.current} more from its history` : '';
  return `${plural(rows.current, 'row')} from ${name}${older}${versions > 0 ? `, in ${plural(versions, 'version')}` : ''}`;
}

function formatBeyondReach(beyond: BeyondReach, { stage }: StackOptions): (string | false)[] {
  const { rawVersions, uncheckedRawVersions: unchecked, sharedWith, filesUntil, oldVersionsUntil } = beyond;
  const table = (deliveries: Delivery[]): string =>
    formatTable(
      ['ID', 'STATE', 'KEY', 'VERSION'],
      deliveries.map(({ id, state, key, versionId }) => [shortId(id), state, key, versionId ?? '']),
    );
  const more =
    unchecked.length > LISTED_UNCHECKED ? ` These are the latest ${LISTED_UNCHECKED}, and --json lists all.` : '';
  return [
    paint('bold', 'Not reached'),
    rawVersions.length > 0
      ? `The raw zone has the rows in ${plural(rawVersions.length, 'version')}, until an administrator deletes them:\n${table(rawVersions)}`
      : 'No version in the raw zone is known to have the rows.',
    unchecked.length > 0 &&
      `${plural(unchecked.length, 'more raw version')} may have them: not all their rows were stored, to be searched.${more}\n` +
        table(unchecked.slice(-LISTED_UNCHECKED)),
    sharedWith.length > 0 && harmless(`The same files feed ${sharedWith.join(' and ')}. Erase the rows there too.`),
    filesUntil !== undefined && `The table's old files stay until upkeep deletes them, by ${formatTime(filesUntil)}.`,
    beyond.s3TablesUntil !== undefined &&
      'The S3 Tables mirror loses its earlier versions, but only that service can delete their files. With the table ' +
        `bucket's default maintenance, it will have by ${formatTime(beyond.s3TablesUntil)}.`,
    'A function that was at work meanwhile and is then killed can leave rejected rows or a Delta entry, to which ' +
      'nothing refers. If files were arriving, run the same command again in 15 minutes, which clears them.',
    stage === undefined
      ? 'A local lake and quarantine keep no old object versions.'
      : `The old object versions of the lake and the quarantine, and the ledger's backups, expire by ${formatTime(oldVersionsUntil)}.`,
  ];
}

function erasedJson(result: Erased, { dryRun = false, stage }: EraseCommandOptions): object {
  const { number, isResumed, isRemembered, rows, versions, keys, copies, tags, warnings, beyondReach } = result;
  const { rawVersions, uncheckedRawVersions, sharedWith, filesUntil, oldVersionsUntil, s3TablesUntil } = beyondReach;
  const rawJson = ({ id, bucket, key, versionId, state }: Delivery): object => ({
    delivery: id,
    bucket,
    key,
    version_id: versionId ?? null,
    state,
  });
  return {
    dry_run: dryRun,
    erasure: number,
    resumed: isResumed,
    remembered: isRemembered,
    rows: rows.current,
    rows_in_any_version: rows.anyVersion,
    uncommitted_rows: rows.uncommitted,
    rejected_rows: rows.rejected,
    versions,
    upsert_keys: keys,
    quarantine_copies: copies,
    tags: tags.map(({ name }) => name),
    warnings,
    not_reached: {
      raw_versions: rawVersions.map(rawJson),
      unchecked_raw_versions: uncheckedRawVersions.map(rawJson),
      shared_with: sharedWith,
      files_until: filesUntil === undefined ? null : new Date(filesUntil).toISOString(),
      old_object_versions_until: stage === undefined ? null : new Date(oldVersionsUntil).toISOString(),
      s3_tables_files_until: s3TablesUntil === undefined ? null : new Date(s3TablesUntil).toISOString(),
    },
  };
}
