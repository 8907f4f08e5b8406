import { describe, expect, test } from 'vitest';
import { parseColumnType } from '../../../shared/core/column-type.js';
import { printValue } from '../../../shared/core/value-text.js';
import { CellKind } from '../../../shared/readers/records.js';
import { Fault } from '../../../shared/validation/values/cells.js';
import { checkLiterals, parseLiteral } from '../../../shared/validation/values/literals.js';
import { contractOf, parseColumn, run } from './run.js';

const MONEY = 'decimal(12,2)';
const BERLIN = { timezone: 'Europe/Berlin' };

function read(type, text, format = {}, kind = undefined) {
  const [value] = parseColumn(type, [text], { format, kind });
  return value instanceof Fault ? value : printValue(parseColumnType(type), value);
}

test.each([
  ['int', ['4', '+4', '4.0', '004', '4,00', '0.4e1', '40E-1', ' 4 '], 4],
  ['int', ['1e3', '1 000', "1'000", '1\u00a0000', '1\u202f000', '1.000,00'], 1000],
  ['int', ['-2147483648'], -2147483648],
  ['long', ['-9223372036854775808', '-9,223,372,036,854,775,808'], '-9223372036854775808'],
  ['long', ['9223372036854775807', '9.223372036854775807e18'], '9223372036854775807'],
  [MONEY, ['-12.5', '(12.50)', '\u221212,5', '12.50-', '-12.500000000000000000000', '-1.25e1'], '-12.50'],
  [MONEY, ['1,234,567.8', '1.234.567,8', '12,34,567.80', '1 234 567,8', '1\u2019234\u2019567.8'], '1234567.80'],
  [MONEY, ['.5', '0.500', ',5'], '0.50'],
  [MONEY, ['-0', '0e999999999', '0.'], '0.00'],
  ['decimal(38,0)', ['9'.repeat(38)], '9'.repeat(38)],
  ['float', ['1.00000005960464477539062500000001', '1.0000000596046448'], 1.0000001],
  ['float', ['1.000000059604644775390625', '1.0000000596046447'], 1],
  ['float', ['340282356779733661637539395458142568447'], 3.4028235e38],
  ['double', ['NaN', 'nan'], 'NaN'],
  ['double', ['-inf', '-Infinity'], '-Infinity'],
  ['boolean', ['true', 'T', 'yEs', 'y', '1', ' TRUE '], true],
  ['boolean', ['False', 'f', 'NO', 'n', '0'], false],
  ['int', ['', ' ', 'NULL', 'null', 'N/A', ' NA ', '\\N'], null],
  ['string', ['NA'], 'NA'],
  ['json', ['{"a": [1]}'], '{"a": [1]}'],
  ['date', ['2025-03-01', '2025/3/1', '20250301', '1.3.2025', '01.03.2025', '1. März 2025'], '2025-03-01'],
  ['date', ['01-MAR-2025', 'Sat, 1 Mar 2025', 'March 1st, 2025', '01MAR2025', '2025-Mar-01'], '2025-03-01'],
  ['date', ['2025-03-01 00:00:00.000', '2025-03-01T00:00:00Z', '2025-03-01 12:00 AM'], '2025-03-01'],
  ['date', ['25/12/2025', '12/25/2025', '25-12-2025'], '2025-12-25'],
  [
    'timestamp',
    ['2025-03-01T14:00', 'Mar 1, 2025 2 p.m.', '20250301T140000', '20250301140000'],
    '2025-03-01T14:00:00.000000',
  ],
  ['timestamp', ['9999-12-31 23:59:59.999999000', '31.12.9999 11:59:59,999999 PM'], '9999-12-31T23:59:59.999999'],
  [
    'timestamptz',
    ['2025-03-01T05:30+05:30', '2025-02-28 19:00:00 -0500', '2025-03-01 0:00 UTC', '2025-03-01'],
    '2025-03-01T00:00:00.000000Z',
  ],
])('%s reads %j', (type, texts, expected) => {
  expect(texts.map((text) => read(type, text))).toEqual(texts.map(() => expected));
});

test.each([
  ['int', ['2147483648', '-2147483649', '1e10', '1e999999999'], 'does not fit'],
  ['long', ['9223372036854775808', '-9223372036854775809'], 'does not fit'],
  ['int', ['4.5', '1e-1', '1.0000000000000000001'], 'never rounded'],
  [MONEY, ['0.125', '1e-999999999'], 'decimal places'],
  [MONEY, ['10000000000', '1e10'], 'whole digits'],
  [
    MONEY,
    ['1,23,4', '12 34', '1.2.3', '0 123', '1,234.567,8', '--1', '(-1)', '-1-', '-', '.', 'e5', '0x10', 'NaN'],
    'not a number',
  ],
  [MONEY, ['$5', '5,00 €'], 'currency'],
  [MONEY, ['5%'], 'percent'],
  ['float', ['3.5e38', '340282356779733661637539395458142568448'], 'too large'],
  ['double', ['1e309', '-1e309'], 'too large'],
  ['boolean', ['2', 'ja', 'truth'], 'not a boolean'],
  ['json', ['{a: 1}', 'hello'], 'not valid JSON'],
  ['date', ['2025-02-29', '1900-02-29', '0000-01-01', '13/13/2025', '31 Apr 2025'], 'calendar'],
  ['date', ['01/03/25', '01-MAR-25', '1.3.25'], 'two-digit year'],
  ['date', ['45717'], 'serial'],
  ['date', ['2025-03-01 00:00:01', '2025-03-01T00:00:00.000001'], 'time of day'],
  ['timestamp', ['2025-03-01T10:00:00Z', '2025-03-01T10:00:00+01:00'], 'timestamptz'],
  ['timestamp', ['2025-03-01T10:00:00.0000001'], 'microsecond'],
  [
    'timestamptz',
    ['2025-03-01 24:00', '2025-03-01 23:59:60', '2025-03-01 13:00 PM', '2025-03-01 10:00 EST'],
    'no valid time',
  ],
])('%s refuses %j', (type, texts, cause) => {
  for (const text of texts) expect(read(type, text)?.reason, text).toContain(cause);
});

