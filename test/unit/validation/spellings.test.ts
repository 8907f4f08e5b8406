import { DuckDBInstance } from '@duckdb/node-api';
import { format as formatDate } from 'date-fns/format';
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { parseDatePattern } from '../../../shared/contract/date-pattern.js';
import { parseColumnType } from '../../../shared/core/column-type.js';
import { printValue } from '../../../shared/core/value-text.js';
import { CellKind } from '../../../shared/readers/records.js';
import { Fault } from '../../../shared/validation/values/cells.js';
import { createDialect } from '../../../shared/validation/values/dialect.js';
import { checkLiterals } from '../../../shared/validation/values/literals.js';
import { parseText } from '../../../shared/validation/values/parse-text.js';
import { xlsxOf } from '../../support/xlsx.js';
import { contractOf, parseColumn, run } from './run.js';

const SEEDED = { seed: 15, numRuns: 150 };
const MONEY = 'decimal(12,2)';
const SIGNS = { strip: ['$', 'US$', 'USD', '€', '%', 'DR'], negative: ['CR'] };
const zones = { PST: '-08:00', AMT: '+04:00' };

/** The printed values, with a fault as its reason. */
function read(type, spelling, texts, format = {}) {
  return parseColumn(type, texts, { spelling, format: { decimal: '.', zones, ...format } }).map((value) =>
    value instanceof Fault ? value.reason : printValue(parseColumnType(type), value),
  );
}

test.each([
  [
    MONEY,
    SIGNS,
    ['$1,204.50', '1204.5 USD', 'US$ 1,204.50', ' $1204.50 ', '$1204.50 USD', '1204.50DR', '+$1204.5'],
    '1204.50',
  ],
  [
    MONEY,
    SIGNS,
    ['-$3.10', '$-3.10', '($3.10)', '$(3.10)', '$ (3.10)', '3.10- €', '3.10 CR', '$3.10CR', '3.10 USD CR'],
    '-3.10',
  ],
  ['decimal(6,4)', { strip: ['%'], scale: 2 }, ['2.9%', '2.9 %', '2.90'], '0.0290'],
  ['double', { scale: 2 }, ['2.9', '29e-1'], 0.029],
  ['decimal(38,2)', { parse: 'overpunch', scale: 2 }, ['000450}', '-4500', '450}'], '-45.00'],
  ['int', { parse: 'overpunch' }, ['001299I', '12999'], 12_999],
  ['int', { round: 'half_even' }, ['1.5', '2.5', '2.4999999999999999999999'], 2],
  ['int', { round: 'down' }, ['-0.9', '1e-999999999'], 0],
  [
    'timestamptz',
    { parse: 'epoch_s' },
    ['1772359200.123', '1772359200,123', '1.772359200123e9'],
    '2026-03-01T10:00:00.123000Z',
  ],
  ['timestamp', { parse: 'epoch_ns', round: 'down' }, ['-1', '-999', '-1000'], '1969-12-31T23:59:59.999999'],
  [
    'date',
    { parse: 'epoch_ms' },
    ['1772323200000', ' 1772323200000', '1,772,323,200,000', '1.772.323.200.000'],
    '2026-03-01',
  ],
  ['timestamp', { parse: 'excel_serial' }, ['45000.5208333333', '45000,52083333334'], '2023-03-15T12:30:00.000000'],
  ['date', { parse: 'excel_serial' }, ['59'], '1900-02-28'],
  ['date', { parse: 'excel_serial' }, ['61.0'], '1900-03-01'],
  ['date', { parse: 'yyyyDDD' }, ['2024060'], '2024-02-29'],
  ['date', { parse: 'MMM yyyy' }, ['Mar 2026', 'MÄRZ  2026', 'mar. 2026'], '2026-03-01'],
  ['date', { parse: 'dd/MM/yyyy' }, ['03/04/2026', '3/4/2026'], '2026-04-03'],
  ['timestamp', { round: 'half_up' }, ['2026-12-31 23:59:59.9999995'], '2027-01-01T00:00:00.000000'],
  [
    'timestamp',
    { parse: 'yyyyMMddHHmmssSSSSSSS', round: 'half_even' },
    ['202603011000001234565'],
    '2026-03-01T10:00:00.123456',
  ],
  [
    'timestamptz',
    {},
    ['2026-12-01 08:15:02 PST', 'Tue Dec 1 08:15:02 PST 2026', '2026-12-01 20:15:02 AMT', '2026-12-01 8:15:02 AM pst'],
    '2026-12-01T16:15:02.000000Z',
  ],
  [
    'timestamptz',
    { parse: 'HH:mm z d.M.yyyy' },
    ['08:15 PST 1.12.2026', '17:15 +01:00 1.12.2026', '16:15 UTC 1.12.2026'],
    '2026-12-01T16:15:00.000000Z',
  ],
  ['int', { nulls: ['-999'], ...SIGNS }, ['-999', ' -999 ', ''], null],
  ['int', { map: { 1: '7', NA: '7', '': '7' }, scale: 2 }, ['1', ' 1', 'NA', '', '700'], 7],
  ['string', { map: { a: 'ü', b: null } }, ['a', 'ü'], 'ü'],
  ['string', { map: { a: 'ü', b: null, c: '' } }, ['b', 'c', ''], null],
])('%s with %j reads %j', (type, spelling, texts, value) => {
  expect(read(type, spelling, texts)).toEqual(texts.map(() => value));
});

