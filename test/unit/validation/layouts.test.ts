// What `format` can say about a flat file's layout, and the layouts that are read rightly with no setting.
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { parseContract } from '../../../shared/contract/parse.js';
import { readTable } from '../../support/read-table.js';
import { workbookOf, xlsxOf } from '../../support/xlsx.js';
import { contractOf, run } from './run.js';
import { STOCK, TEXT, ROWS, at, FIXED, TYPED, load, saidBy, warningsOf } from './laid-out.js';

test.each([
  ['no header', 'K1;4\nK2;5\n', { header: false }],
  ['no header, and a delimiter after each row', 'K1|4|\nK2|5|\n', { header: false }],
  [
    'no header, and a trailer',
    'K1,4\nK2,5\nEND,2,9,x\n',
    { header: false, trailer: { starts_with: 'END', row_count: 2 } },
  ],
  [
    'no header, by position',
    'x,4,y,K1,z\nx,5,y,K2,z\n',
    { header: false },
    { sku: at('string', 4), qty: at('int', 2) },
  ],
  ['no header, in a workbook', xlsxOf(ROWS), { header: false }],
  [
    'two header rows under a title',
    'Stock\nItem,\nSku,Qty\nK1,4\nK2,5\n',
    { header: 2 },
    { item_sku: 'string', item_qty: 'int' },
  ],
  ['a long preamble', `${'Date,today\n'.repeat(120)}sku,qty\nK1,4\nK2,5\n`, {}],
  ...['||', '::', '|~|', '<|>', '^|^', '|~', '¦', '~'].map((mark) => [
    mark,
    `sku${mark}qty\n"K1"${mark}4\nK2${mark}5\n`,
    {},
  ]),
  ['a delimiter of words', 'sku<SEP>qty\nK1<SEP>4\nK2<SEP>5', { delimiter: '<SEP>' }],
  ['a long delimiter and no header', 'K1~|~4\nK2~|~5\n', { header: false }],
  ['another quote', "'sku','qty'\n'K1','4'\nK2,5\n", { quote: "'" }],
  ['comments with quotes', '// it"s\r\nsku,qty\r\n// "open\r\nK1,4\r\nK2,5\r\n//', { comment: '//' }],
  [
    'a quoted footer with a stray quote',
    'sku,qty\nK1,4\nK2,5\n"Note: a, b"\n"open\nK3,6\n',
    { footer: { starts_with: 'Note' } },
  ],
  ['a footer word above the header', 'Note: x\nsku,qty\nK1,4\nK2,5\nNote: y\n', { footer: { starts_with: 'Note' } }],
  [
    'a footer in a workbook',
    xlsxOf([['sku', 'qty'], ['#', 1], ...ROWS, ['Note'], [null, 'x']]),
    { comment: '#', footer: { starts_with: 'Note' } },
  ],
  [
    'short subtotals',
    'sku,qty\nK1,4\nSum\nK2,5\n,9\n',
    {
      skip_when: [
        { column: 'sku', matches: '^Sum' },
        { column: 'sku', matches: '^$' },
      ],
    },
  ],
  [
    'subtotals like the trailer',
    'sku,qty\nK1,4\nTotal,4\nK2,5\nTotal,9\n',
    { skip_when: { column: 'sku', matches: 'Total' }, trailer: { starts_with: 'Total', sums: { qty: 2 } } },
  ],
  ['the header of each page', 'sku,qty\nK1,4\nsku,qty\nK2,5\n', { skip_when: { column: 'sku', matches: '^sku$' } }],
  ['sections of typed records', 'A,1\nH,sku,qty\nD,K1,4\nZ,1,2\nH,sku,qty\nD,K2,5\nZ\n', TYPED],
  [
    'typed records with no header',
    '01,x\n02,K1,4\n02,K2,5\n99,2\n',
    { records: { position: 1, keep: ['02'], skip: ['01'] }, trailer: { starts_with: '99', row_count: 2 } },
    { sku: at('string', 2), qty: 'int' },
  ],
  [
    'typed records in a workbook',
    xlsxOf([
      ['H', 'sku', 'qty'],
      ['D', 'K1', 4],
      ['Z', 'x'],
      ['D', 'K2', 5],
    ]),
    TYPED,
  ],
  ['an unnamed last field', 'sku\nK1,4\nK2,5\n', { delimiter: ',' }, { sku: 'string', qty: at('int', 2) }],
  ['fixed width', 'K1    4\r\n\r\n  K2005\x1a', { type: 'fixed' }, FIXED],
  ['fixed width with a header', 'SKU Qty\nK1    4\nK2    5\n', { type: 'fixed' }, FIXED],
  [
    'fixed width with notes',
    'a\nb\nK1    4\n#\nK2    5\nEnd\nx\n',
    { type: 'fixed', header: 2, comment: '#', footer: { starts_with: 'End' } },
    FIXED,
  ],
  [
    'fixed rows that start like the trailer',
    'K1    4\nK2    5\nK 2 9\n',
    { type: 'fixed', trailer: { starts_with: 'K', row_count: [3, 3], sums: { qty: [4, 5] } } },
    FIXED,
  ],
])('reads %s', async (_, content, format, columns = STOCK) => {
  const { rows, problems } = await load(content, format, columns);
  expect({ rows, problems }).toEqual({ rows: ROWS, problems: [] });
});

