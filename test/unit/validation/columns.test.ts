import { expect, test } from 'vitest';
import { zipArchive } from '../../support/archives.js';
import { contractOf, run } from './run.js';

const STOCK = { sku: 'string', qty: 'int' };
const LENIENT = { checks: { max_rejected_share: 0.9 } };

test('a misspelt column is missing and unknown, each naming the other, and its rows are not blamed', async () => {
  const { codes, problems, states } = await run(
    'sku,qyt\nK1,4\n',
    contractOf({ ...STOCK, qty: { type: 'int', required: true } }),
  );
  expect([codes, states]).toEqual([['unknown_column@1', 'missing_column@1'], []]);
  expect(problems[0].message).toContain('nearest name is qty');
  expect(problems[1].message).toContain('"qyt"');
});

test('aliases, earlier names and may_be_absent', async () => {
  const contract = contractOf({
    sku: { type: 'string', renamed_from: 'item' },
    qty: { type: 'int', aliases: ['Menge (Stk)'] },
    day: { type: 'date', may_be_absent: true, max_null_share: 0 },
  });
  expect((await run('Menge (Stk),item\n4,K1\n', contract)).rows).toEqual([['K1', 4, null]]);
});

test('in JSON an absent key is null, and a key that no record has is missing', async () => {
  const late = await run(`${'{"sku":"K"}\n'.repeat(5000)}{"qty":1}\n`, contractOf(STOCK));
  expect([late.rows[0], late.rows.at(-1), late.streams]).toEqual([['K', null], [null, 1], 1]);
  expect((await run('{"sku":"K"}', contractOf(STOCK))).codes).toEqual(['missing_column@1']);
});

test('each member of a zip must have the columns', async () => {
  const { problems } = await run(zipArchive({ 'a.csv': 'sku,qty\nK1,4\n', 'b.csv': 'sku\nK2\n' }), contractOf(STOCK));
  expect(problems).toMatchObject([{ code: 'missing_column', column: 'qty', member: 'b.csv' }]);
});

test('new_columns: ignore warns', async () => {
  const { rows, report } = await run(',sku,qty,promo\n0,K1,4,x\n', contractOf(STOCK, { new_columns: 'ignore' }));
  expect([rows, report.warnings.map(({ code }) => code)]).toEqual([[['K1', 4]], ['unnamed_column', 'column_ignored']]);
});

test('new_columns: add gives safe and distinct names', async () => {
  const file = 'sku,qty,Größe (cm),promoCode,promo-code,2024,_source_line,%\nK1,4,007,a,b,c,d,e\n';
  const { newColumns, rows, streams } = await run(file, contractOf(STOCK, { new_columns: 'add' }));
  const names = ['grosse_cm', 'promo_code', 'promo_code_2', '_2024', 'source_line', 'column'];
  expect(newColumns).toEqual(names.map((name) => ({ name, type: { kind: 'string' } })));
  expect([rows, streams]).toEqual([[['K1', 4, '007', 'a', 'b', 'c', 'd', 'e']], 1]);
});

test('a column that comes late, or turns out nested, is added by reading again', async () => {
  const file = `${'{"n":1,"tag":"a"}\n'.repeat(5000)}{"n":2,"tag":[1],"late":5}\n`;
  const { newColumns, rows, states } = await run(file, contractOf({ n: 'int' }, { new_columns: 'add' }));
  expect(newColumns.map(({ type }) => type.kind)).toEqual(['json', 'string']);
  expect([rows[0], rows.at(-1), states]).toEqual([
    [1, '"a"', null],
    [2, '[1]', '5'],
    ['aborted', 'closed'],
  ]);
});

test('a JSON string stays a string in a json column, unless it holds a document', async () => {
  const file = ['"123"', '123', '"hi"', '"[1]"', '{"a": 1}'].map((value) => `{"x":${value}}\n`).join('');
  expect((await run(file, contractOf({ x: 'json' }))).rows.flat()).toEqual(['"123"', '123', '"hi"', '[1]', '{"a":1}']);
});

test('a value with no column name is never dropped in silence', async () => {
  const inner = await run('sku,,qty\nK1,x,4\n', contractOf(STOCK, LENIENT));
  expect([inner.verdict, inner.codes]).toEqual(['quarantined', ['unnamed_column@2']]);
  const shifted = await run(
    'sku,qty,\nK1,4,\nK2,1,5\nK3,6,\n',
    contractOf(STOCK, { ...LENIENT, new_columns: 'ignore' }),
  );
  expect([shifted.rows.length, shifted.codes]).toEqual([2, ['unnamed_column@3']]);
});

test.each(['sku,town', 'SKU,Town', '\ufeffsku,town', 'sku,city'])('the header %j is never a row', async (header) => {
  const contract = contractOf({ sku: 'string', town: { type: 'string', aliases: ['city'] } }, LENIENT);
  const { rows, codes } = await run(`sku,town\nK1,town\n${header}\nsku,Oslo\n`, contract);
  expect([rows.flat(), codes]).toEqual([['K1', 'town', 'sku', 'Oslo'], ['repeated_header@3']]);
});

test('a repeated header in another order quarantines the file; a JSON record is never a header', async () => {
  const contract = contractOf({ sku: 'string', town: 'string' }, LENIENT);
  const { verdict, codes } = await run('sku,town\nK1,Oslo\ntown,sku\nBodo,K2\n', contract);
  expect([verdict, codes[0]]).toEqual(['quarantined', 'reordered_header@3']);
  expect((await run('{"sku":"sku","town":"town"}', contract)).rows).toEqual([['sku', 'town']]);
});
