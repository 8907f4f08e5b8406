import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { describe, expect, it } from 'vitest';
import { formatColumnType, parseColumnType } from '../../../shared/core/column-type.js';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { contractOf, run } from './run.js';

const jsonl = (...values) => values.map((value) => `{"v":${value}}\n`).join('');
const check = (column, values, rest = {}, options = {}) =>
  run(jsonl(...values), contractOf({ v: column }, rest), options);
const valuesOf = async (result) => (await result).rows?.map(([value]) => value) ?? (await result).problems;

describe('a contract', () => {
  it('spells a nested type in one way, whatever its spacing', () => {
    const type = parseColumnType(' struct < a:list<decimal( 9,2 )> ,`b ``c`: map<int,binary> renamed_from b>');
    expect(formatColumnType(type)).toBe('struct<a: list<decimal(9,2)>, `b ``c`: map<int, binary>>');
  });

  it.each([
    ['list<text>', /"text" is not a type/],
    ['list<int', /">" must come at the end/],
    ['struct<>', /a field's name must come/],
    ['struct<a: int, A: int>', /names "a" twice/],
    ['map<double, int>', /key of a map cannot be a double/],
    ['array<int>', /"list<T>"/],
    [`${'list<'.repeat(33)}int${'>'.repeat(33)}`, /more than 32 levels/],
    [{ type: 'list<int>', min: '1' }, /min does not fit "v"/],
    [{ type: 'list<string>', pattern: 'a' }, /pattern does not fit/],
    [{ type: 'list<int>', unique: true }, /unique does not fit/],
    [{ type: 'list<int>', scale: 2 }, /scale does not fit/],
    [{ type: 'list<int>', parse: 'epoch_s' }, /epoch_s" does not fit/],
    [{ type: 'string', parse: 'base64' }, /base64" does not fit/],
    [{ type: 'binary', one_of: ['ff'] }, /one_of does not fit/],
  ])('refuses %j', (v, message) => expect(() => contractOf({ v })).toThrow(message));

  it.each([
    ['list<int>', { mode: 'upsert', key: ['v'] }],
    ['struct<a: int>', { mode: 'upsert', key: ['id'], order_by: 'v' }],
    ['map<string, int>', { partition_by: ['v'] }],
    ['binary', { partition_by: ['bucket(4, v)'] }],
  ])('refuses %s in %j', (v, write) =>
    expect(() => contractOf({ id: 'int', v }, { write })).toThrow(/does not fit "v"/),
  );
});

describe('a leaf', () => {
  it('is exact, and follows the dialect only where it is text', async () => {
    const type = 'struct<n: long, net: list<decimal(22,3)>, day: date, ok: boolean, doc: list<json>>';
    const value =
      '{"n":9007199254740993,"net":[1.234,"1.234",1234567890123456789.001,"NA",""],"day":"02/01/2026","ok":"yes","doc":["a",{"b":1.0}]}';
    expect(await valuesOf(check(type, [value], { format: { decimal: ',', date_order: 'dmy' } }))).toEqual([
      {
        n: '9007199254740993',
        net: ['1.234', '1234.000', '1234567890123456789.001', null, null],
        day: '2026-01-02',
        ok: true,
        doc: ['"a"', '{"b":1.0}'],
      },
    ]);
  });

  it("takes those of the column's settings that fit its type", async () => {
    const column = {
      type: 'struct<at: timestamptz, n: int, s: string>',
      parse: 'epoch_ms',
      round: 'down',
      nulls: ['-'],
    };
    expect(await valuesOf(check(column, ['{"at":1500,"n":2.9,"s":"-"}', '"-"']))).toEqual([
      { at: '1970-01-01T00:00:01.500000Z', n: 2, s: null },
      null,
    ]);
  });
});

it.each([
  ['list<struct<net: int>>', '[{"net":1},{"net":1.5}]', /^"1.5" in v\[1\].net /],
  ['map<string, list<date>>', '{"a":[],"b c":[null,"soon"]}', /^"soon" in v\["b c"\]\[1\] /],
  ['struct<a: list<int>>', '{"a":{"b":1}}', /in v.a is not a list/],
  ['struct<a: int>', '[1]', /in v is not an object/],
  ['struct<a: int>', '{"a":[1]}', /in v.a is a nested object or array/],
  ['struct<a: int>', '{"a":1,"a":2}', /^"a" in v comes twice/],
  ['map<string, int>', '{"a":1,"\\u0061":2}', /^"a" in v comes twice/],
  ['map<int, int>', `{${Array.from({ length: 30 }, (_, at) => `"${at}":1`)},"07":2}`, /^"07" in v comes twice/],
  ['map<int, int>', '{"NULL":1}', /a key that means null/],
  ['list<string>', '["\\ud800"]', /in v\[0\] has half of a surrogate pair/],
  ['list<int>', '"[1,]"', /not valid JSON: expected something after the comma at character 4/],
  ['list<binary>', '["abc"]', /in v\[0\] is not bytes in hex/],
])('%s rejects the row with %s', async (type, value, message) => {
  const { rows, rejects, problems } = await check(type, ['null', value, 'null'], {
    checks: { max_rejected_share: 0.5 },
  });
  expect(problems).toMatchObject([{ line: 2, column: 'v', message: expect.stringMatching(message) }]);
  expect([rows.length, rejects[0].values.v]).toEqual([2, value.replace(/^"|"$/g, '')]);
});

describe('a key that a struct lacks', () => {
  const TYPE = 'list<struct<id: int, unit_price: int>>';
  const VALUES = ['[{"UnitPrice":1}]', '[{"_id":"x","id":2},{"Colour":{"r":1}}]'];

  it('quarantines the file', async () => {
    expect((await check(TYPE, VALUES)).problems).toMatchObject([
      {
        code: 'unknown_column',
        line: 2,
        column: 'v.element._id',
        message: expect.stringContaining('nearest name there is id'),
      },
      { code: 'unknown_column', line: 2, column: 'v.element.Colour' },
    ]);
  });

  it('is ignored', async () => {
    const { rows, report } = await check(TYPE, VALUES, { new_columns: 'ignore' });
    expect(rows[1][0]).toEqual([
      { id: 2, unit_price: null },
      { id: null, unit_price: null },
    ]);
    expect(report.warnings.map(({ code }) => code)).toEqual(['column_ignored', 'column_ignored']);
  });

  it('is added, also when rows have already been written', async () => {
    const { rows } = await check(TYPE, [...new Array(20_000).fill(VALUES[0]), VALUES[1]], { new_columns: 'add' });
    expect([rows[0][0], rows.at(-1)[0]]).toEqual([
      [{ id: null, unit_price: 1, id_2: null, colour: null }],
      [
        { id: 2, unit_price: null, id_2: 'x', colour: null },
        { id: null, unit_price: null, id_2: null, colour: '{"r":1}' },
      ],
    ]);
  });
});

it('reads JSON in a CSV cell', async () => {
  const text = 'id,v\n1," {""a"": [1, 2], """": []} "\n2,\n3,NULL\n4,{}\n';
  const { rows } = await run(text, contractOf({ id: 'int', v: 'map<string, list<int>>' }));
  expect(rows.map(([, value]) => value)).toEqual([{ a: [1, 2], '': [] }, null, null, {}]);
});

it('refuses JSON in a cell that is too deep, and lists that would fill the memory', async () => {
  const deep = await run(`id,v\n1,${'['.repeat(100_000)}\n`, contractOf({ id: 'int', v: 'list<json>' }));
  expect(deep.codes).toEqual(['json_too_deep@2']);
  const wide = `list<struct<${Array.from({ length: 50 }, (_, at) => `f${at}: int`)}>>`;
  const limits = { ...DEFAULT_LIMITS, maxRecordBytes: 1000 };
  expect((await check(wide, [`[${new Array(100).fill('{}')}]`], {}, { limits })).codes).toEqual(['record_too_large@1']);
});

it('says what to do about a * in a path', async () => {
  const { problems } = await check({ type: 'string', path: 'v.*.sku' }, ['[{"sku":"a"}]']);
  expect(problems[0].message).toMatch(/A path has no \*.*format\.rows/);
});

describe('binary', () => {
  it('is hex or base64, and unique by its bytes', async () => {
    const hex = ['"FF00"', '"0xff00ff"', '"\\\\x00"', '"NULL"'];
    expect(await valuesOf(check({ type: 'binary', unique: true }, hex))).toEqual(['ff00', 'ff00ff', '00', null]);
    expect((await check({ type: 'binary', unique: true }, ['"ab"', '"AB"'])).codes).toEqual(['unique@2']);
    const base64 = { type: 'binary', parse: 'base64' };
    expect(await valuesOf(check(base64, ['"/wD+"', '"_wA"', '"AA=="']))).toEqual(['ff00fe', 'ff00', '00']);
    expect((await check(base64, ['"a b!"'])).codes).toEqual(['invalid_value@1']);
  });
});

it("takes a Parquet file's typed leaves and bytes as they are, whatever the contract says of text", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-nested-'));
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false', threads: '1' });
  const terms = `{"at": TIMESTAMP '2026-01-02 03:04:05', net: MAP {1.500: 2.500}} AS v, '\\xFF\\x00'::BLOB AS b,
    [{raw: 'hi'::BLOB, text: 'hi'::BLOB}] AS l, MAP {'k': '\\xFE'::BLOB} AS m`;
  await (await instance.connect()).run(`COPY (SELECT ${terms}) TO '${folder}/a.parquet'`);
  instance.closeSync();
  const bytes = readFileSync(`${folder}/a.parquet`);
  rmSync(folder, { recursive: true });
  const columns = {
    v: { type: 'struct<at: timestamp, net: map<decimal(9,3), decimal(9,3)>>', parse: 'epoch_s' },
    b: { type: 'binary', parse: 'base64' },
    l: { type: 'list<struct<raw: binary, text: string>>', parse: 'base64' },
    k: { type: 'binary', path: 'm.k' },
  };
  expect((await run(bytes, contractOf(columns, { format: { decimal: ',' } }))).rows).toEqual([
    [{ at: '2026-01-02T03:04:05.000000', net: { '1.500': '2.500' } }, 'ff00', [{ raw: '6869', text: 'hi' }], 'fe'],
  ]);
  const { problems } = await run(bytes, contractOf({ ...columns, b: 'string' }));
  expect(problems[0].message).toMatch(/give it the type binary/);
});

describe('a refusal names only what a nested column can have', () => {
  it.each([
    ['boolean', '"maybe"'],
    ['int', '"many"'],
    ['int', '"1x2"'],
    ['double', '"5%"'],
    ['date', '"soon"', 'epoch_s'],
    ['date', '"soon"', 'MMddyyyy'],
  ])('%s %s', async (type, value, parse = undefined) => {
    expect((await check({ type, parse }, [value])).problems[0].message).toMatch(/map|scale/);
    const { problems } = await check({ type: `list<${type}>`, parse }, [`[${value}]`]);
    expect(problems[0].message).toContain(' in v[0] ');
    expect(problems[0].message).not.toMatch(/map|scale/);
  });

  it('a lone word is no list', async () => {
    expect((await check('list<string>', ['"a"'])).problems[0].message).toContain('is not a list');
  });
});