test.each([
  [MONEY, {}, '$5', 'strip: ["$"]'],
  [MONEY, SIGNS, '£5', 'strip: ["£"]'],
  [MONEY, {}, '5%', 'scale: 2'],
  [MONEY, {}, '5.00 CR', 'negative: ["CR"]'],
  [MONEY, {}, '0045}', 'parse: overpunch'],
  [MONEY, {}, '1.2345', 'round'],
  [MONEY, {}, '-', 'nulls'],
  [MONEY, SIGNS, '-5 CR', 'two signs'],
  [MONEY, SIGNS, '$$5', 'currency sign'],
  [MONEY, SIGNS, '5$5', 'not a number'],
  [MONEY, SIGNS, '$', 'not a number'],
  [MONEY, { round: 'half_up' }, '9999999999.995', 'precision'],
  ['int', { parse: 'overpunch' }, '1EA', 'not a number'],
  ['int', { scale: 2 }, '150', 'round'],
  ['boolean', {}, 'X', 'map'],
  ['date', {}, '45000', 'excel_serial'],
  ['date', {}, '12012026', 'parse'],
  ['date', { parse: 'MMddyyyy' }, '1312027', 'parse'],
  ['date', { parse: 'yyyyDDD' }, '2026366', 'not a day'],
  ['date', { parse: 'yyMMdd' }, '260301', 'two_digit_years_from'],
  ['date', { parse: 'epoch_s' }, '1772359200', 'timestamp'],
  ['date', { parse: 'excel_serial' }, '60', 'no real day 60'],
  ['date', { parse: 'excel_serial' }, '45.000', 'not a plain number'],
  ['timestamptz', { parse: 'epoch_s' }, '1772359200123', 'epoch_ms'],
  ['timestamptz', { parse: 'epoch_ns' }, '1772359200123456789', 'round'],
  ['timestamptz', {}, '2026-03-01T10:00:00.1234567Z', 'round'],
  ['timestamptz', {}, '2026-03-01 10:00:00 EST', 'format.zones'],
])('%s with %j refuses %s, and names the setting', (type, spelling, text, setting) => {
  expect(read(type, spelling, [text])).toEqual([expect.stringContaining(setting)]);
});

test('an epoch is an instant, and a serial or a pattern is a local time', () => {
  const inTokyo = (parse, text) => read('timestamptz', { parse }, [text, ` ${text}`], { timezone: 'Asia/Tokyo' });
  expect(inTokyo('epoch_s', '0')).toEqual(Array(2).fill('1970-01-01T00:00:00.000000Z'));
  expect(inTokyo('excel_serial', '25569')).toEqual(Array(2).fill('1969-12-31T15:00:00.000000Z'));
  expect(inTokyo('yyyy', '1970')).toEqual(Array(2).fill('1969-12-31T15:00:00.000000Z'));
});

