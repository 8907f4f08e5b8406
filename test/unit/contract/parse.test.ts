import fc from 'fast-check';
import iconv from 'iconv-lite';
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseContract, readContract } from '../../../shared/contract/parse.js';
import { UsageError } from '../../../shared/core/errors.js';

const FULL = `version: 1
dataset: orders
owner: orders-team@example.com
source: { match: "in/orders/**", ignore: ["**/*.md5"], business_date: "{yyyy}-{MM}-{dd}" }
format:
  type: csv
  encoding: windows-1252
  delimiter: ";"
  decimal: ","
  date_order: dmy
  timezone: Europe/Berlin
  nulls: ["", "-"]
  sheet: 2026
  trailer: { starts_with: TOTAL, row_count: 2, sums: { amount: 3 } }
columns:
  - { name: id, type: long, unique: true }
  - { name: ts, type: timestamptz, required: true }
  - { name: amount, type: "decimal(12,2)", aliases: ["Amount (EUR)"], min: 0, max_null_share: 0.05 }
  - { name: op, type: string, one_of: [I, D], renamed_from: kind, pattern: "^[A-Z]$" }
  - { name: city, type: string, path: address.city, may_be_absent: true }
new_columns: add
checks: { min_rows: 0, max_rejected_share: 0.1, max_row_count_change: 1.5 }
write:
  mode: upsert
  partition_by: ["day(ts)", "bucket(16, id)", op]
  key: [id]
  order_by: ts
  delete_when: { column: op, equals: D }
publish: [glue, delta]
expect: { days: [mon, fri], by: "06:00", timezone: Europe/Berlin, except: [2026-12-25] }
retention: { snapshots: 12h }
`;

const BASE = 'dataset: d\ncolumns:\n  - { name: id, type: long }\n  - { name: day, type: date }\n';
const parse = (text) => parseContract(text, 'c.yaml');

function faultsOf(text) {
  try {
    parse(text);
  } catch (error) {
    expect(error).toBeInstanceOf(UsageError);
    return error.message.split('\n');
  }
  throw new Error('The contract was accepted');
}

