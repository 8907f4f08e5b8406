import { expect, test } from 'vitest';
import { zipArchive } from '../../support/archives.js';
import { contractOf, run } from './run.js';

const NET = { sku: 'string', net: 'decimal(12,3)' };
const SHIPPED = { sku: 'string', shipped: 'date' };
const LENIENT = { checks: { max_rejected_share: 0.9 } };
/** More rows than one batch holds. */
const MANY = 20_000;

const fileOf = (column, values, delimiter = ';') =>
  `sku${delimiter}${column}\n${values.map((value) => `K${delimiter}"${value}"\n`).join('')}`;
const lastColumn = ({ rows }) => rows?.map((row) => row.at(-1));

test.each([
  [',', ['1.234'], ['1.234']],
  ['|', ['1.234'], ['1.234']],
  [';', ['1.234', '0.125'], ['1.234', '0.125']],
  [';', ['1.234', '12,5'], ['1234.000', '12.500']],
  [';', ['1,234', '1.234.567'], ['1.234', '1234567.000']],
  [',', ['1,234', '12.50'], ['1234.000', '12.500']],
  [',', ['1.234', '12,50'], ['1234.000', '12.500']],
])('with %s the values %j settle the decimal mark in one reading', async (delimiter, values, expected) => {
  const result = await run(fileOf('net', values, delimiter), contractOf(NET));
  expect([lastColumn(result), result.streams]).toEqual([expected, 1]);
});

test.each([
  [';', ['1.234']],
  ['\t', ['1.234', '7']],
  [',', ['1,234']],
  [';', ['1,234', '12.50', '12,5']],
  [';', ['1,234', '12,5', '12.50', '13.50']],
  [',', ['1.234', '12.50', '12,5']],
])('with %j the values %j settle nothing, whatever is allowed or waived', async (delimiter, values) => {
  const result = await run(fileOf('net', values, delimiter), contractOf(NET, LENIENT), { waiveQuality: true });
  expect(result.verdict).toBe('quarantined');
  expect(result.problems[0]).toMatchObject({ code: 'ambiguous_number', line: 2, value: values[0] });
  expect(result.problems[0].message).toContain('format.decimal');
});

test('the rarer mark of a mixed file is rejected, even when it comes first', async () => {
  const result = await run(fileOf('net', ['12,5', '1.5', '2.5']), contractOf(NET, LENIENT));
  expect([lastColumn(result), result.codes]).toEqual([['1.500', '2.500'], ['invalid_value@2']]);
});

test('another column is evidence, but a text column is not', async () => {
  const file = 'a;b\n1.234;2,5\n';
  expect((await run(file, contractOf({ a: 'int', b: 'double' }))).rows).toEqual([[1234, 2.5]]);
  expect((await run(file, contractOf({ a: 'int', b: 'string' }))).codes).toEqual(['ambiguous_number@2']);
});

test('a declared mark or order decides, and rejects the other', async () => {
  const numbers = await run(fileOf('net', ['1,234', '1.5']), contractOf(NET, { format: { decimal: ',' }, ...LENIENT }));
  expect([lastColumn(numbers), numbers.codes]).toEqual([['1.234'], ['invalid_value@3']]);
  const contract = contractOf(SHIPPED, { format: { date_order: 'mdy' }, ...LENIENT });
  const dates = await run(fileOf('shipped', ['03/04/2025', '25/04/2025']), contract);
  expect([lastColumn(dates), dates.codes]).toEqual([['2025-03-04'], ['invalid_value@3']]);
});

test('a typed number is no evidence and needs none', async () => {
  const contract = contractOf({ a: 'double', b: 'double' });
  expect((await run('{"a":1.234,"b":"1.234"}', contract)).rows).toEqual([[1.234, 1.234]]);
  expect((await run('{"a":1.234,"b":"2,5"}', contract)).rows).toEqual([[1.234, 2.5]]);
  expect((await run('{"a":1.5,"b":"1,234"}', contract)).codes).toEqual(['ambiguous_number@1']);
});

test.each([
  ['net', NET, '1.234', '2,5', '1234.000', ['aborted', 'closed']],
  ['net', NET, '1.234', '2.5', '1.234', ['closed']],
  ['shipped', SHIPPED, '03/04/2025', '04/25/2025', '2025-03-04', ['aborted', 'closed']],
  ['shipped', SHIPPED, '03/04/2025', '25/04/2025', '2025-04-03', ['closed']],
])('late evidence in %s rereads only a wrong guess (%#)', async (column, columns, early, late, first, states) => {
  const result = await run(fileOf(column, [...Array(MANY).fill(early), late]), contractOf(columns));
  expect([result.rows[0][1], result.rows.length, result.states]).toEqual([first, MANY + 1, states]);
  expect(result.streams).toBe(states.length);
});