describe('whole files', () => {
  const contract = contractOf({
    amount: { type: MONEY, scale: 2, nulls: [-1] },
    at: { type: 'timestamptz', parse: 'epoch_ms' },
    due: { type: 'date', parse: 'MMddyyyy' },
    state: { type: 'string', map: { 1: 'open' } },
    paid: { type: 'decimal(4,1)', round: 'half_even' },
  });
  const names = contract.columns.map(({ name }) => name);
  const rows = [
    [12_999, 1_772_359_200_123, 1_312_027, 1, 0.25],
    [-1, 0, 12_012_026, 2, 0.35],
  ];
  const columnData = names.map((name, at) => ({
    name,
    type: at === 4 ? 'DOUBLE' : 'INT64',
    data: rows.map((row) => (at === 4 ? row[at] : BigInt(row[at]))),
  }));

  test.each([
    ['csv', () => [names, ...rows].join('\n').replace('1312027', '01312027')],
    ['json', () => JSON.stringify(rows.map((row) => Object.fromEntries(row.map((value, at) => [names[at], value]))))],
    ['xlsx', () => xlsxOf([names, ...rows])],
    ['parquet', () => Buffer.from(parquetWriteBuffer({ columnData }))],
  ])('%s gives the same values', async (_, file) => {
    expect((await run(await file(), contract)).rows).toEqual([
      ['129.99', '2026-03-01T10:00:00.123000Z', '2027-01-31', 'open', '0.2'],
      [null, '1970-01-01T00:00:00.000000Z', '2026-12-01', '2', '0.4'],
    ]);
  });

  test("a column's nulls replace the format's", async () => {
    const columns = { a: 'string', b: { type: 'string', nulls: [] }, c: { type: 'string', nulls: ['-'] } };
    const { rows } = await run('a,b,c\nNA,NA,NA\n-,-,-\n', contractOf(columns, { format: { nulls: ['NA'] } }));
    expect(rows).toEqual([
      [null, 'NA', 'NA'],
      ['-', '-', null],
    ]);
  });

  test("JSON's bare NaN and Infinity are words", async () => {
    const columns = { x: 'double', n: { type: 'int', nulls: ['NaN', '-Infinity'] }, j: 'json' };
    const file =
      '{"x": NaN, "n": NaN, "j": [NaN, "NaN \\" Infinity"]}\n{"x": -Infinity, "n": -Infinity, "j": {"a": -Infinity}}\n';
    expect((await run(file, contractOf(columns))).rows).toEqual([
      ['NaN', null, '["NaN","NaN \\" Infinity"]'],
      ['-Infinity', null, '{"a":"-Infinity"}'],
    ]);
    const refused = await run('[{"n": Infinity}]', contractOf({ n: 'int' }));
    expect(refused.problems[0].message).toContain('nulls');
  });

  test("a map's keys are only words, and its values are checked", () => {
    const { columns } = contractOf({ a: { type: 'string', map: { unique: 1, scale: null } } });
    expect(columns[0].map).toEqual({ unique: '1', scale: null });
    expect(() => checkLiterals(contractOf({ a: { type: 'int', map: { x: 'y' } } }), 'c.yml')).toThrow('map has "y"');
  });
});

test.each([
  [{ type: 'string', strip: ['$'] }, 'does not fit'],
  [{ type: 'double', round: 'down' }, 'does not fit'],
  [{ type: 'long', parse: 'epoch_s' }, 'does not fit'],
  [{ type: 'timestamp', parse: 'yyyy HH z' }, 'timestamptz'],
  [{ type: 'int', strip: [','] }, 'part of the number'],
  [{ type: 'int', strip: ['CR'], negative: ['CR'] }, 'both'],
  [{ type: 'date', parse: 'epoch' }, 'epoch_ms'],
  [{ type: 'date', parse: 'YYYY-MM-dd' }, 'Write yyyy'],
  [{ type: 'date', parse: 'yyyy-MM-DD' }, 'Write dd'],
  [{ type: 'date', parse: 'yyyy-mm-dd' }, 'The month is MM'],
  [{ type: 'date', parse: 'Mdyyyy' }, 'two ways'],
  [{ type: 'timestamp', parse: 'yyyy hh:mm' }, 'write HH'],
])('a contract with %j is refused', (column, message) => {
  expect(() => contractOf({ a: column })).toThrow(message);
});

