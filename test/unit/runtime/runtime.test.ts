import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { describeStack } from '../../../apps/local/resources.js';
import { connectionOf } from '../../../apps/local/stack-file.js';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { connectionFromEnvironment, environmentOf } from '../../../shared/runtime/environment.js';
import { settleRecords } from '../../../shared/runtime/lambda.js';
import { limitsFromEnvironment } from '../../../shared/runtime/limits.js';
import { diskScratch } from '../../../shared/runtime/scratch.js';
import { memoryContext } from '../../support/memory/context.js';
import { temporaryFolder } from '../../support/stack.js';

it('reads limits from the environment, and names one that is not a number', () => {
  expect(limitsFromEnvironment({ LAKEGATE_MAX_COLUMNS: '7' })).toEqual({ ...DEFAULT_LIMITS, maxColumns: 7 });
  expect(() => limitsFromEnvironment({ LAKEGATE_MAX_RECORD_BYTES: '16MB' })).toThrow(/MAX_RECORD_BYTES is "16MB"/);
});

it('reads back the environment that it writes, and names a missing variable', () => {
  const connection = { ...connectionOf(describeStack(4600, 'run')), credentials: undefined };
  const environment = environmentOf(connection);
  expect(connectionFromEnvironment(environment)).toEqual(connection);
  expect(() => connectionFromEnvironment({ ...environment, LAKEGATE_LAKE_BUCKET: '' })).toThrow(
    /LAKE_BUCKET is not set/,
  );
});

it('keeps scratch bytes in a file that has no name', async () => {
  const folder = temporaryFolder();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = await diskScratch(folder).create();
  await file.append(Buffer.from('abc'));
  await file.append(Buffer.from('defg'));
  expect([file.size, Buffer.from(await file.read(2, 6)).toString(), readdirSync(folder)]).toEqual([7, 'cdef', []]);
  await file.discard();
  await expect(diskScratch(join(folder, 'absent')).create()).rejects.toMatchObject({ code: 'scratch_failed' });
});

it('aborts the work a margin before the timeout', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const ctx = memoryContext();
  let deadline;
  const consume = (_ctx, _messages, given) => ((deadline = given), new Promise<never>(() => {}));
  void settleRecords(consume, () => ctx)({ Records: [] }, { getRemainingTimeInMillis: () => 900_000 });
  expect(deadline.at).toBe(ctx.clock.now() + 900_000);
  vi.advanceTimersByTime(884_000);
  expect(deadline.signal.aborted).toBe(false);
  vi.advanceTimersByTime(1000);
  expect(deadline.signal.reason).toMatchObject({ name: 'InfraError', code: 'out_of_time' });
});
