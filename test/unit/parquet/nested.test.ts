import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { compareValues, formatColumnType, isNestedType, parseColumnType } from '../../../shared/core/column-type.js';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { allFields, childFields, childrenOf, withChildren, withNewIds } from '../../../shared/core/nested-type.js';
import { packValue, unpackValue } from '../../../shared/core/nested-value.js';
import { printValue } from '../../../shared/core/value-text.js';
import { createTable } from '../../../shared/iceberg/evolution/evolve.js';
import { layoutOf } from '../../../shared/iceberg/metadata.js';
import { convertFile } from '../../../shared/ingest/convert.js';
import { memorySink, sourceOf } from '../../support/bytes.js';
import { arbitraryValue, EVERY_TYPE, readRows, writeRows } from '../../support/data-files.js';
import { duckDbReader } from '../../support/duckdb.js';
import { memoryScratch } from '../../support/memory/scratch.js';
import { contractOf, run } from '../validation/run.js';

const duckDbRows = await duckDbReader();

async function readWithDuckDb(bytes, query = 'SELECT v FROM $file') {
  const plain = (value) => {
    if (value === null || typeof value !== 'object') return value;
    if (value.items) return value.items.map(plain);
    if (Array.isArray(value.entries)) return value.entries.map((entry) => [plain(entry.key), plain(entry.value)]);
    if (value.entries) return Object.values(value.entries).map(plain);
    return value.bytes ? Buffer.from(value.bytes).toString('hex') : (value.micros ?? value.days ?? value.value);
  };
  return (await duckDbRows(bytes, query)).map(([value]) => plain(value));
}

const leafType = (types) => fc.constantFrom(...types).map(parseColumnType);
const { nested: arbitraryType } = fc.letrec((tie) => ({
  any: fc.oneof({ maxDepth: 3 }, leafType([...EVERY_TYPE.filter((type) => type !== 'json'), 'binary']), tie('nested')),
  nested: fc.oneof(
    fc.record({ kind: fc.constant('list'), element: tie('any') }),
    fc.record({
      kind: fc.constant('map'),
      key: leafType(['string', 'int', 'long', 'date', 'decimal(9,2)', 'binary']),
      value: tie('any'),
    }),
    fc
      .array(tie('any'), { minLength: 1, maxLength: 3 })
      .map((types) => ({ kind: 'struct', fields: types.map((type, at) => ({ name: `f${at}`, type })) })),
  ),
}));

/** Empty text is null in any column, and DuckDB's client drops a leading U+FEFF. */
function present(type) {
  if (type.kind === 'binary')
    return fc
      .uint8Array({ minLength: 1, maxLength: 40, size: 'max' })
      .map((bytes) => Buffer.from(bytes).toString('hex'));
  if (!isNestedType(type)) return arbitraryValue(type).filter((value) => !/^(\uFEFF|$)/.test(String(value)));
  const parts = childrenOf(type).map((child) => valueOf(child.type));
  if (type.kind === 'struct') return fc.tuple(...parts);
  if (type.kind === 'list') return fc.array(parts[0], { maxLength: 3 });
  return fc.uniqueArray(fc.tuple(present(type.key), parts[1]), { maxLength: 3, selector: ([key]) => key });
}

const valueOf = (type) => fc.option(present(type), { freq: 4 });

/** Written by hand, since an object would reorder a map's keys. A struct's keys go backwards, and its nulls are left out. */
function jsonOf(type, value) {
  if (value === null) return 'null';
  if (type.kind === 'list') return `[${value.map((item) => jsonOf(type.element, item))}]`;
  if (type.kind === 'map') {
    const keyOf = (key) => JSON.stringify(String(printValue(type.key, key)));
    return `{${value.map(([key, item]) => `${keyOf(key)}: ${jsonOf(type.value, item)}`)}}`;
  }
  if (type.kind !== 'struct') return Object.is(value, -0) ? '-0.0' : JSON.stringify(printValue(type, value));
  const given = type.fields.flatMap(({ name, type }, at) =>
    value[at] === null ? [] : `"${name}":${jsonOf(type, value[at])}`,
  );
  return `{${given.reverse()}}`;
}

/** The values of each field, by its id. */
function gather(field, value, found = new Map()) {
  if (value === null) return found;
  found.set(field.id, [...(found.get(field.id) ?? []), value]);
  const children = childFields(field.type);
  const parts = field.type.kind === 'map' ? value.flat() : children.length > 0 ? value : [];
  parts.forEach((part, at) => gather(children[at % children.length], part, found));
  return found;
}

/** Shows that the generator reaches the nulls and the empty values that definition levels must tell apart. */
function noteGaps(type, value, depth, met) {
  if (!isNestedType(type)) return;
  if (!value?.length) return void met.add(`${value ? 'empty' : 'null'} ${type.kind} at ${depth}`);
  const children = childrenOf(type);
  const parts = type.kind === 'map' ? value.flat() : value;
  parts.forEach((part, at) => noteGaps(children[at % children.length].type, part, depth + 1, met));
}

async function convert(type, lines) {
  const contract = contractOf({ id: 'int', v: formatColumnType(type) }, { format: { decimal: '.' } });
  const layout = layoutOf(createTable(contract, { location: 's3://lake/stock', uuid: 'u', now: 0 }));
  const sink = memorySink();
  const text = lines.map((line, id) => `{"id":${id},"v":${line}}\n`).join('');
  const { report, output } = await convertFile(sourceOf(text), {
    contract,
    layout,
    deliveryId: 'd',
    limits: DEFAULT_LIMITS,
    scratch: memoryScratch(),
    openFile: () => ({ location: 'f', sink }),
  });
  expect(report.problems).toEqual([]);
  return { contract, field: layout.fields[1], stats: output[0], bytes: new Uint8Array(sink.bytes()) };
}

