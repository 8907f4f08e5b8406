import { describe, expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { ingest } from '../../../shared/ingest/ingest.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { readOutbox } from '../../../shared/ledger/outbox.js';
import { syncMirrors } from '../../../shared/mirrors/sync.js';
import { revertContract } from '../../../shared/operations/contracts/apply.js';
import { contractHistory, showContract } from '../../../shared/operations/contracts/history.js';
import { holdDelivery } from '../../../shared/operations/deliveries/hold.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { traceRows } from '../../../shared/operations/history/trace.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { cancelRebuild } from '../../../shared/operations/rebuild/open.js';
import { rebuildTable, showRebuild } from '../../../shared/operations/rebuild/rebuild.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { sweep } from '../../../shared/operations/sweep/sweep.js';
import { collectGarbage } from '../../../shared/operations/upkeep/collect.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { expireTable } from '../../../shared/operations/upkeep/expire.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { diffTable } from '../../../shared/table/read/diff.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { memoryLake, OPERATOR, patched, tableRows, type MemoryLake } from '../../support/memory/lake.js';
import { commandContext, rebuild } from '../../support/memory/rebuild.js';
import { icebergView, isSameView, MIRROR_VIEWS } from '../../support/mirror-views.js';

const HOUR = 3_600_000;
const DAILY = "source: { business_date: '{yyyy}-{MM}-{dd}' }";

const sales = (type: string, ...rest: string[]) =>
  ['dataset: sales', `columns: [{ name: id, type: int }, { name: code, type: ${type} }]`, ...rest].join('\n');
const rowsOf = (...rows: string[]) => ['id,code', ...rows].join('\n');

async function expectAgreement({ ctx }: MemoryLake) {
  expect((await verify(ctx)).differences).toEqual([]);
}

async function collectAll({ ctx, deadline }: MemoryLake) {
  for (let scan = 0; scan < 3; scan++) {
    ctx.clock.advance(25 * HOUR);
    await collectGarbage(ctx, 'sales', deadline());
  }
}

/** Kills the command at its first wait, when the script has been written. */
async function beginAndKill(lake: MemoryLake, text: string) {
  const killed = rebuild(lake, 'sales', text, { meanwhile: () => Promise.reject(new Error('Killed')) });
  await expect(killed).rejects.toThrow('Killed');
}

describe('a rebuild', () => {
  it('changes a type, keeps old snapshots readable, and is undone and redone by rollbacks', async () => {
    const lake = await memoryLake(sales('int', DAILY, 'publish: [delta, hudi]', 'write: { partition_by: [code] }'));
    const { ctx } = lake;
    const first = await lake.deliver('sales/2026-10-01.csv', rowsOf('1,007'));
    const refused = await lake.deliver('sales/2026-10-02.csv', rowsOf('2,A1'));
    await lake.deliver('sales/2026-10-01.csv', rowsOf('1,008'));
    const next = sales('string', DAILY, 'publish: [delta, hudi]', 'write: { partition_by: [code] }');
    await expect(lake.apply(next)).rejects.toThrow('lakegate table rebuild sales --contract contract.yml');
    const mirrored = async () => {
      await syncMirrors(ctx, 'sales', lake.deadline());
      const view = await icebergView(ctx.objects, (await loadTable(ctx, 'sales')).location);
      for (const mirror of ['delta', 'hudi'])
        expect(isSameView(await MIRROR_VIEWS[mirror](ctx, 'sales'), view)).toBe(true);
    };
    await mirrored();

    const { outcome, snapshotId, differences } = await rebuild(lake, 'sales', next);
    expect(outcome).toBe('swapped');
    expect(differences).toMatchObject({
      rows: { before: 1, after: 2 },
      dates: [
        { date: '2026-10-01', before: 1, after: 1 },
        { date: '2026-10-02', before: 0, after: 1 },
      ],
      gained: [{ delivery: refused.id, was: 'quarantined' }],
    });
    expect(differences.changes.map(({ description }) => description)).toEqual([
      'Change column code from int to string',
    ]);
    expect(await lake.rows()).toEqual(['1,008', '2,A1']);
    expect(await lake.rows({ snapshot: first.snapshotId })).toEqual(['1,7']);
    expect((await traceRows(ctx, 'sales', { where: "code = 'A1'", limit: 1 })).rows[0].delivery).toMatchObject({
      id: refused.id,
      snapshotId,
    });
    const events = (await readOutbox(ctx, 'sales', 10)).flatMap(({ events }) => events);
    expect(events.map(({ type, detail }) => `${type} ${detail.business_date} ${detail.cause}`)).toEqual([
      'Date Restated 2026-10-01 rebuild',
      'Date Complete 2026-10-02 rebuild',
    ]);
    await expectAgreement(lake);
    await mirrored();
    await expect(revertContract(ctx, 'sales')).rejects.toThrow('cannot change from string to int');

    const later = await lake.deliver('sales/2026-10-03.csv', rowsOf('3,B'));
    const undone = await rollBack(ctx, 'sales', { before: snapshotId }, OPERATOR);
    expect(undone).toMatchObject({ restoredContract: 1, rolledBack: [later.id] });
    expect(await lake.rows()).toEqual(['1,8']);
    expect(await lake.delivery(refused)).toMatchObject({
      state: 'quarantined',
      reason: { code: refused.reason.code },
      report: refused.report,
    });
    expect(await lake.states(first, later)).toEqual(['superseded', 'rolled_back']);
    expect((await lake.deliver('sales/2026-10-04.csv', rowsOf('4,C'))).state).toBe('quarantined');
    await expectAgreement(lake);
    await mirrored();

    await rollBack(ctx, 'sales', { before: undone.snapshotId }, OPERATOR);
    expect(await lake.rows()).toEqual(['1,008', '2,A1', '3,B']);
    expect((await showContract(ctx, 'sales')).text).toBe(next);
    expect((await contractHistory(ctx, 'sales')).map(({ by }) => by)).toEqual([
      'rollback',
      'rollback',
      'rebuild',
      undefined,
    ]);
    await expectAgreement(lake);

    await lake.deliver('sales/2026-10-05.csv', rowsOf('5,D'));
    await mirrored();
    await expireTable(ctx, 'sales', lake.deadline(), { olderThan: Infinity });
    expect((await loadTable(ctx, 'sales')).metadata['partition-specs']).toHaveLength(1);
    await collectAll(lake);
    await expectAgreement(lake);
  });

  it("keeps operators' discards, holds, releases, unloads and rollbacks, with what had given way to those files", async () => {
    const rules = ['checks: { min_rows: 1 }', 'write: { resend: replace }'];
    const lake = await memoryLake(sales('int', ...rules));
    const { ctx } = lake;
    const kept = await lake.deliver('sales/a.csv', rowsOf('1,1'));
    await resolveQuarantined(ctx, 'discard', (await lake.deliver('sales/b.csv', rowsOf('2,x'))).id, OPERATOR);
    const held = await lake.upload('sales/c.csv', rowsOf('3,3'));
    await lake.stage(held);
    await holdDelivery(ctx, held.id, OPERATOR);
    const unloaded = await lake.deliver('sales/d.csv', rowsOf('4,4'));
    await lake.deliver('sales/copy-of-d.csv', rowsOf('4,4'));
    await unloadDelivery(ctx, 'sales', unloaded.id, OPERATOR);
    await resolveQuarantined(ctx, 'release', (await lake.deliver('sales/copy-of-a.csv', rowsOf('1,1'))).id, OPERATOR);
    await lake.settle();
    const bad = await lake.deliver('sales/a.csv', rowsOf('1,666'));
    await lake.deliver('sales/a.csv', rowsOf('1,667'));
    await rollBack(ctx, 'sales', { before: bad.snapshotId }, OPERATOR);
    const states = async () => (await listDeliveries(ctx)).map(({ state }) => state);
    const [rows, before] = [await lake.rows(), await states()];
    expect(rows).toEqual(['1,1', '1,1']);
    for (const type of ['string', 'json']) {
      expect((await rebuild(lake, 'sales', sales(type, ...rules))).differences.files).toEqual({ read: 2, leftOut: 6 });
      expect([await lake.rows(), await states(), await lake.states(kept)]).toEqual([rows, before, ['loaded']]);
    }
    await expectAgreement(lake);
  });

  it.for([
    ['append', ['1,1', '2,2']],
    ['replace_date', ['1,1', '2,2']],
    ['replace_table', ['1,1']],
  ])('in %s leaves out a late file only if the one that was rolled back would beat it there', async ([mode, rows]) => {
    const lake = await memoryLake(sales('int', DAILY, 'write: { mode: replace_table }'));
    await lake.deliver('sales/2026-10-01.csv', rowsOf('1,1'));
    const newest = await lake.deliver('sales/2026-10-03.csv', rowsOf('3,3'));
    expect((await lake.deliver('sales/2026-10-02.csv', rowsOf('2,2'))).state).toBe('superseded');
    await rollBack(lake.ctx, 'sales', { before: newest.snapshotId }, OPERATOR);
    await rebuild(lake, 'sales', sales('long', DAILY, `write: { mode: ${mode} }`));
    expect(await lake.rows()).toEqual(rows);
    await expectAgreement(lake);
  });

  it.for([
    ['replace', []],
    ['append', ['1,1', '1,2']],
  ])(
    'with resend: %s, an unloaded version takes along only the earlier ones that it replaces',
    async ([resend, rows]) => {
      const lake = await memoryLake(sales('int', 'write: { resend: replace }'));
      await lake.deliver('sales/a.csv', rowsOf('1,1'));
      const late = await lake.upload('sales/a.csv', rowsOf('1,2'));
      await unloadDelivery(lake.ctx, 'sales', (await lake.deliver('sales/a.csv', rowsOf('2,2'))).id, OPERATOR);
      await lake.stage(late);
      await lake.deliver('sales/b.csv', rowsOf('3,3'));
      await rebuild(lake, 'sales', sales('long', `write: { resend: ${resend} }`));
      expect(await lake.rows()).toEqual([...rows, '3,3']);
      await expectAgreement(lake);
    },
  );

  it('waits while only half of the transaction that opened it can be seen', async () => {
    const lake = await memoryLake(sales('int'));
    await lake.deliver('sales/a.csv', rowsOf('1,007'));
    await beginAndKill(lake, sales('string'));
    const { items } = lake.ctx;
    const query = items.query.bind(items);
    items.query = async (asked) => (asked.range?.prefix === 'datasets ' ? { items: [] } : query(asked));
    await lake.commit();
    await lake.validate();
    items.query = query;
    expect((await rebuild(lake, 'sales', undefined)).outcome).toBe('swapped');
    expect(await lake.rows()).toEqual(['1,007']);
  });

  it('takes in ignored files and new sources, and lets go of keys that it no longer takes', async () => {
    const lake = await memoryLake(sales('int', "source: { match: 'sales/*', ignore: ['late*'] }"));
    const files = [];
    for (const [at, key] of ['sales/a.csv', 'sales/late.csv', 'sales/test.csv', 'us/b.csv'].entries()) {
      files.push(await lake.deliver(key, rowsOf(`${at},0`)));
    }
    await lake.upload('us/never-announced.csv', rowsOf('4,0'));
    const sources = "sources: [{ name: uk, match: 'sales/*', ignore: ['test*'] }, { name: us, match: 'us/*' }]";
    const { differences, snapshotId } = await rebuild(lake, 'sales', sales('int', sources));
    expect(differences.dropped.map(({ key }) => key)).toEqual(['sales/test.csv']);
    expect(await lake.rows()).toEqual(['0,0', '1,0', '3,0', '4,0']);
    expect(await lake.states(...files)).toEqual(['loaded', 'loaded', 'ignored', 'loaded']);
    await expectAgreement(lake);
    await rollBack(lake.ctx, 'sales', { before: snapshotId }, OPERATOR);
    expect(await lake.states(...files)).toEqual(['loaded', 'ignored', 'loaded', 'quarantined']);
    await expectAgreement(lake);
  });

  it('stops at files that would be quarantined and at versions that are gone, until it is told to go on', async () => {
    const lake = await memoryLake(sales('string'), { versioned: false });
    const { ctx } = lake;
    const files = [];
    for (const row of ['1,1', '2,x', '3,3']) files.push(await lake.deliver(`sales/${row[0]}.csv`, rowsOf(row)));
    await ctx.objects.delete('raw', ['sales/3.csv']);
    const stopped = await rebuild(lake, 'sales', sales('int'));
    expect(stopped).toMatchObject({ outcome: 'stopped', stoppedBy: ['quarantined', 'gone'] });
    expect(stopped.differences.quarantined).toMatchObject([{ key: 'sales/2.csv', was: 'loaded' }]);
    expect(stopped.differences.gone).toMatchObject([{ key: 'sales/3.csv', was: 'loaded' }]);
    expect(await showRebuild(ctx, 'sales')).toMatchObject({
      state: 'ready',
      differences: stopped.differences,
      isBehind: false,
    });
    expect(ctx.items.all('ledger').filter(({ pk }) => pk === 'notices')).toEqual([]);
    expect((await readStatus(ctx)).attention).toMatchObject([{ kind: 'rebuild', command: 'table rebuild sales' }]);
    await expect(lake.apply(sales('string', 'owner: us'))).rejects.toThrow('table rebuild sales --cancel');
    expect((await rebuild(lake, 'sales', undefined, { allowGone: true })).stoppedBy).toEqual(['quarantined']);
    expect(await lake.rows()).toHaveLength(3);
    await rebuild(lake, 'sales', undefined, { allowGone: true, allowQuarantined: true });
    expect([await lake.rows(), await lake.states(...files)]).toEqual([
      ['1,1'],
      ['loaded', 'quarantined', 'superseded'],
    ]);
    await expectAgreement(lake);
  });

  it('goes on without its command, keeps its files from the collector, and catches up before the swap', async () => {
    const lake = await memoryLake(sales('int'));
    const { ctx } = lake;
    const first = await lake.deliver('sales/0.csv', rowsOf('0,00'));
    for (let id = 1; id < 60; id++) await lake.deliver(`sales/${id}.csv`, rowsOf(`${id},01`));
    await beginAndKill(lake, sales('string'));
    await lake.commit();
    expect(ctx.queues.messages('ingest')).toHaveLength(48);
    ctx.queues.messages('ingest').length = 0;
    await syncMirrors(ctx, 'sales', lake.deadline());
    ctx.clock.advance(HOUR);
    expect((await readStatus(ctx)).attention).toMatchObject([
      { kind: 'stalled', summary: 'Its rebuild has not moved for 60 minutes.' },
    ]);
    await expect(rebuild(lake, 'sales', sales('long'))).rejects.toMatchObject({ code: 'rebuild_open' });
    await sweep(ctx, lake.deadline());
    await lake.settle();
    expect(await showRebuild(ctx, 'sales')).toMatchObject({ state: 'ready', steps: { done: 60, total: 60 } });
    await collectAll(lake);
    await lake.deliver('sales/60.csv', rowsOf('60,02'));
    expect(await lake.rows({ where: 'id = 1' })).toEqual(['1,1']);
    const staged = await lake.upload('sales/61.csv', rowsOf('61,03'));
    await rebuild(lake, 'sales', undefined, { confirm: () => lake.stage(staged) });
    expect(await lake.rows({ where: 'id in (0, 60, 61)' })).toEqual(['0,00', '60,02', '61,03']);
    expect((await lake.delivery(staged)).timeline.map(({ reason }) => reason?.code)).toContain('contract_changed');
    expect((await lake.delivery(first)).attempts).toBe(1);
    await collectAll(lake);
    await sweep(ctx, lake.deadline());
    await lake.settle();
    expect(ctx.items.all('ledger').filter(({ pk }) => pk.includes('rebuild'))).toEqual([]);
    expect((await ctx.objects.list('lake', 'sales/staged/')).objects).toEqual([]);
    await expectAgreement(lake);
  });

  it('begins again when a file that it has read is unloaded, or a file adds a column', async () => {
    const lake = await memoryLake(sales('int', 'new_columns: add'));
    const files = [
      await lake.deliver('sales/a.csv', rowsOf('1,01')),
      await lake.deliver('sales/b.csv', rowsOf('2,02')),
    ];
    const next = sales('string', 'new_columns: add');
    await rebuild(lake, 'sales', next, { dryRun: true });
    await lake.deliver('sales/c.csv', 'id,code,note\n3,03,x');
    let restarts = 0;
    const confirm = async () => void (await unloadDelivery(lake.ctx, 'sales', files[0].id, OPERATOR));
    await rebuild(lake, 'sales', next, { confirm, onProgress: ({ restarted }) => (restarts = restarted) });
    expect([restarts, await lake.rows()]).toEqual([2, ['2,02,', '3,03,x']]);
    await expectAgreement(lake);
  });

  it('does not swap past a discard that is made while the swap is being planned', async () => {
    const lake = await memoryLake(sales('int'));
    const bad = await lake.deliver('sales/a.csv', rowsOf('1,x'));
    await rebuild(lake, 'sales', sales('string'), { dryRun: true });
    const racing = patched(commandContext(lake), 'objects', 'put', async (put, address, body) => {
      if (address.key.includes('/journal/')) await resolveQuarantined(lake.ctx, 'discard', bad.id, OPERATOR);
      return put(address, body);
    });
    expect((await rebuildTable(racing, 'sales', OPERATOR)).outcome).toBe('swapped');
    expect([await lake.rows(), await lake.states(bad)]).toEqual([[], ['discarded']]);
  });

  it('checks a file again that the old contract refuses while the swap is being planned', async () => {
    const lake = await memoryLake(sales('int'));
    await lake.deliver('sales/a.csv', rowsOf('1,1'));
    await rebuild(lake, 'sales', sales('string'), { dryRun: true });
    let late;
    const racing = patched(commandContext(lake), 'objects', 'put', async (put, address, body) => {
      if (address.key.includes('/journal/')) late ??= await lake.deliver('sales/b.csv', rowsOf('2,x'));
      return put(address, body);
    });
    await rebuildTable(racing, 'sales', OPERATOR);
    await lake.settle();
    expect([late.state, await lake.rows()]).toEqual(['quarantined', ['1,1', '2,x']]);
  });

  it('does not hold the commits of the table while a file that it has loaded is being retried', async () => {
    const lake = await memoryLake(sales('int'));
    const { ctx } = lake;
    const bad = await lake.deliver('sales/a.csv', rowsOf('1,x'));
    await rebuild(lake, 'sales', sales('string'), { dryRun: true });
    await resolveQuarantined(ctx, 'retry', bad.id, OPERATOR);
    const retry = ctx.queues.messages('ingest').pop()!;
    const today = await lake.upload('sales/b.csv', rowsOf('2,02'));
    let [waits, state] = [0, ''];
    const meanwhile = async () => {
      if (++waits === 1) await lake.announce(today);
      if (waits !== 12) return;
      [state] = await lake.states(today);
      await lake.announce(retry);
    };
    await rebuild(lake, 'sales', undefined, { meanwhile });
    expect([state, await lake.rows()]).toEqual(['loaded', ['1,x', '2,02']]);
  });

  it('loads a file whose retries had run out', async () => {
    const lake = await memoryLake(sales('int'));
    const file = await lake.upload('sales/a.csv', rowsOf('1,01'));
    const denied = patched(lake.ctx, 'objects', 'stream', () => {
      throw new InfraError('s3_failed', 'Access denied');
    });
    await expect(ingest(denied, file.arrival, { deadline: lake.deadline(), lastReceive: true })).rejects.toThrow();
    expect((await rebuild(lake, 'sales', sales('string'))).differences.gained).toMatchObject([{ was: 'failed' }]);
    await lake.process(file);
    expect([await lake.rows(), (await readStatus(lake.ctx)).attention]).toEqual([['1,01'], []]);
    await expectAgreement(lake);
  });

  it('is named when a change would leave misread rows, and needs nobody after a dry run', async () => {
    const contract = (order: string) => sales('date', `format: { date_order: ${order} }`);
    const lake = await memoryLake(contract('dmy'));
    expect((await lake.apply(contract('mdy'))).warnings).toEqual([]);
    await lake.deliver('sales/a.csv', rowsOf('1,02/10/2026'));
    expect((await lake.apply(contract('dmy'))).warnings).toEqual([
      expect.stringMatching(/format.date_order applies only to new files.*lakegate table rebuild sales$/),
    ]);
    await lake.deliver('sales/b.csv', rowsOf('2,03/10/2026'));
    expect((await rebuild(lake, 'sales', undefined, { dryRun: true })).differences.warnings).toEqual([
      expect.stringContaining('1 file was loaded under an earlier format.date_order, up to sales/a.csv'),
    ]);
    expect(await readStatus(lake.ctx)).toMatchObject({ attention: [], rebuilds: [{ state: 'ready', dryRun: true }] });
    await rebuild(lake, 'sales', undefined);
    expect(await lake.rows()).toEqual(['1,2026-10-02', '2,2026-10-03']);
  });

  it('leaves `diff` able to compare a column whose type it has changed', async () => {
    const lake = await memoryLake(sales('int'));
    const { snapshotId: snapshot } = await lake.deliver('sales/a.csv', rowsOf('1,007', '2,8', '3,'));
    await rebuild(lake, 'sales', sales('string'));
    const compare = async (versions) => {
      const { rows, schemaChanges } = await diffTable(lake.ctx, 'sales', versions);
      const lines = schemaChanges.map(({ description }) => description);
      for await (const { change, row } of rows) lines.push(`${change} ${row}`);
      return lines;
    };
    expect(await compare({ from: { snapshot } })).toEqual([
      'Changed column code from int to string',
      'removed 1,7',
      'added 1,007',
    ]);
    expect(await compare({ from: {}, to: { snapshot } })).toEqual([
      'Changed column code from string to int',
      'removed 1,007',
      'added 1,7',
    ]);
  });

  it('shows a lasting fault, and can be cancelled', async () => {
    const lake = await memoryLake(sales('int'));
    const { ctx } = lake;
    await lake.deliver('sales/a.csv', rowsOf('1,01'));
    await beginAndKill(lake, sales('string'));
    const denied = patched(ctx, 'objects', 'stream', () => {
      throw new InfraError('s3_failed', 'Access denied');
    });
    for (let round = 0; round < 4; round++) await sweep(ctx, lake.deadline()).then(() => lake.settle(denied));
    expect((await readStatus(ctx)).attention).toMatchObject([
      { kind: 'stalled', summary: expect.stringContaining('sales/a.csv: Access denied') },
    ]);
    expect([await cancelRebuild(ctx, 'sales'), await cancelRebuild(ctx, 'sales')]).toEqual([true, false]);
    await lake.settle();
    expect([await lake.rows(), (await readStatus(ctx)).attention]).toEqual([['1,1'], []]);
    await rebuild(lake, 'sales', sales('string'), { dryRun: true });
    expect((await lake.apply(sales('long'))).warnings).toEqual([expect.stringContaining('ends the dry run')]);
    expect(await showRebuild(ctx, 'sales')).toBeUndefined();
  });

  it('can be limited to some dates, where the change permits', async () => {
    const contract = (order: string, mode = 'replace_date') =>
      sales('date', DAILY, `format: { date_order: ${order} }`, `write: { mode: ${mode} }`);
    const lake = await memoryLake(contract('mdy'));
    const { ctx } = lake;
    for (const day of [1, 2, 3]) await lake.deliver(`sales/2026-10-0${day}.csv`, rowsOf(`${day},0${day}/10/2026`));
    await compactTable(ctx, 'sales', lake.deadline());
    const range = { from: '2026-10-02', to: '2026-10-02' };
    await expect(rebuild(lake, 'sales', contract('dmy', 'replace_table'), range)).rejects.toThrow('write mode changes');
    await expect(
      rebuild(lake, 'sales', sales('string', DAILY, 'write: { mode: replace_date }'), range),
    ).rejects.toThrow(/cannot change from date to string[^]*Leave out --from/);
    await expect(rebuild(lake, 'sales', contract('dmy'), { to: '2025-10-02' })).rejects.toThrow('None of its files');
    const { differences, snapshotId } = await rebuild(lake, 'sales', contract('dmy'), range);
    expect(differences).toMatchObject({ range, files: { read: 1 }, rows: { before: 3, after: 3 } });
    expect(await lake.rows()).toEqual(['1,2026-01-10', '2,2026-10-02', '3,2026-03-10']);
    for (const day of [2, 3]) await lake.deliver(`sales/2026-10-0${day}.csv`, rowsOf(`${day},09/10/2026`));
    expect(await lake.rows()).toEqual(['1,2026-01-10', '2,2026-10-09', '3,2026-10-09']);
    await expectAgreement(lake);
    await rollBack(ctx, 'sales', { before: snapshotId }, OPERATOR);
    expect(await lake.rows()).toEqual(['1,2026-01-10', '2,2026-02-10', '3,2026-03-10']);
    await expectAgreement(lake);
  });
});

describe('a rebuild whose sources change', () => {
  const matching = (match: string, shared = false) => `source: { match: '${match}', shared: ${shared} }`;
  const other = (source: string) => sales('int', source).replace('sales', 'other');

  it('refuses to empty the table, and stops at loaded files that no contract would take', async () => {
    const lake = await memoryLake(sales('int'));
    const files = [
      await lake.deliver('sales/uk.csv', rowsOf('1,1')),
      await lake.deliver('sales/us.csv', rowsOf('2,2')),
    ];
    await expect(rebuild(lake, 'sales', sales('int', matching('sale/*')))).rejects.toThrow('would be left empty');
    expect(await showRebuild(lake.ctx, 'sales')).toBeUndefined();
    expect(await rebuild(lake, 'sales', sales('int', matching('sales/uk*')))).toMatchObject({
      outcome: 'stopped',
      differences: { quarantined: [{ key: 'sales/us.csv', was: 'loaded', reason: { code: 'no_contract' } }] },
    });
    await rebuild(lake, 'sales', undefined, { allowQuarantined: true });
    expect(await lake.states(...files)).toEqual(['loaded', 'ignored']);

    await lake.apply(other(matching('sales/us*')));
    await rebuild(lake, 'other', undefined);
    expect([await lake.rows(), await tableRows(lake.ctx, 'other')]).toEqual([['1,1'], ['2,2']]);
    await expectAgreement(lake);
  });

  it('stops at loaded files that another contract has come to match', async () => {
    const lake = await memoryLake(sales('int'));
    for (const name of ['uk', 'us']) await lake.deliver(`sales/${name}.csv`, `id,code\n${name.charCodeAt(1)},1`);
    await lake.apply(other(matching('sales/us*')));
    expect(await rebuild(lake, 'sales', sales('string'))).toMatchObject({
      outcome: 'stopped',
      differences: {
        quarantined: [{ key: 'sales/us.csv', reason: { code: 'ambiguous_contract' } }],
        warnings: [expect.stringContaining('sales/us.csv matches the contracts of')],
      },
    });
  });

  it('takes nothing from a dataset that shares its new keys, and misses none at the swap', async () => {
    const lake = await memoryLake(sales('int'));
    const unmatched = await lake.deliver('in/a.csv', rowsOf('1,1'));
    await lake.apply(other(matching('in/*', true)));
    await lake.deliver('in/b.csv', rowsOf('2,2'));
    const unannounced = await lake.upload('in/c.csv', rowsOf('3,3'));
    const next = sales('int', matching('in/*', true));
    await rebuild(lake, 'sales', next, { dryRun: true });
    let late;
    const racing = patched(commandContext(lake), 'objects', 'put', async (put, address, body) => {
      if (address.key.includes('/journal/')) late ??= await lake.deliver('in/d.csv', rowsOf('4,4'));
      return put(address, body);
    });
    await rebuildTable(racing, 'sales', OPERATOR);
    await resolveQuarantined(lake.ctx, 'retry', unmatched.id, OPERATOR);
    await lake.process(unannounced);
    const all = ['1,1', '2,2', '3,3', '4,4'];
    expect([await lake.rows(), await tableRows(lake.ctx, 'other')]).toEqual([all, all]);
    expect((await rebuild(lake, 'sales', next)).differences).toMatchObject({ files: { read: 4 }, gained: [] });
    await expectAgreement(lake);
  });
});
