import { moment, padded, sentence, uuid, vocabulary, type Column, type Random } from './values.js';

const DAY = 86_400;
const STATUSES = ['delivered', 'shipped', 'paid', 'placed', 'cancelled', 'returned'];
const COUNTRIES = 'US DE GB FR NL ES IT PL SE CA AU JP BR AT CH BE DK NO FI IE'.split(' ');
const REQUIRED = { required: true };

/** Thirty days of orders in no order of time, so every batch touches every day. */
function orders(random: Random): Column[] {
  const { below, next, normal, popular, rank, sometimes } = random;
  const words = vocabulary(random, 3000, 0.03);
  const cities = vocabulary(random, 2000, 0.1);
  return [
    { name: 'order_id', type: 'long', rules: REQUIRED, cell: (row) => String(70_000_000 + 3 * row + below(3)) },
    { name: 'order_ts', type: 'timestamptz', rules: REQUIRED, cell: () => `${moment(below(30 * DAY))}Z` },
    { name: 'customer_id', type: 'string', rules: REQUIRED, cell: () => `C${padded(below(400_000), 7)}` },
    { name: 'sku', type: 'string', rules: REQUIRED, cell: () => `SKU-${padded((rank(20_000) * 7919) % 99_991, 5)}` },
    { name: 'status', type: 'string', rules: { one_of: STATUSES }, cell: () => popular(STATUSES) },
    { name: 'quantity', type: 'int', rules: { min: 1 }, cell: () => String(1 + rank(20)) },
    {
      name: 'amount',
      type: 'decimal(12,2)',
      rules: { min: 0, max_null_share: 0.05 },
      cell: () => sometimes(0.99, Math.exp(4 + normal()).toFixed(2)),
    },
    { name: 'weight_kg', type: 'double', cell: () => Math.exp(normal()).toFixed(3) },
    { name: 'is_gift', type: 'boolean', cell: () => String(next() < 0.1) },
    { name: 'ship_date', type: 'date', cell: () => sometimes(0.85, moment(below(40 * DAY)).slice(0, 10)) },
    { name: 'city', type: 'string', cell: () => popular(cities) },
    { name: 'note', type: 'string', cell: () => (next() < 0.25 ? sentence(random, words, 2 + below(6)) : '') },
  ];
}

/** Meter readings, with doubles both rounded and at full precision. */
function readings({ below, next, normal, rank, sometimes }: Random): Column[] {
  return [
    { name: 'reading_id', type: 'long', rules: REQUIRED, cell: (row) => String(5_000_000_000 + row) },
    {
      name: 'epoch_ms',
      type: 'long',
      rules: REQUIRED,
      cell: (row) => String(1_788_220_800_000 + 40 * row + below(40)),
    },
    { name: 'device', type: 'int', rules: REQUIRED, cell: () => String(100_000 + below(5000)) },
    { name: 'latitude', type: 'double', rules: { min: -90, max: 90 }, cell: () => (48 + 3 * normal()).toFixed(6) },
    { name: 'longitude', type: 'double', cell: () => (5 + 8 * normal()).toFixed(6) },
    { name: 'temperature', type: 'float', cell: () => sometimes(0.97, (12 + 9 * normal()).toFixed(1)) },
    { name: 'score', type: 'double', cell: () => String(next()) },
    { name: 'energy_kwh', type: 'decimal(14,4)', cell: () => Math.exp(3 + 2 * normal()).toFixed(4) },
    { name: 'price', type: 'decimal(9,2)', cell: () => (30 + 20 * normal()).toFixed(2) },
    { name: 'pulses', type: 'long', cell: () => String(rank(1e9)) },
    { name: 'signal', type: 'int', cell: () => String(-40 - below(70)) },
    { name: 'error_code', type: 'int', cell: () => sometimes(0.05, String(rank(500))) },
  ];
}

