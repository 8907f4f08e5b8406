import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseColumnType } from '../../../shared/core/column-type.js';
import { formatDate, formatDecimal, formatTimestamp } from '../../../shared/core/value-text.js';
import { CellKind } from '../../../shared/readers/records.js';
import { TimeZone } from '../../../shared/core/time-zone.js';
import { Fault } from '../../../shared/validation/values/cells.js';
import { createDialect } from '../../../shared/validation/values/dialect.js';
import { parseText } from '../../../shared/validation/values/parse-text.js';
import { parseColumn } from './run.js';

const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 7, numRuns, unbiased: true });
const POINT = { format: { decimal: '.' } };
const digits = (most) =>
  fc.string({ unit: fc.constantFrom(...'00123456789'), minLength: 1, maxLength: most, size: 'max' });
const decimals = (whole, fraction) =>
  fc.tuple(fc.constantFrom('', '-'), digits(whole), digits(fraction)).map(([sign, a, b]) => `${sign}${a}.${b}`);
const MICROSECONDS = fc.bigInt(-62135596800000000n, 253402300799999999n);

test.each([
  [5, 2],
  [18, 0],
  [18, 9],
  [19, 4],
  [38, 0],
  [38, 18],
  [38, 38],
])('decimal(%i,%i) agrees with BigInt, however it is grouped', (precision, scale) => {
  const sized = fc
    .integer({ min: 0, max: precision + 1 })
    .chain((n) => fc.bigInt(-(10n ** BigInt(n)), 10n ** BigInt(n)));
  const limit = 10n ** BigInt(precision);
  const values = [...sample(sized, 500), limit, -limit, limit - 1n, 1n - limit];
  const expected = values.map((value) => (value < limit && value > -limit ? value : expect.any(Fault)));
  for (const [decimal, group] of [
    ['.', ''],
    [',', ''],
    ['.', ','],
    [',', '.'],
    [',', '\u202f'],
  ]) {
    const texts = values.map((value) => {
      const [whole, fraction] = formatDecimal(value, scale).split('.');
      return whole.replace(/\B(?=(\d{3})+$)/g, group) + (fraction ? decimal + fraction : '');
    });
    expect(parseColumn(`decimal(${precision},${scale})`, texts, { format: { decimal } })).toEqual(expected);
  }
});

test('long agrees with BigInt', () => {
  const values = sample(
    fc.integer({ min: 1, max: 64 }).chain((n) => fc.bigInt(-(2n ** BigInt(n)), 2n ** BigInt(n))),
    2000,
  );
  const expected = values.map((value) => (BigInt.asIntN(64, value) === value ? value : expect.any(Fault)));
  expect(parseColumn('long', values.map(String))).toEqual(expected);
});

test('double agrees with Number, on ties too', () => {
  const ties = fc.bigInt(2n ** 52n, 2n ** 53n).chain((n) => fc.constantFrom(`${n}.5`, `${2n * n + 1n}`, `${n}.501`));
  const texts = sample(
    fc.oneof(decimals(4, 18), decimals(17, 4), ties, fc.double({ noNaN: true }).map(String)),
    10_000,
  );
  expect(parseColumn('double', texts, POINT)).toEqual(texts.map(Number));
});

test('double agrees with Number at every scale, just beside the middle of two doubles too', () => {
  const scaled = fc.tuple(digits(19), fc.integer({ min: -99, max: 99 })).map(([whole, power]) => `${whole}e${power}`);
  // The middle of two doubles, (2m + 1) / 2^shift, cut to 19 digits or rounded up to them.
  const nearTies = fc
    .tuple(fc.bigInt(2n ** 52n, 2n ** 53n - 1n), fc.bigInt(-200n, 300n), fc.bigInt(0n, 1n))
    .map(([mantissa, shift, up]) => {
      const exact = String((2n * mantissa + 1n) * (shift > 0n ? 5n ** shift : 2n ** -shift));
      const kept = exact.slice(0, 19);
      return `${BigInt(kept) + up}e${exact.length - kept.length - Math.max(0, Number(shift))}`;
    });
  const texts = sample(
    fc.oneof(
      scaled,
      nearTies,
      digits(17).map((end) => `0.${'0'.repeat(40)}${end}`),
    ),
    30_000,
  );
  expect(parseColumn('double', texts, POINT)).toEqual(texts.map(Number));
});

test('a json column takes a text exactly when JSON.parse does', () => {
  const edit = fc.tuple(fc.nat(), fc.nat(1), fc.constantFrom('', ...'{}[]",:\\ \n0-.eu'));
  const texts = sample(
    fc.tuple(fc.json({ maxDepth: 3, stringUnit: 'binary-ascii' }), fc.option(edit, { nil: undefined })),
    5000,
  ).map(([text, [at, cut, added] = [0, 0, '']]) => {
    const document = `[${text}]`;
    return document.slice(0, at % document.length) + added + document.slice((at % document.length) + cut);
  });
  const general = texts.map((text) => parseText({ kind: 'json' }, text, createDialect({}), CellKind.Text));
  expect(general.filter((value) => value instanceof Fault).length).toBeGreaterThan(1000);
  expect(parseColumn('json', texts, { format: { nulls: [] } })).toEqual(general);
});

