// Files whose columns are told by their positions.
import { describe, expect, test } from 'vitest';
import { contractFor } from '../../../shared/contract/model.js';
import { contractOf, run } from './run.js';
import { ROWS, at, FIXED, load, saidBy, warningsOf } from './laid-out.js';

describe('fixed width', () => {
  const columns = { qty: at('int', [1, 2]), k: at('string', [3, 5]), v: at('string', [6, 9]) };

  test('counts characters, and lets a line end inside its last text', async () => {
    const { rows } = await load(' 1é😀xab\n 2   abcd\n', { type: 'fixed' }, columns);
    expect(rows).toEqual([
      [1, 'é😀x', 'ab'],
      [2, null, 'abcd'],
    ]);
  });

  test('warns of text that no column takes', async () => {
    expect(warningsOf(await load('K1    4 xx\nK2    5 yy\n', { type: 'fixed' }, FIXED))).toEqual(['text_ignored@1']);
  });

  test.each([
    ['00007N', []],
    ['00007E', ['trailer_sum@3']],
  ])("reads the trailer's sum %s as its column is read", async (sum, codes) => {
    const amount = at('decimal(9,2)', [2, 5], { parse: 'overpunch', scale: 2 });
    const format = {
      type: 'fixed',
      records: { position: 1, keep: ['D'], skip: ['9'] },
      trailer: { starts_with: 'T', sums: { amount: [2, 7] } },
    };
    expect((await load(`D010}\nD002E\nT${sum}\n9999\n`, format, { amount })).codes).toEqual(codes);
  });

  test('reads a file of many windows', async () => {
    const format = { type: 'fixed', trailer: { starts_with: 'K', row_count: [2, 7] } };
    const { rows, problems } = await load(`${`K1    4${' '.repeat(50)}\r\n`.repeat(40_000)}K040000`, format, FIXED);
    expect([problems, rows.length]).toEqual([[], 40_000]);
  });
});

describe('fixed width as reports and banks write it', () => {
  const format = { type: 'fixed' };

  test('a form feed does not shift the first line of a page', async () => {
    expect((await load('K1  004\n\fK2  005\n\f\n\f', format, FIXED)).rows).toEqual(ROWS);
  });

  test('records with no line ends are not taken for one row', async () => {
    expect(saidBy(await load('K1  004K2  005', format, FIXED))).toContain('no line end');
    expect((await load('K1  004 and filler', format, FIXED, { new_columns: 'ignore' })).rows).toEqual([ROWS[0]]);
  });

  test('filler after the trailer is refused with the setting that skips it', async () => {
    const file = '6K1 004\n9001\n9999999\n';
    const typed = {
      ...format,
      records: { position: 1, keep: ['6'] },
      trailer: { starts_with: '9', row_count: [2, 4] },
    };
    const columns = { ...FIXED, sku: at('string', [2, 4]) };
    expect(saidBy(await load(file, typed, columns))).toContain('format.footer.starts_with');
    expect((await load(file, { ...typed, footer: { starts_with: '9999999' } }, columns)).rows).toEqual([ROWS[0]]);
  });

  test('one contract reads a fixed-width source and delimited ones', async () => {
    const sources = [
      { name: 'bank', match: 'bank/**', format },
      { name: 'shop', match: 'shop/**' },
      { name: 'dump', match: 'dump/**', format: { header: false } },
    ];
    const contract = contractOf(FIXED, { sources });
    const files = ['K1  004\nK2  005\n', 'qty,sku\n4,K1\n5,K2\n', 'K1,4\nK2,5\n'];
    for (const [index, file] of files.entries()) {
      expect((await run(file, contractFor(contract, contract.sources[index]))).rows).toEqual(ROWS);
    }
    expect(() => contractOf(FIXED, { sources: sources.slice(1) })).toThrow('Set format.type to fixed');
  });
});
