// The contracts and vendor files of the frozen folder, and those that are dropped on it afterwards.

const DATED = "source: { business_date: '{yyyy}-{MM}-{dd}' }";
const PAIR = 'columns: [{ name: item, type: string, required: true }, { name: amount, type: int }]';

const ORDERS = `dataset: orders
owner: orders-team@example.com
source: { business_date: '{yyyy}-{MM}-{dd}', ignore: ['**/*.txt'] }
publish: [delta]
expect: { by: '06:00', timezone: Europe/Berlin }
retention: { snapshots: 30d }
checks: { min_rows: 2 }
columns:
  - { name: id, type: long, required: true, unique: true }
  - { name: amount, type: 'decimal(12,2)', min: 0 }
`;
export const ORDERS_WITH_CHANNEL = `${ORDERS}  - { name: channel, type: string, may_be_absent: true }\n`;
export const ORDERS_WITH_NOTE = `${ORDERS_WITH_CHANNEL}  - { name: note, type: string, may_be_absent: true }\n`;

const upserted = (dataset: string) => `dataset: ${dataset}
columns:
  - { name: id, type: int, required: true }
  - { name: name, type: string }
  - { name: version, type: int, required: true }
  - { name: op, type: string }
write: { mode: upsert, key: [id], order_by: version, delete_when: { column: op, equals: D } }
`;

const TYPES = {
  string: 'Zoë',
  boolean: true,
  int: -7,
  long: '9007199254740993',
  float: 1.5,
  double: 0.1,
  date: '1969-12-31',
  timestamp: '2026-10-01T08:00:00.123456',
  timestamptz: '2026-10-01T08:00:00+02:00',
  json: { a: [1] },
  'decimal(38,10)': '-1234567890123456789012345678.0123456789',
};
const columnOf = (type: string) => `a_${type.split('(')[0]}`;
const typedColumns = Object.keys(TYPES).map((type) => `  - { name: ${columnOf(type)}, type: '${type}' }\n`);
const typedRow = Object.fromEntries(Object.entries(TYPES).map(([type, value]) => [columnOf(type), value]));

export const CONTRACTS = {
  'contracts/orders.yaml': ORDERS,
  'contracts/stock.yaml': `dataset: stock\n${DATED}\n${PAIR}\nwrite: { mode: replace_date }\n`,
  'contracts/regions.yaml': `dataset: regions\n${DATED}\n${PAIR}\npublish: [delta]\nwrite: { mode: replace_partitions, partition_by: [item] }\n`,
  'contracts/prices.yaml': `dataset: prices\n${DATED}\n${PAIR}\nwrite: { mode: replace_table }\n`,
  'contracts/customers.yaml': upserted('customers'),
  'contracts/accounts.yaml': upserted('accounts'),
  'contracts/visits.yaml': `dataset: visits\n${PAIR}\n`,
  'contracts/types.yaml': `dataset: types\ncolumns:\n${typedColumns.join('')}`,
};

const csv =
  (header: string) =>
  (...rows: string[]) =>
    [header, ...rows, ''].join('\n');
const [orders, pairs, changes] = ['id,amount', 'item,amount', 'id,name,version,op'].map(csv);

export const FILES = {
  'orders/2026-10-01.csv': orders('1,10.00', '2,20.00'),
  'orders/2026-10-01.csv~corrected': orders('1,10.00', '2,22.00'),
  'orders/2026-10-02.csv': orders('3,30.00', '4,40.00'),
  'orders/2026-10-02_copy.csv': orders('3,30.00', '4,40.00'),
  'orders/2026-10-03.csv': csv('id,amount,channel')('5,50.00,web', '6,60.00,shop'),
  'orders/2026-10-04.csv': orders('7,0.01', '8,0.01'),
  'orders/2026-10-05.csv': orders('9,90.00', '10,lots', '11,-1'),
  'orders/2026-10-06.csv': orders('12,120.00'),
  'orders/undated.csv': orders('13,1.00', '14,1.00'),
  'orders/notes.txt': 'Not data.\n',
  'unknown/a.csv': pairs('a,1'),
  'stock/2026-10-02.csv': pairs('nut,1', 'bolt,2'),
  'stock/2026-10-04.csv': pairs('nut,3', 'bolt,4'),
  'stock/2026-10-04_again.csv': pairs('nut,5'),
  'regions/2026-10-02.csv': pairs('north,1', 'south,2'),
  'regions/2026-10-04.csv': pairs('south,3', 'east,4'),
  'prices/2026-10-02.csv': pairs('nut,10'),
  'prices/2026-10-04.csv': pairs('nut,11', 'bolt,12'),
  'prices/2026-10-05.csv': pairs('nut,1100'),
  'customers/2026-10-02.csv': changes('1,Ada,1,I', '2,Bo,1,I', '3,Cy,1,I'),
  'customers/2026-10-04.csv': changes('1,Ada L,5,U', '2,,5,D'),
  'accounts/staged.csv': changes('1,Cash,1,I', '1,Petty cash,2,U', '2,,2,D'),
  'types/all.jsonl': `${JSON.stringify(typedRow)}\n{"a_int":0}\n`,
  'visits/loaded.csv': pairs('loaded,1'),
  'visits/staged.csv': pairs('staged,2'),
  'visits/queued.csv': pairs('queued,3'),
  'visits/failed.csv': pairs('failed,4'),
};

export const LATER_FILES = {
  'orders.yaml': ORDERS_WITH_NOTE,
  'unknown.yaml': `dataset: unknown\n${PAIR}\n`,
  'orders/2026-10-02.csv': orders('3,33.00', '4,44.00'),
  'orders/2026-10-03_copy.csv': FILES['orders/2026-10-03.csv'],
  'orders/2026-10-05.csv': FILES['orders/2026-10-05.csv'],
  'orders/2026-10-07.csv': csv('id,amount,note')('15,150.00,gift', '16,160.00,'),
  'stock/2026-10-04_last.csv': pairs('nut,6', 'bolt,7'),
  'regions/2026-10-01.csv': pairs('north,0'),
  'regions/2026-10-06.csv': pairs('north,8'),
  'prices/2026-10-03.csv': pairs('nut,0'),
  'prices/2026-10-06.csv': pairs('bolt,13'),
  // The first two rows are older than what the table has seen, so they must neither change Ada nor bring Bo back.
  'customers/2026-10-06.csv': changes('1,Stale,3,U', '2,Bo,3,U', '3,Cy B,6,U', '4,Di,1,I'),
};
