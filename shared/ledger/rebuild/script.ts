// A rebuild's script tells the table's history again: which object versions came when, and when its batches were looked
// at. The command writes it, and the committers play it. It only ever grows, as the rebuild catches up.
import type { Arrival } from '../../core/arrival.js';
import type { Operator } from '../../core/delivery.js';
import type { Context } from '../context.js';
import type { Fault } from '../faults.js';
import { getBody, type LedgerKey } from '../items.js';
import { lakeLocation, readLakeDocument, writeLakeObjects } from '../lake-objects.js';
import { encodeDocument } from '../stored-json.js';
import type { Seed } from './messages.js';

/**
 * `read`: it is read again. `left_out`: an operator took it out. `gone`: the raw zone no longer has it. `pending`: the
 * real table has yet to judge it. The last three bring no rows, and hold up a batch that they are part of.
 */
export type Role = 'read' | 'left_out' | 'gone' | 'pending';

export interface Version extends Arrival {
  /** Of its delivery, in the shadow and in the real ledger. */
  id: string;
  role: Role;
  /** When it came. The versions of one key are in order by this. */
  time: number;
  lastModified: number;
  /** When its key was deleted, if that came before another version. */
  deletedAt?: number;
  seed: Seed;
}

/** `at` is the time in the table's history. */
export type Step = { at: number } & (
  | { kind: 'file'; id: string }
  | { kind: 'look' }
  /** An operator closed the batch in which this delivery waited. */
  | { kind: 'close'; id: string; by: Operator }
);

export interface Script {
  /** Oldest first. */
  versions: Version[];
  steps: Step[];
  /** Names each look and each close that has its step, so that none is added twice. */
  planned: string[];
  /** It tells of all that was known at this time. */
  horizon: number;
}

/** How far the script has been played. It is table state of the shadow, so it changes only with that pointer. */
export interface Progress {
  /** Where the script is. */
  script: string;
  /** The steps before this one are done, of `steps`. */
  cursor: number;
  steps: number;
  /** When the cursor last moved, or the script last grew. */
  at: number;
  /** How many files may be under way at once. */
  concurrency: number;
}

export function progressKey(dataset: string): LedgerKey {
  return { pk: `table#${dataset}`, sk: 'rebuild-progress' };
}

/** The steps before the number in this item have been sent to the validators. */
export function sentKey(dataset: string): LedgerKey {
  return { pk: `table#${dataset}`, sk: 'rebuild-sent' };
}

/** Lists the parts that a look has sent back to the validators. */
export function sentBackKey(dataset: string): LedgerKey {
  return { pk: `table#${dataset}`, sk: 'rebuild-sent-back' };
}

export function faultKey(dataset: string): LedgerKey {
  return { pk: `table#${dataset}`, sk: 'rebuild-fault' };
}

/** Undefined until the first script is written. */
export function readProgress(shadow: Context, dataset: string): Promise<Progress | undefined> {
  return getBody<Progress>(shadow, progressKey(dataset));
}

/** Why the rebuild has failed to get past its cursor. */
export async function readFault(shadow: Context, dataset: string, { cursor }: Progress): Promise<Fault | undefined> {
  const fault = await getBody<Fault & { cursor: number }>(shadow, faultKey(dataset));
  return fault?.cursor === cursor ? fault : undefined;
}

export function isPlayed(progress: Progress | undefined): boolean {
  return progress !== undefined && progress.cursor >= progress.steps;
}

export async function writeScript(ctx: Context, dataset: string, script: Script): Promise<string> {
  const location = lakeLocation(ctx, `${dataset}/staged/${ctx.ids.uuid()}.script.json`);
  await writeLakeObjects(ctx, [{ location, body: encodeDocument(script) }]);
  return location;
}

/** A committer needs the script at every wake-up, so the last one stays decoded. */
const decoded = new WeakMap<Context, { location: string; script: Script }>();

export async function readScript(ctx: Context, location: string): Promise<Script> {
  const last = decoded.get(ctx);
  const script = last?.location === location ? last.script : await readLakeDocument<Script>(ctx, location);
  decoded.set(ctx, { location, script });
  return script;
}
