import { describe, expect, test } from 'vitest';
import { zipArchive } from '../../support/archives.js';
import { contractOf, run } from './run.js';

const STOCK = { sku: 'string', qty: 'int' };
const LENIENT = { checks: { max_rejected_share: 0.9 } };
const WAIVE = { waiveQuality: true };

test.each([
  [{ type: 'int', min: -1, max: 5 }, ['-1', '5', ''], { min: '-2', max: '6' }],
  [
    { type: 'long', min: '-4294967297', max: '9007199254740992' },
    ['-4294967297', '9007199254740992'],
    { min: '-4294967298', max: '9007199254740993' },
  ],
  [{ type: 'decimal(30,2)', min: 0, max: '0.10' }, ['0', '0.1'], { min: '-0.01', max: '0.11' }],
  [{ type: 'float', max: '0.1' }, ['0.1'], { max: 'NaN' }],
  [{ type: 'date', min: '2025-01-01' }, ['1.1.2025'], { min: '2024-12-31' }],
  [
    { type: 'timestamptz', max: '2025-01-01T00:00Z' },
    ['2025-01-01T01:00+01:00'],
    { max: '2025-01-01T00:00:00.000001Z' },
  ],
  [{ type: 'string', one_of: ['paid', 'plaçé'] }, ['paid', 'plaçé', ''], { one_of: 'Paid' }],
  [{ type: 'decimal(5,2)', one_of: ['1.5'] }, ['1.50'], { one_of: '15' }],
  [{ type: 'string', pattern: '^\\p{Lu}.$' }, ['Éa', 'Bé'], { pattern: 'éa' }],
  [{ type: 'string', pattern: '^C[0-9]+$' }, ['C12', ''], { pattern: 'C12x' }],
])('%j rejects only the values outside it, unless waived', async (column, good, bad) => {
  const file = `k,c\n${[...Object.values(bad), ...good].map((value) => `K,${value}\n`).join('')}`;
  const contract = contractOf({ k: 'string', c: column }, LENIENT);
  const { codes, rows } = await run(file, contract);
  expect([codes, rows.length]).toEqual([Object.keys(bad).map((code, at) => `${code}@${at + 2}`), good.length]);
  expect((await run(file, contract, WAIVE)).report.rows_rejected).toBe(0);
});

test('required and types hold under a release, and a bad value is not also called missing', async () => {
  const contract = contractOf({ sku: 'string', qty: { type: 'int', required: true } });
  const { codes, verdict } = await run('sku,qty\nK1,NULL\nK2,x\nK3,3\n', contract, WAIVE);
  expect([codes, verdict]).toEqual([['required@2', 'invalid_value@3'], 'quarantined']);
});

test.each([
  ['max_null_share', (limit) => contractOf({ ...STOCK, qty: { type: 'int', max_null_share: limit } }), '', 0.25, 0.24],
  ['max_rejected_share', (limit) => contractOf(STOCK, { checks: { max_rejected_share: limit } }), 'x', 0.25, 0.24],
  ['min_rows', (limit) => contractOf(STOCK, { checks: { min_rows: limit, max_rejected_share: 1 } }), 'x', 3, 4],
])(
  '%s passes at its limit, and quarantines the file beyond it; a release waives all but the rejected share',
  async (code, contractWith, odd, met, missed) => {
    const file = `sku,qty\nK1,1\nK2,2\nK3,3\nK4,${odd}\n`;
    expect((await run(file, contractWith(met))).verdict).toBe('accepted');
    const refused = await run(file, contractWith(missed));
    expect([refused.verdict, refused.codes[0], refused.states]).toEqual(['quarantined', code, ['aborted']]);
    const released = await run(file, contractWith(missed), WAIVE);
    expect(released.verdict).toBe(code === 'max_rejected_share' ? 'quarantined' : 'accepted');
  },
);

test('a file with no accepted rows passes only with min_rows: 0', async () => {
  const none = await run('sku,qty\nK1,x\n', contractOf(STOCK, { checks: { max_rejected_share: 1 } }));
  expect(none.codes).toContain('min_rows');
  expect((await run('sku,qty\n', contractOf(STOCK, { checks: { min_rows: 0 } }))).rows).toEqual([]);
});

describe('trailer', () => {
  const format = { trailer: { starts_with: 'TOTAL', row_count: 2, sums: { net: 3 } } };
  const contract = contractOf({ sku: 'string', note: 'string', net: 'double' }, { format });
  const BODY = 'sku;note;net\nK1;a;0,1\nK2;b;0,2\n';

  test.each([
    ['TOTAL;2;0,3\n', []],
    ['TOTAL;0002;0,30;end\n\n', []],
    ['TOTALIZER;c;1\nTOTAL;3;1,3\n', []],
    ['TOTAL;3;0,3\n', ['trailer_row_count@4']],
    ['TOTAL;2;0,30000000000000004\n', ['trailer_sum@4']],
    ['TOTAL;2\n', ['invalid_trailer@4']],
    ['', ['missing_trailer']],
    ['TOTAL;3;1,3\nK3;c;1\n', ['rows_after_trailer@4']],
    ['TOTAL;2;0,3\nTOTAL;3;0,3\n', ['repeated_trailer@4']],
  ])('%j gives %j', async (end, expected) => {
    const { codes, verdict } = await run(BODY + end, contract);
    expect([codes, verdict]).toEqual([expected, expected.length > 0 ? 'quarantined' : 'accepted']);
  });

  test('is no row, even when waived', async () => {
    const { rows, report } = await run(`${BODY}TOTAL;9;9\n`, contract, WAIVE);
    expect([rows.length, report.rows_read, report.warnings.length]).toEqual([2, 2, 2]);
  });

  test('is checked for each member of a zip', async () => {
    const { problems } = await run(zipArchive({ 'a.csv': `${BODY}TOTAL;2;0,3\n`, 'b.csv': BODY }), contract);
    expect(problems).toMatchObject([{ code: 'missing_trailer', member: 'b.csv' }]);
  });
});

describe('upsert', () => {
  const columns = { a: 'string', b: 'string', qty: { type: 'int', required: true, max_null_share: 0 }, op: 'string' };
  const write = { mode: 'upsert', key: ['a', 'b'], delete_when: { column: 'op', equals: 'D' } };

  test('a repeated key quarantines the file, unless order_by decides', async () => {
    const file = 'a,b,qty,op\nab,c,1,\na,bc,2,\nab,c,3,\n';
    const { verdict, codes, problems } = await run(file, contractOf(columns, { write, ...LENIENT }), WAIVE);
    expect([verdict, codes]).toEqual(['quarantined', ['repeated_key@4']]);
    expect(problems[0].message).toMatch(/line 2.*write\.order_by/);
    expect((await run(file, contractOf(columns, { write: { ...write, order_by: 'qty' } }))).rows).toHaveLength(3);
  });

  test('a delete needs only its key', async () => {
    const { rows, codes } = await run(
      'a,b,qty,op\nx,1,,D\nx,,,D\nx,2,,U\nx,3,,\n',
      contractOf(columns, { write, ...LENIENT }),
    );
    expect([rows, codes]).toEqual([[['x', '1', null, 'D']], ['required@3', 'required@4', 'required@5']]);
  });
});
