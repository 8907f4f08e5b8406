import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseContract } from '../../../shared/contract/parse.js';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { inferContract } from '../../../shared/validation/infer/infer-contract.js';
import { zipArchive } from '../../support/archives.js';
import { sourceOf } from '../../support/bytes.js';
import { memoryScratch } from '../../support/memory/scratch.js';
import { workbookOf, xlsxOf } from '../../support/xlsx.js';
import { run } from '../validation/run.js';

/** The draft as its YAML has it, and the rows that it loads from the sample, each as one text. */
async function draft(content, options = {}) {
  const inference = await inferContract([sourceOf(content)], {
    limits: DEFAULT_LIMITS,
    scratch: memoryScratch(),
    ...options,
  });
  if (inference.refusal) return inference;
  const file = parse(inference.contract);
  const { rows, report } = await run(content, parseContract(inference.contract, 'draft.yaml'), {
    member: file.source?.member,
  });
  const names = file.columns.map(({ name }) => name).join();
  return { ...file, names, doubts: inference.doubts, rows: rows.map(String), rejected: report.rows_rejected };
}

const SALES = 'store,units,day\nBonn,5,2026-03-01\nUlm,7,2026-03-02\n';
const ROWS = ['Bonn,5,2026-03-01', 'Ulm,7,2026-03-02'];
const BODY = `${ROWS.join('\n')}\n`;

test.each([
  ['no header', BODY, { header: false }],
  ['no header under a title', `Sales of 3 March\n${BODY}`, { header: false }],
  ['no header, with comments', `# made today\n${BODY}`, { header: false, comment: '#' }],
  ['no header, with a total', `${BODY}Total,12,\n`, { header: false, trailer: { starts_with: 'Total' } }],
  ['a long preamble', `${'Remark: one, two\n'.repeat(120)}${SALES}`, undefined],
  ['a row of units', `store,units,day\nname,pieces,date\n${BODY}`, { header: 2 }],
  ['a rule under the header', `store,units,day\n-----,-----,---\n${BODY}`, { header: 2 }],
  ['a labelled total', `${SALES}National Total,12,\n`, { trailer: { starts_with: 'National Total' } }],
  ['a total with no label', `${SALES},12,\n`, { skip_when: { column: 'store' } }],
  [
    'a total, then notes',
    `${SALES}Total all stores,12,\n\nSource: tills,,\nAll figures are provisional,,\n`,
    { footer: { starts_with: 'Source:' }, trailer: {} },
  ],
  ['a quoted note', `${SALES}"Generated on 3 March, 10:00"\n`, { footer: { starts_with: 'Generated on' } }],
  [
    'a note with commas',
    `${SALES}Note: small, closed, and new stores are left out\n`,
    { footer: { starts_with: 'Note:' } },
  ],
  ['a row count', `${SALES}\n(2 rows affected)\n`, { skip_when: { column: 'store' } }],
  [
    'subtotals',
    `store,units,day\n${ROWS[0]}\nNorth Total,5,\n${ROWS[1]}\nSouth Total,7,\nGrand Total,12,\n`,
    { skip_when: {}, trailer: {} },
  ],
  ['a repeated header', `store,units,day\n${ROWS[0]}\nstore,units,day\n${ROWS[1]}\n`, { skip_when: {} }],
  ['a last subtotal', `${SALES}East subtotal,12,\n`, { skip_when: {} }],
  [
    'a footer of many lines',
    `${SALES}---\n${'Some caveat about the figures\n'.repeat(80)}`,
    { footer: { starts_with: '---' } },
  ],
  [
    'the output of a SQL tool',
    'store units day\n----- ----- ----------\nBonn      5 2026-03-01\nUlm       7 2026-03-02\n\n(2 rows affected)\n',
    { type: 'fixed', header: 2 },
  ],
  ['comments', `store,units,day\n${ROWS[0]}\n# late\n${ROWS[1]}\n`, { comment: '#' }],
  [
    'typed records',
    `H,20260303\nD,${ROWS[0]}\nD,${ROWS[1]}\nT,2\n`,
    { header: false, records: { keep: ['D'], skip: ['H', 'T'] } },
  ],
  [
    'typed records with names',
    `RH,x\nCH,store,units,day\nSB,${ROWS[0]}\nSB,${ROWS[1]}\nSC,2\n`,
    { records: { header: 'CH', keep: ['SB'] } },
  ],
  [
    'aligned columns',
    'store  units day\nBonn       5 2026-03-01\nUlm        7 2026-03-02\n',
    { type: 'fixed', header: true },
  ],
  [
    'fixed records',
    'H20260303\nDBonn      5  2026-03-01\nDUlm       7  2026-03-02\nT0002\n',
    { type: 'fixed', records: { keep: ['D'] } },
  ],
  [
    'a sheet with a total and a note',
    xlsxOf([
      ['store', 'units', 'day'],
      ['Bonn', 5, '2026-03-01'],
      ['Ulm', 7, '2026-03-02'],
      ['Total', 12],
      [],
      ['Source: tills'],
    ]),
    { footer: {}, trailer: {} },
  ],
])('a file with %s gives its rows, under a CHECK', async (_, content, format) => {
  const result = await draft(await content);
  expect(result).toMatchObject({ rows: ROWS, rejected: 0, ...(format && { format }) });
  expect(result.doubts).not.toEqual([]);
});

