import { readFileSync } from 'node:fs';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { inferContract } from '../../../apps/library/index.js';
import { parseContract } from '../../../shared/contract/parse.js';
import { formatColumnType } from '../../../shared/core/column-type.js';

/** The path of the rows, then each column with its type and paths. */
async function draft(content, options = {}) {
  const inference = await inferContract([{ name: 'feed', bytes: Buffer.from(content) }], options);
  expect(inference.refusal?.problems).toBeUndefined();
  const { format, columns } = parseContract(inference.contract, 'feed.yaml');
  const described = columns.map(({ name, type, path, firstOf = path ? [path] : [] }) =>
    [name, formatColumnType(type), ...firstOf.map((keys) => keys.join('.'))].join(' '),
  );
  return [format.rows?.join('.'), ...described];
}
const fixture = (name) => readFileSync(`test/fixtures/avro/${name}`);

const ORDERS = `<Export day="2026-03-04"><Orders>
<Order id="1"><Total Ccy="EUR">1.50</Total><Lines><Line sku="A"><Qty>1</Qty></Line><Line sku="B"><Qty>2</Qty></Line></Lines></Order>
<Order id="2"><Total>2.00</Total><Lines><Line sku="C"><Qty>3</Qty></Line></Lines></Order>
</Orders></Export>`;
const ORDER = [
  'Orders.Order',
  'export_day date $.@day',
  'id long @id',
  'total decimal(18,2)',
  'total_ccy string Total.@Ccy',
];

test('XML gets its rows, its attributes and the fields around them', async () => {
  expect(await draft(ORDERS)).toEqual([...ORDER, 'lines_line json Lines.Line']);
  expect(await draft(ORDERS, { nested: true })).toEqual([...ORDER, 'lines list<struct<sku: string, qty: long>>']);
  expect(await draft(ORDERS, { rows: 'Orders.Order.Lines.Line' })).toContain('order_id long $.Orders.Order.@id');
  expect(await draft('<Invoice><No>1</No><To>x</To></Invoice>')).toEqual([undefined, 'no long', 'to string']);
});

test("Avro's columns have the types of its schema", async () => {
  const columns = [
    'amount decimal(30,3)',
    'at timestamptz',
    'local timestamp',
    'digest binary',
    'either json',
    'small int',
  ];
  expect(await draft(fixture('types-snappy.avro'))).toEqual(expect.arrayContaining(columns));
});

test.each(['avro', 'parquet'])('%s is drafted whole, or by its line items', async (kind) => {
  const [file, net] = [fixture(`orders.${kind}`), kind === 'avro' ? 'decimal(9,2)' : 'decimal(3,2)'];
  const [id, city] = ['id long', 'customer_city string customer.city'];
  expect(await draft(file)).toEqual([undefined, 'lines json', id, city]);
  expect(await draft(file, { nested: true })).toEqual([
    undefined,
    `lines list<struct<sku: string, net: ${net}, due: date>>`,
    id,
    'customer struct<city: string>',
  ]);
  expect(await draft(file, { rows: 'lines' })).toEqual([
    'lines',
    'parent_id long $.id',
    'parent_customer_city string $.customer.city',
    'sku string',
    `net ${net}`,
    'due date',
  ]);
});

test("Parquet's bytes are binary unless they are text", async () => {
  const column = (name, ...bytes) => ({ name, type: 'BYTE_ARRAY', data: [Uint8Array.of(...bytes)] });
  const file = parquetWriteBuffer({ columnData: [column('digest', 255, 0), column('word', 97)] });
  expect(await draft(file)).toEqual([undefined, 'digest binary', 'word string']);
});

test('JSON gets nested types where its values agree', async () => {
  const text =
    '{"a":{"zip":"01067","at":["2026-03-04"]},"b":{"17":1.5},"c":[1,{}]}\n{"a":{"n":9007199254740993},"b":{}}';
  expect(await draft(text, { nested: true })).toEqual([
    undefined,
    'a struct<zip: string, at: list<date>, n: long>',
    'b map<string, decimal(18,2)>',
    'c list<json>',
  ]);
});

test('change events get their key, and arrays their names', async () => {
  const events = '{"before":null,"after":{"id":1},"op":"c"}\n{"before":{"id":1},"after":null,"op":"d"}\nnull\n';
  expect(await draft(events, { nested: true })).toContain('id long after.id before.id');
  expect(await draft('{"c":["sku"],"d":[["K"]]}', { rows: 'd', names: 'c' })).toEqual(['d', 'sku string']);
});

test('XML with mixed content, wrappers inside wrappers, or tabs and no declaration', async () => {
  const row = '<R><Note>a <b>x</b></Note><Dtls><Rmt><Line>a</Line><Line>b</Line></Rmt></Dtls></R>';
  expect(await draft(`<D>\n\t${row}\n\t${row}\n</D>`, { nested: true })).toEqual([
    'R',
    'note struct<b: string, text: string>',
    'dtls struct<rmt: list<string>>',
  ]);
});

test('with --nested, one webhook is a record, whatever lists it has', async () => {
  const order = JSON.stringify({ id: 1, lines: [{ id: 2, sku: 'K' }], taxes: [{ rate: 7 }] });
  expect(await draft(order, { nested: true })).toEqual([
    undefined,
    'id long',
    'lines list<struct<id: long, sku: string>>',
    'taxes list<struct<rate: long>>',
  ]);
  expect(await draft('{"count":1,"data":[{"id":1}]}', { nested: true })).toEqual([undefined, 'id long']);
});

test('with --nested, names beside arrays get a CHECK with the flags that make them rows', async () => {
  const bytes = Buffer.from('{"columns":["n"],"data":[[1],[2]]}');
  const { doubts } = await inferContract([{ name: 'feed', bytes }], { nested: true });
  expect(doubts.join()).toContain('--rows data --names columns');
});