describe('a valid contract', () => {
  test('carries every setting into the model', () => {
    const plain = { required: false, unique: false, mayBeAbsent: false, aliases: [] };
    const string = { ...plain, type: { kind: 'string' } };
    const money = { ...plain, type: { kind: 'decimal', precision: 12, scale: 2 } };
    expect(parse(FULL)).toEqual({
      dataset: 'orders',
      owner: 'orders-team@example.com',
      source: { match: 'in/orders/**', ignore: ['**/*.md5'], businessDate: '{yyyy}-{MM}-{dd}' },
      format: {
        type: 'csv',
        encoding: 'windows-1252',
        delimiter: ';',
        decimal: ',',
        dateOrder: 'dmy',
        timezone: 'Europe/Berlin',
        nulls: ['', '-'],
        sheet: '2026',
        trailer: { startsWith: 'TOTAL', rowCount: 2, sums: { amount: 3 } },
      },
      columns: [
        { ...plain, name: 'id', type: { kind: 'long' }, unique: true, required: true },
        { ...plain, name: 'ts', type: { kind: 'timestamptz' }, required: true },
        { ...money, name: 'amount', aliases: ['Amount (EUR)'], min: '0', maxNullShare: 0.05 },
        { ...string, name: 'op', oneOf: ['I', 'D'], renamedFrom: 'kind', pattern: '^[A-Z]$' },
        { ...string, name: 'city', path: ['address', 'city'], mayBeAbsent: true },
      ],
      newColumns: 'add',
      checks: { minRows: 0, maxRejectedShare: 0.1, maxRowCountChange: 1.5 },
      write: {
        mode: 'upsert',
        partitionBy: [
          { column: 'ts', transform: { kind: 'day' } },
          { column: 'id', transform: { kind: 'bucket', n: 16 } },
          { column: 'op', transform: { kind: 'identity' } },
        ],
        key: ['id'],
        orderBy: 'ts',
        deleteWhen: { column: 'op', equals: 'D' },
      },
      publish: ['glue', 'delta'],
      expect: { days: ['mon', 'fri'], by: '06:00', timezone: 'Europe/Berlin', except: ['2026-12-25'] },
      retention: { snapshotsMs: 12 * 3_600_000 },
    });
  });

  test('gets its defaults, under an empty section too', () => {
    expect(parse(`\ufeff${BASE}format:\n  # decimal: ","\n`)).toMatchObject({
      source: { match: 'd/**', ignore: [] },
      newColumns: 'quarantine',
      checks: { minRows: 1, maxRejectedShare: 0 },
      write: { mode: 'append', resend: undefined, partitionBy: [], key: [] },
      retention: { snapshotsMs: 30 * 86_400_000 },
    });
  });

  test.each([
    ['', 'replace'],
    ['write: { resend: append }', 'append'],
    ['write: { mode: replace_date }', undefined],
  ])('with a business date and "%s", resend is %s', (write, resend) => {
    expect(parse(`${BASE}source: { business_date: "{yyyy}{MM}{dd}" }\n${write}`).write.resend).toBe(resend);
  });

  test('keeps the spelling of every literal', () => {
    const { columns, format } = parse(`dataset: d
format: { nulls: [NULL, ~, -999.0] }
columns:
  - { name: 007, type: string, one_of: [0042, NO, true, 1e3, 0x1F] }
  - { name: required, type: "decimal(38,2)", min: 0.10, max: 9007199254740993.01 }`);
    expect(format.nulls).toEqual(['NULL', '~', '-999.0']);
    expect(columns).toMatchObject([
      { name: '007', oneOf: ['0042', 'NO', 'true', '1e3', '0x1F'] },
      { name: 'required', min: '0.10', max: '9007199254740993.01' },
    ]);
  });

  test.each(['utf-8', 'UTF-16LE', 'utf-32be', 'latin-1', 'latin9', 'cp850', 'cp932', 'Shift_JIS', 'iso-8859-2'])(
    'may declare %s, which the reader decodes',
    (encoding) => {
      expect(iconv.encodingExists(parse(`${BASE}format: { encoding: ${encoding} }`).format.encoding)).toBe(true);
    },
  );

  test('may share settings through anchors', () => {
    const { columns } = parse('dataset: d\ncolumns:\n  - &a { name: a, type: int, min: 01 }\n  - { <<: *a, name: b }');
    expect(columns[1]).toMatchObject({ name: 'b', type: { kind: 'int' }, min: '01' });
  });

  test('warns of settings that have no effect', () => {
    const { contract, warnings } = readContract(`${BASE}write: { mode: append, key: [id] }`, 'c.yaml');
    expect(contract.write.key).toEqual([]);
    expect(warnings).toEqual([expect.stringMatching(/^c.yaml, line 5: write.key applies only to upserts/)]);
  });

  test.each(readdirSync('contracts'))('contracts/%s has no warning', (name) => {
    expect(readContract(readFileSync(`contracts/${name}`, 'utf8'), name).warnings).toEqual([]);
  });
});

