// Reads, checkpoints and trims a table's _delta_log.
import { InfraError, UsageError } from '../../core/errors.js';
import { addressOf } from '../../core/location.js';
import { DELETE_BATCH, lakeLocation, listLakeObjects } from '../../ledger/lake-objects.js';
import { readIfPresent, type Run } from '../common/mirror.js';
import {
  checkpointName,
  decodeEntry,
  entryName,
  LAST_CHECKPOINT,
  LOG_FOLDER,
  parseLogName,
  reconcile,
  type Action,
} from './actions.js';
import { CHECKPOINT_INTERVAL, decodeCheckpoint, encodeCheckpoint } from './checkpoint.js';

export function logPrefix({ table }: Run): string {
  return `${table}/${LOG_FOLDER}/`;
}

export function logLocation(run: Run, name: string): string {
  return lakeLocation(run.ctx, logPrefix(run) + name);
}

type LogFile = NonNullable<ReturnType<typeof parseLogName>> & { key: string; lastModified: number };

/** Oldest first. */
export async function* listLog(run: Run): AsyncGenerator<LogFile> {
  for await (const { key, lastModified } of listLakeObjects(run.ctx, logPrefix(run))) {
    const file = parseLogName(key.slice(logPrefix(run).length));
    if (file) yield { ...file, key, lastModified };
  }
}

/** The reconciled actions of a version, from the nearest checkpoint and the entries since. */
export async function replayLog(run: Run, version: number): Promise<Action[]> {
  const newestFirst: Action[][] = [];
  for (let at = version; at >= 0; at--) {
    await run.heartbeat();
    const checkpoint = isCheckpointed(at) ? await readCheckpoint(run, at) : undefined;
    const actions = checkpoint ?? (await readEntry(run, at));
    if (!actions) return reconcile(await fromCut(run, at, newestFirst.reverse()));
    newestFirst.push(actions);
    if (checkpoint) break;
  }
  return reconcile(newestFirst.reverse().flat());
}

/** A log that was cut starts with a checkpoint, whatever its number. A late run may have put entries back before it. */
async function fromCut(run: Run, missing: number, later: Action[][]): Promise<Action[]> {
  for (let passed = 0; passed < later.length; passed++) {
    const checkpoint = await readCheckpoint(run, missing + 1 + passed);
    if (checkpoint) return [checkpoint, ...later.slice(passed + 1)].flat();
  }
  return broken(run, missing, 'missing');
}

function isCheckpointed(version: number): boolean {
  return version > 0 && version % CHECKPOINT_INTERVAL === 0;
}

async function readCheckpoint(run: Run, version: number): Promise<Action[] | undefined> {
  const bytes = await readIfPresent(run.ctx, logLocation(run, checkpointName(version)));
  return bytes && decodeCheckpoint(bytes);
}

async function readEntry(run: Run, version: number): Promise<Action[] | undefined> {
  const bytes = await readIfPresent(run.ctx, logLocation(run, entryName(version)));
  try {
    return bytes && [...decodeEntry(bytes)];
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return broken(run, version, 'not JSON');
  }
}

function broken(run: Run, version: number, fault: string): never {
  throw new UsageError(
    'broken_log',
    `${logLocation(run, entryName(version))} is ${fault}, so the log cannot be continued. Delete ${logLocation(run, '')}, ` +
      `then run: lakegate table mirror ${run.table} --restart delta`,
  );
}

/** A late run can set `_last_checkpoint` back, which costs readers only a longer listing until the next checkpoint. */
export async function checkpointIfDue(run: Run, version: number, now: number): Promise<void> {
  if (isCheckpointed(version)) await writeCheckpoint(run, version, now);
}

/** Makes this version the log's first, since the entries and checkpoints before it have the statistics of older files. */
export async function cutLog(run: Run, version: number, now: number): Promise<void> {
  const keys: string[] = [];
  for await (const file of listLog(run)) if (file.version < version) keys.push(file.key);
  if (keys.length === 0) return;
  if (!(await writeCheckpoint(run, version, now)))
    throw new InfraError('contention', `Another write to ${logLocation(run, checkpointName(version))} was under way.`);
  // Newest first, so that a replay which finds an entry missing has just passed the checkpoint.
  for (const part of [keys.filter((key) => key.endsWith(entryName(version - 1))), keys])
    if (part.length > 0) await run.ctx.objects.delete(run.ctx.settings.buckets.lake, part);
}

/** Deletes this entry if it lies before a cut, where a late run has put it back with the statistics of erased rows. */
export async function dropIfCut(run: Run, version: number): Promise<void> {
  const entries = new Set<number>();
  const checkpoints: number[] = [];
  for await (const file of listLog(run)) {
    if (file.kind === 'checkpoint') checkpoints.push(file.version);
    else entries.add(file.version);
  }
  const later = checkpoints.filter((each) => each > version);
  const isStranded = !entries.has(version === 0 ? 1 : version - 1) && !checkpoints.includes(version);
  if (entries.has(version) && later.some((each) => isStranded || !isCheckpointed(each)))
    await run.ctx.objects.delete(run.ctx.settings.buckets.lake, [logPrefix(run) + entryName(version)]);
}

/** Says whether the checkpoint is there. */
async function writeCheckpoint(run: Run, version: number, now: number): Promise<boolean> {
  const { objects } = run.ctx;
  const { body, size } = encodeCheckpoint(await replayLog(run, version), now);
  await run.heartbeat();
  if ((await objects.putIf(addressOf(logLocation(run, checkpointName(version))), body, 'absent')) === 'conflict') {
    if (!(await objects.head(addressOf(logLocation(run, checkpointName(version)))))) return false;
  }
  await run.heartbeat();
  await objects.put(addressOf(logLocation(run, LAST_CHECKPOINT)), Buffer.from(JSON.stringify({ version, size })));
  return true;
}

/** After each checkpoint, deletes a batch of the files that an older one, written before `olderThan`, makes needless. */
export async function trimLog(run: Run, head: number, olderThan: number): Promise<void> {
  if (!isCheckpointed(head)) return;
  const old: LogFile[] = [];
  for await (const file of listLog(run)) {
    if (file.lastModified >= olderThan || file.version >= head || old.push(file) === DELETE_BATCH) break;
  }
  const anchor = old.findLast(({ kind, version }) => kind === 'checkpoint' && isCheckpointed(version))?.version ?? 0;
  const keys = old.filter(({ version }) => version < anchor).map(({ key }) => key);
  if (keys.length > 0) await run.heartbeat().then(() => run.ctx.objects.delete(run.ctx.settings.buckets.lake, keys));
}
