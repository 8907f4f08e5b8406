import { expect, it, onTestFinished, vi } from 'vitest';
import { drill } from '../../../apps/cli/actions/drill.js';
import { rehearseBatch } from '../../../apps/cli/drill/batch-day.js';
import { rehearse } from '../../../apps/cli/drill/rehearse.js';
import { CORRECTION, ORIGINAL } from '../../../apps/cli/drill/sales.js';

vi.mock('../../../apps/cli/drill/rehearse.js', () => ({ rehearse: vi.fn() }));
vi.mock('../../../apps/cli/drill/batch-day.js', () => ({ rehearseBatch: vi.fn(async () => []) }));
vi.mock('../../../apps/cli/drill/scratch-stack.js', () => ({ withScratchStack: (_port, work) => work() }));

const [OLD, NEW] = [ORIGINAL.total, CORRECTION.total];
const totals = (lakegate: bigint, folders = NEW) => ({ lakegate, write_then_delete: folders, delete_then_write: NEW });

it.each([
  ['the old total, then the new', OLD, NEW, undefined, /staged +99,962.97 old +109,990.73 new +209,953.70 WRONG/],
  ['a total that is one cent out', NEW - 1n, NEW, 1, /109,990.72 WRONG.*FAILED: .* with the files staged\.\n/s],
  ['the old total after its retry', OLD, OLD, 1, /99,962.97 old +99,962.97 WRONG.*FAILED/s],
])('judges a stage at which Lakegate shows %s', async (_name, afterKill, afterRetry, status, text) => {
  vi.mocked(rehearse).mockImplementation(async (_ctx, _dir, stage) => ({
    stage,
    afterKill: stage === 'staged' ? totals(afterKill, OLD + NEW) : totals(OLD),
    afterRetry: totals(stage === 'staged' ? afterRetry : NEW),
  }));
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  onTestFinished(() => {
    write.mockRestore();
    process.exitCode = undefined;
  });
  await drill({});
  expect(process.exitCode).toBe(status);
  expect(write.mock.calls.join('')).toMatch(text);
});

it('fails when the new total shows before the last part has come', async () => {
  vi.mocked(rehearse).mockImplementation(async (_ctx, _dir, stage) => ({
    stage,
    afterKill: totals(OLD),
    afterRetry: totals(NEW),
  }));
  vi.mocked(rehearseBatch).mockResolvedValue([{ label: '2 of 3 parts', lakegate: NEW, partByPart: 1n, expected: OLD }]);
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  onTestFinished(() => {
    write.mockRestore();
    process.exitCode = undefined;
  });
  await drill({});
  expect(process.exitCode).toBe(1);
  expect(write.mock.calls.join('')).toMatch(/2 of 3 parts +109,990.73 WRONG.*FAILED/s);
});