test.each([
  ['K1,4\nK2,5\n', {}, 'format.header'],
  ['sku,qty\nK1,4\n', { header: false }, 'remove format.header'],
  ['K1,4,x\nK2,5,y\n', { header: false }, 'position'],
  ['K1  4\nK2  5\n', {}, 'format.type to fixed'],
  ['sku,qty\n"5" nail",4\n', {}, 'format.quote'],
  ['sku,qty\n"a\\"b",4\n', {}, 'format.escape'],
  ['sku,qty\n"K1,4\n', {}, 'format.quote'],
  ['sku,qty\nK1,4\nK2\n', {}, 'format.short_rows'],
  ['sku,qty\nK1,4\nSource: us\n', {}, 'format.footer'],
  ['sku,qty,sku\nK1,4,x\n', {}, 'position: 3'],
  ['sku,,qty\nK1,x,4\n', {}, 'position: 2'],
  ['sku,qty,x,x\nK1,4,a,b\n', {}, 'new_columns'],
  ['H,sku,qty\nX,K1,4\n', TYPED, 'format.records'],
  ['D,K1,4\n', TYPED, 'format.records.header'],
  ['D,K1,4\nH,sku,qty\nD,K2,5\n', TYPED, 'above the header'],
  ['H,sku,qty\nD,K1,4\nH,qty,sku\nD,5,6\n', TYPED, 'other columns'],
  ['K1    4\nK2\n', { type: 'fixed' }, 'format.short_rows', FIXED],
  ['K1  004\nK2  00', { type: 'fixed', short_rows: 'pad' }, 'cut short', FIXED],
  ['K1  004\nK22  005\n', { type: 'fixed' }, 'shifted', FIXED],
  [workbookOf([1, 2].map(() => ({ rows: [['sku', 'qty'], ...ROWS] }))), {}, 'format.sheets'],
])('refuses case %#, and names the cause or the setting', async (content, format, words, columns = STOCK) => {
  const result = await load(content, format, columns);
  expect([result.verdict, saidBy(result)]).toEqual(['quarantined', expect.stringContaining(words)]);
});

test.each([
  [{ type: 'fixed' }, STOCK, 'needs a position of two numbers'],
  [{}, FIXED, 'Set format.type to fixed'],
  [{ type: 'fixed' }, { k: at('int', [3, 1]) }, 'ends before it starts'],
  [{}, { k: at('int', 'x') }, 'the number of a field'],
  [{ header: false }, { k: 'int', v: at('int', 1) }, 'takes field 1'],
  [{ header: 'no' }, STOCK, 'false, or a number'],
  [{ quote: 'double' }, STOCK, 'or none'],
  [{ delimiter: '","' }, STOCK, 'holds the quote'],
  [{ skip_when: { column: 'skus', matches: 'x' } }, STOCK, 'Did you mean "sku"'],
  [{ skip_when: { column: 'sku', match: 'x' } }, STOCK, 'you mean "matches"'],
  [{ skip_when: [{ column: 'sku', matches: '(' }] }, STOCK, 'not a regular expression'],
  [{ sheet: 'a', sheets: 'all' }, STOCK, 'not both'],
  [{ type: 'json', comment: '#' }, STOCK, 'no meaning'],
  [{ records: { position: 1, keep: ['D'], skip: ['D'] } }, STOCK, 'listed twice'],
])('refuses the contract %j', (format, columns, words) => {
  expect(() => contractOf(columns, { format })).toThrow(words);
});