describe('a faulty contract', () => {
  test.each([
    ['new_colums: add', 'Did you mean "new_columns"?'],
    ['write: { partition: [day] }', 'Did you mean "partition_by"?'],
    ['delimiter: ";"', 'Move it under "format"'],
    ['format: { trailer: { starts_with: T, rowcount: 2 } }', 'Did you mean "row_count"?'],
    ['version: 2', 'must be 1'],
    ['dataset: again', 'Keep one of them'],
    ['---\ndataset: e', 'its own file'],
    ['source: { match: *.csv }', 'put it in quotes'],
    ['source: { match: "/d/**" }', 'leading /'],
    ['source: { business_date: "{YYYY}-{MM}" }', 'unknown placeholder {YYYY}'],
    ['source: { business_date: "yyyy-MM-dd" }', 'does not give a date'],
    ['format: { timezone: Berlin }', 'Europe/Berlin'],
    ['format: { encoding: klingon }', 'not a known encoding'],
    ['format: { delimiter: "a\\nb" }', 'cannot separate fields'],
    ["format: { delimiter: '\\t' }", 'double quotes'],
    ['format: { date_order: ymd }', '"dmy" or "mdy"'],
    ['format: { trailer: { starts_with: T, sums: { day: 2 } } }', 'does not fit "day"'],
    ['checks: { max_rejected_share: 5 }', 'Write 5% as 0.05'],
    ['checks: { min_rows: 1.5 }', 'a whole number'],
    ['retention: { unbroken: 5w }', 'longer than retention.snapshots (30 days)'],
    ['retention: { snapshots: 30 }', 'as in 30d'],
    ['expect: { by: "25:00" }', 'not a time of day'],
    ['expect: { by: "06:00", except: [2026-02-30] }', 'not a date'],
    ['  - { name: x }', 'type is missing'],
    ['  - { name: x, type: text }', 'Use one of: string'],
    ['  - { name: x, type: decimal(12,2) }', 'Put it in quotes'],
    ['  - { name: x, type: "decimal(39,2)" }', '1 to 38'],
    ['  - { name: x, type: int, required: yes }', 'true or false'],
    ['  - { name: x, type: int, one_of: }', 'has no value'],
    ['  - { name: x, type: int, aliases: y }', 'must be a list'],
    ['  - { name: id, type: int }', 'listed twice'],
    ['  - { name: x, type: int, aliases: ["I D"] }', 'match the same header'],
    ['  - { name: x, type: int, renamed_from: id }', 'match the same header'],
    ['  - { name: _Source_Line, type: int }', 'lineage column'],
    ['  - { name: x, type: string, min: 1 }', 'min does not fit'],
    ['  - { name: x, type: int, pattern: a }', 'pattern does not fit'],
    ['  - { name: x, type: string, pattern: "(" }', 'not a regular expression'],
    ['  - { name: x, type: string, path: a..b }', 'empty step'],
    ['  - { name: x, type: int, required: true, may_be_absent: true }', 'no file may lack it'],
    ['write: { mode: upsert }', 'needs write.key'],
    ['write: { key: [id] }', 'Add "mode: upsert"'],
    ['write: { mode: upsert, key: [idd] }', 'Did you mean "id"?'],
    ['write: { mode: upsert, key: [id, id] }', 'twice'],
    ['write: { mode: upsert, key: [id], order_by: ts }', 'not in columns'],
    ['write: { mode: upsert, key: [id], delete_when: { column: op, equals: D } }', 'not in columns'],
    ['write: { mode: replace_date }', 'needs source.business_date'],
    ['write: { mode: replace_partitions }', 'needs write.partition_by'],
    ['write: { mode: replace_table, resend: append }', 'only in the modes append and replace_partitions'],
    ['write: { partition_by: [hour(day)] }', 'does not fit "day"'],
    ['write: { partition_by: [week(day)] }', 'not a partition term'],
    ['write: { partition_by: ["bucket(0, id)"] }', 'not a partition term'],
    ['write: { partition_by: [month(day), day(day)] }', 'Keep one of them'],
  ])('%s', (line, remedy) => {
    const faults = faultsOf(`${BASE}${line}\n`);
    expect(faults).toEqual([expect.stringContaining(remedy)]);
    expect(faults[0]).toMatch(/^c.yaml, line 5: /);
  });

  test.each(['_x', 'a/b', 'a.b', 'Orders', '""'])('the dataset name %s is refused', (name) => {
    expect(faultsOf(BASE.replace('dataset: d', `dataset: ${name}`))[0]).toMatch(/line 1: .*cannot name a table/);
  });

  test.each(['', '# nothing', 'a,b\n1,2', '- 1'])('%j is not a contract', (text) => {
    expect(faultsOf(text)[0]).toContain('not a contract');
  });

  test('lists every fault at once, in line order', () => {
    const text = `write:\n  mode: upsert\nownr: x\n${BASE}  - name: id\n    type: int\n    requird: true\n`;
    expect(faultsOf(text).map((fault) => Number(/line (\d+)/.exec(fault)[1]))).toEqual([2, 3, 8, 10]);
  });

  test('any edit gives a contract or faults with lines, never a crash', () => {
    const insert = fc.constantFrom('', ':', '[', '{', '}', '"', '\n', '*', '&', '- ', '~', '0', '__proto__', ', a');
    const property = fc.property(fc.nat(FULL.length), fc.nat(12), insert, (at, cut, text) => {
      try {
        parse(FULL.slice(0, at) + text + FULL.slice(at + cut));
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
        expect(error.message).toMatch(/^c.yaml, line [1-9]\d*: /);
        expect(error.message).not.toMatch(/must be undefined|Invalid input/);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 400 });
  });
});