test('float agrees with DuckDB, beside the ties that rounding twice gets wrong', async () => {
  const nearTies = fc
    .tuple(
      fc.integer({ min: 2 ** 23, max: 2 ** 24 - 1 }),
      fc.integer({ min: 1, max: 30 }),
      fc.integer({ min: 15, max: 30 }),
    )
    .map(([mantissa, shift, length]) => ((mantissa + 0.5) / 2 ** shift).toPrecision(length));
  const texts = sample(fc.oneof(nearTies, decimals(6, 8)), 2000);
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false', threads: '1' });
  const connection = await instance.connect();
  const result = await connection.runAndReadAll(`SELECT unnest(string_split($1, ' '))::FLOAT`, [texts.join(' ')]);
  connection.closeSync();
  instance.closeSync();
  const expected = result.getRows().flat();
  expect(expected).not.toEqual(texts.map((text) => Math.fround(Number(text))));
  expect(parseColumn('float', texts, POINT)).toEqual(expected);
});

test('dates and timestamps agree with Date in the years 1 to 9999', () => {
  const days = sample(fc.integer({ min: -719162, max: 2932896 }), 2000);
  expect(parseColumn('date', days.map(formatDate))).toEqual(days);
  const instants = sample(MICROSECONDS, 2000);
  expect(parseColumn('timestamp', instants.map(formatTimestamp))).toEqual(instants);
  const shifted = instants.map((instant) => `${formatTimestamp(instant)}-03:30`);
  expect(parseColumn('timestamptz', shifted)).toEqual(instants.map((instant) => instant + 12_600_000_000n));
});

test.each([
  ['Europe/Berlin', '2025-03-30'],
  ['America/New_York', '2025-11-02'],
  ['America/Sao_Paulo', '2018-02-18'],
  ['Australia/Lord_Howe', '2025-04-06'],
  ['Pacific/Apia', '2011-12-30'],
  ['Africa/Monrovia', '1972-01-07'],
])('%s gives the first instant at which Intl shows each local time around %s', (timeZone, day) => {
  const formatter = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
  const zone = new TimeZone(timeZone);
  const firstShown = new Map();
  for (let step = -200; step < 200; step++) {
    const instant = Date.parse(day) / 1000 + step * 900;
    const local = Date.parse(`${formatter.format(instant * 1000)}Z`) / 1000;
    if (!firstShown.has(local)) firstShown.set(local, instant);
  }
  expect([...firstShown.keys()].map((local) => local - zone.offsetOf(local))).toEqual([...firstShown.values()]);
});

const GROUPED = fc
  .tuple(fc.oneof(digits(5), decimals(9, 3), decimals(18, 2)), fc.constantFrom('en', 'de'))
  .map(([text, locale]) => FORMATS[locale].format(text));
const FORMATS = { en: new Intl.NumberFormat('en'), de: new Intl.NumberFormat('de') };
const EXPONENTS = fc
  .tuple(fc.oneof(decimals(2, 3), decimals(1, 17), digits(3)), fc.integer({ min: -40, max: 40 }))
  .map(([mantissa, exponent]) => `${mantissa}e${exponent}`);
const NUMBERS = fc.oneof(decimals(4, 4), decimals(20, 20), digits(11), digits(20), GROUPED, EXPONENTS);
const TIMES = fc
  .tuple(
    MICROSECONDS,
    fc.constantFrom(10, 10, 16, 19, 21, 26),
    fc.constantFrom('', '', '', '000', 'Z', '+01', '-0530', '+05:45', ' AM', ' PM'),
  )
  .map(([instant, length, zone]) => formatTimestamp(instant).slice(0, length) + zone)
  .chain((iso) =>
    fc.constantFrom('$&', '$3/$2/$1', '$2/$3/$1', '$3.$2.$1').map((to) => iso.replace(/(\d+)-(\d+)-(\d+)/, to)),
  );
const UNPADDED = TIMES.map((text) => text.replace(/(^|[/.T])0(?=\d[/.:])/g, '$1'));
const WORDS = fc.constantFrom('true', 'FALSE', 'Yes', 'n', '0', '1');

function mutated(texts) {
  const edit = fc.tuple(fc.nat(40), fc.nat(1), fc.constantFrom('', ...'0139.,-+/:TZe(é'));
  const apply = (text, [at, cut, added]) =>
    text.slice(0, at % (text.length + 1)) + added + text.slice((at % (text.length + 1)) + cut);
  return fc.tuple(texts, fc.array(edit, { maxLength: 2 })).map(([text, edits]) => edits.reduce(apply, text) || '0');
}

test.each([
  [['int', 'long', 'decimal(9,3)', 'decimal(38,10)', 'float', 'double'], NUMBERS],
  [['date', 'timestamp', 'timestamptz'], fc.oneof(TIMES, UNPADDED)],
  [['boolean'], WORDS],
])('the fast and the general parser agree on damaged values: %j', (types, arbitrary) => {
  const texts = sample(mutated(arbitrary), 1500);
  const uncertain = { decimal: { choice: '.', certain: false }, dateOrder: { choice: 'dmy', certain: false } };
  const dialects = [
    () => createDialect({ decimal: '.', dateOrder: 'dmy' }),
    () => createDialect({ decimal: ',', dateOrder: 'mdy', timezone: 'Asia/Kolkata' }),
    () => createDialect({}, uncertain),
  ];
  for (const name of types) {
    for (const dialectOf of dialects) {
      const dialect = dialectOf();
      const general = texts.map((text) => parseText(parseColumnType(name), text, dialect, CellKind.Text));
      expect(parseColumn(name, texts, { dialect: dialectOf() })).toEqual(general);
    }
    for (const text of texts.slice(0, 300)) {
      const [fast, general] = [createDialect({}), createDialect({})];
      parseColumn(name, [text], { dialect: fast });
      parseText(parseColumnType(name), text, general, CellKind.Text);
      const learnt = ({ decimal, dateOrder }) => JSON.stringify([decimal.conclude(), dateOrder.conclude()]);
      expect(learnt(fast), text).toBe(learnt(general));
    }
  }
});
