import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { zipArchive } from '../../support/archives.js';
import { sourceOf } from '../../support/bytes.js';
import { mutationsOf } from '../../support/mutate.js';
import { contractOf, run } from '../validation/run.js';

const at = (path, type = 'string') => ({ type, path });
const ofRows = (columns, rows = 'R', rest = {}) => contractOf(columns, { format: { rows }, ...rest });
const PLAIN = ofRows({ a: 'string' });

const STATEMENTS = `<?xml version="1.0" encoding="UTF-8"?>
<c:Document xmlns:c="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02"><c:BkToCstmrStmt>
  <c:GrpHdr><c:MsgId>M1</c:MsgId></c:GrpHdr>
  <c:Stmt><c:Acct><c:IBAN>DE01</c:IBAN></c:Acct><c:Bal>1</c:Bal><c:Bal>2</c:Bal>
    <c:Ntry><c:Amt Ccy="EUR">1.50</c:Amt></c:Ntry>
    <c:Ntry
      ><c:Amt Ccy="USD"> 2 </c:Amt></c:Ntry>
  </c:Stmt>
  <c:Stmt><c:Acct><c:IBAN>DE02</c:IBAN></c:Acct></c:Stmt>
  <c:Stmt><c:Ntry><c:Amt Ccy="CHF">3</c:Amt></c:Ntry><c:Acct><c:IBAN>DE03</c:IBAN></c:Acct></c:Stmt>
</c:BkToCstmrStmt></c:Document>`;
const ENTRIES = ofRows(
  {
    message: at('$.BkToCstmrStmt.GrpHdr.MsgId'),
    iban: at('$.c:BkToCstmrStmt.Stmt.c:Acct.IBAN'),
    amt: 'decimal(9,2)',
    currency: at('Amt.@Ccy'),
  },
  'BkToCstmrStmt.Stmt.Ntry',
);

test.each([1, 1000])('each entry has the account of its own statement, in chunks of %i', async (chunkSize) => {
  const { rows, output } = await run(sourceOf(STATEMENTS, { chunkSize }), ENTRIES);
  expect(rows.map(String)).toEqual(['M1,DE01,1.50,EUR', 'M1,DE01,2.00,USD', 'M1,DE03,3.00,CHF']);
  expect(output.lines).toEqual([5, 6, 10]);
});

test.each([
  ['<a> <![CDATA[ <b>&amp; ]]> </a>', 'string', ' <b>&amp; '],
  ['<a>\n x &#233;&lt;<!-- no -->"\\ </a>', 'string', 'x é<"\\'],
  ['<a/>', 'int', null],
  ['<a xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"/>', 'json', null],
  ['<a k="1">x<b>2</b><b/></a>', 'json', '{"@k":"1","b":["2",null],"#text":"x"}'],
  ['<a>1</a><a>2</a>', at('a.1', 'int'), 2],
  ['<a>1</a>', at('a.0', 'int'), 1],
  ['<a>1</a>', 'list<int>', [1]],
  ['<a>1</a><a>2</a>', 'list<int>', [1, 2]],
  ['<a><n>1</n></a>', 'list<int>', [1]],
  ['<a/>', 'list<int>', []],
  ['<a><n>1</n></a>', 'list<struct<n: int>>', [{ n: 1 }]],
  ['<a><i n="1"><t>x</t></i></a>', 'list<struct<n: int, t: list<string>>>', [{ n: 1, t: ['x'] }]],
  ['<a Ccy="EUR">5</a>', 'struct<ccy: string, value: int>', { ccy: 'EUR', value: 5 }],
  ['<a count="0"/>', 'list<int>', []],
  ['<a count="0"/>', 'list<struct<n: int>>', []],
  ['<a n="1"/>', 'list<struct<n: int>>', [{ n: 1 }]],
  ['<a><i>x</i></a>', 'list<struct<k: int, value: string>>', [{ k: null, value: 'x' }]],
  ['<a>x<b>2</b></a>', at('a.#text'), 'x'],
  ['<a k="1">x<b>2</b></a>', 'struct<k: int, b: int, text: string>', { k: 1, b: 2, text: 'x' }],
  ['<a xsi:type="Card"/>', at('a.@xsi:type'), 'Card'],
  ['<a><x>1</x><y>2</y></a>', 'map<string, int>', { x: 1, y: 2 }],
])('%s as %j', async (xml, column, value) => {
  const { rows, problems } = await run(`<D><R>${xml}</R></D>`, ofRows({ a: column }));
  expect([problems, rows]).toEqual([[], [[value]]]);
});

