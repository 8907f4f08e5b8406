import { expect, test } from 'vitest';
import { zipArchive } from '../../support/archives.js';
import { contractOf as plainContractOf, run } from './run.js';

const facts = {
  'fields.store': '017',
  'fields.rate': '1.234',
  business_date: '2026-03-04',
  source: 'uk',
  key: 'uk/store=017/a.csv',
  arrived_at: '2026-03-05T06:07:08.123Z',
};
const source = { name: 'uk', business_date: '{yyyy}-{MM}-{dd}', fields: ['store={store}/', 'rate={rate}/', 'x={x}/'] };
const contractOf = (columns, rest = {}) => plainContractOf(columns, { source, ...rest });
const from = (name, type = 'string', rest = {}) => ({ type, from: name, ...rest });

test("facts are typed in canonical spelling, whatever the file's dialect", async () => {
  const columns = {
    store: from('fields.store'),
    n: 'decimal(9,3)',
    number: from('fields.store', 'int'),
    rate: from('fields.rate', 'decimal(9,3)'),
    day: from('business_date', 'date'),
    start: from('business_date', 'timestamptz'),
    at: from('arrived_at', 'timestamptz'),
    vendor: from('source', 'string', { map: { uk: 'Britain' } }),
    part: from('member'),
  };
  const format = { decimal: ',', date_order: 'dmy', timezone: 'Asia/Tokyo', nulls: ['017'] };
  const { rows } = await run('n;x\n1.234;\n2,5;\n', contractOf(columns, { format, new_columns: 'add' }), { facts });
  const rest = [
    17,
    '1.234',
    '2026-03-04',
    '2026-03-04T00:00:00.000000Z',
    '2026-03-05T06:07:08.123000Z',
    'Britain',
    null,
    null,
  ];
  expect(rows).toEqual([
    ['017', '1234.000', ...rest],
    ['017', '2.500', ...rest],
  ]);
});

test.each([
  [from('fields.x', 'int'), 'abc', 'invalid_value'],
  [from('fields.x', 'int'), 'NA', 'invalid_value'],
  [from('fields.x', 'date'), '13-04-2026', 'invalid_value'],
  [from('fields.x', 'int', { max: 5 }), '6', 'max'],
  [from('fields.x', 'string', { pattern: '^\\d+$' }), 'x', 'pattern'],
  [from('fields.x', 'string', { required: true }), undefined, 'required'],
])('a bad fact quarantines the file once, and rejects no row: %o %s', async (column, text, code) => {
  const contract = contractOf({ n: 'int', x: column }, { checks: { max_rejected_share: 1 } });
  const result = await run('n\n1\n2\n', contract, { facts: { 'fields.x': text } });
  expect([result.verdict, result.codes, result.report.rows_rejected]).toEqual(['quarantined', [code], 0]);
  expect(result.problems[0].message).toContain('taken from fields.x');
});

test("a release waives a fact's rules, and a pattern reads its date", async () => {
  const contract = contractOf({ n: 'int', x: from('fields.x', 'date', { parse: 'ddMMyyyy', min: '2027-01-01' }) });
  const { rows } = await run('n\n1\n', contract, { facts: { 'fields.x': '03042026' }, waiveQuality: true });
  expect(rows).toEqual([[1, '2026-04-03']]);
});

test('the member is part of the key, over batches of any size', async () => {
  const write = { mode: 'upsert', key: ['part', 'id'] };
  const contract = contractOf({ part: from('member'), id: 'int' }, { write });
  const many = `id\n${Array.from({ length: 20_000 }, (_, index) => index).join('\n')}\n`;
  const { rows } = await run(zipArchive({ 'a.csv': 'id\n1\n', 'bb.csv': many }), contract);
  expect([rows.length, rows[0], rows[1], rows.at(-1)]).toEqual([
    20_001,
    ['a.csv', 1],
    ['bb.csv', 0],
    ['bb.csv', 19_999],
  ]);
  const repeated = await run(zipArchive({ 'a.csv': 'id\n1\n', 'b.csv': 'id\n1\n1\n' }), contract);
  expect(repeated.problems).toMatchObject([{ code: 'repeated_key', member: 'b.csv', line: 3, value: 'b.csv, 1' }]);
});

test.each(['quarantine', 'add'])(
  "the file's column of the same name is not loaded, with a warning (%s)",
  async (mode) => {
    const contract = contractOf({ store: from('fields.store'), n: 'int' }, { new_columns: mode });
    const { rows, report } = await run('Store,n\n9,1\n', contract, { facts });
    expect(rows).toEqual([['017', 1]]);
    expect(report.warnings).toMatchObject([{ code: 'column_ignored', column: 'Store' }]);
  },
);

test("another column can load the file's column of that name", async () => {
  const contract = contractOf({ store: from('fields.store'), sent: { type: 'int', aliases: ['store'] } });
  expect((await run('{"store": 9}\n', contract, { facts })).rows).toEqual([['017', 9]]);
});

test.each([
  [{ n: 'int', x: from('file') }, 'Use fields.NAME'],
  [{ n: 'int', x: from('arrived_at', 'date') }, 'string, timestamptz'],
  [{ n: 'int', x: from('key', 'string', { aliases: ['y'] }) }, 'Remove aliases'],
  [{ x: from('key') }, 'Add one that is read from the file'],
])('a contract that misuses from is refused: %j', (columns, message) => {
  expect(() => contractOf(columns)).toThrow(message);
});