test('counts the records that are skipped, apart from those read', async () => {
  const format = { ...TYPED, skip_when: { column: 'sku', matches: 'Sum' }, footer: { starts_with: '*' } };
  const { report } = await load('H,sku,qty\nD,K1,4\nD,Sum,4\nZ\n* a\n\nb\n', format);
  expect(report).toMatchObject({ verdict: 'accepted', rows_read: 1, rows_skipped: 4 });
});

test('a pattern for rows to skip cannot hang', async () => {
  const { rows } = await load(`sku,qty\n${'a'.repeat(60)},1\n`, {
    skip_when: { column: 'sku', matches: '^(\\w+[.]?)+!$' },
  });
  expect(rows).toHaveLength(1);
});

test('a repeated name that no column uses is harmless under new_columns: ignore, and a reject keeps neither value', async () => {
  const rest = { new_columns: 'ignore', checks: { max_rejected_share: 0.5 } };
  const { rows, rejects } = await load('x,sku,x,qty\na,K1,b,4\nc,K2,d,?\n', {}, STOCK, rest);
  expect([rows, rejects[0].values]).toEqual([[ROWS[0]], { sku: 'K2', qty: '?' }]);
});

test.each([
  ['k||w\na|b|c\nd||f\n', ['k', '', 'w']],
  ['k %,v\n5%,a\n', ['k %', 'v']],
  ['k\na::b\nc::d\n', ['k']],
  ['k,v\na::b,1\nc::d,2\n', ['k', 'v']],
  ['=====\nk~|~v\na~|~1\n', ['k', 'v']],
])('the signs in %j do not mislead the choice of a delimiter', async (content, names) => {
  expect((await readTable(content, { wanted: [] })).names).toEqual(names);
});

test('escapes stand for what a database dump means by them', async () => {
  const { rows } = await load('a\\,b\\\nc,\\\\N,\\N\n"\\t""\\"",x"" \\ ,\\q\n', { header: false, escape: '\\' }, TEXT);
  expect(rows).toEqual([
    ['a,b\nc', '\\N', null],
    ['\t""', 'x""  ', 'q'],
  ]);
});

test('any quote, escape and delimiter give the fields that csv-parse gives', async () => {
  const dialects = fc.record({
    delimiter: fc.constantFrom(';', '~|~', '¦'),
    quote: fc.constantFrom('"', "'"),
    escape: fc.constantFrom('\\', '?'),
  });
  const value = fc.string({ unit: fc.constantFrom(...'aé;~|¦"\'\\?\n#'), minLength: 1, maxLength: 20 });
  const table = fc.array(fc.tuple(value, value), { minLength: 1, maxLength: 6 });
  const property = fc.asyncProperty(
    dialects,
    table,
    fc.integer({ min: 8, max: 64 }),
    async (format, rows, windowBytes) => {
      const { delimiter, quote, escape } = format;
      const field = (text) =>
        quote + [...text].map((each) => (each === quote || each === escape ? escape + each : each)).join('') + quote;
      const text = [['sku', 'qty'], ...rows]
        .map((row) => `${row.map(field).join(delimiter)}\n# it's "a note\n`)
        .join('');
      const { rows: read } = await readTable(text, { format: { ...format, comment: '#' }, windowBytes });
      expect(read).toEqual(parse(text, { ...format, comment: '#', comment_no_infix: true }).slice(1));
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 200 });
});

