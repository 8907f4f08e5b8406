// Compares the files of the mirrors that hold copies with the table's.
import { InfraError, ObjectGoneError } from '../core/errors.js';
import { NO_DEADLINE, type Context } from '../ledger/context.js';
import { ForeignHeadError, type Flaw } from './common/mirror.js';
import { readRecord, type MirrorRecord } from './common/records.js';
import { MIRRORS, startRun } from './sync.js';

/** A mirror that has stopped is not judged, nor one that takes a step meanwhile. */
export async function auditMirror(ctx: Context, table: string, record: MirrorRecord): Promise<Flaw[]> {
  const { head, pending, stopped, stamp } = record;
  const mirror = MIRRORS[record.mirror];
  if (!mirror.audit || !head || pending || stopped || mirror.isAvailable?.(ctx) === false) return [];
  const flaws = await mirror.audit(startRun(ctx, table, NO_DEADLINE), head).catch((error: unknown): Flaw[] => {
    const isGone = error instanceof ObjectGoneError || (error instanceof InfraError && error.code === 'copy_gone');
    if (isGone || error instanceof ForeignHeadError) return [{ fault: error.message }];
    throw error;
  });
  return flaws.length > 0 && (await readRecord(ctx, table, record.mirror)).stamp === stamp ? flaws : [];
}
