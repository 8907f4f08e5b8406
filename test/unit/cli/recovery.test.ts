import { expect, test, vi } from 'vitest';
import { createProgram } from '../../../apps/cli/program.js';
import { confirm } from '../../../apps/cli/terminal/input.js';
import { connect } from '../../../apps/library/context.js';
import { InfraError } from '../../../shared/core/errors.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { memoryLake, patched } from '../../support/memory/lake.js';
import { csv, stock } from '../pipeline/stock.js';

vi.mock('../../../apps/library/context.js');
vi.mock('../../../apps/cli/terminal/input.js', { spy: true });

async function setUp() {
  const lake = await memoryLake(stock('', { dated: true }));
  vi.mocked(connect).mockResolvedValue(lake.ctx);
  return lake;
}

async function lakegate(line: string) {
  const writes = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, 'write').mockReturnValue(true));
  try {
    await createProgram().parseAsync(line.split(' '), { from: 'user' });
    const [out, err] = writes.map((write) => write.mock.calls.map(([text]) => text).join(''));
    return { code: process.exitCode ?? 0, out, err };
  } finally {
    for (const write of writes) write.mockRestore();
    process.exitCode = undefined;
  }
}

test('status leads from a commit that keeps failing to its error, and to hold', async () => {
  const lake = await setUp();
  const upload = await lake.upload('stock/2026-10-07.csv', csv('K1,1'));
  await lake.stage(upload);
  const refusing = patched(lake.ctx, 'objects', 'put', () => Promise.reject(new InfraError('s3_failed', 'Denied')));
  for (let run = 0; run < 3; run++, lake.ctx.clock.advance(10_000)) await lake.commit(refusing);
  const id = upload.id.slice(0, 8);
  expect(await lakegate('status')).toMatchObject({ code: 1, out: expect.stringContaining(`deliveries show ${id}`) });
  expect((await lakegate(`deliveries show ${id}`)).out).toMatch(/Denied[^]*deliveries hold/);
  expect((await lakegate(`deliveries hold ${id} --reason stuck`)).out).toContain(`Quarantined ${id}`);
  expect((await lakegate(`quarantine show ${id}`)).out).toContain('Retry it to load it.');
});

test('a script that retries a corrected file is warned, and goes on', async () => {
  const lake = await setUp();
  const { id } = await lake.deliver('stock/2026-10-07.csv', csv('K1,x'));
  await lake.deliver('stock/2026-10-07_v2.csv', csv('K1,1'));
  expect((await lakegate(`quarantine show ${id}`)).out).toContain('2026-10-07_v2.csv');
  const { code, out, err } = await lakegate(`quarantine retry ${id} --json`);
  expect([code, JSON.parse(out)[0].state]).toEqual([0, 'validating']);
  expect(err).toMatch(/Warning: stock\/2026-10-07_v2.csv .* twice/);
});

test('dlq list gives the command for its next page, and shows what was discarded', async () => {
  const lake = await setUp();
  await lake.ctx.queues.send('dead-letter', ['a', 'b', 'c']);
  const [next] = /dlq list --limit 2 --cursor \S+/.exec((await lakegate('dlq list --limit 2')).out)!;
  expect(JSON.parse((await lakegate(`${next} --json`)).out)).toMatchObject([{ body: 'c' }]);
  await lakegate('dlq discard --all --yes --reason junk');
  expect((await lakegate('dlq list --discarded')).out.match(/junk/g)).toHaveLength(3);
});

test('a discard by name skips the file that someone retried while it was asking', async () => {
  const lake = await setUp();
  const files = [];
  for (const store of ['York_1', 'york_2', 'bath'])
    files.push(await lake.deliver(`stock/2026-10-07_${store}.csv`, csv('K1,x')));
  expect(JSON.parse((await lakegate('deliveries list --search YORK --json')).out)).toHaveLength(2);
  expect((await lakegate(`quarantine show ${files[0].id}`)).out).not.toContain('quarantine release');
  vi.mocked(confirm).mockImplementationOnce(async () => {
    lake.ctx.clock.advance(1000);
    await resolveQuarantined(lake.ctx, 'retry', files[0].id, { actor: 'ben' });
  });
  const { out } = await lakegate('quarantine discard --search york');
  expect(out).toMatch(/Skipped \w+ \(.*York_1.csv\): It was retried by ben in the meantime/);
  expect(await lake.states(...files)).toEqual(['validating', 'discarded', 'quarantined']);
});
