// The fixtures were written by fastavro: see test/fixtures/avro/write.py.
import { readFileSync } from 'node:fs';
import { deflateRawSync, gzipSync } from 'node:zlib';
import avro from 'avsc';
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