test.each([
  ['National Total,3,4', ['possible_trailer@4']],
  ['Total,3,4\nSource: us,,', ['possible_trailer@4', 'possible_footer@5']],
  ['Total all regions,3,4\ne,5,6', ['possible_trailer@4']],
  [',,\nCounts may be revised later,,\nContact,,', ['possible_footer@5', 'possible_footer@6']],
  ['New York,,\nTotalEnergies,1,2', []],
])('warns of the closing rows %j', async (end, warnings) => {
  expect(warningsOf(await load(`k,v,w\na,1,2\nb,2,2\n${end}\n`, {}, TEXT))).toEqual(warnings);
});

test.each([
  [{ 'org.apache.spark.version': '3.5.0', 'org.apache.spark.legacyDateTime': '' }, true],
  [{ 'org.apache.spark.version': '2.4.8' }, true],
  [{ 'org.apache.spark.version': '3.5.0' }, false],
])("reads old dates in the calendar that Spark's footer %j declares", async (footer, isJulian) => {
  // The first day, the leap day that only the Julian year 100 has, and the change of calendar.
  const days = [-719_164, -682_947, -682_946, -682_945, -141_428, -141_427];
  const file = parquetWriteBuffer({
    columnData: [
      { name: 'd', data: days },
      { name: 't', data: days.map((day) => BigInt(day) * 86_400_000n + 1000n) },
    ],
    schema: [
      { name: 'root', num_children: 2 },
      { name: 'd', type: 'INT32', converted_type: 'DATE', repetition_type: 'REQUIRED' },
      { name: 't', type: 'INT64', converted_type: 'TIMESTAMP_MILLIS', repetition_type: 'REQUIRED' },
    ],
    kvMetadata: Object.entries(footer).map(([key, value]) => ({ key, value })),
  });
  const { rows } = await load(Buffer.from(file), {}, { d: 'date', t: 'timestamptz' });
  const dates = isJulian
    ? ['0001-01-01', '0100-02-28', '0100-03-01', '0100-03-01', '1582-10-04', '1582-10-15']
    : days.map((day) => new Date(day * 86_400_000).toISOString().slice(0, 10));
  expect(rows).toEqual(dates.map((date) => [date, `${date}T00:00:01.000000Z`]));
});

test("reads Spark's legacy instants by its writer's zone, and leaves times without a zone alone", async () => {
  const column = (name: string, isAdjustedToUTC: boolean) =>
    ({
      name,
      type: 'INT64',
      repetition_type: 'REQUIRED',
      logical_type: { type: 'TIMESTAMP', unit: 'MILLIS', isAdjustedToUTC },
    }) as const;
  // Midnight of the Julian 1 January 1000 at -05:00. New York's mean time was -04:56:02.
  const data = [BigInt(Date.parse('1000-01-06T05:00Z'))];
  const file = parquetWriteBuffer({
    columnData: ['t', 'n'].map((name) => ({ name, data })),
    schema: [{ name: 'root', num_children: 2 }, column('t', true), column('n', false)],
    kvMetadata: [
      { key: 'org.apache.spark.legacyDateTime', value: '' },
      { key: 'org.apache.spark.timeZone', value: 'America/New_York' },
    ],
  });
  const { rows } = await load(Buffer.from(file), {}, { t: 'timestamptz', n: 'timestamp' });
  expect(rows).toEqual([['1000-01-01T04:56:02.000000Z', '1000-01-06T05:00:00.000000']]);
});

