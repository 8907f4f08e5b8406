// Takes personal data out of what was kept of a dataset's bad files: rejected rows, reports, copies, and the messages
// in the ledger.
import { contractFor, sourcesOf, type Contract } from '../../contract/model.js';
import { mapConcurrent } from '../../core/concurrent.js';
import type { Delivery, Reason } from '../../core/delivery.js';
import { BadFileError } from '../../core/errors.js';
import { locationOf } from '../../core/location.js';
import type { ObjectInfo } from '../../core/ports/objects.js';
import type { Problem, Report } from '../../core/report.js';
import type { Context } from '../../ledger/context.js';
import { updateDelivery } from '../../ledger/deliveries.js';
import { bodyOf, queryItems } from '../../ledger/items.js';
import { findObject, unlessGone } from '../../ledger/missing-objects.js';
import { noticePut, NOTICES, type Notice } from '../../ledger/notices.js';
import { rawRefOf } from '../../ledger/quarantine.js';
import { decodeDocument } from '../../ledger/stored-json.js';
import { readRecords } from '../../readers/file/read-records.js';
import { readOptionsOf } from '../../validation/columns/binder.js';
import { RejectsWriter, type RejectedRow } from '../../validation/report/rejects-file.js';
import { Redactor, WITHHELD } from '../../validation/report/withholding.js';
import { fieldsOf } from '../../validation/values/cells.js';
import { readRejectedRows } from '../evidence/rejected-rows.js';
import { DELIVERIES_AT_ONCE, listEvidence, type Evidence } from './find-evidence.js';

/** What is to go. */
export interface Unwanted {
  /** Whether a file's text may be it. A row with such a cell is withheld whole. */
  couldName(text: string): boolean;
  mask(text: string): string;
  /** It is known by a column that rejected rows lack, so any of them may be it. */
  isProtected?: boolean;
  /** Whether the evidence that a delivery refers to was written with it in mind. */
  spares?(delivery: Delivery): boolean;
  /** A copy whose raw version is gone stays, whatever it holds. */
  keepsLastCopies?: boolean;
}

export interface Scrubbed {
  rejectedRows: number;
  copies: number;
  /** The deliveries that had such a value in a rejected row or a report. */
  deliveries: Set<string>;
}

interface Job {
  ctx: Context;
  contract: Contract;
  unwanted: Unwanted;
  dryRun: boolean;
  tally: Scrubbed;
}

/** Reports and rejected rows are written over where they are, so whatever refers to one still finds it. */
export async function scrubEvidence(
  ctx: Context,
  contract: Contract,
  unwanted: Unwanted,
  dryRun = false,
): Promise<Scrubbed> {
  const job = { ctx, contract, unwanted, dryRun, tally: { rejectedRows: 0, copies: 0, deliveries: new Set<string>() } };
  const found = await mapConcurrent(await listEvidence(ctx, contract), DELIVERIES_AT_ONCE, async (evidence) => {
    return [evidence.delivery.id, await scrubDelivery(job, evidence)] as const;
  });
  if (!dryRun) await scrubNotices(ctx, new Map(found));
  return job.tally;
}

