// The fast path reads ordinary records. Every file must end as it does when the general parser reads it alone.
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { BadFileError } from '../../shared/core/errors.js';
import { FastPath } from '../../shared/readers/json/fast-path.js';
import { readJson } from '../../shared/readers/json/read-json.js';
import { RecordParser } from '../../shared/readers/json/record-parser.js';
import { chunksOf } from '../support/bytes.js';
import { collectCells, mutantsOf, type CellSettings } from '../support/typed-cells.js';

afterEach(() => vi.restoreAllMocks());

async function outcome(text: string | Buffer, settings: CellSettings, size: number) {
  try {
    return await collectCells((options) => readJson(chunksOf(text, size), options, size), settings);
  } catch (error) {
    if (error instanceof BadFileError) return { ...error, message: error.message };
    throw error;
  }
}

const readFast = FastPath.prototype.read;

/** On small inputs the fast path would pause itself, and here it must see every record. */
function readWithoutPause(...words) {
  return readFast.apply(Object.assign(this, { pause: 0 }), words);
}

/** Gives how many records the kernels spared the general parser. */
async function compare(text: string | Buffer, settings: CellSettings = {}, size = 1 << 20) {
  const parse = vi.spyOn(RecordParser.prototype, 'parse');
  const read = vi.spyOn(FastPath.prototype, 'read').mockImplementation(readWithoutPause);
  const withFastPath = await outcome(text, settings, size);
  const parsed = parse.mock.calls.length;
  read.mockImplementation((from) => from);
  expect(withFastPath, String(text)).toEqual(await outcome(text, settings, size));
  const spared = parse.mock.calls.length - 2 * parsed;
  vi.restoreAllMocks();
  return spared;
}

const LAYOUTS: Record<string, (records: string[]) => string> = {
  lines: (records) => `${records.join('\n')}\n`,
  'blank and CRLF lines': (records) => records.join(' \r\n\r\n'),
  'CR lines': (records) => records.join('\r'),
  array: (records) => `[${records.join(',')}]`,
  'envelope over many lines': (records) => `{"data": [\n${records.join(' ,\n').replaceAll(',"', ',\r\n\t"')}\n]}`,
};

const RECORDS = [
  '{"id":1,"name":"x","price":2,"ok":true,"tags":[]}',
  '{"id":-0,"name":"é \\"q\\" \\u00e9\\ud83d\\ude00\\n","price":-12.50e+3,"ok":false,"tags":[1,{"a":[null,"\\\\"]}]}',
  '{ "ok" : null , "tags" : { "k" : {} } , "name" : "" , "id" : 10 }',
  '{"id":3,"price":0.1E2}',
];

test.each(Object.keys(LAYOUTS))('damaged %s end the same way', async (layout) => {
  const text = Buffer.from(LAYOUTS[layout]([...RECORDS, RECORDS[0]]));
  expect(await compare(text)).toBeGreaterThanOrEqual(3);
  const mutants = mutantsOf(text, 600, { alphabet: '{}[]",:\\ \t\n\r01-+.eEudD8cfntl\0' });
  for (const mutant of mutants.filter((bytes) => !bytes.toString().includes('\ufffd'))) await compare(mutant);
});

test('any keys, values, windows and limits end the same way', async () => {
  const value = fc.oneof(
    fc.json({ maxDepth: 3, stringUnit: 'binary' }),
    fc.constantFrom('"\\ud83d"', '"\\ude00\\ud83d"', '["\\ud83d"]', '{"city":"a"}', 'null'),
  );
  const key = fc.constantFrom('id', 'ID', '\\u0069d', 'a', 'address', 'a long key of more than sixteen bytes', '');
  const record = fc
    .array(fc.tuple(key, value), { maxLength: 3 })
    .map((pairs) => `{${pairs.map(([name, text]) => `"${name}":${text}`).join(',')}}`);
  const settings = fc.record({
    wanted: fc.constantFrom([], ['id', 'a'], ['id', 'address.city'], ['address', 'address.city']),
    limits: fc.constantFrom({}, {}, {}, {}, { maxJsonDepth: 2 }, { maxJsonDepth: 3 }, { maxRecordBytes: 120 }),
  });
  const [records, layouts] = [
    fc.array(record, { maxLength: 60, size: 'max' }),
    fc.constantFrom(...Object.values(LAYOUTS)),
  ];
  let spared = 0;
  const property = fc.asyncProperty(
    records,
    layouts,
    settings,
    fc.constantFrom(50, 300, 1 << 20),
    async (all, layout, chosen, size) => {
      spared += await compare(layout(all), chosen, size);
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 300 });
  expect(spared).toBeGreaterThan(500);
});

test('a long file is read almost wholly by the kernels, across batches and past a bad line', async () => {
  const records = Array.from({ length: 20_000 }, (_, row) => (row === 9000 ? '{"id":' : RECORDS[row % RECORDS.length]));
  expect(await compare(LAYOUTS.lines(records), {}, 300_000)).toBeGreaterThan(19_900);
});
