// A contract's checks, where a delivery has several parts.
import { describe, expect, test } from 'vitest';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { OPERATOR } from '../../support/memory/lake.js';
import { csv, DAY, feed } from './feed.js';
import { MODES, batched, MARKED, THREE, DONE } from './batched.js';

describe('rules are judged over the whole batch', () => {
  const ID = (rule: string) => `{ name: id, type: int, ${rule} }`;

  test('empty parts, and a part that is all bad or all null, load within the shares of the batch', async () => {
    const lake = await feed(
      batched(MARKED, 'checks: { min_rows: 3, max_rejected_share: 0.3 }', ID('max_null_share: 0.3')),
    );
    await lake.send({
      a: '',
      b: 'id,amount\n',
      c: 'id,amount\nx,1\n',
      d: 'id,amount\n,1\n',
      e: csv(1, 1, 1, 1),
      ...DONE,
    });
    expect(await lake.quarantined()).toEqual([]);
    expect(await lake.totals()).toEqual([4]);
    await lake.expectTidy();
  });

  test.each([
    ['min_rows', 'checks: { min_rows: 9 }', 'required: false', csv(3, 1), true],
    ['max_null_share', '', 'max_null_share: 0.3', 'id,amount\n,1\n', true],
    ['unique', '', 'unique: true', csv(2, 1), true],
    ['max_rejected_share', 'checks: { max_rejected_share: 0.3 }', 'required: false', 'id,amount\nx,1\n', false],
  ])('%s quarantines the batch by its marker', async (code, checks, rule, second, isWaivable) => {
    const lake = await feed(batched(MARKED, checks, ID(rule)));
    const uploads = await lake.send({ a: csv(1, 1, 1), b: second, ...DONE });
    expect(await lake.states(...uploads)).toEqual(['waiting', 'waiting', 'quarantined']);
    expect((await lake.delivery(uploads[2])).reason?.code).toBe(code);
    await resolveQuarantined(lake.ctx, 'release', uploads[2].id, OPERATOR);
    await lake.settle();
    expect(await lake.totals()).toEqual(isWaivable ? [3] : []);
  });

  test('a late part may not repeat a value that its loaded batch has', async () => {
    const lake = await feed(batched(MARKED, '', ID('unique: true')));
    await lake.send({ ...THREE, ...DONE });
    const [late] = await lake.send({ z: csv(2, 1) });
    expect((await lake.delivery(late)).reason?.message).toContain(`line 2 of ${DAY}z`);
  });

  test('the row count is compared between batches, and a further part overturns that verdict', async () => {
    const lake = await feed(batched(MARKED, 'checks: { max_row_count_change: 0.4 }'));
    await lake.send({ ...THREE, ...DONE }, 'sales/dt=2026-10-06/');
    await lake.send({ a: csv(1, 1), ...DONE });
    expect((await lake.quarantined())[0].reason?.message).toContain('The batch has 1 rows');
    await lake.send({ b: csv(2, 1, 1) });
    expect(await lake.totals()).toEqual([600, 603]);
    await lake.expectTidy();
  });

  test('in an upsert, the later part wins a key whatever its line', async () => {
    const lake = await feed(batched(MARKED, MODES.upsert));
    await lake.send({ b: csv(3, 30), a: csv(1, 1, 2, 3), ...DONE });
    expect(await lake.rows()).toEqual(['1,1', '2,2', '3,30']);
  });

  test('parts that bring different new columns load together', async () => {
    const lake = await feed(batched(MARKED, 'new_columns: add'));
    await lake.send({ a: 'id,amount,x\n1,1,p\n', b: 'id,amount,y\n2,2,q\n', ...DONE });
    expect(await lake.rows()).toEqual(['1,1,p,', '2,2,,q']);
    await lake.expectTidy();
  });
});
