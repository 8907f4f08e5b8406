import { expect, test, vi } from 'vitest';
import { createProgram } from '../../../apps/cli/program.js';
import { connect } from '../../../apps/library/context.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { contractOf, csv, DATED, feed } from '../feeds/feed.js';

vi.mock('../../../apps/library/context.js');

async function lakegate(line: string) {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  try {
    await createProgram().parseAsync(line.split(' '), { from: 'user' });
    return [process.exitCode ?? 0, write.mock.calls.map(([text]) => text).join('')];
  } finally {
    write.mockRestore();
    process.exitCode = undefined;
  }
}

test('status, wait and dismiss tell of a date that lacks a store', async () => {
  const rules = "checks: { max_rejected_share: 0.5 }\nexpect: { by: '09:00', each: { store: [a, b] } }";
  const lake = await feed(contractOf(`source: { ${DATED}, fields: 'store={store}.' }`, rules));
  vi.mocked(connect).mockResolvedValue(lake.ctx);
  const { id } = await lake.deliver('sales/dt=2026-10-08/store=a.csv', `${csv(1, 1, 1)}x,1\n`);
  await syncMirrors(lake.ctx, 'sales', lake.deadline());
  const row = /FILES +LOADED +REJECTED.*\nsales +2026-10-08 +partial +1 +2 +1 .*absent: store b\n/;
  expect(await lakegate('status')).toEqual([0, expect.stringMatching(row)]);
  expect(await lakegate(`deliveries show ${id}`)).toEqual([0, expect.stringContaining('quarantine export')]);
  expect(await lakegate(`quarantine export ${id}`)).toEqual([0, expect.stringContaining('invalid_value')]);
  const waited = await lakegate('wait sales --date 2026-10-08 --timeout 11000');
  expect(waited).toEqual([1, expect.stringContaining('2026-10-08 of sales is not complete. Absent: store b.')]);

  const [status, json] = await lakegate('status --json');
  const day = { state: 'late', delivered: true, complete: false, partial: false, absent: { each: { store: ['b'] } } };
  expect([status, JSON.parse(json).datasets[0].days.at(-1)]).toMatchObject([1, day]);
  await lakegate('dismiss sales --date 2026-10-08 --reason closed --dry-run');
  expect(await lakegate('status')).toEqual([1, expect.stringContaining('dismiss sales --date 2026-10-08')]);
  await lakegate('dismiss sales --date 2026-10-08 --reason closed');
  expect(await lakegate('status')).toEqual([0, expect.stringMatching(/dismissed .*: closed\n/)]);
});