test('two-digit years fall in the hundred years that the contract names', () => {
  const format = { twoDigitYearsFrom: 1970, dateOrder: 'dmy' };
  const texts = ['01-MAR-69', 'Mar 1, 70', '29.2.00', '25-12-99', '25/12/26', '1.3.1950'];
  const dates = ['2069-03-01', '1970-03-01', '2000-02-29', '1999-12-25', '2026-12-25', '1950-03-01'];
  expect(texts.map((text) => read('date', text, format))).toEqual(dates);
  expect(read('timestamp', '3/1/26 14:30', { ...format, dateOrder: 'mdy' })).toBe('2026-03-01T14:30:00.000000');
  expect(read('date', '29.2.00', { ...format, twoDigitYearsFrom: 1900 }).reason).toContain('calendar');
  expect(read('date', '01-MAR-69').reason).toContain('format.two_digit_years_from');
});

test('all-digit dates with a two-digit year need a declared order, since the year could be first', async () => {
  const file = 'day\n25-03-01\n';
  const format = { two_digit_years_from: 1970 };
  const read = (more) => run(file, contractOf({ day: 'date' }, { format: { ...format, ...more } }));
  expect((await read({})).codes).toEqual(['ambiguous_date@2']);
  expect((await read({ date_order: 'dmy' })).rows).toEqual([['2001-03-25']]);
});

test('a skipped or repeated local time takes the offset from before the change', () => {
  expect(read('timestamptz', '2025-03-30 02:30:00', BERLIN)).toBe('2025-03-30T01:30:00.000000Z');
  expect(read('timestamptz', '2025-10-26 02:30:00', BERLIN)).toBe('2025-10-26T00:30:00.000000Z');
  expect(read('timestamp', '2025-03-30 02:30:00', BERLIN)).toBe('2025-03-30T02:30:00.000000');
});

test('declared null words replace the defaults, in every column, even where they look like values', () => {
  const format = { nulls: ['-', '-999'] };
  expect([read('int', '-999', format), read('string', '-', format), read('int', '', format)]).toEqual([
    null,
    null,
    null,
  ]);
  expect(read('int', 'NA', format)).toBeInstanceOf(Fault);
});

test('typed cells ignore the dialect, and broken or nested ones are refused', () => {
  expect(read('double', '1.234', { decimal: ',' }, CellKind.Number)).toBe(1.234);
  expect(read('double', '1.234e0', { decimal: ',' }, CellKind.Number)).toBe(1.234);
  expect(read('double', '1.234', { decimal: ',' }, CellKind.Text)).toBe(1234);
  expect(read('int', '7', {}, CellKind.Null)).toBeNull();
  expect(read('string', '#REF!', {}, CellKind.Error)).toBeInstanceOf(Fault);
  expect(read('string', '[1]', {}, CellKind.Nested)).toBeInstanceOf(Fault);
  expect(read('json', '[1]', {}, CellKind.Nested)).toBe('[1]');
});

describe('literals', () => {
  test('take only the plain spelling', () => {
    expect(parseLiteral(parseColumnType('decimal(6,3)'), '1.234')).toBe(1234n);
    expect(parseLiteral({ kind: 'timestamptz' }, '1970-01-01 01:00', 'Europe/Berlin')).toBe(0n);
    for (const text of ['1,234', '--1', '']) expect(parseLiteral({ kind: 'int' }, text)).toBeUndefined();
    expect(parseLiteral({ kind: 'date' }, '03/04/2025')).toBeUndefined();
  });

  test.each([
    [{ type: 'int', min: 'low' }, 'min has "low"'],
    [{ type: MONEY, max: '0.001' }, 'max has "0.001"'],
    [{ type: 'date', one_of: ['2025-02-30'] }, 'one_of has'],
    [{ type: 'int', min: 10, max: 9 }, 'is above max'],
  ])('of a contract are checked: %j', (column, message) => {
    expect(() => checkLiterals(contractOf({ c: column }), 'stock.yml')).toThrow(message);
  });

  test('include delete_when.equals', () => {
    const upsert = (equals) => ({ write: { mode: 'upsert', key: ['id'], delete_when: { column: 'gone', equals } } });
    const check = (equals) => () => checkLiterals(contractOf({ id: 'int', gone: 'boolean' }, upsert(equals)), 'c.yml');
    expect(check('D')).toThrow(/c\.yml.*"gone".*delete_when/);
    expect(check('true')).not.toThrow();
  });
});
