import { isCalendarDate } from '../../shared/contract/key-templates.js';
import { UsageError } from '../../shared/core/errors.js';
import { printValue } from '../../shared/core/value-text.js';
import { rowsOf } from '../../shared/core/vectors.js';
import type { Context } from '../../shared/ledger/context.js';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import { showContract } from '../../shared/operations/contracts/history.js';
import { checkKeys, keysIn, awaitDrop, dropFile } from '../../shared/operations/deliveries/drop.js';
import { cancelRebuild } from '../../shared/operations/rebuild/open.js';
import { rebuildTable } from '../../shared/operations/rebuild/rebuild.js';
import { waitForDate } from '../../shared/operations/status/wait.js';
import { userName } from '../../shared/runtime/system.js';
import { scanTable } from '../../shared/table/read/scan.js';
import { WAIT_SECONDS } from './context.js';
import type { Contract } from './contract.js';
import { listDeliveries, publicDelivery, resolve } from './deliveries.js';
import { openInput, type FileInput } from './file-input.js';
import type {
  AppliedContract,
  ApplyOptions,
  Delivery,
  DropOptions,
  ReadOptions,
  RebuildOptions,
  RebuildOutcome,
  Stack,
} from './stack.js';

export function stackOver(ctx: Context): Stack {
  return {
    applyContract: (contract, options) => apply(ctx, contract, options),
    showContract: (name) => showContract(ctx, name).then(({ version, text }) => ({ version, text })),
    drop: (file, options) => drop(ctx, file, options),
    listDeliveries: (options) => listDeliveries(ctx, options),
    resolve: (action, deliveries, options) => resolve(ctx, action, deliveries, options?.reason),
    wait: (dataset, options) =>
      waitForDate(ctx, dataset, options?.date, (options?.timeoutSeconds ?? WAIT_SECONDS) * 1000),
    rebuildTable: (name, options) => rebuild(ctx, name, options),
    cancelRebuild: (name) => cancelRebuild(ctx, name),
    readTable: <R>(name: string, options?: ReadOptions) => readTable<R>(ctx, name, options),
  };
}

async function apply(
  ctx: Context,
  contract: Contract,
  { ifVersion, noDrop }: ApplyOptions = {},
): Promise<AppliedContract> {
  if (ifVersion !== undefined && !Number.isInteger(ifVersion)) {
    throw new UsageError('wrong_usage', 'ifVersion is not a whole number. Give the version that showContract gave.');
  }
  const { dataset, version, action, changes, warnings } = await applyContract(ctx, contract, {
    ifVersion,
    noDrop,
    actor: userName(),
  });
  return { dataset, version, action, changes: changes.map(({ description }) => description), warnings };
}

async function rebuild(
  ctx: Context,
  name: string,
  { reason, onProgress, ...options }: RebuildOptions = {},
): Promise<RebuildOutcome> {
  if (
    [options.from, options.to].some((date) => date !== undefined && (typeof date !== 'string' || !isCalendarDate(date)))
  ) {
    throw new UsageError('wrong_usage', 'from or to is not a valid date. Write it as 2026-10-08.');
  }
  const how = { ...options, actor: userName(), note: reason };
  const { outcome, stoppedBy, snapshotId, differences } = await rebuildTable(ctx, name, {
    ...how,
    onProgress: ({ steps }) => onProgress?.(steps),
  });
  const { changes, warnings, rows, dates, quarantined, gone } = differences;
  return {
    ...{ outcome, stoppedBy, warnings, rows, dates },
    snapshot: snapshotId?.toString(),
    changes: changes.map(({ description }) => description),
    quarantined: quarantined.map(({ delivery, key, reason: cause }) => ({
      id: delivery,
      key,
      reason: cause && { code: cause.code, message: cause.message },
    })),
    gone: gone.map(({ delivery, key }) => ({ id: delivery, key })),
  };
}

async function drop(ctx: Context, file: FileInput, options: DropOptions): Promise<Delivery> {
  if (!options?.dataset === !options?.key) {
    throw new UsageError('wrong_usage', 'Say where the file goes, with either { dataset } or { key }.');
  }
  const source = await openInput(file);
  const keys = options.key ? [options.key] : await keysIn(ctx, options.dataset!, [source.name]);
  checkKeys(keys);
  const upload = await dropFile(ctx, keys[0], source.stream(), source.size);
  const timeoutMs = (options.timeoutSeconds ?? WAIT_SECONDS) * 1000;
  return publicDelivery(await awaitDrop(ctx, upload, { timeoutMs }));
}

async function* readTable<R>(ctx: Context, name: string, { asOf, ...options }: ReadOptions = {}): AsyncIterable<R> {
  if (asOf !== undefined && !(asOf instanceof Date && Number.isFinite(asOf.getTime()))) {
    throw new UsageError('wrong_usage', 'asOf is not a valid Date. Give one such as new Date("2026-10-08T06:00:00Z").');
  }
  const { fields, batches, warning } = await scanTable(ctx, name, { ...options, asOf: asOf?.getTime() });
  if (warning) process.emitWarning(warning, 'LakegateWarning');
  for await (const batch of batches) {
    for (const row of rowsOf(batch)) {
      yield Object.fromEntries(fields.map((field, at) => [field.name, printValue(field.type, row[at])])) as R;
    }
  }
}
