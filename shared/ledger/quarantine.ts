// What the quarantine bucket keeps of a delivery: its reports, its rejected rows, and a copy of the file.
import type { Delivery, Move } from '../core/delivery.js';
import { locationOf, addressOf } from '../core/location.js';
import type { FileSource } from '../core/ports/bytes.js';
import type { ObjectAddress, ObjectRef } from '../core/ports/objects.js';
import type { Report } from '../core/report.js';
import type { Context } from './context.js';
import { mayHoldPersonalData } from './datasets.js';
import { unlessGone, findObject } from './missing-objects.js';

/** The most that S3 copies in one request. A larger file is kept by its version in the raw zone alone. */
const MAX_COPY_BYTES = 5 * 1024 ** 3;

export function rawRefOf({ bucket, key, versionId, etag }: Delivery): ObjectRef {
  return versionId === undefined ? { bucket, key, etag } : { bucket, key, versionId };
}

/** A name that no other attempt uses, so that a slow loser cannot overwrite the winner's evidence. */
export function evidenceAddress(ctx: Context, delivery: Delivery, name: string): ObjectAddress {
  return { bucket: ctx.settings.buckets.quarantine, key: `${delivery.id}/${ctx.ids.uuid()}/${name}` };
}

export async function storeReport(ctx: Context, delivery: Delivery, report: Report): Promise<string> {
  const address = evidenceAddress(ctx, delivery, 'report.json');
  await ctx.objects.put(address, Buffer.from(JSON.stringify(report, null, 2)));
  return locationOf(address);
}

/** Stores the evidence, and gives what the delivery must record to be quarantined. */
export async function quarantineFile(
  ctx: Context,
  delivery: Delivery,
  report: Report,
): Promise<{ evidence: Pick<Delivery, 'copy' | 'report' | 'rules'>; move: Move }> {
  const stored = { copy: await keepCopy(ctx, delivery), report: await storeReport(ctx, delivery, report) };
  const [{ code, line, message }] = report.problems;
  const reason = { code, message: line === undefined ? message : `Line ${line}: ${message}` };
  const rules = [...new Set(report.problem_counts.map((count) => count.code))];
  return { evidence: { ...stored, rules }, move: { state: 'quarantined', reason } };
}

async function keepCopy(ctx: Context, delivery: Delivery): Promise<string | undefined> {
  if (delivery.copy !== undefined || delivery.size > MAX_COPY_BYTES) return delivery.copy;
  if (await mayHoldPersonalData(ctx, delivery)) return undefined;
  const name = delivery.key.slice(delivery.key.lastIndexOf('/') + 1);
  // The longest key leaves no room for a prefix. Each attempt has its own copy, since one that loses may empty it.
  const key = `${delivery.id}/file/${ctx.ids.uuid()}/${[...name].slice(-200).join('')}`;
  const to = { bucket: ctx.settings.buckets.quarantine, key };
  const from = rawRefOf(delivery);
  return unlessGone(ctx, from, () => ctx.objects.copy(from, to).then(() => locationOf(to)));
}

/** The exact version in the raw zone, or else the copy that the quarantine kept of it. */
export async function locate(
  ctx: Context,
  delivery: Delivery,
): Promise<{ source: FileSource; lastModified: number } | undefined> {
  const raw = rawRefOf(delivery);
  for (const ref of [raw, ...(delivery.copy === undefined ? [] : [addressOf(delivery.copy)])]) {
    const info = await findObject(ctx, ref);
    if (!info) continue;
    const source = { name: delivery.key, size: info.size, stream: () => ctx.objects.stream(ref) };
    // A copy's own time is when it was made, which would put the file after its corrections.
    const uploadedAt = ref === raw ? info.lastModified : Math.floor(delivery.eventTime / 1000) * 1000;
    return { source, lastModified: delivery.lastModified ?? uploadedAt };
  }
  return undefined;
}
