// Where a table lies in a workbook.
import { describe, expect, test } from 'vitest';
import { zipArchive } from '../../support/archives.js';
import { workbookOf, workbookParts } from '../../support/xlsx.js';
import { STOCK, TEXT, ROWS, load, warningsOf } from './laid-out.js';

describe('a workbook', () => {
  function withSheetEnd(rows, xml, more = {}) {
    const parts = workbookParts([{ rows }]);
    const name = 'xl/worksheets/sheet1.xml';
    return zipArchive({ ...parts, [name]: parts[name].replace('</worksheet>', `${xml}$&`), ...more });
  }
  const merged = (rows, ...ranges) =>
    withSheetEnd(rows, `<mergeCells>${ranges.map((range) => `<mergeCell ref="${range}"/>`).join('')}</mergeCells>`);
  const withTotals = (rows, ref) =>
    withSheetEnd(rows, '', {
      'xl/worksheets/_rels/sheet1.xml.rels':
        '<Relationships><Relationship Id="a" Type="x/table" Target="../tables/t.xml"/></Relationships>',
      'xl/tables/t.xml': `<table ref="${ref}" totalsRowCount="1"/>`,
    });

  test('repeats a merged value down and across, but not into a column with no name', async () => {
    const file = merged(
      [
        ['k', 'v', 'w'],
        ['a', null, 'b'],
        [null, null, 'c'],
        [null, 'd', 'e'],
      ],
      'A2:B3',
      'C4:D4',
    );
    expect((await load(file, {}, TEXT)).rows).toEqual([
      ['a', 'a', 'b'],
      ['a', 'a', 'c'],
      [null, 'd', 'e'],
    ]);
  });

  test('repeats a merged value through thousands of rows', async () => {
    const rows = Array.from({ length: 4200 }, (_, row) => [row === 0 ? 'K1' : null, row]);
    const result = await load(merged([['sku', 'qty'], ...rows], 'A2:A4200'));
    expect(result.rows.slice(-2)).toEqual([
      ['K1', 4198],
      [null, 4199],
    ]);
  });

  test("skips a table's totals row, unless it is the trailer or lies beside the data", async () => {
    const rows = [['sku', 'qty'], ...ROWS, ['All', 8]];
    const result = await load(withTotals(rows, 'A1:B4'));
    expect([result.rows, warningsOf(result)]).toEqual([ROWS, ['totals_row_skipped@4']]);
    const trailer = { starts_with: 'All', sums: { qty: 2 } };
    expect((await load(withTotals(rows, 'A1:B4'), { trailer })).codes).toEqual(['trailer_sum@4']);
    expect((await load(withTotals(rows, 'D1:E4'))).rows).toHaveLength(3);
  });

  const months = (qty) =>
    workbookOf([
      { name: 'Jan', rows: [['sku', 'qty'], ROWS[0]] },
      { name: 'About', rows: [['Made by us'], ['today']] },
      {
        name: 'Old',
        hidden: true,
        rows: [
          ['sku', 'qty'],
          ['K0', 0],
        ],
      },
      { name: 'Feb', rows: [['February'], ['qty', 'sku'], [qty, 'K2']] },
    ]);

  test.each([
    ['all', ['Jan', 'Feb']],
    [
      ['feb', 'Old'],
      ['Feb', 'Old'],
    ],
  ])('reads the sheets %j', async (sheets, names) => {
    const columns = { ...STOCK, sheet: { type: 'string', from: 'sheet' }, file: { type: 'string', from: 'member' } };
    const { rows } = await load(zipArchive({ 'a.xlsx': months(5) }), { sheets }, columns);
    expect(rows.map((row) => row.slice(2))).toEqual(names.map((name) => [name, 'a.xlsx']));
  });

  test('names the sheet of a bad row', async () => {
    const { problems, rejects } = await load(months('x'), { sheets: 'all' });
    expect([...problems, ...rejects]).toMatchObject([1, 2].map(() => ({ member: 'Feb', line: 3 })));
  });
});
