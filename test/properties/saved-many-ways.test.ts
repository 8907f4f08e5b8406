// One table, saved as different people and programs would save it, always gives the same rows.
import { constants, deflateRawSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { tarArchive, zipArchive, zstdFrame } from '../support/archives.js';
import { sourceOf } from '../support/bytes.js';
import { workbookOf, xlsxOf } from '../support/xlsx.js';
import { contractOf, run } from '../unit/validation/run.js';

const COLUMNS = {
  order_id: 'long',
  full_name: 'string',
  post_code: 'string',
  qty: 'int',
  amount: 'decimal(12,2)',
  ratio: 'double',
  is_paid: 'boolean',
  due_on: 'date',
  seen_at: 'timestamp',
  sent_at: 'timestamptz',
};
const NAMES = Object.keys(COLUMNS);
const KINDS = Object.values(COLUMNS).map((type) => type.split('(')[0]);
const contract = contractOf(COLUMNS);

const time = (text) => `${text}.000000`;
/** As rows print. The first reads both ways in every spelling, so the later ones must settle the dialect. */
const TABLE = [
  ['1', 'Müller; Söhne', '01067', 1200, '1234.00', 1.125, true, '2026-02-01', time('2026-03-04T00:05:00'), null],
  [
    '9007199254740993',
    'a "b", c|d',
    'NA',
    -3,
    '-0.05',
    null,
    false,
    '2024-02-29',
    null,
    `${time('2026-12-31T23:30:00')}Z`,
  ],
  ['3', 'two\nlines\tand €', null, null, '-7654321.90', -0.5, null, null, time('1999-12-31T12:00:59'), null],
  [
    '4',
    null,
    '0042',
    0,
    null,
    2500.75,
    true,
    '2026-10-08',
    time('2026-10-08T17:22:30'),
    `${time('2026-06-15T00:00:00')}Z`,
  ],
];

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const DATES = {
  iso: (y, m, d) => `${y}-${m}-${d}`,
  compact: (y, m, d) => `${y}${m}${d}`,
  dotted: (y, m, d) => `${d}.${m}.${y}`,
  dayFirst: (y, m, d) => `${d}/${m}/${y}`,
  monthFirst: (y, m, d) => `${+m}/${+d}/${y}`,
  shortName: (y, m, d) => `${d}-${MONTHS[m - 1].slice(0, 3).toUpperCase()}-${y}`,
  longName: (y, m, d) => `${MONTHS[m - 1]} ${+d}, ${y}`,
};
const HEADERS = {
  snake: (name) => name,
  upper: (name) => name.toUpperCase(),
  title: (name) => name.replace(/(^|_)(.)/g, (_, gap, letter) => (gap && ' ') + letter.toUpperCase()),
  camel: (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase()),
  dashed: (name) => name.replace('_', '-'),
};
const CONTAINERS = {
  none: (bytes) => bytes,
  gzip: (bytes) => gzipSync(bytes),
  twoGzipMembers: (bytes) => Buffer.concat([gzipSync(bytes.subarray(0, 33)), gzipSync(bytes.subarray(33))]),
  zip: (bytes) => zipArchive({ '__MACOSX/._data': 'x', data: bytes }),
  zstd: (bytes) => zstdFrame([bytes]),
  tarGzip: (bytes) => gzipSync(tarArchive({ 'out/': '', 'out/._data': 'x', 'out/data': bytes })),
  // Deflate with no matches is Deflate64 too.
  deflate64: (bytes) =>
    zipArchive({ data: bytes }, { method: 9, packed: deflateRawSync(bytes, { strategy: constants.Z_HUFFMAN_ONLY }) }),
};

const oneOf = (...choices) => fc.constantFrom(...choices);
const styles = fc.record({
  header: oneOf(...Object.keys(HEADERS)),
  order: fc.shuffledSubarray([...NAMES.keys()], { minLength: NAMES.length }),
  container: oneOf(...Object.keys(CONTAINERS)),
  encoding: oneOf('utf-8', 'utf-8 marked', 'utf-16le marked', 'utf-16be marked', 'utf-16le', 'windows-1252'),
  delimiter: oneOf(',', ';', '\t', '|', '~|~', '||'),
  lineEnd: oneOf('\n', '\r\n', '\r'),
  quotesAll: fc.boolean(),
  pads: fc.boolean(),
  endsLastLine: fc.boolean(),
  titles: oneOf([], ['Orders report'], ['Orders, as of 08/10/2026', '', 'Confidential']),
  emptyRows: oneOf('none', 'blank', 'bare'),
  marks: oneOf(['.', ''], ['.', ','], ['.', "'"], [',', ''], [',', '.'], [',', '\u00a0']),
  negative: oneOf('-#', '(#)', '#-'),
  date: oneOf(...Object.keys(DATES)),
  twelveHours: fc.boolean(),
  offsetHours: oneOf(0, 2, -8),
  booleans: oneOf(['true', 'false'], ['TRUE', 'FALSE'], ['Yes', 'No'], ['y', 'n'], ['T', 'F'], ['1', '0']),
  nullWord: oneOf('', 'NULL', 'N/A', '\\N'),
  chunkSize: oneOf(61, 1 << 20),
});

function spellNumber(value, { marks: [point, group], negative }) {
  const [whole, fraction] = String(value).replace('-', '').split('.');
  const text = whole.replace(/\B(?=(\d{3})+$)/g, group) + (fraction ? point + fraction : '');
  return Number(value) < 0 ? negative.replace('#', text) : text;
}

function spellMoment(value, kind, style) {
  const shift = kind === 'timestamptz' ? style.offsetHours : 0;
  const local = new Date(asDate(value).getTime() + shift * 3_600_000).toISOString();
  const [year, month, day, hour, minute, second] = local.split(/\D/);
  const date = DATES[style.date](year, month, day);
  if (kind === 'date') return date;
  const clock = style.twelveHours
    ? `${hour % 12 || 12}:${minute}:${second} ${hour < 12 ? 'AM' : 'PM'}`
    : `${hour}:${minute}:${second}`;
  const zone = shift === 0 ? 'Z' : `${shift < 0 ? '-' : '+'}0${Math.abs(shift)}:00`;
  return `${date} ${clock}${kind === 'timestamptz' ? zone : ''}`;
}

function spell(value, kind, style) {
  if (kind === 'string') return value ?? '';
  if (value === null) return style.nullWord;
  if (kind === 'boolean') return style.booleans[value ? 0 : 1];
  return isMoment(kind) ? spellMoment(value, kind, style) : spellNumber(value, style);
}

const isMoment = (kind) => kind === 'date' || kind.startsWith('timestamp');
const asDate = (text) => new Date(text.includes('T') ? `${text.slice(0, 19)}Z` : text);
const headerOf = (style) => style.order.map((at) => HEADERS[style.header](NAMES[at]));
const rowsOf = (style, cellOf) => TABLE.map((row) => style.order.map((at) => cellOf(row[at], KINDS[at], style)));

function grid(style, cellOf) {
  const empty = { none: [], blank: [[]], bare: [NAMES.map(() => '')] }[style.emptyRows];
  const titles = style.titles.map((title) => (title ? [title] : []));
  return [...titles, headerOf(style), ...rowsOf(style, cellOf).flatMap((row) => [row, ...empty])];
}

function encode(lines, { encoding, lineEnd, endsLastLine }) {
  const [name, mark] = encoding.split(' ');
  return iconv.encode(lines.join(lineEnd) + (endsLastLine ? lineEnd : ''), name, { addBOM: mark !== undefined });
}

function jsonRecords(style) {
  const literal = (value, kind) => {
    if (value !== null && isMoment(kind)) return JSON.stringify(spellMoment(value, kind, style));
    if (style.quotesAll) return JSON.stringify(spell(value, kind, style));
    return kind === 'string' ? JSON.stringify(value) : String(value);
  };
  const keys = headerOf(style);
  return rowsOf(style, literal).map((row) => `{${row.map((text, at) => `"${keys[at]}": ${text}`).join(', ')}}`);
}

const PARQUET_TYPES = {
  long: [{ type: 'INT64' }, BigInt],
  string: [{ type: 'BYTE_ARRAY', converted_type: 'UTF8' }, String],
  int: [{ type: 'INT32' }, Number],
  decimal: [
    { type: 'INT64', converted_type: 'DECIMAL', precision: 12, scale: 2 },
    (text) => BigInt(text.replace('.', '')),
  ],
  double: [{ type: 'DOUBLE' }, Number],
  boolean: [{ type: 'BOOLEAN' }, Boolean],
  date: [{ type: 'INT32', converted_type: 'DATE' }, asDate],
  timestamp: [
    { type: 'INT64', logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: false, unit: 'MILLIS' } },
    (text) => BigInt(asDate(text).getTime()),
  ],
  timestamptz: [{ type: 'INT64', converted_type: 'TIMESTAMP_MICROS' }, asDate],
};

