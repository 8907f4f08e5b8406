import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { showDelivery } from '../../../shared/operations/deliveries/quarantine.js';
import { readExcerpts, type ExcerptOptions } from '../../../shared/operations/evidence/excerpts.js';
import { exportRejected } from '../../../shared/operations/evidence/export.js';
import { tarArchive, zipArchive } from '../../support/archives.js';
import { memoryLake, patched } from '../../support/memory/lake.js';
import { workbookOf, xlsxOf } from '../../support/xlsx.js';
import { csv, stock } from '../pipeline/stock.js';

const ROWS = ['a,1', 'b,2', 'c,3', 'é,x', 'e,5', 'f,6', 'g,7'];
const AROUND = ['1: sku|qty', '3: b|2', '4: c|3', '5: é|[x]', '6: e|5', '7: f|6'];

/** Each row as "line: cells", with a bad cell in brackets, and "!" after a row that is bad as a whole. */
async function excerpts(content: string | Uint8Array, options?: ExcerptOptions, contract = stock()) {
  const lake = await memoryLake(contract);
  const { id } = await lake.deliver('stock/file', content);
  const found = await readExcerpts(lake.ctx, await showDelivery(lake.ctx, id), options);
  return found.map(({ member, header, rows }) => [
    ...(member ? [member] : []),
    ...[...(header ? [header] : []), ...rows].map(({ line, cells, problems }) => {
      const marked = cells.map((text, at) => (problems.some(({ cell }) => cell === at) ? `[${text}]` : text));
      return `${line}: ${marked.join('|')}${problems.some(({ cell }) => cell === undefined) ? '!' : ''}`;
    }),
  ]);
}

test.each([
  ['plain text', csv(...ROWS)],
  ['gzip', gzipSync(csv(...ROWS))],
  ['windows-1252', Buffer.from(csv(...ROWS), 'latin1')],
  ['UTF-16', Buffer.from(`\ufeff${csv(...ROWS)}`, 'utf16le')],
  ['xlsx', xlsxOf(['sku,qty', ...ROWS].map((row) => row.split(',')))],
])('a bad cell is shown among its neighbours in %s', async (_, content) => {
  expect(await excerpts(content)).toEqual([AROUND]);
});

test('in a zip, the line is that of the right member', async () => {
  const zip = zipArchive({ 'a.csv': csv(...ROWS.map(() => 'z,0')), 'b.csv': gzipSync(csv(...ROWS)) });
  expect(await excerpts(zip)).toEqual([['b.csv', ...AROUND]]);
});

test('a bad cell of XML or Avro is shown among its neighbours, and broken XML by its lines', async () => {
  const xml = `<D>\n${ROWS.map((row) => `<R><sku>${row[0]}</sku><qty>${row[2]}</qty></R>\n`).join('')}</D>`;
  const contract = stock('format: { rows: R }');
  expect(await excerpts(gzipSync(xml), {}, contract)).toEqual([['2: sku|qty', ...AROUND.slice(1)]]);
  expect(await excerpts('<D>\n<R>\n</D>', {}, contract)).toEqual([['1: <D>', '2: <R>', '3: </D>!']]);
  const orders = 'dataset: stock\nformat: { rows: lines }\nnew_columns: ignore\ncolumns: [{ name: net, type: int }]';
  const [avro] = await excerpts(readFileSync('test/fixtures/avro/orders.avro'), {}, orders);
  expect(avro).toEqual([
    '1: sku|net|due',
    '1: K1|[1.50]|2026-03-04',
    '1: K2|2.00|2026-03-04',
    '4: K3|[3.25]|2026-03-04',
  ]);
});

const laidOut = (settings: string, qty = '', sku = '') =>
  `dataset: stock\n${settings}\ncolumns: [{ name: sku, type: string${sku} }, { name: qty, type: int${qty} }]`;

test.each([
  ['no header', 'a~|~1\nb~|~x\n', laidOut('format: { header: false }'), ['1: sku|qty', '1: a|1', '2: b|[x]']],
  [
    'fixed width',
    '#\na 1\nb x\nc\n',
    laidOut("format: { type: fixed, comment: '#' }", ', position: [3, 3]', ', position: [1, 2]'),
    ['1: sku|qty', '2: a|1', '3: b|[x]', '4: c!'],
  ],
  [
    'typed records',
    'H,sku,qty\nD,a,x\nQ,b,2\n',
    laidOut('format: { records: { position: 1, header: H, keep: [D] } }'),
    ['1: H|sku|qty', '2: D|a|[x]', '3: Q|b|2!'],
  ],
  [
    'several sheets',
    workbookOf(
      [1, 'x'].map((qty) => ({
        rows: [
          ['sku', 'qty'],
          ['a', qty],
        ],
      })),
    ),
    laidOut('format: { sheets: all }'),
    ['Sheet2', '1: sku|qty', '2: a|[x]'],
  ],
  [
    "a tar, read by its source's format and member",
    tarArchive({ '0.csv': '%PDF-1', 'a.csv': "sku,qty\n'a,b',x\n" }),
    laidOut(`source: { match: 'stock/**', member: 'a*', format: { quote: "'" } }`),
    ['a.csv', '1: sku|qty', '2: a,b|[x]'],
  ],
])('excerpts and exports show the bad rows of a file with %s', async (_, content, contract, lines) => {
  expect(await excerpts(content, {}, contract)).toEqual([lines]);
  const lake = await memoryLake(contract);
  const { chunks } = await exportRejected(lake.ctx, (await lake.deliver('stock/file', content)).id);
  let text = '';
  for await (const chunk of chunks) text += chunk;
  expect(text).toMatch(/sku,qty.*invalid_value.*,x\b/s);
});

