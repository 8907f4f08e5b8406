// The fixtures were written by fastavro: see test/fixtures/avro/write.py.
import { readFileSync } from 'node:fs';
import { deflateRawSync, gzipSync } from 'node:zlib';
import avro from 'avsc';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { tarArchive, zipArchive } from '../../support/archives.js';
import { sourceOf } from '../../support/bytes.js';
import { mutationsOf } from '../../support/mutate.js';
import { contractOf, run } from '../validation/run.js';

const fixture = (codec) => readFileSync(`test/fixtures/avro/types-${codec}.avro`);
const COLUMNS = {
  id: ['long', '9223372036854775807', '-9223372036854775808'],
  small: ['int', -2147483648],
  ok: ['boolean', true],
  ratio: ['float', 0.1],
  size: ['double', 1.234, 'NaN'],
  note: ['string', 'a "é"\n', null],
  amount: ['decimal(30,3)', '-123456789012345678901234.567'],
  fee: ['decimal(9,2)', '1.25'],
  day: ['date', '2026-03-04'],
  clock: ['string', '01:02:03.000004'],
  at: ['timestamptz', '1969-12-31T23:59:59.999999Z'],
  local: ['timestamp', '2026-03-04T10:00:00.123000'],
  key: ['string', '00000000-0000-0000-0000-000000000001'],
  state: ['string', 'PAID'],
  digest: ['binary', 'ff00'],
  body: ['string', 'text'],
  either: ['string', '7', 'x'],
  tags: ['json', '{"b":9007199254740993,"a":1}', '{}'],
  node: ['json', '{"n":1,"next":{"n":2,"next":null}}', null],
};
const TYPES = contractOf(Object.fromEntries(Object.entries(COLUMNS).map(([name, [type]]) => [name, type])), {
  format: { decimal: ',', date_order: 'mdy', timezone: 'Asia/Tokyo' },
});
const ROWS = [1, -1].map((at) => Object.values(COLUMNS).map((values) => values.at(at)));
const CODECS = ['null', 'deflate', 'snappy', 'zstandard', 'bzip2'];

test.each(CODECS)('every type is read exactly, whatever the dialect, under %s', async (codec) => {
  const { rows, problems } = await run(sourceOf(fixture(codec), { chunkSize: 5 }), TYPES);
  expect([problems, rows]).toEqual([[], ROWS]);
});

test('it is read inside containers', async () => {
  const tar = gzipSync(tarArchive({ 'a.avro': fixture('snappy'), 'a.avsc': '{}' }));
  expect((await run(zipArchive({ 'a.tgz': tar, 'b.avro': fixture('null') }), TYPES)).rows).toEqual([...ROWS, ...ROWS]);
});

test('other codecs, and ORC, are refused by name', async () => {
  expect((await run(fixture('xz'), TYPES)).problems[0].message).toContain('"xz"');
  expect((await run(Buffer.from('ORC\x11\x00\x00'), TYPES)).problems[0].message).toContain('an ORC file');
});

test('a file that is cut anywhere but between two blocks is refused', async () => {
  const file = fixture('deflate');
  for (let end = 1; end < file.length; end += end < file.length - 330 ? 41 : 1) {
    const cut = file.subarray(0, end);
    if (!cut.toString('latin1').endsWith('0123456789abcdef'))
      expect((await run(cut, TYPES)).verdict, `${end}`).toBe('quarantined');
  }
});

test.each(CODECS.slice(0, 4))('a mutated file ends in a verdict, under %s', async (codec) => {
  const file = fixture(codec);
  const verdicts = [];
  for (const mutated of [...mutationsOf(file, 25), ...mutationsOf(file, 60, file.indexOf('0123456789abcdef'))])
    verdicts.push((await run(mutated, TYPES)).verdict);
  expect(verdicts.filter((verdict) => verdict === 'quarantined').length).toBeGreaterThan(40);
});

