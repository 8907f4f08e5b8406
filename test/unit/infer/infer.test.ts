import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { parseContract } from '../../../shared/contract/parse.js';
import { formatColumnType } from '../../../shared/core/column-type.js';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { inferContract } from '../../../shared/validation/infer/infer-contract.js';
import { zipArchive } from '../../support/archives.js';
import { sourceOf } from '../../support/bytes.js';
import { memoryScratch } from '../../support/memory/scratch.js';
import { workbookOf } from '../../support/xlsx.js';
import { run } from '../validation/run.js';

/** `files` is one sample's content, or contents by name. */
async function infer(files, options = {}) {
  const named = typeof files === 'string' || Buffer.isBuffer(files) ? { 'in.csv': files } : files;
  const samples = Object.entries(named).map(([name, content]) => sourceOf(content, { name }));
  const inference = await inferContract(samples, { limits: DEFAULT_LIMITS, scratch: memoryScratch(), ...options });
  if (inference.refusal) return inference;
  const contract = parseContract(inference.contract, 'inferred.yaml');
  return {
    ...contract,
    text: inference.contract,
    doubts: inference.doubts.join('\n'),
    types: Object.fromEntries(contract.columns.map(({ name, type }) => [name, formatColumnType(type)])),
    rows: (await run(samples[0], contract)).rows,
  };
}

const column = (name, values) => `k,${name}\n${values.map((value) => `x,"${value}"\n`).join('')}`;

describe('types', () => {
  test.each([
    ['v', ['1', '-20', 'NA', ''], 'long'],
    ['v', ['0', '1'], 'long'],
    ['v', ['9223372036854775807', '30892908816e5'], 'long'],
    ['v', ['9223372036854775808'], 'decimal(38,0)'],
    ['v', ['10.00', '12.00'], 'decimal(18,2)'],
    ['v', ['1,234.5', '(12.50)'], 'decimal(18,2)'],
    ['v', ['0.1234'], 'decimal(18,6)'],
    ['v', ['1234567890123.45'], 'decimal(38,2)'],
    ['v', ['0.30000000000000004'], 'double'],
    ['v', ['1.5e-7'], 'double'],
    ['v', ['1.5', 'NaN'], 'double'],
    ['unit_price', ['10', '12'], 'decimal(18,2)'],
    ['price_id', ['10', '12'], 'long'],
    ['v', ['1234', '0042'], 'string'],
    ['v', ['+4930123456'], 'string'],
    ['v', ['1204', '12E3'], 'string'],
    ['zip', ['10115'], 'string'],
    ['v', ['Y', 'n', '1'], 'boolean'],
    ['v', ['F', 'F'], 'string'],
    ['v', ['NA', 'NO'], 'string'],
    ['v', ['2026-10-08', '8 Oct 2026', '01.02.2026'], 'date'],
    ['v', ['20261008'], 'long'],
    ['order_date', ['20261008'], 'date'],
    ['v', ['2026-10-08', '2026-10-08 00:00:00'], 'timestamp'],
    ['v', ['2026-10-08T05:00:00+02:00'], 'timestamptz'],
  ])('%s with %j is %s', async (name, values, type) => {
    const { types, doubts } = await infer(column(name, values));
    expect([types[name], doubts]).toEqual([type, '']);
  });

  test.each([
    [['01/02/2026', '03/04/2026'], '--date-order'],
    [['1,234', '5'], '--decimal'],
    [['2', '2', '0', '2', '3', '2,2'], '"2,2"'],
    [['1', '2', '3', '-'], 'format.nulls'],
    [['$1.50', '€2.00'], 'several signs'],
    [['01/02/26'], 'two-digit year'],
    [['', ''], 'no value'],
    [['1'.repeat(40)], 'digits'],
  ])('%j stays text, and is flagged', async (values, words) => {
    const { types, doubts, text, format } = await infer(column('v', values));
    expect([types.v, format.decimal, format.dateOrder]).toEqual(['string', undefined, undefined]);
    expect(doubts).toContain(words);
    expect(text).toContain('# CHECK:');
  });

  test.each([
    ['v', ['$1,204.50', '($3)', '4'], 'decimal(18,2)', { strip: ['$'] }, '1204.50'],
    ['v', ['1.204,50 €', '3,00 €'], 'decimal(18,2)', { strip: ['€'] }, '1204.50'],
    ['v', ['EUR 12', 'EUR 3'], 'decimal(18,2)', { strip: ['EUR'] }, '12.00'],
    ['v', ['$12.50 CR', '$3.00 DR'], 'decimal(18,2)', { strip: ['$', 'DR'], negative: ['CR'] }, '-12.50'],
    ['v', ['2.9%', '0%'], 'decimal(18,2)', { strip: ['%'] }, '2.90'],
    ['v', ['000450}', '001299I'], 'long', { parse: 'overpunch' }, '-4500'],
    ['created', ['1772359200'], 'timestamptz', { parse: 'epoch_s' }, '2026-03-01T10:00:00.000000Z'],
    ['seen_at', ['1772359200123'], 'timestamptz', { parse: 'epoch_ms' }, '2026-03-01T10:00:00.123000Z'],
    ['ts', ['1772359200123456789'], 'timestamptz', { parse: 'epoch_ns', round: 'down' }, '2026-03-01T10:00:00.123456Z'],
    ['v', ['2026-03-01 10:00:00.1234567'], 'timestamp', { round: 'down' }, '2026-03-01T10:00:00.123456'],
    ['due_date', ['46082'], 'date', { parse: 'excel_serial' }, '2026-03-01'],
    ['due_date', ['01312027', '12012026'], 'date', { parse: 'MMddyyyy' }, '2027-01-31'],
    ['account', ['1772359200'], 'long', { parse: undefined }, '1772359200'],
    ['updated_by', ['1772359200'], 'long', { parse: undefined }, '1772359200'],
    ['time', ['1772359200', '12'], 'long', { parse: undefined }, '1772359200'],
    ['v', ['ALL123', 'ALL7'], 'string', { strip: undefined }, 'ALL123'],
  ])('%s with %j is %s with %j', async (name, values, type, settings, first) => {
    const { types, columns, rows } = await infer(column(name, values));
    expect([types[name], columns[1], rows[0][1]]).toMatchObject([type, settings, first]);
  });

  test('a late value widens the type', async () => {
    const { types } = await infer(`a,b\n${'1,1\n'.repeat(40_000)}1.5,007\n`);
    expect(types).toEqual({ a: 'decimal(18,2)', b: 'string' });
  });

  test("a Parquet file's own types are kept", async () => {
    const columnData = [
      { name: 'n', data: [1], type: 'INT32' },
      { name: 'x', data: [1.5], type: 'DOUBLE' },
      { name: 'code', data: ['12'], type: 'STRING' },
      { name: 'at', data: [new Date(0)], type: 'TIMESTAMP' },
    ];
    const { types } = await infer(Buffer.from(parquetWriteBuffer({ columnData })));
    expect(types).toEqual({ n: 'int', x: 'double', code: 'string', at: 'timestamptz' });
  });
});

