import type { Columns, Row } from './rows.js';

const LINE = 'sku: string, net: decimal(9,2), sizes: list<int>';
const ADDRESS = 'city: string, seen: struct<on_day: date, local_at: timestamp>';

export const NESTED: Columns = {
  id: 'int',
  address: `struct<${ADDRESS}>`,
  lines: `list<struct<${LINE}>>`,
  tags: 'map<string, list<long>>',
  wide: 'map<int, decimal(38,10)>',
  digest: 'binary',
};

export const NESTED_GROWN: Columns = {
  ...NESTED,
  address: `struct<zip: string, ${ADDRESS}>`,
  lines: `list<struct<${LINE}, gift: boolean>>`,
};

/** With a null and an empty value at each level. */
export const NESTED_ROWS: Row[] = [
  {
    id: 0,
    address: { city: 'Köln', seen: { on_day: '1969-12-31', local_at: '2024-02-29T23:00:00.000001' } },
    lines: [{ sku: 'a', net: '-1.28', sizes: [1, null, 3] }, null, { sku: null, net: '9999999.99', sizes: [] }],
    tags: { a: ['9007199254740993', null], b: [], c: null },
    wide: { 7: '1844674407.3709551616' },
    digest: `ff00${'ff'.repeat(40)}`,
  },
  { id: 1, address: null, lines: null, tags: null, wide: null, digest: null },
  { id: 2, address: { city: null, seen: null }, lines: [], tags: {}, wide: { 0: null }, digest: '00' },
  {
    id: 3,
    address: { city: 'Bonn', seen: { on_day: null, local_at: null } },
    lines: [{ sku: 'b', net: null, sizes: null }],
    tags: { '': ['-1'] },
    wide: {},
    digest: '80fe',
  },
];

export const withZip = (row, zip): Row => ({ ...row, address: row.address && { ...row.address, zip } });

export const withGift = (row, gift): Row => ({
  ...row,
  lines: row.lines && row.lines.map((line) => line && { ...line, gift }),
});
