import type { Contract } from '../../contract/model.js';
import type { WriteOutcome } from '../../core/ports/items.js';
import type { Context } from '../../ledger/context.js';
import { deleteItem, getBody, putItem, queryBodies, transact, type LedgerKey } from '../../ledger/items.js';
import { noticePut, type Notice } from '../../ledger/notices.js';

export type Publication = Contract['publish'][number];

/** `hint` is version-hint.text, which every table has. */
export type MirrorName = 'hint' | Publication;

export const MIRROR_NAMES: readonly MirrorName[] = ['hint', 'glue', 'delta', 'hudi', 's3tables'];

export const TITLES: Record<Publication, string> = {
  glue: 'Glue',
  delta: 'Delta',
  hudi: 'Hudi',
  s3tables: 'S3 Tables',
};

/** One version of a table, and its place in a mirror. */
export interface Step {
  /** Of the Iceberg metadata file. */
  location: string;
  /** When the table got this version. */
  updatedAt: number;
  /** Release 1 has none. */
  agreedAt?: number;
  snapshotId?: number;
  /** Delta's version. For Hudi and S3 Tables, when it was agreed on, in epoch milliseconds. */
  position: number;
  /** After a restart: what the mirror showed instead of its head, and may be written over. */
  over?: string;
  /** What the table is called in Glue or S3 Tables. Release 1 has none, and used the dataset's. */
  name?: string;
  /** The mirror's `format` when this was agreed on. Release 1 has none. */
  format?: number;
}

export interface MirrorRecord {
  mirror: MirrorName;
  /** New with each write, and the condition of the next. Undefined until the record is stored. */
  stamp?: string;
  head?: Step;
  /** Agreed on before the mirror is written. The mirror shows either this or `head`. */
  pending?: Step;
  /** Why the mirror is not written until an operator restarts it. */
  stopped?: string;
  lastError?: { message: string; at: number };
  /** The stack has no such service. */
  unavailable?: boolean;
}

const PREFIX = 'mirror#';

function keyOf(table: string, mirror: MirrorName): LedgerKey {
  return { pk: `table#${table}`, sk: PREFIX + mirror };
}

export function readRecords(ctx: Context, table: string): Promise<MirrorRecord[]> {
  return queryBodies<MirrorRecord>(ctx, { hash: `table#${table}`, range: { prefix: PREFIX } });
}

export async function readRecord(ctx: Context, table: string, mirror: MirrorName): Promise<MirrorRecord> {
  return (await getBody<MirrorRecord>(ctx, keyOf(table, mirror))) ?? { mirror };
}

/** Gives the record as stored, or undefined when the one that it was made from is no longer the latest. */
export async function storeRecord(
  ctx: Context,
  table: string,
  record: MirrorRecord,
  notice?: Notice,
): Promise<MirrorRecord | undefined> {
  const stamp = ctx.ids.uuid();
  const condition = record.stamp === undefined ? 'absent' : { stamp: record.stamp };
  const stored = { ...record, stamp };
  const write = putItem(keyOf(table, record.mirror), stored, condition, { stamp });
  const outcome = notice ? await transact(ctx, [write, noticePut(notice)]) : await ctx.items.write(write);
  return outcome === 'written' ? stored : undefined;
}

export function deleteRecord(ctx: Context, table: string, { mirror, stamp = '' }: MirrorRecord): Promise<WriteOutcome> {
  return ctx.items.write(deleteItem(keyOf(table, mirror), { stamp }));
}