describe('the dialect', () => {
  test('one column, or one sample, settles the others', async () => {
    const { format, rows } = await infer({ a: 'n;d\n1.234;01/02/2026\n', b: 'n;d\n0,5;12/31/2026\n' });
    expect(format).toMatchObject({ decimal: ',', dateOrder: 'mdy' });
    expect(rows).toEqual([['1234.00', '2026-01-02']]);
  });

  test('samples that disagree are each left to speak for themselves', async () => {
    const { format, types } = await infer({ a: 'n;d\n0.5;31/12/2026\n', b: 'n;d\n0,5;12/31/2026\n' });
    expect([format.decimal, format.dateOrder, types]).toEqual([
      undefined,
      undefined,
      { n: 'decimal(18,2)', d: 'date' },
    ]);
  });

  test('a presumed decimal point is flagged, and is not presumed beside semicolons', async () => {
    expect(await infer('k,n\nx,1.234\n')).toMatchObject({ doubts: expect.stringContaining('format.decimal') });
    expect((await infer('k;n\nx;1.234\n')).types.n).toBe('string');
  });

  test('what the caller knows is used and written down', async () => {
    const { format, rows, doubts } = await infer('n;d\n1.234;01/02/2026\n', {
      format: { decimal: ',', dateOrder: 'dmy' },
    });
    expect([format.decimal, format.dateOrder, rows, doubts]).toEqual([',', 'dmy', [['1234', '2026-02-01']], '']);
  });

  test('dotted dates are month first only when the caller says so', async () => {
    expect((await infer('a\n01.13.2026\n')).doubts).toContain('format.date_order');
    expect((await infer('a\n01.13.2026\n', { format: { dateOrder: 'mdy' } })).rows).toEqual([['2026-01-13']]);
  });

  test('dotted dates stay day first beside month-first slashes', async () => {
    expect((await infer('a,b\n12/31/2026,01.02.2026\n')).rows).toEqual([['2026-12-31', '2026-02-01']]);
  });
});

