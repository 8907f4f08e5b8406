import { execFile } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { DeliveryState } from '../../../shared/core/delivery.js';
import { InfraError } from '../../../shared/core/errors.js';
import type { QueueMessage } from '../../../shared/core/ports/queues.js';
import type { Context } from '../../../shared/ledger/context.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { listLakeObjects } from '../../../shared/ledger/lake-objects.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import { FUNCTIONS } from '../../local/resources.js';
import { drain, nextMessage, queueOf, type DrilledFunction } from './invocations.js';
import { FOLDER_JOBS, folderTotal, runFolderJob, type FolderJob } from './plain-folder.js';
import { CORRECTION, DAY, ORIGINAL, salesContract, totalOf, type SalesFile } from './sales.js';
import { STAGES, type StageName } from './stages.js';
import type { Assignment } from './worker.js';

/** The day's total in cents, as a reader of each finds it. */
export type Totals = Record<'lakegate' | FolderJob, bigint>;

export interface Rehearsal {
  stage: StageName;
  pid: number;
  /** How far the correction had got. */
  leftBehind: { state: DeliveryState; files: number };
  afterKill: Totals;
  afterRetry: Totals;
}

/** Long enough for the killed process's lease and attempt to have expired. */
const RETRY_AFTER_MS = FUNCTIONS.validate.timeoutSeconds * 1000 + 1;

/** Loads the day into a table and two folders of the stage's own, kills their correction, and then retries it. */
export async function rehearse(ctx: Context, dir: string, stage: StageName): Promise<Rehearsal> {
  await applyContract(ctx, { name: `${stage}.yaml`, text: salesContract(stage) });
  await upload(ctx, stage, ORIGINAL);
  await finishAll(ctx, stage, ORIGINAL);
  const filesBefore = await countFiles(ctx, stage);

  const key = await upload(ctx, stage, CORRECTION);
  const { during } = STAGES[stage];
  if (during === 'commit') await drain(ctx, 'validate');
  const message = (await nextMessage(ctx, during))!;
  const pid = await runUntilKilled({ dir, stage, message });
  const afterKill = await readTotals(ctx, stage);
  const [{ state }] = await listDeliveries(ctx, { key });
  const leftBehind = { state, files: (await countFiles(ctx, stage)) - filesBefore };

  await finishAll(await afterRetryWait(ctx, during, message), stage, CORRECTION);
  return { stage, pid, leftBehind, afterKill, afterRetry: await readTotals(ctx, stage) };
}

/** The retry is an ordinary one. Only the wait for it is skipped, by showing the message and setting the clock on. */
export async function afterRetryWait(ctx: Context, name: DrilledFunction, message: QueueMessage): Promise<Context> {
  await ctx.queues.setVisibility(queueOf(ctx, name), message.receipt, 0);
  return { ...ctx, clock: { ...ctx.clock, now: () => ctx.clock.now() + RETRY_AFTER_MS } };
}

async function upload(ctx: Context, dataset: string, { name, content }: SalesFile): Promise<string> {
  const key = `${dataset}/${name}`;
  await ctx.objects.put({ bucket: ctx.settings.buckets.raw, key }, content);
  return key;
}

async function finishAll(ctx: Context, name: string, file: SalesFile): Promise<void> {
  await drain(ctx, 'validate', 'commit');
  for (const job of FOLDER_JOBS) await runFolderJob(ctx, { name, job }, file, 'finished');
}

/** Gives the process's id. Any end but SIGKILL means that the stage was never reached. */
export function runUntilKilled(assignment: Assignment): Promise<number> {
  // The build puts the worker beside the command line, and this code in a chunk of its own choosing.
  const worker = join(dirname(realpathSync(process.argv[1])), 'drill-worker.js');
  return new Promise((resolve, reject) => {
    const child = execFile(process.execPath, [worker, JSON.stringify(assignment)], (error, _stdout, stderr) => {
      if (error?.signal === 'SIGKILL') return resolve(child.pid!);
      const message = `The worker ended before it could be killed ${STAGES[assignment.stage].label}.\n${stderr}`;
      reject(new InfraError('drill_failed', message.trim(), { cause: error }));
    });
  });
}

export async function lakegateTotal(ctx: Context, name: string): Promise<bigint> {
  const { batches } = await scanTable(ctx, name, { columns: ['amount'], where: `order_date = '${DAY}'` });
  return totalOf(batches);
}

async function readTotals(ctx: Context, name: string): Promise<Totals> {
  return {
    lakegate: await lakegateTotal(ctx, name),
    write_then_delete: await folderTotal(ctx, { name, job: 'write_then_delete' }),
    delete_then_write: await folderTotal(ctx, { name, job: 'delete_then_write' }),
  };
}

async function countFiles(ctx: Context, dataset: string): Promise<number> {
  const keys: string[] = [];
  for await (const { key } of listLakeObjects(ctx, `${dataset}/`)) keys.push(key);
  return keys.length;
}
