import fc from 'fast-check';
import { SaxesParser } from 'saxes';
import { describe, expect, it, vi } from 'vitest';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { TextBuffer } from '../../../shared/core/text-buffer.js';
import { readRecords } from '../../../shared/readers/file/read-records.js';
import { readXlsx } from '../../../shared/readers/xlsx/read-xlsx.js';
import { SharedStrings } from '../../../shared/readers/xlsx/shared-strings.js';
import { BLOCK_ROWS, fieldsOf, readRowBlocks } from '../../../shared/readers/xlsx/sheet-rows.js';
import { chunksOf, sourceOf } from '../../support/bytes.js';
import { memoryScratch } from '../../support/memory/scratch.js';
import { collectCells, mutantsOf, verdictOf, type CellSettings } from '../../support/typed-cells.js';
import { workbookParts, xlsxOf, type XlsxCell, type XlsxOptions, type XlsxSheet } from '../../support/xlsx.js';

type Parts = Record<string, string | Buffer>;

const SHEET = 'xl/worksheets/sheet1.xml';
const zipOf = (parts: Parts) => ({ names: Object.keys(parts), stream: (name: string) => chunksOf(parts[name]) });
const readParts = (parts: Parts, settings?: CellSettings) =>
  collectCells((options) => readXlsx(zipOf(parts), options), settings);
const read = (sheets: XlsxSheet[], settings?: CellSettings) => readParts(workbookParts(sheets), settings);

async function cellOf(cell: XlsxCell, options?: XlsxOptions) {
  const { rows } = await readParts(workbookParts([{ rows: [['v'], [cell]] }], options), { wanted: ['v'] });
  return rows[0]?.v;
}