test('near problems share an excerpt, far ones do not, and a misshapen row is marked whole', async () => {
  const good = (count: number) => Array<string>(count).fill('a,1');
  const found = await excerpts(csv('p,x', ...good(4), 'q,1,2', ...good(5), ',3'));
  expect(found.map((lines) => lines.filter((line) => !line.endsWith('a|1')))).toEqual([
    ['1: sku|qty', '2: p|[x]', '7: q|1|2!'],
    ['1: sku|qty', '13: []|3'],
  ]);
  expect(found.map((lines) => lines.length)).toEqual([9, 4]);
});

test('a cell is found under the spelling of the file, and an unknown column is marked in the header', async () => {
  expect(await excerpts('QTY;Sku;colour\nx;a;red\n')).toEqual([['1: QTY|Sku|[colour]', '2: [x]|a|red']]);
});

test('records that share a line are told apart', async () => {
  const records = [1, 2, 3, 'x', 5].map((qty, at) => ({ sku: `s${at}`, qty }));
  expect(await excerpts(JSON.stringify(records))).toEqual([
    ['1: sku|qty', '1: s1|2', '1: s2|3', '1: s3|[x]', '1: s4|5'],
  ]);
});

test('a line that stops the reader is shown as text', async () => {
  const broken = 'sku,qty\r\na,1\r\n"b,2\r\nc,3\r\n';
  const lines = ['1: sku,qty', '2: a,1', '3: "b,2!', '4: c,3'];
  expect(await excerpts(gzipSync(broken))).toEqual([lines]);
  expect(await excerpts(zipArchive({ 'in/a.csv': broken }))).toEqual([['in/a.csv', ...lines]]);
  expect(await excerpts('sku,qty\na,1\nb\0,2\n')).toEqual([['1: sku,qty', '2: a,1', '3: b!']]);
});

test('every rule gets a line before any gets a second', async () => {
  const found = await excerpts(csv(...Array<string>(30).fill('a,x'), ',1'), { lines: 2 });
  expect(found.flat().filter((line) => line.includes('['))).toEqual(['2: a|[x]', '32: []|1']);
});

test('reading stops after the last line shown, or at a fixed size, past which a bad row is shown alone', async () => {
  const lake = await memoryLake(stock());
  const filler = `${'a'.repeat(1000)},1\n`.repeat(6000);
  const read = async (key: string, content: string, options?: ExcerptOptions) => {
    let bytes = 0;
    const ctx = patched(lake.ctx, 'objects', 'stream', async function* (real, ref) {
      for await (const chunk of real(ref)) {
        for (let at = 0; at < chunk.length; at += 65_536) {
          bytes += Math.min(65_536, chunk.length - at);
          yield chunk.subarray(at, at + 65_536);
        }
      }
    });
    const [{ rows }] = await readExcerpts(ctx, await showDelivery(ctx, (await lake.deliver(key, content)).id), options);
    return { share: bytes / content.length, rows };
  };
  const early = await read('stock/early', csv('b,x') + filler);
  expect(early.rows.map(({ line }) => line)).toEqual([2, 3, 4]);
  expect(early.share).toBeLessThan(0.5);
  const late = await read('stock/late', `${csv() + filler}b,x\n`, { maxBytes: 2_000_000 });
  expect(late.rows).toMatchObject([{ line: 6002, cells: ['b', 'x'], problems: [{ cell: 1 }] }]);
  expect(late.share).toBeLessThan(0.5);
});

async function exported(key: string, content: string | Uint8Array) {
  const lake = await memoryLake(stock());
  const { chunks, ...rest } = await exportRejected(lake.ctx, (await lake.deliver(key, content)).id, { bom: false });
  let text = '';
  for await (const chunk of chunks) text += chunk;
  return { ...rest, lines: text.trimEnd().split('\n') };
}

test('the export has the problems of the file, then each rejected row with all its reasons', async () => {
  const { lines, records } = await exported('stock/a.csv', 'sku,qty,note\na,1,fine\n,x,two faults\nb,2,one,too many\n');
  expect(lines).toEqual([
    '_line,_rules,_reasons,sku,qty,note,field 4',
    expect.stringMatching(/^1,unknown_column,"The column ""note"".*",,,,$/),
    expect.stringMatching(/^3,required invalid_value,"The value of sku .* ""x"" in qty .*",,x,two faults,$/),
    expect.stringMatching(/^4,wrong_field_count,".*",b,2,one,too many$/),
  ]);
  expect(records).toBe(3);
});

test('formulas and control characters in names, headers and cells stay text in the export', async () => {
  const member = 'sku,qty,=HEAD()\n"=cmd|calc!A1",@SUM(1),-5\n"\u001b[2J\n+1+1",-1+1,\u202e\n';
  const { lines, fileName } = await exported('stock/=x"\r\n<b>.zip', zipArchive({ '=m.csv': member }));
  expect(fileName).toBe('_x_b_.rejected.csv');
  expect(lines[0]).toBe("_member,_line,_rules,_reasons,sku,qty,'=HEAD()");
  expect(lines[2]).toMatch(/^'=m.csv,2,.*,'=cmd\|calc!A1,'@SUM\(1\),-5$/);
  expect(lines[3]).toMatch(/,\\u001b\[2J\\n\+1\+1,'-1\+1,\\u202e$/);
  expect(lines).toHaveLength(4);
});

test('a clean file has nothing to export', async () => {
  await expect(exported('stock/a.csv', csv('a,1'))).rejects.toMatchObject({ code: 'nothing_to_export' });
});