const long = (value) => avro.Type.forSchema('long').toBuffer(value);
const sized = (bytes) => Buffer.concat([long(Buffer.byteLength(bytes)), Buffer.from(bytes)]);
function fileOf(type, count, data, codec = 'null') {
  const schema = JSON.stringify({ type: 'record', name: 'R', fields: [{ name: 'a-b', type, default: 'wrong' }] });
  const [sync, metadata] = [Buffer.alloc(16), ['avro.schema', schema, 'avro.codec', codec].map(sized)];
  return Buffer.concat([Buffer.from('Obj\x01'), long(2), ...metadata, long(0), sync, long(count), sized(data), sync]);
}
const SMALL = { ...DEFAULT_LIMITS, maxRecordBytes: 10_000, expansionFloorBytes: 10_000, maxExpansion: 50 };

test.each([
  ['a string longer than its block', fileOf('string', 1, long(2 ** 40)), 'bad_avro'],
  ['text that is not UTF-8', fileOf('string', 1, sized(Buffer.of(0xff))), 'bad_avro@1'],
  ['endless records of no bytes', fileOf('null', 2 ** 50, ''), 'bad_avro'],
  ['an endless list of nulls', fileOf({ type: 'array', items: 'null' }, 1, long(2 ** 50)), 'record_too_large@1'],
  ['a record that is its own field', fileOf('R', 1, 'x'), 'json_too_deep@1'],
  ['fewer records than it holds', fileOf('int', 1, '\x02\x02'), 'bad_avro'],
  ['a bomb', fileOf('int', 1e6, deflateRawSync(Buffer.alloc(1e6)), 'deflate'), 'expansion_too_large'],
  ['a snappy block that claims 2 GB', fileOf('int', 1, Buffer.from('ffffffff0700000000', 'hex'), 'snappy'), 'bad_avro'],
])('%s is refused', async (_, file, code) => {
  expect((await run(file, contractOf({ a_b: 'json' }), { limits: SMALL })).codes).toEqual([code]);
});

test.each([
  [{ type: 'long', logicalType: 'timestamp-nanos' }, long(1000), 'timestamptz', '1970-01-01T00:00:00.000001Z'],
  [{ type: 'long', logicalType: 'unheard-of' }, long(-(2 ** 40)), 'long', '-1099511627776'],
  [
    { type: 'bytes', logicalType: 'big-decimal' },
    sized(Buffer.concat([sized('\x7d'), long(2)])),
    'decimal(9,2)',
    '1.25',
  ],
  [{ type: 'array', items: 'int' }, Buffer.concat([-2, 2, 1, 2, 1, 3, 0].map(long)), 'json', '[1,2,3]'],
])('%j', async (type, data, column, value) => {
  expect((await run(fileOf(type, 1, data), contractOf({ a_b: column }))).rows).toEqual([[value]]);
});

test('bytes are never taken for text in hex', async () => {
  const bytes = sized(Buffer.of(0xff));
  expect((await run(fileOf('bytes', 1, bytes), contractOf({ a_b: 'string' }))).codes).toContain('invalid_value@1');
  const list = fileOf({ type: 'array', items: 'bytes' }, 1, Buffer.concat([long(1), bytes, long(0)]));
  expect((await run(list, contractOf({ a_b: 'list<string>' }))).codes).toEqual(['wrong_format@1']);
  expect((await run(list, contractOf({ a_b: 'list<binary>' }))).rows).toEqual([[['ff']]]);
});