describe('xlsx cells', () => {
  it.each([
    ['0.30000000000000004', 0, 'Number:0.3'],
    ['19.989999999999998', 2, 'Number:19.99'],
    ['2.9999999999999996', 0, 'Number:3'],
    ['1.0000000000000001E-7', 11, 'Number:1e-7'],
    ['9007199254740993', 0, 'Number:9007199254740993'],
    ['-1.2345678901234567E+17', 0, 'Number:-123456789012345670'],
    ['5.0', 0, 'Number:5'],
    ['0.125', '0.0%', 'Number:0.125'],
    ['1,5', 0, 'Error:1,5'],
    ['501', '00000', '00501'],
    ['123456', '00000', 'Number:123456'],
    ['5011234', '00000\\-0000', '00501-1234'],
    ['1.5', '00000', 'Number:1.5'],
    ['45000', '#,##0.00 "days";[Red]\\-#,##0', 'Number:45000'],
    ['45000', '_-* #,##0\\ [$USD]_-', 'Number:45000'],
    ['45000', 'General\\ "h"', 'Number:45000'],
    ['45717', 14, 'Temporal:2025-03-01'],
    ['45717', 31, 'Temporal:2025-03-01'],
    ['45717', '[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy', 'Temporal:2025-03-01'],
    ['45717.5', 'DD.MM.YYYY;@', 'Temporal:2025-03-01T12:00:00'],
    ['45717.999999999993', 22, 'Temporal:2025-03-02T00:00:00'],
    ['45717.520833333328', 'm/d/yy h:mm AM/PM', 'Temporal:2025-03-01T12:30:00'],
    ['45717.0000014236', 'yyyy-mm-dd hh:mm:ss.000', 'Temporal:2025-03-01T00:00:00.123'],
    ['0.75', 'h:mm', 'Temporal:18:00:00'],
    ['1.5', '[h]:mm:ss', '36:00:00'],
    ['59', 14, 'Temporal:1900-02-28'],
    ['61', 14, 'Temporal:1900-03-01'],
    ['2958465', 14, 'Temporal:9999-12-31'],
  ])('reads %s in the format %s as %s', async (stored, format, expected) => {
    expect(await cellOf({ stored, format })).toBe(expected);
  });

  it.each([0, 60, -1, 2_958_466, 1e300])('finds no date in %d', async (stored) => {
    expect(await cellOf({ stored, format: 14 })).toMatch(/^Error:/);
  });

  it('counts from 1904 when the workbook does', async () => {
    expect(await cellOf({ stored: 0, format: 14 }, { date1904: true })).toBe('Temporal:1904-01-01');
    expect(await cellOf({ stored: 44_255, format: 14 }, { date1904: true })).toBe('Temporal:2025-03-01');
  });

  it.each([
    ['<c t="b"><v>1</v></c>', 'Boolean:true'],
    ['<c t="e"><f>1/0</f><v>#DIV/0!</v></c>', 'Error:#DIV/0!'],
    ['<c t="d"><v>2025-03-01T10:00:00</v></c>', 'Temporal:2025-03-01T10:00:00'],
    ['<c><f>A1*0</f><v>0</v></c>', 'Number:0'],
    ['<c t="str"><f>A1&amp;"x"</f><v> a&amp;x </v></c>', 'a&x'],
    ['<c t="str"><f>""</f><v></v></c>', undefined],
    ['<c s="0"/>', undefined],
    ['<c t="inlineStr"><is><r><rPr><b/></rPr><t>a </t></r>\n<r><t>b</t></r></is></c>', 'a b'],
    ['<c t="inlineStr"><is><t>a_x000D_\r\nb_x005F_x0041__xD83D__xDE00__xD83D_</t></is></c>', 'a\r\nb_x0041_😀_xD83D_'],
  ])('reads %s', async (xml, expected) => expect(await cellOf({ xml })).toBe(expected));

  it('marks a formula that was never computed', async () => {
    for (const xml of ['<c><f>A1</f></c>', '<c><f>A1</f><v/></c>', '<c t="str"><f>A1</f></c>']) {
      expect(await cellOf({ xml })).toMatch(/^Error:a formula/);
    }
    const workbookXml = '<calcPr fullCalcOnLoad="1"/>';
    expect(await cellOf({ xml: '<c><f>A1</f><v>0</v></c>' }, { workbookXml })).toMatch(/^Error:a formula/);
  });

  it('leaves phonetic runs out', async () => {
    const sharedItems = ['<t>東京</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh><phoneticPr fontId="1"/>'];
    expect(await cellOf({ xml: '<c t="s"><v>0</v></c>' }, { sharedItems })).toBe('東京');
  });

  it('reads text as saxes does', async () => {
    const pieces = [
      'a',
      'é😀',
      '>',
      '&lt;',
      '&#x1F600;',
      '&#233;',
      '&amp;amp;',
      '<!--</t>-->',
      '<![CDATA[<&]]>',
      '<?p ?>',
      '\r\n',
    ];
    const property = fc.asyncProperty(fc.array(fc.constantFrom(...pieces)), async (chosen) => {
      const xml = `<c t = 'inlineStr' x="a>b" ><is><t>(${chosen.join('')})</t ></is></c>`;
      let expected = '';
      const parser = new SaxesParser();
      for (const event of ['text', 'cdata'] as const) parser.on(event, (text) => void (expected += text));
      parser.write(xml).close();
      expect(await cellOf({ xml })).toBe(expected);
    });
    await fc.assert(property, { seed: 2, numRuns: 60 });
  });

  it.each([false, true])('gives back a long table (inline strings: %s)', async (inlineStrings) => {
    const date = fc.date({ min: new Date('1900-03-02'), max: new Date('9999-01-01'), noInvalidDate: true });
    const row = fc.tuple(fc.string({ unit: 'binary', size: 'medium' }), fc.integer(), date, fc.boolean());
    const all = fc.sample(row, { seed: 3, numRuns: 2500 });
    const file = xlsxOf([['s', 'n', 't', 'b'], ...all.map(([text, ...rest]) => [`(${text})`, ...rest])], {
      inlineStrings,
    });
    const { rows } = await collectCells((options) => readRecords(sourceOf(file), options));
    expect(
      rows.map(({ s, n, t, b }) => [s, n, Date.parse(`${t.slice(9)}${t.includes('T', 1) ? 'Z' : ''}`), b]),
    ).toEqual(all.map(([s, n, t, b]) => [`(${s})`, `Number:${n}`, t.getTime(), `Boolean:${b}`]));
  });

  it('reads shared strings back from disk', async () => {
    const texts = Array.from({ length: 9000 }, (_, index) => `${'x'.repeat(index % 90)}${index}`);
    const zip = zipOf({ sst: `<sst>${texts.map((text) => `<si><t>${text}</t></si>`).join('')}</sst>` });
    const scratch = memoryScratch();
    const strings = new SharedStrings({ wanted: [], format: {}, limits: DEFAULT_LIMITS, scratch, warn() {} }, 200_000);
    await strings.load(zip, 'sst');
    const out = new TextBuffer();
    const order = texts.map((_, index) => (index * 7919) % texts.length);
    for (const index of order) strings.write(index, out);
    await strings.settle();
    expect(out.bytes.toString('utf8', 0, out.length)).toBe(order.map((index) => texts[index]).join(''));
    expect(scratch.openFiles).toBe(1);
    await strings.discard();
    expect(scratch.openFiles).toBe(0);
  });

  it('reads the disk once for many blocks when the shared strings are shuffled', async () => {
    const texts = Array.from({ length: 12_000 }, (_, index) => String(index).padEnd(300, 'x'));
    const order = texts.map((_, index) => (index * 7919) % texts.length);
    const zip = zipOf({
      sst: `<sst>${texts.map((text) => `<si><t>${text}</t></si>`).join('')}</sst>`,
      sheet: `<sheetData>${order.map((index) => `<row><c t="s"><v>${index}</v></c></row>`).join('')}</sheetData>`,
    });
    const file = await memoryScratch().create();
    const read = vi.spyOn(file, 'read');
    const options = {
      wanted: [],
      format: {},
      limits: DEFAULT_LIMITS,
      scratch: { create: async () => file },
      warn() {},
    };
    const strings = new SharedStrings(options, 1000);
    await strings.load(zip, 'sst');
    const found = [];
    const book = { zip, strings, limits: DEFAULT_LIMITS, formats: [] };
    for await (const block of readRowBlocks(book, { name: 'a', part: 'sheet' }, BLOCK_ROWS))
      found.push(...block.lines.map((_, row) => fieldsOf(block, row)[0]));
    expect(found).toEqual(order.map((index) => texts[index]));
    // Block by block, it would be read six times.
    expect(read.mock.calls.reduce((sum, [start, end]) => sum + end - start, 0)).toBeLessThan(3.1 * file.size);
  });
});

