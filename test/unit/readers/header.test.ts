import { describe, expect, it } from 'vitest';
import { bindNames } from '../../../shared/readers/names.js';
import { readTable, refusalOf } from '../../support/read-table.js';

const bind = (names: string[], ...wanted: string[][]) =>
  bindNames(
    names,
    wanted.map((names) => ({ names })),
  );

describe('names', () => {
  it.each([
    ['Order ID', 'order_id'],
    ['ORDER-ID.', 'order_id'],
    ['ｏｒｄｅｒ\u00a0ｉｄ', 'order_id'],
    ['Cafe\u0301', 'café'],
    ['Café', 'cafe'],
    ['STRASSE', 'straße'],
    ['ГОРОД', 'город'],
  ])('binds %s to %s', (name, wanted) => expect(bind([name], [wanted])).toEqual([0]));

  it.each([
    ['мой', 'мои'],
    ['ガス', 'カス'],
    ['#', '%'],
    ['', '_'],
  ])('keeps %j apart from %s', (name, wanted) => {
    expect(bind([name], [wanted])).toEqual([-1]);
  });

  it('gives a column to the closest name only', () => {
    expect(bind(['Amount %', 'Amount'], ['amount'])).toEqual([-1, 0]);
    expect(bind(['QTY', 'qty'], ['qty'])).toEqual([-1, 0]);
    expect(bind(['customer', 'customer_id'], ['customer_id', 'customer'])).toEqual([-1, 0]);
    expect(bind(['Año', 'ANO'], ['ano'], ['año'])).toEqual([1, 0]);
  });

  it('does not guess between two wanted columns', () => {
    expect(bind(['A-B'], ['a_b'], ['ab'])).toEqual([-1]);
  });

  it.each(['sku,qty,qty', 'sku,qty,x, x', 'sku,Qty,QTY'])('refuses the repeat in %s', async (header) => {
    expect(await refusalOf(`\n${header}\n`)).toMatchObject({ code: 'duplicate_column', line: 2 });
  });
});

describe('finding the header', () => {
  it('warns of titles, even one that names a column', async () => {
    const table = await readTable('Stock\nSKU,all\n\nQty,SKU\n4,K1\n');
    expect(table).toMatchObject({ bound: [1, 0], lines: [5], warnings: [{ code: 'title_rows_skipped', line: 1 }] });
  });

  it('looks as far as line 510', async () => {
    const content = (titles: number) => `${'Title\n'.repeat(titles)}sku,qty\nK1,4\n`;
    expect((await readTable(content(509))).bound).toEqual([0, 1]);
    expect((await readTable(content(510))).bound).toEqual([-1]);
  });

  it('yields a header that lacks some or all of the wanted columns', async () => {
    expect(await readTable('Title\nsku;count\nK1;4\n')).toMatchObject({ names: ['sku', 'count'], bound: [0, -1] });
    expect(await readTable('Title\nitem;count\nK1;4\n')).toMatchObject({ names: ['item', 'count'], bound: [-1, -1] });
  });

  it('does not drop a table for a better header below it', async () => {
    const table = await readTable('sku,qty\nK1,4\nsku,qty,town\nK2,5,Oslo\n', { wanted: ['sku', 'qty', 'town'] });
    expect(table).toMatchObject({ rows: [['K1', '4']], warnings: [] });
    expect(table.misshapen).toHaveLength(2);
  });

  it.each([
    ['Report,,\nFrom,2026,\na,b,c\n1,2,3\n4,5,6\n', ['a', 'b', 'c']],
    [',a\n0,x\n1,y\n', ['', 'a']],
    ['land,2025,2026\nNO,1,2\n', ['land', '2025', '2026']],
    ['Title,,\na,b,c\n1,,\n2,,\n3,,\n', ['a', 'b', 'c']],
    ['a,b\n1,2,3\n4,5,6\n', ['a', 'b']],
    ['name\nAda\nBo\n', ['name']],
    ['name\nAda\nBo; Cy\nDi\n', ['name']],
  ])('goes by shape in %j', async (content, names) => {
    expect((await readTable(content, { wanted: [] })).names).toEqual(names);
  });
});