describe('columns', () => {
  test('names are safe, and every header still reaches its own column', async () => {
    const { types, rows } = await infer(
      'Margin $,Margin %,Größe,2020,Name,name,_delivery_id,null,%\n1,2,3,4,5,6,7,8,9\n',
    );
    expect(Object.keys(types).join()).toBe('margin,margin_2,grosse,_2020,name_2,name,delivery_id,null,column');
    expect(rows).toEqual([[...'123456789']]);
  });

  test('any header gives a contract that reads each value into its own column', async () => {
    const name = fc.string({ unit: fc.constantFrom(...'aA_2 .:#"\'é\\{-'), minLength: 1, maxLength: 4 });
    const names = fc.uniqueArray(name.map((text) => text.trim()).filter(Boolean), { minLength: 2, maxLength: 6 });
    const property = fc.asyncProperty(names, async (header) => {
      const values = header.map((_, index) => `value${index}`);
      const json = JSON.stringify(Object.fromEntries(header.map((key, index) => [key, values[index]])));
      expect((await infer(json)).rows[0].toSorted()).toEqual(values);
    });
    await fc.assert(property, { seed: 3, numRuns: 150 });
  });

  test('spellings merge across samples and members, and a column that one lacks may be absent', async () => {
    const { columns } = await infer({
      'a.zip': zipArchive({ '1.csv': 'Order ID,note\n1,x\n', '2.csv': 'order_id\n2\n' }),
      'b.json.gz': gzipSync('[{"orderId": 3, "note": "y"}]'),
    });
    expect(columns).toMatchObject([
      { name: 'order_id', aliases: ['Order ID', 'orderId'], mayBeAbsent: false, type: { kind: 'long' } },
      { name: 'note', mayBeAbsent: true },
    ]);
  });

  test('objects become paths, while lists and maps are kept whole', async () => {
    const { types, rows } = await infer(
      '{"id":"17","address":{"city":"Bonn","geo":{"lat":1.5}},"tags":["a"],"by_id":{"1":2},"mixed":{"a":1}}\n' +
        '{"id":"18","address":null,"tags":[],"by_id":{},"mixed":"x"}\n',
    );
    expect(types).toEqual({
      id: 'string',
      address_city: 'string',
      address_geo_lat: 'decimal(18,2)',
      tags: 'json',
      by_id: 'json',
      mixed: 'json',
    });
    expect(rows[0]).toEqual(['17', 'Bonn', '1.50', '["a"]', '{"1":2}', '{"a":1}']);
  });
});

describe('files', () => {
  test.each([
    [['Daily Orders_2026-10-07.csv.gz'], 'daily_orders', '{yyyy}-{MM}-{dd}'],
    [['stock20261007T0530.csv'], 'stock', '{yyyy}{MM}{dd}'],
    [['stock 01-02-2026.csv', 'stock 13-02-2026.csv'], 'stock', '{dd}-{MM}-{yyyy}'],
    [['stock_2026-10.csv'], 'stock', '{yyyy}-{MM}'],
    [['stock 01-02-2026.csv'], 'stock', undefined],
    [['2026-10-07.csv', 'latest.csv'], 'dataset', undefined],
  ])('%j names %s, dated by %s', async (names, dataset, businessDate) => {
    const contract = await infer(Object.fromEntries(names.map((name) => [name, 'a\n1\n'])));
    expect(contract).toMatchObject({ dataset, source: { businessDate } });
  });

  test.each(['TOTAL,2,3.00', 'TOTAL,2'])('the trailer %s is no row', async (trailer) => {
    const { format, types, rows } = await infer(`id,n,v\n1,5,1.00\n2,6,2.00\n${trailer}\n`);
    expect([format.trailer, types.id, rows.length]).toEqual([
      { startsWith: 'TOTAL', rowCount: 2, sums: {} },
      'long',
      2,
    ]);
  });

  test('an empty part does not allow an empty batch', async () => {
    const { checks, doubts } = await infer({ 'part-0.csv': 'a,b\n1,2\n', 'part-1.csv': 'a,b\n' }, { areParts: true });
    expect([checks.minRows, doubts]).toEqual([1, '']);
  });

  test.each([
    ['a bad row', 'a,b\n1,2\n3\n4,5\n', 'max_rejected_share'],
    ['an unnamed column', ',a,b\n0,1,2\n', 'new_columns'],
    ['no rows', 'a,b\n', 'min_rows'],
    ['no header', '1,2026-01-01\n2,2026-01-02\n', 'no header'],
    ['a guessed encoding', Buffer.from('a\nMüller\n', 'latin1'), 'format.encoding'],
    ['two sheets', workbookOf(['A', 'B'].map((name) => ({ name, rows: [['a'], [1]] }))), 'other sheets'],
  ])('a sample with %s is accepted, and flagged', async (_, content, words) => {
    const { doubts, rows } = await infer(content);
    expect(doubts).toContain(words);
    expect(rows).toBeDefined();
  });

  test.each([
    ['%PDF-1.7\n', 'unsupported_format'],
    ['a,b\n1,"x\n', 'unclosed_quote'],
    ['[]', 'empty_file'],
    ['{"a":1}\nx\ny\n', 'invalid_json'],
  ])('%j gives a report and no contract', async (content, code) => {
    expect((await infer(content)).refusal.problems.map((problem) => problem.code)).toContain(code);
  });
});