describe('xlsx sheets', () => {
  const wanted = ['sku', 'qty'];
  const table = (sku: string) => [wanted, [sku, 1]];

  it('skips titles and blank rows, and numbers rows as the sheet does', async () => {
    const rows = [['Stock'], [], [null, ' SKU ', 'Qty'], [null, 'a'], [], [' ', null], [null, null, 2, null, 'note']];
    expect(await read([{ rows }], { wanted })).toMatchObject({
      rows: [{ SKU: 'a' }, { Qty: 'Number:2', '': 'note' }],
      lines: [4, 7],
      columns: [
        ['SKU', 0, 3],
        ['Qty', 1, 3],
        ['', -1, 7],
      ],
      warnings: [{ code: 'title_rows_skipped' }],
    });
  });

  it('gives one empty batch for a header alone', async () => {
    expect(await read([{ rows: [wanted] }], { wanted })).toMatchObject({
      batches: 1,
      rows: [],
      columns: { length: 2 },
    });
  });

  it('needs no references, and allows prefixes and absolute targets', async () => {
    const parts = workbookParts([{ rows: table('a') }]);
    for (const name of [SHEET, 'xl/workbook.xml', 'xl/sharedStrings.xml', 'xl/styles.xml']) {
      parts[name] = parts[name]
        .replace(/ r="\w+"/g, '')
        .replace(/<(\/?)(?=\w)/g, '<$1x:')
        .replace('xmlns=', 'xmlns:x=');
    }
    parts['xl/_rels/workbook.xml.rels'] = parts['xl/_rels/workbook.xml.rels'].replaceAll('Target="', 'Target="/xl/');
    expect(await readParts(parts, { wanted })).toMatchObject({ rows: [{ sku: 'a', qty: 'Number:1' }], lines: [2] });
  });

  it('chooses the visible sheet that matches, and names the others', async () => {
    const sheets = [
      { rows: [['sku'], ['z']] },
      { rows: table('old'), hidden: true },
      { rows: [wanted] },
      { rows: table('a') },
      {},
    ];
    const { rows, warnings } = await read(sheets, { wanted });
    expect(rows[0].sku).toBe('a');
    expect(warnings[0].message).toContain('skipped "Sheet1", "Sheet2" (hidden), "Sheet3".');
  });

  it('asks for format.sheet when several match', async () => {
    const sheets = [
      { name: 'Jan', rows: table('a') },
      { name: 'Feb', rows: table('b') },
    ];
    await expect(read(sheets, { wanted })).rejects.toThrow(/"Jan", "Feb".*format\.sheet/);
    expect((await read(sheets, { wanted, format: { sheet: 'feb' } })).rows[0].sku).toBe('b');
    expect(await verdictOf(read(sheets, { wanted, format: { sheet: 'Mar' } }))).toBe('sheet_not_found');
    expect(await verdictOf(read([{}, {}], { wanted }))).toBe('empty_file');
  });

  it.each([
    '<row r="2"><c><v>1</v></c></row><row r="2"><c><v>1</v></c></row>',
    '<row><c r="B1"><v>1</v></c><c r="A1"><v>1</v></c></row>',
    '<row><c r="ZZZZZZZZ1"><v>1</v></c></row>',
    '<row><c t="s"><v>7</v></c></row>',
    '<row><c><v>1</c></v></row>',
    '<c><v>1</v></c>',
    '<row><c t="str"><v>&nbsp;</v></c></row>',
    '<!DOCTYPE a [<!ENTITY b "c">]>',
  ])('refuses %s', async (xml) => expect(await verdictOf(read([{ xml }]))).toBe('bad_xlsx'));

  it('names the limit that it meets', async () => {
    const rows = [wanted, ['x'.repeat(60), 'x'.repeat(60)]];
    await expect(read([{ rows }], { limits: { maxRecordBytes: 100 } })).rejects.toThrow('LAKEGATE_MAX_RECORD_BYTES');
    await expect(read([{ rows }], { limits: { maxColumns: 1 } })).rejects.toThrow('LAKEGATE_MAX_COLUMNS');
    await expect(read([{ rows }], { limits: { maxUncompressedBytes: 100 } })).rejects.toThrow('MAX_UNCOMPRESSED_BYTES');
  });

  const parts = workbookParts([
    { rows: [['Größe'], wanted, ['a&b', 1.5], [new Date(0), { stored: 7, format: '000' }]] },
  ]);

  it('never accepts a sheet that is cut short', async () => {
    const sheet = Buffer.from(parts[SHEET]);
    for (let end = 0; end < sheet.length; end += 3) {
      expect(await verdictOf(readParts({ ...parts, [SHEET]: sheet.subarray(0, end) }))).toBe('bad_xlsx');
    }
  });

  it.each(Object.keys(parts).filter((name) => name.startsWith('xl/')))(
    'ends in a verdict when %s is damaged',
    async (name) => {
      const verdicts = new Set<string>();
      for (const alphabet of ['', '<>/"&;019Ers-']) {
        for (const mutant of mutantsOf(Buffer.from(parts[name]), name === SHEET ? 300 : 60, { alphabet })) {
          verdicts.add(await verdictOf(readParts({ ...parts, [name]: mutant }, { wanted })));
        }
      }
      expect([...verdicts]).toEqual(expect.arrayContaining(['read', 'bad_xlsx']));
    },
  );
});
