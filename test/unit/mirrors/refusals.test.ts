import { describe, expect, it } from 'vitest';
import { diffContract } from '../../../shared/operations/contracts/apply.js';
import { resolveQuarantined, showDelivery } from '../../../shared/operations/deliveries/quarantine.js';
import { OPERATOR } from '../../support/memory/lake.js';
import { contract, mirroredLake } from './mirrored-lake.js';

const withQty = (publish: string, column: string, rest = '') =>
  contract(publish, '', rest).replace('  - { name: qty, type: int }', column && `  - { ${column} }`);

const QTY = 'name: qty, type: int';
const RENAMED = 'name: quantity, type: int, renamed_from: qty';

/** Each is a run of contracts, of which the last would be misread. */
const MISREAD: [string, string[], RegExp][] = [
  ['a rename', [RENAMED], /quantity is named qty in files.*would show nulls/],
  ['a change of case', ['name: Qty, type: int, renamed_from: qty'], /Qty is named qty/],
  ['a widening', ['name: qty, type: long'], /qty is int in files.*as long/],
  ['a dropped name used again', ['', 'name: qty, type: int'], /qty has the name of an earlier column/],
  ['a dropped name in another case', ['', 'name: QTY, type: string'], /QTY has the name of an earlier column/],
];

async function loaded(publish: string, rest = '') {
  const lake = await mirroredLake(withQty(publish, QTY, rest));
  await lake.load('a', 'A,1');
  return lake;
}

describe.each(MISREAD)('%s', (_name, columns, reason) => {
  it.each(['delta', 'hudi'])('is refused while %s is published', async (publish) => {
    const lake = await loaded(publish);
    for (const column of columns.slice(0, -1)) await lake.apply(withQty(publish, column));
    await expect(lake.apply(withQty(publish, columns.at(-1)))).rejects.toThrow(reason);
    await expect(lake.apply(withQty(publish, columns.at(-1)))).rejects.toThrow(`take ${publish} out of publish`);
  });

  it('is allowed with Glue, and then keeps Delta off until no retained file has the old column', async () => {
    const lake = await loaded('glue');
    for (const column of columns) await lake.apply(withQty('glue', column));
    const turnedOn = withQty('delta', columns.at(-1));
    await expect(lake.apply(turnedOn)).rejects.toThrow(reason);
    await lake.load('a', 'A,2');
    await expect(lake.apply(turnedOn)).rejects.toThrow(reason);
    await lake.purge();
    await lake.apply(turnedOn);
    await lake.sync();
    await lake.expectCurrent(['delta']);
  });

  it('is allowed before any file has the column, and is not held against later contracts', async () => {
    const lake = await mirroredLake(withQty('delta', QTY));
    for (const column of columns) await lake.apply(withQty('delta', column));
    await lake.load('a', 'A,1');
    expect((await lake.apply(withQty('delta, hudi', columns.at(-1)))).action).toBe('update');
  });
});

it.each([
  ['float', 'double', 1],
  ['"decimal(5,2)"', '"decimal(7,2)"', 1],
  ['json', 'string', 0],
])('judges %s to %s by how it is stored', async (from, to, refusals) => {
  const lake = await mirroredLake(withQty('delta', `name: qty, type: ${from}`));
  await lake.load('a', 'A,1');
  const plan = await diffContract(lake.ctx, { name: 'c.yaml', text: withQty('delta', `name: qty, type: ${to}`) });
  expect(plan.refusals).toHaveLength(refusals);
});

it.each([
  ['delta', 'unit price'],
  ['delta', 'a.b'],
  ['delta', 'price(eur)'],
  ['hudi', 'größe'],
  ['hudi', '_hoodie_key'],
  ['glue', 'é'.repeat(128)],
])('refuses a name that %s cannot take, in a new table and in an old one (%#)', async (publish, name) => {
  const text = withQty(publish, `name: "${name}", type: int`);
  await expect(mirroredLake(text)).rejects.toThrow(`Column "${name}" cannot be published`);
  await expect((await loaded(publish)).apply(text)).rejects.toThrow(`Column "${name}" cannot be published`);
});

describe('new_columns: add', () => {
  const ADD = 'new_columns: add';

  it('holds a file that brings a dropped name back, until the contract gives it another', async () => {
    const lake = await loaded('delta', ADD);
    await lake.apply(withQty('delta', '', ADD));
    const held = await lake.deliver('stock/b.csv', 'sku,qty\nB,2\n');
    expect((await showDelivery(lake.ctx, held.id)).report.problems).toMatchObject([
      { code: 'column_not_publishable', message: expect.stringMatching(/earlier column.*with qty in its aliases/) },
    ]);
    await lake.apply(withQty('delta', 'name: qty_2, type: int, aliases: [qty]', ADD));
    await resolveQuarantined(lake.ctx, 'retry', held.id, OPERATOR);
    await lake.settle();
    expect(await lake.rows()).toEqual(['A,', 'B,2']);
  });

  it('holds a name that Hudi cannot take, and loads any other', async () => {
    const lake = await loaded('delta, hudi', ADD);
    expect((await lake.deliver('stock/b.csv', 'sku,qty,цена\nB,2,3\n')).state).toBe('quarantined');
    expect((await lake.deliver('stock/c.csv', 'sku,qty,Unit Price\nC,2,3\n')).state).toBe('loaded');
    await lake.sync();
    await lake.expectCurrent(['delta', 'hudi']);
  });
});