test('bytes are known however their field is spelt or reached', async () => {
  const hi = sized('hi');
  const record = (name, field, type = 'bytes') => ({ type: 'record', name, fields: [{ name: field, type }] });
  const read = (type, data, column, rest) => run(fileOf(type, 1, data), contractOf(column, rest));
  const text = (...path) => ({ v: { type: 'string', path: ['a-b', ...path] } });
  expect((await read(record('A', 'x.y'), hi, text('x.y'))).rows).toEqual([['hi']]);
  expect((await read(record('A', 'rawBody'), hi, { a_b: 'struct<raw_body: string>' })).codes).toEqual([
    'wrong_format@1',
  ]);
  const first = Buffer.concat([long(0), hi]);
  expect((await read([record('A', 'x'), record('B', 'y', 'int')], first, text('x'))).rows).toEqual([['hi']]);
  expect((await read(['bytes', 'string'], first, { a_b: 'string' })).codes).toEqual(['wrong_format@1']);
  expect((await read(['bytes', 'string'], first, { a_b: 'json' })).rows).toEqual([['"6869"']]);
  const absent = { other: { type: 'int', may_be_absent: true } };
  expect((await read('bytes', hi, absent, { new_columns: 'add' })).rows).toEqual([[null, 'hi']]);
});

test('a mutated file with rows and nested columns ends in a verdict', async () => {
  const file = readFileSync('test/fixtures/avro/orders.avro');
  const columns = {
    customer: { type: 'struct<city: string>', path: '$.customer' },
    sku: 'string',
    net: 'decimal(9,2)',
    due: 'date',
  };
  const contract = contractOf(columns, { format: { rows: 'lines' }, new_columns: 'ignore' });
  const verdicts = new Set();
  for (const mutated of [file, ...mutationsOf(file, 100, file.length - 120)])
    verdicts.add((await run(mutated, contract)).verdict);
  expect(verdicts).toEqual(new Set(['accepted', 'quarantined']));
});

test('random values of random schemas are read as avsc reads them', async () => {
  const exactLong = avro.types.LongType.__with({
    fromBuffer: (bytes) => bytes.readBigInt64LE(),
    toBuffer: (value) => Buffer.from(BigInt64Array.of(value).buffer),
    isValid: (value) => typeof value === 'bigint',
    fromJSON: BigInt,
    toJSON: Number,
    compare: () => 0,
  });
  let names = 0;
  // Each is a schema, with the values that fit it.
  const { any } = fc.letrec((tie) => ({
    any: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(
        ['boolean', fc.boolean()],
        ['int', fc.integer()],
        ['long', fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })],
        ['string', fc.string({ unit: 'grapheme' })],
        ['bytes', fc.uint8Array().map((bytes) => Buffer.from(bytes))],
      ),
      tie('any').map(([items, values]) => [{ type: 'array', items }, fc.array(values, { maxLength: 3 })]),
      tie('any').map(([type, values]) => [
        { type: 'map', values: type },
        fc.dictionary(fc.constantFrom('a', 'é"', ''), values, { maxKeys: 3, noNullPrototype: true }),
      ]),
      fc.tuple(tie('any'), tie('any')).map(([[a, ofA], [b, ofB]]) => [
        {
          type: 'record',
          name: `R${names++}`,
          fields: [
            { name: 'a', type: a },
            { name: 'b', type: ['null', b] },
          ],
        },
        fc.record({ a: ofA, b: fc.option(ofB) }),
      ]),
    ),
  }));
  const jsonOf = (value) => {
    if (typeof value === 'bigint') return `${value}`;
    if (Buffer.isBuffer(value)) return `"${value.toString('hex')}"`;
    if (Array.isArray(value)) return `[${value.map(jsonOf)}]`;
    if (value === null || typeof value !== 'object') return JSON.stringify(value);
    return `{${Object.entries(value).map(([key, inner]) => `${JSON.stringify(key)}:${jsonOf(inner)}`)}}`;
  };
  const contract = contractOf({ a_b: 'json' });
  const cases = any.chain(([items, values]) =>
    fc.tuple(fc.constant({ type: 'array', items }), fc.array(values, { minLength: 1, maxLength: 4 })),
  );
  const property = fc.asyncProperty(cases, async ([schema, values]) => {
    const type = avro.Type.forSchema(schema, { registry: { long: exactLong } });
    const data = type.toBuffer(values);
    expect((await run(fileOf(schema, 1, data), contract)).rows).toEqual([[jsonOf(type.fromBuffer(data))]]);
  });
  await fc.assert(property, { seed: 16, numRuns: 100 });
});