test.each([
  ['years as names', 'region,2019,2020\nNorth,5,6\nSouth,7,9\n'],
  ['dates as names', 'region,2026-01-01,2026-02-01\nNorth,5,6\nSouth,7,9\n'],
  ['only text', 'Name,City\nAnna,Bonn\nBen,Ulm\n'],
  ['an empty last value', 'name,note\nAnna,late\nBen,\n'],
  ['one column of ids', 'id\n0b7e7dee-87f5-4c0a-9d0e-5d1b4a1c2f11\n1c8f8eff-98a6-4d1b-8e1f-6e2c5b2d3a22\n'],
])('a plain table with %s gets no setting and no CHECK', async (_, content) => {
  const { format, doubts, rows } = await draft(content);
  expect([format, doubts, rows.length]).toEqual([undefined, [], 2]);
});

test.each([
  ['a shop called Total', 'shop,units\nAldi,5\nLidl,6\nTotal Wine,7\n', 3],
  ['a category called Total', 'sex,year,n\nMale,2020,5\nTotal,2020,9\nMale,2021,6\nTotal,2021,11\n', 4],
  ['a row that adds up the others', 'area,n\nCountry,30\nNorth,5\nSouth,14\nWest,11\n', 4],
  ['a heading among the rows', `${SALES}South,,\n${ROWS[0]}\n`, 4],
  [
    'a note above the figures',
    'Title,Prices\nUnit,percent\nSource,survey\nStatus,final\n1989,5.2\n1990,7.0\n1991,7.5\n',
    6,
  ],
  ['names that could be values', 'Anna,Bonn\nBen,Ulm\nCarl,Kiel\n', 2],
])('%s is left as it is, under a CHECK', async (_, content, count) => {
  const { format, doubts, rows } = await draft(content);
  expect([format, doubts.length > 0, rows.length]).toEqual([undefined, true, count]);
});

test("a statement's closing balance is its trailer", async () => {
  const { format, rows } = await draft(
    'day,text,amount\n2026-03-01,a,1.50\n2026-03-02,b,2.50\nClosing balance,,9.00\n',
  );
  expect([format.trailer.starts_with, rows.length]).toEqual(['Closing balance', 2]);
});

test('the caller can settle whether there is a header', async () => {
  expect((await draft('Anna,Bonn\nBen,Ulm\n', { header: false })).rows).toHaveLength(2);
  expect((await draft('x,10,25\ny,1,2\n', { header: true })).rows).toEqual(['y,1,2']);
});

test.each([
  ['id,amount,amount\n1,2,3\n', 'id,amount,amount_2', ['1,2.00,3.00']],
  ['a,,b\n1,x,2\n', 'a,field_2,b', ['1,x,2']],
  [
    ',2025,,2026,\nshop,in,out,in,out\nA,1,2,3,4\nB,5,6,7,8\n',
    'shop,_2025_in,_2025_out,_2026_in,_2026_out',
    ['A,1,2,3,4', 'B,5,6,7,8'],
  ],
  ['id\tname\tn\n1\t"Big\t2\n2\t5"\t3\n', 'id,name,n', ['1,"Big,2', '2,5",3']],
  ['id,name\n1,"a 5\\" nail"\n', 'id,name', ['1,a 5" nail']],
  ["'id','name'\n1,'a, b'\n", 'id,name', ['1,a, b']],
  ['id\tname\n1\t"Big\n2\tSmall\n', 'id,name', ['1,"Big', '2,Small']],
  ['a,b,c\n1,2\n3,4,5\n6,7\n8,9,1\n2,3,4\n', 'a,b,c', ['1,2,', '3,4,5', '6,7,', '8,9,1', '2,3,4']],
  ['1\ta\\nb\n2\t\\N\n', 'field_1,field_2', ['1,a\nb', '2,']],
])('%j has the columns %s', async (content, names, rows) => {
  expect(await draft(content)).toMatchObject({ names, rows });
});