/** Gives the function that makes a reason of this delivery safe. */
async function scrubDelivery(
  job: Job,
  { delivery, objects }: Evidence,
): Promise<(reason?: Reason) => Reason | undefined> {
  const { ctx, contract, unwanted, dryRun, tally } = job;
  const isCopy = ({ key }: ObjectInfo): boolean => key.startsWith(`${delivery.id}/file/`);
  const isOwn = (delivery.dataset ?? contract.dataset) === contract.dataset;
  const spared = unwanted.spares?.(delivery) ? [delivery.report, delivery.rejectedRows] : [];
  const named = (name: string): ObjectInfo[] =>
    objects.filter(
      (object) =>
        isOwn &&
        !isCopy(object) &&
        object.key.endsWith(name) &&
        object.size > 0 &&
        !spared.includes(locationOf(object)),
    );

  const redactor = new Redactor(contract);
  const isClear = new Map<string, boolean>();
  for (const object of named('/rejected.jsonl')) await scrubRejectedRows(job, delivery, object, redactor, isClear);
  const kept: string[] = [];
  for (const object of named('/report.json'))
    kept.push(...(await scrubReport(job, delivery, object, redactor, isClear)));
  const copies: string[] = [];
  for (const copy of objects.filter(isCopy)) {
    // Another run of the erasure may be deleting it.
    const address = { bucket: copy.bucket, key: copy.key };
    if (!(await unlessGone(ctx, address, () => isWorthKeeping(job, delivery, copy)))) copies.push(copy.key);
  }
  tally.copies += copies.length;

  const safe = (reason?: Reason): Reason | undefined => {
    if (!reason || !isOwn) return reason;
    const isKept = kept.some((message) => reason.message.endsWith(message));
    return { ...reason, message: unwanted.mask(isKept ? reason.message : redactor.message(reason.message)) };
  };
  if (dryRun) return safe;
  if (delivery.revision > 0)
    await updateDelivery(ctx, delivery.id, (current) => {
      const timeline = current!.timeline.map((entry) => ({
        ...entry,
        reason: entry.state === 'quarantined' ? safe(entry.reason) : entry.reason,
        note: entry.note && unwanted.mask(entry.note),
      }));
      const next = {
        ...current!,
        timeline,
        reason: current!.state === 'quarantined' ? safe(current!.reason) : current!.reason,
        copy: copies.length > 0 ? undefined : current!.copy,
      };
      const textOf = (each: Delivery): string =>
        JSON.stringify([each.copy, each.reason, each.timeline.map(({ reason, note }) => [reason, note])]);
      return textOf(next) === textOf(current!) ? undefined : next;
    });
  if (copies.length > 0) await ctx.objects.delete(ctx.settings.buckets.quarantine, copies);
  return safe;
}

function placeOf({ line, member }: Pick<Problem, 'line' | 'member'>): string {
  return `${line} ${member}`;
}

/** Notes in `isClear` which lines have nothing to hide. A record that fits no columns may hold anything anywhere. */
async function scrubRejectedRows(
  { ctx, unwanted, dryRun, tally }: Job,
  delivery: Delivery,
  object: ObjectInfo,
  redactor: Redactor,
  isClear: Map<string, boolean>,
): Promise<void> {
  const rows = (): AsyncIterable<RejectedRow> =>
    readRejectedRows(ctx, { ...delivery, rejectedRows: locationOf(object) });
  const cellsOf = ({ values = {}, fields = [] }: RejectedRow): string[] =>
    [...Object.values(values), ...fields].map((cell) => cell ?? '');
  const isNamed = (row: RejectedRow): boolean =>
    cellsOf(row).some((cell) => cell !== WITHHELD && unwanted.couldName(cell));
  const hasTrueNames = ({ values }: RejectedRow): boolean =>
    values !== undefined && Object.keys(values).every((name) => redactor.knows(name) || !unwanted.couldName(name));
  const mustGo = (row: RejectedRow): boolean => unwanted.isProtected === true || isNamed(row) || !hasTrueNames(row);
  let count = 0;
  for await (const row of rows()) {
    const isWithheld = cellsOf(row).every((cell) => cell === WITHHELD);
    isClear.set(placeOf(row), !isWithheld && !mustGo(row) && isClear.get(placeOf(row)) !== false);
    if (!isWithheld && mustGo(row)) count++;
    if (isNamed(row)) tally.deliveries.add(delivery.id);
  }
  tally.rejectedRows += count;
  if (count === 0 || dryRun) return;

  const withheld = (row: RejectedRow): RejectedRow => ({
    ...row,
    reasons: row.reasons.map((reason) => redactor.problem(reason)),
    values: hasTrueNames(row)
      ? Object.fromEntries(Object.keys(row.values!).map((name) => [name, WITHHELD]))
      : undefined,
    fields: hasTrueNames(row) ? undefined : cellsOf(row).map(() => WITHHELD),
  });
  const writer = new RejectsWriter(ctx.objects.upload({ bucket: object.bucket, key: object.key }), true);
  try {
    for await (const row of rows()) await writer.write(mustGo(row) ? withheld(row) : row);
    await writer.close();
  } catch (error) {
    await writer.abort();
    throw error;
  }
}

