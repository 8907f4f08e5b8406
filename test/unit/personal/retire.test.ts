import { describe, expect, it } from 'vitest';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { retireTable } from '../../../shared/operations/retire.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { OPERATOR } from '../../support/memory/lake.js';
import { csv, people, watchedLake } from './watched-lake.js';

const DAY = 86_400_000;
const EXPECTED = people('source: { business_date: "{yyyy}-{MM}-{dd}" }\nexpect: { by: "06:00" }\nnew_columns: add');

describe('table retire', () => {
  it('stops taking and expecting files, until the contract is applied on purpose', async () => {
    const lake = await watchedLake(EXPECTED);
    const attention = async () =>
      (await lake.sync().then(() => readStatus(lake.ctx))).attention.map(({ kind }) => kind);
    lake.ctx.clock.advance(3 * DAY);
    expect(await attention()).toContain('missing');
    await lake.stage(await lake.upload('people/2026-01-01.csv', 'id,email,region,amount,extra\n1,a,n,1,x\n'));
    expect(await retireTable(lake.ctx, 'people', OPERATOR)).toEqual({ changed: true, waiting: 0 });
    expect(await retireTable(lake.ctx, 'people', OPERATOR)).toMatchObject({ changed: false });
    await lake.settle();
    lake.ctx.clock.advance(3 * DAY);
    expect(await lake.rows()).toEqual(['1,a,n,1,x']);
    expect(await attention()).toEqual([]);

    const kept = await applyContract(lake.ctx, { name: 'a', text: `${EXPECTED}\nowner: x` }, { keepsRetired: true });
    expect(kept.warnings.join()).toContain('stays retired');
    const late = await lake.load('2026-01-02', '2,b,n,2');
    expect(late).toMatchObject({ state: 'quarantined', dataset: 'people', reason: { code: 'retired' } });

    expect(await lake.apply(`${EXPECTED}\nowner: x`)).toMatchObject({ action: 'update', version: 2 });
    await resolveQuarantined(lake.ctx, 'retry', late.id, OPERATOR);
    await lake.settle();
    expect(await lake.rows()).toHaveLength(2);
    expect(await attention(), 'no file was due while it was retired').toEqual([]);
    lake.ctx.clock.advance(3 * DAY);
    expect(await attention()).toContain('missing');
  });

  it('gives its keys up to another dataset', async () => {
    const lake = await watchedLake(people());
    await retireTable(lake.ctx, 'people', OPERATOR);
    await lake.apply(people('source: { match: "people/**" }').replace('dataset: people', 'dataset: heirs'));
    expect(await lake.deliver('people/a.csv', csv('1,a,n,1'))).toMatchObject({ state: 'loaded', dataset: 'heirs' });
  });
});