test("another vocabulary's element does not hide a feed's own", async () => {
  const feed =
    '<rss><channel><link>L</link><atom:link href="h"/><item><title>T</title><i:title>I</i:title><dc:creator>C</dc:creator></item></channel></rss>';
  const columns = { site: at('$.channel.link'), title: 'string', short: at('i:title'), creator: 'string' };
  expect((await run(feed, ofRows(columns, 'channel.item'))).rows).toEqual([['L', 'T', 'I', 'C']]);
});

test('a prefix that the contract names holds even where the element has no rival', async () => {
  const feed = '<D><R><t>1</t></R><R><i:t>2</i:t></R><R><p:t>3</p:t><i:t>4</i:t></R></D>';
  const { rows } = await run(feed, ofRows({ t: 'int', other: at('i:t', 'int') }));
  expect(rows.map(String)).toEqual(['1,', ',2', '3,4']);
});

test('a path to an attribute or a text never takes a child of that name', async () => {
  const contract = ofRows({ id: at('@id'), own: at('a.#text') }, 'R', { new_columns: 'ignore' });
  const { rows } = await run('<D><R><id>x</id><a><text>y</text></a></R><R id="1"><a>2</a></R></D>', contract);
  expect(rows.map(String)).toEqual([',', '1,2']);
});

test('a column finds its element by name beside a path into it', async () => {
  const contract = ofRows({ unit_price: 'int', currency: at('UnitPrice.@c'), id: 'int' });
  expect((await run('<D><R id="1"><UnitPrice c="E">2</UnitPrice></R></D>', contract)).rows).toEqual([[2, 'E', 1]]);
});

const declaring = (label) => `<?xml version="1.0" encoding="${label}"?><D><R><a>é</a></R></D>`;
test.each([
  ['its declared encoding', Buffer.from(declaring('macintosh').replace('é', '\x8e'), 'latin1')],
  ['UTF-16', Buffer.from(`\ufeff${declaring('UTF-16')}`, 'utf16le')],
  ['UTF-8 that calls itself UTF-16, below a blank line', `\r\n${declaring('utf-16')}`],
  ['containers', zipArchive({ 'a.xml.gz': gzipSync(declaring('utf-8')), 'a.xsd': '<schema/>' })],
])('it is read in %s', async (_, file) => expect((await run(file, PLAIN)).rows).toEqual([['é']]));

test('with no format.rows, a declared document is one row, and any other is refused', async () => {
  const xml = '<D><a>x</a></D>';
  expect((await run(xml, contractOf({ a: 'string' }, { format: { type: 'xml' } }))).rows).toEqual([['x']]);
  expect((await run(xml, contractOf({ a: 'string' }))).problems[0].message).toContain('format.rows');
});

const SMALL = { ...DEFAULT_LIMITS, maxRecordBytes: 2000, maxJsonDepth: 8 };
test.each([
  ['<!DOCTYPE D [<!ENTITY e "x"><!ENTITY f "&e;&e;">]>\n<D><R><a>&f;</a></R></D>', 'invalid_xml@2'],
  ['<!DOCTYPE D [<!ENTITY e SYSTEM "other.txt">]><D><R><a>&e;</a></R></D>', 'invalid_xml@1'],
  ['<D>\n<R><a>1</a><a>2</a></R></D>', 'invalid_value@2'],
  ['<D>\n<R><a>x<b>1</b></a></R></D>', 'invalid_value@2'],
  ['<D>\n<R k="1"><a>1</a></R></D>', 'unknown_column@2'],
  [`<D>${'<R>'.repeat(9)}`, 'json_too_deep@1'],
  [`<D>\n<R><a>${'x'.repeat(2001)}</a></R></D>`, 'record_too_large@2'],
  [`<D><!--${'x'.repeat(2001)}`, 'record_too_large@1'],
  [`<D ${Array.from({ length: 2001 }, (_, n) => `a${n}=""`).join(' ')}/>`, 'too_many_columns@1'],
  ['<Error><Code>AccessDenied</Code></Error>', 'rows_not_found@1'],
  ['<!DOCTYPE html><html><R><a>1</a></R></html>', 'unsupported_format'],
  [Buffer.from(declaring('utf-8'), 'latin1'), 'invalid_encoding@1'],
])('bad file %#', async (xml, code) => expect((await run(xml, PLAIN, { limits: SMALL })).codes).toContain(code));