test.each([
  [
    'escaped',
    '#x\n"K\\"1"~|~4\r\nK\\\n2~|~\\N\nEnd\n"',
    { header: false, escape: '\\', comment: '#', short_rows: 'pad', footer: { starts_with: 'End' } },
    STOCK,
  ],
  [
    'typed',
    'A,1\nH,sku,qty\nD,K1,4\nD,Sum,4\nT,1\nZ\n',
    { ...TYPED, skip_when: { column: 'sku', matches: 'S' }, trailer: { starts_with: 'T', row_count: 2 } },
    STOCK,
  ],
  [
    'two-row',
    "Item,\n'Sku',Qty\nK1,4\n'K,2',5\n",
    { header: 2, quote: "'" },
    { item_sku: 'string', qty: at('int', 2) },
  ],
  [
    'fixed',
    'Ké    4\r\n#\nK2    5\nT2\nEnd',
    { type: 'fixed', comment: '#', footer: { starts_with: 'End' }, trailer: { starts_with: 'T', row_count: [2, 2] } },
    FIXED,
  ],
  [
    'typed fixed',
    'A\nDK1   4\nT1\nA',
    {
      type: 'fixed',
      records: { position: 1, keep: ['D'], skip: ['A'] },
      trailer: { starts_with: 'T', row_count: [2, 2] },
    },
    FIXED,
  ],
])('a mutated %s file always gets a verdict that accounts for its rows', async (_, seed, format, columns) => {
  const contract = contractOf(columns, { format });
  const byte = fc.oneof(fc.constantFrom(...Buffer.from('"\',\\~|#\r\n DHT')), fc.nat(255));
  const edits = fc.array(fc.tuple(fc.nat(60), fc.nat(12), fc.array(byte, { maxLength: 2 })), { maxLength: 3 });
  const verdicts = new Set();
  const property = fc.asyncProperty(edits, async (edits) => {
    const bytes = [...Buffer.from(seed)];
    for (const [index, removed, added] of edits) bytes.splice(index % (bytes.length + 1), removed, ...added);
    const { report, rows, rejects } = await run(Buffer.from(bytes), contract);
    expect(rejects).toHaveLength(report.rows_rejected);
    if (report.verdict === 'accepted') expect(rows).toHaveLength(report.rows_read);
    else expect(report.problems).not.toEqual([]);
    verdicts.add(report.verdict);
  });
  await fc.assert(property, { seed: 7, numRuns: 200 });
  expect(verdicts.size).toBe(2);
});

test('warns of a title that is read as the first row of a file with no header', async () => {
  expect(warningsOf(await load('Stock,,\na,1,2\nb,2,2\n', { header: false }, TEXT))).toEqual(['possible_title@1']);
  expect(warningsOf(await load('a,1,2\nb,2,2\n', { header: false }, TEXT))).toEqual([]);
});

test('a refusal names the setting for two header rows, and for a count that includes the header', async () => {
  const columns = { store: 'string', actual_units: 'int', actual_revenue: 'int' };
  expect(saidBy(await load('Store,Actual,\n,Units,Revenue\nUlm,1,2\n', {}, columns))).toContain('format.header');
  const trailer = { starts_with: 'TRL', row_count: 2 };
  expect(saidBy(await load('sku,qty\nK1,4\nTRL,3\n', { trailer }))).toContain('remove format.trailer.row_count');
  expect(saidBy(await load('sku,qty\nK1,4\nTRL,9\n', { trailer }))).not.toContain('row_count');
});

test('the advice for a letter that looks like a digit is to correct it', async () => {
  expect(saidBy(await load('sku,qty\nK1,12.5O\n'))).toContain('mistyped digit');
  expect(saidBy(await load('sku,qty\nK1,12 l\n'))).toContain('set strip');
});

test('the advice for a multiplier warns against stripping it', async () => {
  expect(saidBy(await load('sku,qty\nK1,$1.5M\n'))).toContain('multiplier');
});

test('keys of a map that YAML would read as one number stay apart', async () => {
  const text = (map) => `dataset: d\ncolumns:\n  - { name: code, type: string, map: ${map} }`;
  expect((await run('code\n01\n1\n', parseContract(text('{ 01: a, 1: b }'), 'c'))).rows).toEqual([['a'], ['b']]);
  expect(() => parseContract(text('{ 1: a, "1": b }'), 'c')).toThrow('must be unique');
});

test('a typed record that holds the name of one column is not the header', async () => {
  const { rows } = await load('A,1\nD,1,w\nD,2,x\n', { records: { position: 1, keep: ['D'], skip: ['A'] } }, TEXT);
  expect(rows.map(String)).toEqual(['D,1,w', 'D,2,x']);
});