const FORMATS = {
  csv(style) {
    const field = (text) => {
      if (style.quotesAll || /["\n]/.test(text) || text.includes(style.delimiter))
        return `"${text.replaceAll('"', '""')}"`;
      return style.pads ? ` ${text} ` : text;
    };
    const lines = grid(style, spell).map((row) => row.map(field).join(style.delimiter));
    return encode(lines, style);
  },
  json: (style) => encode(['[', jsonRecords(style).join(`,${style.lineEnd}`), ']'], style),
  jsonl: (style) =>
    encode(style.emptyRows === 'none' ? jsonRecords(style) : jsonRecords(style).flatMap((line) => [line, '']), style),
  xlsx(style) {
    const typed = (value, kind) => {
      if (value === null || kind === 'timestamptz') return spell(value, kind, style) || null;
      return isMoment(kind) ? asDate(value) : kind === 'long' || kind === 'decimal' ? { stored: value } : value;
    };
    return xlsxOf(grid(style, style.quotesAll ? spell : typed), {
      date1904: style.pads,
      inlineStrings: style.endsLastLine,
    });
  },
  parquet(style) {
    const names = headerOf(style);
    const rows = rowsOf(style, (value, kind) => (value === null ? null : PARQUET_TYPES[kind][1](value)));
    const leaves = style.order.map((at, position) => ({
      name: names[position],
      repetition_type: 'OPTIONAL',
      ...PARQUET_TYPES[KINDS[at]][0],
    }));
    const columnData = names.map((name, position) => ({ name, data: rows.map((row) => row[position]) }));
    const schema = [{ name: 'root', num_children: leaves.length }, ...leaves];
    return Buffer.from(parquetWriteBuffer({ columnData, schema }));
  },
};

test.each([
  ['csv', 300],
  ['json', 60],
  ['jsonl', 60],
  ['xlsx', 60],
  ['parquet', 20],
])('one table gives the same rows however it is saved as %s', async (format, numRuns) => {
  const property = fc.asyncProperty(styles, async (style) => {
    const file = CONTAINERS[style.container](FORMATS[format](style));
    const { rows, problems } = await run(sourceOf(file, { chunkSize: style.chunkSize }), contract);
    expect(problems).toEqual([]);
    expect(rows).toEqual(TABLE);
  });
  await fc.assert(property, { seed: 3, numRuns });
});

const linesOf = (rows, style, field) => rows.map((row) => row.map(field).join(style.delimiter));
const quoted = (quote) => (text) => quote + text.replaceAll(quote, quote + quote) + quote;
const inPlace = (style, positionOf) =>
  Object.fromEntries(
    NAMES.map((name, at) => [name, { type: COLUMNS[name], position: positionOf(style.order.indexOf(at)) }]),
  );

/** Each gives the file, the `format` that describes it, and the columns where they need positions. */
const LAYOUTS = {
  'no header': (style) => [
    encode(linesOf(rowsOf(style, spell), style, quoted('"')), style),
    { header: false },
    inPlace(style, (index) => index + 1),
  ],
  'two header rows'(style) {
    const halves = style.order.map((at) => NAMES[at].split('_'));
    const header = [0, 1].map((half) => halves.map((words) => words[half] ?? ''));
    return [
      encode(linesOf([...header, ...rowsOf(style, spell)], style, quoted("'")), style),
      { header: 2, quote: "'" },
    ];
  },
  'a dump'(style) {
    const escaped = (text) =>
      text === ''
        ? '\\N'
        : text
            .replace(/[\\,;|~]/g, '\\$&')
            .replace('\n', '\\n')
            .replace('\t', '\\t');
    const lines = linesOf([headerOf(style), ...rowsOf(style, spell)], style, escaped);
    return [encode(lines, style), { quote: 'none', escape: '\\' }];
  },
  'a report'(style) {
    const trimmed = grid(style, spell).map((row) => row.slice(0, row.findLastIndex(Boolean) + 1));
    const subtotal = style.order.map((at) => (at === 1 ? 'Subtotal' : 'x'));
    const lines = linesOf([...trimmed, subtotal, ['Note: provisional']], style, quoted('"'));
    const skip = { column: 'full_name', matches: '^Subtotal' };
    const format = { comment: '#', short_rows: 'pad', footer: { starts_with: 'Note' }, skip_when: skip };
    return [encode([...lines.flatMap((line) => ['# a "remark', line]), 'and "more'], style), format];
  },
  'typed records'(style) {
    const rows = rowsOf(style, spell).flatMap((row) => [
      ['D', ...row],
      ['A', 'more'],
    ]);
    const lines = linesOf([['A'], ['H', ...headerOf(style)], ...rows, ['T', '4'], ['A']], style, quoted('"'));
    const records = { position: 1, header: 'H', keep: ['D'], skip: ['A'] };
    return [encode(lines, style), { records, trailer: { starts_with: 'T', row_count: 2 } }];
  },
  'fixed width'(style) {
    const padded = (text) => text.replace('\n', '¶')[style.pads ? 'padStart' : 'padEnd'](40);
    const columns = inPlace(style, (index) => [40 * index + 1, 40 * index + 40]);
    columns.full_name.map = { [TABLE[2][1].replace('\n', '¶')]: TABLE[2][1] };
    return [
      encode(
        rowsOf(style, spell).map((row) => row.map(padded).join('')),
        style,
      ),
      { type: 'fixed' },
      columns,
    ];
  },
  'a sheet for each row': (style) => [
    workbookOf(rowsOf(style, spell).map((row) => ({ rows: [headerOf(style), row] }))),
    { sheets: 'all' },
  ],
};

test.each(Object.keys(LAYOUTS))('one table gives the same rows however it is saved with %s', async (layout) => {
  const property = fc.asyncProperty(styles, async (style) => {
    const [bytes, format, columns = COLUMNS] = LAYOUTS[layout](style);
    const source = sourceOf(CONTAINERS[style.container](bytes), { chunkSize: style.chunkSize });
    const { rows, problems } = await run(source, contractOf(columns, { format }));
    expect(problems).toEqual([]);
    expect(rows).toEqual(TABLE);
  });
  await fc.assert(property, { seed: 3, numRuns: 40 });
});