/** Reviews in several scripts, with commas, quotes and line breaks inside values. */
function reviews(random: Random): Column[] {
  const { below, next, popular, rank } = random;
  const words = vocabulary(random, 30_000, 0.2);
  const names = vocabulary(random, 5000, 0.3);
  const paragraph = () => sentence(random, words, 4 + below(24));
  const body = () => Array.from({ length: 1 + rank(4) }, paragraph).join(next() < 0.2 ? '\n' : ' ');
  return [
    { name: 'review_id', type: 'string', rules: REQUIRED, cell: () => uuid(random) },
    { name: 'author', type: 'string', cell: () => `${popular(names)}, ${popular(names)}` },
    { name: 'email', type: 'string', cell: () => `${popular(words)}${below(1000)}@example.com` },
    { name: 'country', type: 'string', rules: { one_of: COUNTRIES }, cell: () => popular(COUNTRIES) },
    { name: 'title', type: 'string', cell: () => sentence(random, words, 2 + below(5)) },
    { name: 'body', type: 'string', rules: REQUIRED, cell: body },
    { name: 'stars', type: 'int', rules: { min: 1, max: 5 }, cell: () => String(5 - rank(5)) },
  ];
}

/** A customer extract of 200 columns: an id, then attributes of every kind, many of them sparse. */
function attributes(random: Random): Column[] {
  const { below, next, normal, popular, rank, sometimes } = random;
  const words = vocabulary(random, 5000, 0.03);
  const kinds: [string, () => string][] = [
    ['int', () => String(rank(1000))],
    ['string', () => popular(COUNTRIES)],
    ['decimal(12,2)', () => Math.exp(4 + normal()).toFixed(2)],
    ['boolean', () => String(next() < 0.3)],
    ['double', () => normal().toFixed(4)],
    ['string', () => popular(words)],
    ['date', () => moment(-below(2000) * DAY).slice(0, 10)],
    ['long', () => String(below(1e7))],
    ['timestamp', () => moment(-below(400 * DAY)).replace('T', ' ')],
  ];
  const others = Array.from({ length: 199 }, (_, index) => {
    const [type, cell] = kinds[index % kinds.length];
    const filled = [1, 1, 0.9, 0.3][index % 4];
    return { name: `attribute_${index + 1}`, type, cell: () => sometimes(filled, cell()) };
  });
  return [{ name: 'customer_id', type: 'long', rules: REQUIRED, cell: (row) => String(row + 1) }, ...others];
}

/** Webhook events, in which nearly every value is inside a struct, a list or a map. */
function events(random: Random): Column[] {
  const { below, next, normal, popular, rank } = random;
  const words = vocabulary(random, 3000, 0.03);
  const cities = vocabulary(random, 2000, 0.1);
  const several = <T>(count: number, item: () => T) => Array.from({ length: count }, item);
  const customer = () => ({
    id: `C${padded(below(400_000), 7)}`,
    address: { city: popular(cities), zip: padded(below(99_999), 5), country: popular(COUNTRIES) },
  });
  const line = () => ({
    sku: `SKU-${padded((rank(20_000) * 7919) % 99_991, 5)}`,
    quantity: 1 + rank(20),
    net: Number(Math.exp(3 + normal()).toFixed(2)),
    ship_date: next() < 0.85 ? moment(below(40 * DAY)).slice(0, 10) : null,
  });
  const json = (value: () => unknown) => () => JSON.stringify(value());
  return [
    { name: 'event_id', type: 'long', rules: REQUIRED, cell: (row) => String(70_000_000 + row) },
    { name: 'sent_at', type: 'timestamptz', rules: REQUIRED, cell: () => `${moment(below(30 * DAY))}Z` },
    {
      name: 'customer',
      type: 'struct<id: string, address: struct<city: string, zip: string, country: string>>',
      cell: json(customer),
    },
    {
      name: 'lines',
      type: 'list<struct<sku: string, quantity: int, net: decimal(9,2), ship_date: date>>',
      cell: json(() => several(1 + rank(6), line)),
    },
    { name: 'tags', type: 'list<string>', cell: json(() => several(below(4), () => popular(words))) },
    {
      name: 'counters',
      type: 'map<string, int>',
      cell: json(() => Object.fromEntries(several(below(4), () => [popular(STATUSES), rank(1000)]))),
    },
  ];
}

export const TABLES = { orders, readings, reviews, attributes, events };