describe('properties', () => {
  const digits = (maxLength) => fc.string({ unit: fc.constantFrom(...'0055123456789'), minLength: 1, maxLength });

  test('scale and round agree with DuckDB', async () => {
    const texts = fc.sample(fc.tuple(fc.constantFrom('', '-'), digits(9), digits(5)), { ...SEEDED, numRuns: 1500 });
    const numbers = texts.map(([sign, whole, fraction]) => `${sign}${whole}.${fraction}`);
    // DuckDB's round_even goes through a double, so the tie is found from the remainder.
    const sql = `SELECT trunc(n, 2)::VARCHAR, round(n, 2)::VARCHAR,
        (CASE WHEN abs(n) % 0.02 = 0.005 THEN trunc(n, 2) ELSE round(n, 2) END)::VARCHAR
      FROM (SELECT unnest(['${numbers.join("','")}'])::DECIMAL(20,5) * 0.1 AS n)`;
    const database = await DuckDBInstance.create(':memory:');
    const expected = (await (await database.connect()).runAndReadAll(sql)).getRowsJS();
    database.closeSync();
    ['down', 'half_up', 'half_even'].forEach((round, at) => {
      for (const type of [MONEY, 'decimal(30,2)']) {
        expect(read(type, { scale: 1, round }, numbers)).toEqual(expected.map((row) => row[at]));
      }
    });
  });

  test('what date-fns writes by a pattern is read back', () => {
    const pattern = fc.constantFrom(
      'yyyyMMddHHmmssSSS',
      "EEEE, MMMM d, yyyy 'at' h:mm:ss.SSS a",
      "d.M.yyyy H'h'mm''ss,SSS",
      'ssmmHHSSS DDD/yyyy',
      'EEE ddMMMyyyy:hh.mm.ss.SSSSSSa',
    );
    const date = fc.date({ min: new Date('1000-01-02'), max: new Date('9999-12-30'), noInvalidDate: true });
    const property = fc.property(pattern, date, (parse, at) => {
      const [text, iso] = [parse, "yyyy-MM-dd'T'HH:mm:ss.SSS'000'"].map((form) =>
        formatDate(at, form, { useAdditionalDayOfYearTokens: true }),
      );
      expect(read('timestamp', { parse }, [text])).toEqual([iso]);
    });
    fc.assert(property, SEEDED);
  });

  test('an epoch gives what its ISO 8601 spelling gives', () => {
    const round = fc.constantFrom('down', 'half_up', 'half_even');
    const nanos = fc.oneof(fc.constantFrom(500, 1500, 999_500), fc.nat(999_999));
    const property = fc.property(fc.integer({ min: -9e12, max: 9e12 }), nanos, round, (millis, extra, round) => {
      const iso = new Date(millis).toISOString().replace('Z', `${String(extra).padStart(6, '0')}Z`);
      const count = String(BigInt(millis) * 1_000_000n + BigInt(extra));
      expect(read('timestamptz', { parse: 'epoch_ns', round }, [count])).toEqual(read('timestamptz', { round }, [iso]));
    });
    fc.assert(property, SEEDED);
  });

  test("a serial that Excel's arithmetic makes is read back to the millisecond", () => {
    const property = fc.property(fc.integer({ min: -2e12, max: 9e12 }), (millis) => {
      const [value] = parseColumn('timestamp', [String(millis / 86_400_000 + 25_569)], {
        spelling: { parse: 'excel_serial' },
      });
      expect(value).toBe(BigInt(millis) * 1000n);
    });
    fc.assert(property, SEEDED);
  });

  const mutated = (seeds) =>
    fc
      .tuple(
        fc.constantFrom(...seeds),
        fc.array(fc.tuple(fc.nat(24), fc.nat(1), fc.constantFrom(...'0159.,-+() $€CRe{}J', '')), { maxLength: 3 }),
      )
      .map(([seed, edits]) =>
        edits.reduce(
          (text, [at, cut, put]) =>
            text.slice(0, at % (text.length + 1)) + put + text.slice((at % (text.length + 1)) + cut),
          seed,
        ),
      );
  const AMOUNTS = ['$1,204.50', '($7.00)', '12.50 CR', '-US$ 3', '€-1.234,5', '2.995%', '001299I', '45}', '1e2 USD'];
  const COUNTS = ['1772359200123', '-86400000', '1772323200.5', '45000.5', '1772359200123456500'];

  test.each([
    ...[MONEY, 'decimal(30,3)', 'int', 'double', 'float'].flatMap((type) => [
      [type, SIGNS, AMOUNTS],
      [type, { ...SIGNS, parse: 'overpunch', scale: 2, round: 'half_even' }, AMOUNTS],
    ]),
    ['timestamptz', { parse: 'epoch_s' }, COUNTS],
    ['timestamp', { parse: 'epoch_ns', round: 'half_up' }, COUNTS],
    ['date', { parse: 'epoch_ms' }, COUNTS],
    ['timestamp', { parse: 'excel_serial' }, COUNTS],
    ['timestamptz', { parse: 'ddMMMyyyy h:mm a z' }, ['01Mar2026 8:15 PM +01:00']],
  ])('damaged values read the same in the kernels and the general parser: %s with %j', (type, spelling, seeds) => {
    const texts = fc.sample(mutated(seeds), { ...SEEDED, numRuns: 800 }).filter((text) => text.trim() !== '');
    for (const format of [{ decimal: '.' }, { decimal: ',' }] as const) {
      const general = texts.map((text) =>
        parseText(parseColumnType(type), text.trim(), createDialect(format), CellKind.Text, spelling),
      );
      expect(general.filter((value) => !(value instanceof Fault)).length).toBeGreaterThan(20);
      const both = parseColumn(type, texts, { spelling, format });
      expect(texts.map((text, row) => [text, both[row]])).toEqual(texts.map((text, row) => [text, general[row]]));
    }
  });

  test('any pattern is refused in words, or reads values without an error', () => {
    const unit = fc.constantFrom(..."yyyy yy MM MMM M dd DDD EEE HH hh a mm ss SSS z X ' ( [ \\ . - é".split(' '), ' ');
    const patterns = fc.sample(fc.string({ unit, maxLength: 6 }), { ...SEEDED, numRuns: 3000 });
    const valid = patterns.filter((pattern) => typeof parseDatePattern(pattern) !== 'string');
    expect(valid.length).toBeGreaterThan(100);
    for (const parse of valid) expect(read('timestamptz', { parse }, ['2026', '03 2026', 'x'])).toHaveLength(3);
  });
});