test('rows, and what no column reads, do not count towards the size of a record', async () => {
  const xml = `<D><Other>${'<x>1</x>'.repeat(500)}</Other>${'\n  <R><a>1</a></R>'.repeat(2000)}</D>`;
  expect((await run(xml, PLAIN, { limits: SMALL })).report.rows_accepted).toBe(2000);
});

test('an empty reply empties a table, and a SOAP fault does not', async () => {
  const contract = ofRows({ a: 'string' }, 'Body.Reply.R', {
    write: { mode: 'replace_table' },
    checks: { min_rows: 0 },
  });
  const reply = (body) => run(`<s:Envelope><s:Body>${body}</s:Body></s:Envelope>`, contract);
  expect((await reply('<Reply><Count>0</Count></Reply>')).verdict).toBe('accepted');
  expect((await reply('<s:Fault><faultcode>1</faultcode></s:Fault>')).codes).toEqual(['rows_not_found@1']);
});

test('a cut file is refused, and a mutated one ends in a verdict', async () => {
  for (let end = 0; end < STATEMENTS.length; end += 3)
    expect((await run(STATEMENTS.slice(0, end), ENTRIES)).verdict).toBe('quarantined');
  const verdicts = new Set();
  for (const file of mutationsOf(Buffer.from(STATEMENTS), 300)) verdicts.add((await run(file, ENTRIES)).verdict);
  expect(verdicts).toEqual(new Set(['accepted', 'quarantined']));
});

test('text beside the items of a list rejects the row, and is not lost', async () => {
  const { codes } = await run('<D><R><a>x<b>1</b></a></R></D>', ofRows({ a: 'list<int>' }));
  expect(codes).toContain('invalid_value@1');
});

// Changed bytes mostly end in the parser, so this changes the shape of a well-formed document.
test('elements of any shape, under a column of any kind, give one row each', async () => {
  const attributes = fc.constantFrom('', ' b="1"', ' xsi:nil="true"');
  const { content } = fc.letrec((tie) => ({
    content: fc
      .array(fc.oneof({ maxDepth: 3 }, fc.constantFrom('1', ' ', '<![CDATA["]]>'), tie('element')), { maxLength: 3 })
      .map((parts) => parts.join('')),
    element: fc
      .tuple(fc.constantFrom('a', 'a', 'b', 'p:a'), attributes, tie('content'))
      .map(([name, rest, inner]) => `<${name}${rest}>${inner}</${name}>`),
  }));
  const types = ['string', 'json', 'list<list<int>>', 'map<string, json>', 'list<struct<b: int, text: string>>'];
  const paths = ['a', 'a.#text', 'a.0.b', 'a.@b', '#text', '$.#text'];
  const contracts = types.flatMap((type) => paths.map((path) => ofRows({ v: at(path, type), whole: at('a', 'json') })));
  const rows = fc.array(content, { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(rows, fc.constantFrom(...contracts), async (inner, contract) => {
    const { report, codes } = await run(`<D>1${inner.map((each) => `<R>${each}</R>`).join('')}</D>`, contract);
    expect([report.rows_read, codes]).toEqual([inner.length, expect.not.arrayContaining(['invalid_json@1'])]);
  });
  await fc.assert(property, { seed: 16, numRuns: 200 });
});