describe('an archive of several tables', () => {
  const archive = zipArchive({
    'customers.csv': 'id,name\n1,Anna\n',
    'orders_01.csv': 'id,qty\n1,5\n',
    'orders_02.csv': 'id,qty\n2,6\n',
  });

  test('gives a contract for the largest, and names the others', async () => {
    const { source, names, rows, doubts } = await draft(archive);
    expect([source.member, names, rows]).toEqual(['orders_*.csv', 'id,qty', ['1,5', '2,6']]);
    expect(doubts.join()).toContain('customers.csv');
  });

  test('or for the one that is asked for', async () => {
    expect(await draft(archive, { member: 'cust*' })).toMatchObject({ names: 'id,name', doubts: [] });
  });
});

const CASES = join(import.meta.dirname, '../../fixtures');
const inferable = ['vendor-cases', 'layout-cases'].flatMap((set) =>
  readdirSync(join(CASES, set), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => [`${set}/${name}`, JSON.parse(readFileSync(join(CASES, set, name, 'expected.json'), 'utf8'))])
    .filter(([, expected]) => expected.infer),
);

test.each(inferable)('the draft for %s has its rows and columns', async (name, expected) => {
  const { rows, columns } = await draft(readFileSync(join(CASES, name, expected.file)));
  expect([rows.length, columns.length]).toEqual([expected.rows.length, expected.rows[0].length]);
});

test('any mix of such lines gives a draft that loads, or a report', async () => {
  const lines = [
    ...SALES.split('\n'),
    'Total,12,',
    'Total',
    ',12,',
    'Source: x',
    '# a',
    'H,1',
    'T,1',
    'D,1,2',
    '(2 rows)',
    '"',
    'a,a,',
    '1,2,3,4',
    'ab   12  x',
    'H2026',
    'T1',
    "'a'",
    '[Total] (x',
    'Sub-total $,1',
  ];
  const property = fc.asyncProperty(
    fc.array(fc.constantFrom(...lines), { minLength: 1, maxLength: 7 }),
    async (some) => {
      const { rows, refusal } = await draft(`${some.join('\n')}\n`);
      expect(rows ?? refusal.problems).toBeInstanceOf(Array);
    },
  );
  await fc.assert(property, { seed: 15, numRuns: 100 });
});

describe('several sheets', () => {
  const sheet = (name, header, ...rows) => ({ name, rows: [header, ...rows] });
  const header = ['store', 'units', 'clerk', 'till'];
  const [jan, feb] = [sheet('Jan', header, ['Bonn', 5, 'Al', 1]), sheet('Feb', header, ['Ulm', 7, 'Bo', 2])];

  test('are all read when they share a header, and those of another table are not', async () => {
    const staff = sheet('Staff', ['name', 'city', 'age', 'role'], ['Al', 'Bonn', 30, 'clerk']);
    const { format, names, rows, doubts } = await draft(workbookOf([jan, staff, feb]));
    expect({ format, names, rows }).toEqual({
      format: { sheets: 'all' },
      names: header.join(),
      rows: ['Bonn,5,Al,1', 'Ulm,7,Bo,2'],
    });
    expect(doubts.join()).toContain('"Jan", "Feb"');
  });

  test('each has its own total', async () => {
    const closed = [jan, feb].map(({ name, rows }) => ({ name, rows: [...rows, ['Total', rows[1][1]]] }));
    expect((await draft(workbookOf(closed))).rows).toEqual(['Bonn,5,Al,1', 'Ulm,7,Bo,2']);
  });

  test('no sheet is named that another workbook lacks', async () => {
    const books = { 'a.xlsx': workbookOf([jan, sheet('Notes', ['note'])]), 'b.xlsx': workbookOf([feb]) };
    expect((await draft(zipArchive(books))).rows).toEqual(['Bonn,5,Al,1', 'Ulm,7,Bo,2']);
  });

  test('are not all read when one has nearly that header', async () => {
    const plan = sheet('Plan', ['store', 'units', 'clerk', 'goal'], ['Bonn', 9, 'Al', 3]);
    expect((await draft(workbookOf([jan, feb, plan]))).format).toEqual({ sheet: 'Jan' });
  });
});

test('ids between a header record and a trailer are not record types', async () => {
  const { rows } = await draft('HDR|20261201|BANK\n001|Ann|10.00|a\n002|Bob|5.50|b\n003|Cy|1.50|c\nTRL|3|17.00\n');
  expect(rows).toEqual(['001,Ann,10.00,a', '002,Bob,5.50,b', '003,Cy,1.50,c']);
});

test('a pending payment to a shop named Total is not a total', async () => {
  const lines = ['2026-03-13,Rent,-9.50,100.00', '2026-03-14,TOTAL WINE,-4.25,', '2026-03-15,Pay,7.00,107.00'];
  expect((await draft(`date,payee,amount,balance\n${lines.join('\n')}\n`)).rows).toEqual(lines);
});