const unpacked = async (bytes, field) =>
  (await readRows(bytes, [field])).map(([value]) => unpackValue(field.type, value));

test('random nested JSON is read back exactly, by DuckDB, as a data file and as a delivery, and has true statistics', async () => {
  const cases = arbitraryType.chain((type) =>
    fc.tuple(fc.constant(type), fc.array(valueOf(type), { minLength: 1, maxLength: 12 })),
  );
  const met = new Set();
  const property = fc.asyncProperty(cases, async ([type, values]) => {
    for (const value of values) noteGaps(type, value, 0, met);
    const { contract, field, stats, bytes } = await convert(
      type,
      values.map((value) => jsonOf(type, value)),
    );
    deepStrictEqual(await readWithDuckDb(bytes), values);
    deepStrictEqual(await unpacked(bytes, field), values);
    const delivered = await run(Buffer.from(bytes), { ...contract, format: { decimal: ',' }, newColumns: 'ignore' });
    deepStrictEqual(
      delivered.rows,
      values.map((value, id) => [id, printValue(type, packValue(type, value))]),
    );

    const found = values.reduce((all, value) => gather(field, value, all), new Map());
    for (const { id, type } of allFields([field])) {
      const {
        valueCount = values.length,
        nullCount,
        lower,
        upper,
      } = stats.columns.find(({ fieldId }) => fieldId === id);
      expect(valueCount - nullCount).toBe(found.get(id)?.length ?? 0);
      for (const value of isNestedType(type) ? [] : (found.get(id) ?? []).filter((each) => !Number.isNaN(each))) {
        expect(compareValues(lower, value)).toBeLessThanOrEqual(0);
        if (upper !== undefined) expect(compareValues(upper, value)).toBeGreaterThanOrEqual(0);
      }
    }
  });
  await fc.assert(property, { seed: 16, numRuns: Number(process.env.NESTED_RUNS ?? 60) });
  const gaps = [0, 1, 2].flatMap((depth) =>
    ['null list', 'null map', 'null struct', 'empty list', 'empty map'].map((gap) => `${gap} at ${depth}`),
  );
  expect(gaps.filter((gap) => !met.has(gap))).toEqual([]);
});

function fieldOf(text) {
  let id = 1;
  return { id, name: 'v', required: false, type: withNewIds(parseColumnType(text), () => ++id) };
}

test('long lists cross pieces, pages and row groups, with and without a dictionary', async () => {
  const field = fieldOf('list<struct<n: int, tag: string>>');
  const list = (length, from) => Array.from({ length }, (_, at) => [from + at, at % 5 === 0 ? null : `t${at % 3}`]);
  const values = [
    ...Array.from({ length: 3000 }, (_, row) => (row % 7 === 0 ? null : list(row % 9, row))),
    list(70_000, 0),
    [],
  ];
  const rows = values.map((value) => [packValue(field.type, value)]);
  const { bytes, stats } = await writeRows([field], rows, { pageBytes: 4096, rowGroupBytes: 100_000 });
  expect(stats.splitOffsets.length).toBeGreaterThan(1);
  deepStrictEqual(await readRows(bytes, [field]), rows);
  const totals = values.map((value) => value && BigInt(value.reduce((sum, [n, tag]) => sum + (tag ? n : 0), 0)));
  const query =
    'SELECT list_sum([0] || [x.n FOR x IN v IF x.tag IS NOT NULL]) * (v IS NOT NULL OR NULL)::INT FROM $file';
  deepStrictEqual(await readWithDuckDb(bytes, query), totals);
});

test('a struct whose stored fields are all gone is still null only where it was', async () => {
  const field = fieldOf('list<struct<gone: list<int>>>');
  const values = [[[[1, 2, 3]], null, [[]], [null]], [], null, [[[4, 5]]]];
  const { bytes } = await writeRows(
    [field],
    values.map((value) => [packValue(field.type, value)]),
  );
  const element = withChildren(field.type.element, [{ id: 9, name: 'gone', type: { kind: 'int' } }]);
  const later = { ...field, type: { ...field.type, element } };
  expect(await unpacked(bytes, later)).toEqual([[[null], null, [null], [null]], [], null, [[null]]]);
});

test('one column may take bytes as text while another takes them as bytes', async () => {
  const file = parquetWriteBuffer({ columnData: [{ name: 'raw', type: 'BYTE_ARRAY', data: [Buffer.from('hi')] }] });
  const contract = contractOf({ raw: 'binary', text: { type: 'string', path: 'raw' } });
  expect((await run(Buffer.from(file), contract)).rows).toEqual([['6869', 'hi']]);
});

test('a footer that leaves the count of rows at zero, as in repeated_no_annotation.parquet, is not damage', async () => {
  const file = Buffer.from(parquetWriteBuffer({ columnData: [{ name: 'n', type: 'INT32', data: [1, 2, 3] }] }));
  // In Thrift: the file's num_rows of 3, and then a list of one row group.
  const at = file.indexOf(Buffer.from('1606191c', 'hex')) + 1;
  const contract = contractOf({ n: 'int' });
  expect((await run(file.fill(0, at, at + 1), contract)).rows).toEqual([[1], [2], [3]]);
  expect((await run(file.fill(4, at, at + 1), contract)).codes).toEqual(['bad_parquet']);
});
