import { readdirSync, rmSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { lakegate } from '../support/cli.js';
import { freePort, temporaryFolder } from '../support/stack.js';

it('kills a process at each stage, reads every total, and leaves nothing behind', async () => {
  const scratch = temporaryFolder();
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  const result = await lakegate(['drill', '--json', '--port', String(await freePort())], { TMPDIR: scratch });
  const { passed, old_total: before, new_total: after, stages, batch } = result.json();
  expect([result.status, passed, readdirSync(scratch)]).toEqual([0, true, []]);
  expect(new Set(stages.map(({ killed_pid: pid }) => pid)).size).toBe(7);

  // Four Parquet files and the staged list, two manifests and their list, the metadata, the journal.
  expect(
    stages.map(({ stage, left_behind: left, after_kill: read }) => [stage, left.state, left.files, read.lakegate]),
  ).toEqual([
    ['writing_parquet', 'validating', 2, before],
    ['staged', 'staged', 5, before],
    ['manifests_written', 'staged', 8, before],
    ['metadata_written', 'staged', 9, before],
    ['before_swap', 'staged', 10, before],
    ['after_swap', 'loaded', 10, after],
    ['before_acknowledgement', 'loaded', 10, after],
  ]);
  for (const { after_retry: totals } of stages) expect(Object.values(totals)).toEqual([after, after, after]);

  expect(batch.map(({ lakegate: total }) => total)).toEqual([before, before, before, before, after]);

  const cents = (total: string) => Number(total.replace('.', ''));
  const [halfWritten, written] = stages.map(({ after_kill: totals }) => totals);
  expect(cents(halfWritten.delete_then_write) / cents(after)).toBeCloseTo(0.5, 1);
  expect(cents(halfWritten.write_then_delete)).toBe(cents(before) + cents(halfWritten.delete_then_write));
  expect([cents(written.write_then_delete), written.delete_then_write]).toEqual([cents(before) + cents(after), after]);
});