test('rows that only a wrong guess rejected are not kept as rejects', async () => {
  const contract = contractOf({ sku: 'string', qty: 'int' });
  const result = await run(fileOf('qty', ['1.234', ...Array(MANY).fill('1'), '2,0']), contract);
  expect([result.rows[0], result.sinkStates]).toEqual([['K', 1234], ['aborted']]);
});

test('dates that read the same both ways need no order; dotted ones give none; mixed ones settle none', async () => {
  const codesOf = async (...values) => (await run(fileOf('shipped', values), contractOf(SHIPPED, LENIENT))).codes;
  expect(await codesOf('03/03/2025')).toEqual([]);
  expect(await codesOf('03/04/2025', '25.04.2025')).toEqual(['ambiguous_date@2']);
  expect(await codesOf('03/04/2025', '25/04/2025', '04/25/2025')).toEqual(['ambiguous_date@2', 'invalid_value@4']);
});

test('a zip member proves a dialect only to those with its delimiter', async () => {
  const read = (column, columns, first, second, delimiter) =>
    run(
      zipArchive({ 'a.csv': fileOf(column, [first]), 'b.csv': fileOf(column, [second], delimiter) }),
      contractOf(columns),
    );
  expect(lastColumn(await read('net', NET, '1,5', '1.234', ','))).toEqual(['1.500', '1.234']);
  expect(lastColumn(await read('net', NET, '1,5', '1.25', ','))).toEqual(['1.500', '1.250']);
  expect(lastColumn(await read('net', NET, '1.234', '1,5', ';'))).toEqual(['1234.000', '1.500']);
  expect((await read('shipped', SHIPPED, '13/01/2026', '03/04/2026', ',')).codes).toEqual(['ambiguous_date@2']);
});

test.each([
  ['int', ',', '1,2'],
  ['long', '|', '1,2'],
  ['decimal(5,1)', ',', '1,25'],
  ['int', ',', '9.999.999.999'],
  ['int', ';', '1.2'],
  ['decimal(38,1)', ';', '1.25'],
  ['float', ';', '1.5e60'],
])('a value that a %s refuses proves no decimal mark (%s %s)', async (type, delimiter, refused) => {
  const file = `a,b\n1,1.234\n"#",7\n`.replaceAll(',', delimiter).replace('#', refused);
  const { verdict, problems } = await run(file, contractOf({ a: type, b: 'double' }, LENIENT));
  expect([verdict, problems[0].code, problems[0].value]).toEqual(['quarantined', 'ambiguous_number', '1.234']);
});

test('a refused value does not contradict the mark that others prove', async () => {
  const result = await run('a,b\n1,1.234\n"1,2",7\n2,0.5\n', contractOf({ a: 'int', b: 'double' }, LENIENT));
  expect([lastColumn(result), result.codes]).toEqual([[1.234, 0.5], ['invalid_value@3']]);
});

test.each([
  ['date', '04/25/2025 12:00'],
  ['date', '25/04/2025 12:00'],
  ['timestamp', '25/04/2025 12:00Z'],
])('a value that a %s refuses proves no date order (%s)', async (type, refused) => {
  const { codes } = await run(
    fileOf('at', ['03/04/2025', refused, '2025-01-01']),
    contractOf({ sku: 'string', at: type }, LENIENT),
  );
  expect(codes).toEqual(['ambiguous_date@2', 'invalid_value@3']);
});

test.each([
  [',', ['1.000'], {}, 1],
  ['|', ['1.234', '7'], {}, 1],
  [',', ['1.234', '2.5'], {}, 0],
  [',', ['1.234'], { decimal: '.' }, 0],
  [',', ['7'], {}, 0],
])('with %s the values %j and the format %j give %i warnings of a guess', async (delimiter, values, format, count) => {
  const { verdict, report } = await run(fileOf('net', values, delimiter), contractOf(NET, { format }));
  const warning = { code: 'decimal_guessed', message: expect.stringContaining('format.decimal') };
  expect([verdict, report.warnings]).toEqual(['accepted', Array(count).fill(warning)]);
});

test('the warning of a guess survives a second pass', async () => {
  const contract = contractOf({ sku: { type: 'string', unique: true }, net: 'double' }, LENIENT);
  const { streams, report } = await run('sku,net\na,1.234\nb,1\nb,2\n', contract);
  expect([streams, report.warnings.map(({ code }) => code)]).toEqual([2, ['decimal_guessed']]);
});