/** Gives the messages that stay as they are. */
async function scrubReport(
  { ctx, unwanted, dryRun, tally }: Job,
  { id }: Delivery,
  { bucket, key }: ObjectInfo,
  redactor: Redactor,
  isClear: Map<string, boolean>,
): Promise<string[]> {
  const bytes = await ctx.objects.get({ bucket, key });
  // Its attempt has emptied it since the listing.
  if (bytes.length === 0) return [];
  const report = decodeDocument<Report>(bytes, key);
  const all = [...report.problems, ...report.warnings];
  const names = all.flatMap(({ column }) => (column === undefined || redactor.knows(column) ? [] : column));
  // A file that lacks its header has a row's values for names.
  const hasTrueNames = !names.some((name) => unwanted.couldName(name));
  if (hasTrueNames) for (const name of names) redactor.trust(name);
  if (!hasTrueNames || all.some(({ value }) => value && unwanted.couldName(value))) tally.deliveries.add(id);
  const isSafe = (problem: Problem): boolean => hasTrueNames && isClear.get(placeOf(problem)) === true;
  const scrub = (problem: Problem): Problem => {
    const { message, ...rest } = isSafe(problem) ? problem : redactor.problem(problem);
    return { ...problem, value: undefined, ...rest, message: unwanted.mask(message) };
  };
  const next: Report = {
    ...report,
    problems: report.problems.map(scrub),
    warnings: report.warnings.map(scrub),
    problem_counts: report.problem_counts.map((count) => ({
      ...count,
      column: redactor.problem({ ...count, message: '' }).column,
    })),
  };
  if (!dryRun && JSON.stringify(next) !== JSON.stringify(report))
    await ctx.objects.put({ bucket, key }, Buffer.from(JSON.stringify(next, null, 2)));
  return report.problems.filter(isSafe).map(({ message }) => message);
}

/** A copy is only a spare while the raw zone has the version. The last one stays if it can be read, and is found clean. */
async function isWorthKeeping(
  { ctx, contract, unwanted }: Job,
  delivery: Delivery,
  copy: ObjectInfo,
): Promise<boolean> {
  if (copy.size === 0 || delivery.revision === 0 || (await findObject(ctx, rawRefOf(delivery)))) return false;
  if (unwanted.keepsLastCopies) return true;
  const source = sourcesOf(contract).find(({ name }) => name === delivery.source);
  const file = {
    name: delivery.key,
    size: copy.size,
    stream: () => ctx.objects.stream({ bucket: copy.bucket, key: copy.key }),
  };
  let isWhole = true;
  const options = {
    ...readOptionsOf(contractFor(contract, source)),
    limits: ctx.settings.limits,
    scratch: ctx.scratch,
  };
  try {
    for await (const batch of readRecords(file, { ...options, warn: () => (isWhole = false) })) {
      const rows = Array.from({ length: batch.rowCount }, (_, row) => fieldsOf(batch, row));
      const cells = [batch.columns.map(({ name }) => name), ...rows].flat();
      if (batch.misshapen.length > 0 || batch.skipped || cells.some((cell) => unwanted.couldName(cell))) return false;
    }
  } catch (error) {
    if (error instanceof BadFileError) return false;
    throw error;
  }
  return isWhole;
}

/** A notice that has not gone out yet has its delivery's reason. */
async function scrubNotices(
  ctx: Context,
  safeFor: Map<string, (reason?: Reason) => Reason | undefined>,
): Promise<void> {
  for await (const item of queryItems(ctx, { hash: NOTICES, range: { prefix: 'quarantined ' } })) {
    const notice = bodyOf<Notice & { kind: 'quarantined' }>(item);
    const reason = safeFor.get(notice.delivery)?.(notice.reason);
    if (reason && reason.message !== notice.reason?.message)
      await ctx.items.write({ ...noticePut({ ...notice, reason }), condition: { body: item.body } });
  }
}
