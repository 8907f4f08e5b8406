// The nested files of apache/parquet-testing. Each runs if the corpus has it, or the folder that LAKEGATE_PARQUET_TESTING
// names, such as the data/ of a checkout.
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { isNestedType, parseColumnType } from '../../shared/core/column-type.js';
import { leafTypesOf } from '../../shared/core/nested-type.js';
import { startPython } from '../interop/peers/process.js';
import { lakegate } from '../support/cli.js';

const { LAKEGATE_PARQUET_TESTING: CHECKOUT, LAKEGATE_CORPUS: CORPUS } = process.env;
const DATA = CHECKOUT || join(CORPUS || '../shared/corpus', 'parquet-testing');
const pathOf = (name) => resolve(DATA, `${name}.parquet`);
/** A checkout has them all, so there a missing file fails. */
const testOf = (name) => test.runIf(CHECKOUT || existsSync(pathOf(name)));

const FILES = [
  'datapage_v2.snappy',
  'list_columns',
  'map_no_value',
  'nested_lists.snappy',
  'nested_maps.snappy',
  'nested_structs.rust',
  'nonnullable.impala',
  'null_list',
  'nullable.impala',
  'nulls.snappy',
  'old_list_structure',
  'repeated_no_annotation',
  'repeated_primitive_no_list',
];

/** Without the fields' names, which `infer` respells, and with numbers as text, since unsigned ones get a wider type. */
function comparable(value, type) {
  if (value === null || typeof value !== 'object') return value === null ? null : String(value);
  if (type.kind === 'list') return value.map((item) => comparable(item, type.element));
  if (type.kind === 'map') return Object.entries(value).map(([key, item]) => [key, comparable(item, type.value)]);
  return Object.values(value).map((item, at) => comparable(item, type.fields[at].type));
}

describe('parquet-testing', () => {
  let scratch;
  let pyarrow;

  beforeAll(async () => {
    scratch = mkdtempSync(join(tmpdir(), 'lakegate-corpus-'));
    pyarrow = await startPython('delta', new URL('../interop/peers/pyarrow_reader.py', import.meta.url));
  }, 600_000);

  afterAll(async () => {
    await pyarrow?.stop();
    rmSync(scratch, { recursive: true });
  });

  async function load(name) {
    const { status, stdout, stderr } = await lakegate(['infer', pathOf(name), '--nested']);
    expect(status, stderr).toBe(0);
    const [contract, out] = [join(scratch, `${name}.yaml`), join(scratch, name)];
    writeFileSync(contract, stdout);
    const checked = await lakegate(['check', pathOf(name), '--contract', contract, '--rows', '--out', out]);
    expect(checked.status, checked.stderr).toBe(0);
    const types = parseYaml(stdout).columns.map(({ type }) => parseColumnType(type));
    expect(types.some(isNestedType)).toBe(true);
    expect(types.flatMap(leafTypesOf)).not.toContainEqual({ kind: 'json' });
    const [written] = readdirSync(out, { recursive: true }).filter((file) => file.endsWith('.parquet'));
    return { types, rows: checked.rows().map(Object.values), written: join(out, written) };
  }

  for (const name of FILES)
    testOf(name)(`${name} loads with pyarrow's values, and pyarrow reads those back`, async () => {
      const { types, rows, written } = await load(name);
      const valuesOf = (some) => some.map((row) => types.map((type, at) => comparable(row[at], type)));
      const expected = valuesOf(await pyarrow.call('read', { path: pathOf(name) }));
      expect(expected).not.toEqual([]);
      expect(valuesOf(rows)).toEqual(expected);
      expect(valuesOf(await pyarrow.call('read', { path: written }))).toEqual(expected);
    });

  testOf('incorrect_map_schema')(
    'incorrect_map_schema, which pyarrow refuses for its optional keys, loads',
    async () => {
      expect((await load('incorrect_map_schema')).rows).toEqual([[{ parent: 'another', name: 'report' }]]);
    },
  );

  testOf('large_string_map.brotli')('large_string_map, with keys of a gigabyte, is refused for its size', async () => {
    const contract = join(scratch, 'large.yaml');
    writeFileSync(contract, 'dataset: large\ncolumns: [{ name: arr, type: "map<string, int>" }]\n');
    const checked = await lakegate(['check', pathOf('large_string_map.brotli'), '--contract', contract, '--json']);
    expect(checked.json().problems).toMatchObject([{ code: 'expansion_too_large' }]);
  });
});
