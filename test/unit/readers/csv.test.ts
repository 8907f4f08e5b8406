import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readTable, refusalOf } from '../../support/read-table.js';

const ROWS = [
  ['K1', '4'],
  ['K2', '5'],
];

describe('against csv-parse', () => {
  const text = (units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
  const plain = text(['a', '7', ' ', 'é', '日', '😀', '\x0b', '-']);
  const quoted = text(['a', '""', ',', ';', '\t', '\n', '\r', '\r\n', ' ', 'é']).map((inner) => `"${inner}"`);
  const field = fc.oneof(
    plain.map((value) => value.replace(/\v/g, 'x\vx')),
    quoted,
    quoted.map((value) => ` ${value}  `),
  );
  const file = fc.record({
    delimiter: fc.constantFrom(',', ';', '\t', '|'),
    rows: fc.array(fc.tuple(fc.array(field, { minLength: 1, maxLength: 4 }), fc.constantFrom('\n', '\r\n', '\r')), {
      maxLength: 5,
    }),
    isEnded: fc.boolean(),
  });

  it('agrees on fields, lines and misshapen rows wherever chunks and windows are cut', async () => {
    const property = fc.asyncProperty(file, async ({ delimiter, rows, isEnded }) => {
      // The header search holds the first 60 lines in one window, so the rows under test come after them.
      const top = `a,b,c\n1,2,3\n4,5,6\n${'\n'.repeat(58)}`.replaceAll(',', delimiter);
      let body = '';
      const lineOf = rows.map(([fields, end], index) => {
        const line = (top + body).split(/\r\n|\r|\n/).length;
        body += (fields.join(delimiter) || ' ') + (isEnded || index < rows.length - 1 ? end : '');
        return line;
      });
      const settings = { delimiter, trim: true, relax_column_count: true, record_delimiter: ['\r\n', '\n', '\r'] };
      const records = (parse(body, settings) as string[][])
        .map((fields, index) => ({ fields, line: lineOf[index] }))
        .filter(({ fields }) => fields.join('') !== '');
      for (let size = 1; size <= Buffer.byteLength(body) + 1; size++) {
        const table = await readTable(top + body, {
          wanted: ['a', 'b', 'c'],
          chunkSize: size,
          windowBytes: top.length + size,
        });
        const good = table.rows.map((fields, index) => ({ fields, line: table.lines[index] })).slice(2);
        const bad = table.misshapen.map(({ fields, problem }) => ({ fields, line: problem.line }));
        expect({ good, bad }).toEqual({
          good: records.filter(({ fields }) => fields.length === 3),
          bad: records.filter(({ fields }) => fields.length !== 3),
        });
      }
    });
    await fc.assert(property, { seed: 2, numRuns: 60 });
  });

  it.each([',', '\t'])('agrees on long rows of mostly bare fields, split by %j', async (delimiter) => {
    const bare = fc.string({ unit: fc.constantFrom('a', '7', 'é', '!', '#'), maxLength: 5 });
    const cell = fc.oneof({ arbitrary: bare, weight: 30 }, field, fc.constant('x'.repeat(70)));
    const cells = fc.oneof(cell, fc.constant(''));
    const rowOf = (length: number) => fc.array(cells, { minLength: length, maxLength: length });
    const rows = fc.sample(fc.oneof({ arbitrary: rowOf(50), weight: 8 }, rowOf(49)), { seed: 5, numRuns: 400 });
    const wanted = Array.from({ length: 50 }, (_, index) => `c${index}`);
    const first = wanted.map((_, index) => index);
    const lines = [wanted, first, ...rows, Array(50).fill(''), [...first, 'x']];
    const content = lines.map((fields) => `${fields.join(delimiter)}\n`).join('');
    const expected: string[][] = parse(content, { delimiter, trim: true, from: 2, relax_column_count: true });
    const table = await readTable(content, { wanted, format: { delimiter }, windowBytes: 20_000 });
    expect(table.rows).toEqual(expected.filter((fields) => fields.length === 50 && fields.join('') !== ''));
    expect(table.misshapen.map(({ fields }) => fields)).toEqual(expected.filter(({ length }) => length !== 50));
  });

  it('agrees on a file of many windows', async () => {
    const rows = fc.sample(fc.tuple(field, field), { seed: 3, numRuns: 2000 });
    const content = `a,b,c\r\n${rows.map((fields, index) => `${index},${fields.join(',')}\r\n`).join('')}`;
    const expected = parse(content, { trim: true, from: 2 });
    for (const windowBytes of [1, 4099]) {
      expect((await readTable(content, { wanted: ['a', 'b', 'c'], windowBytes })).rows).toEqual(expected);
    }
  });
});

describe('dialects', () => {
  it.each([
    ['semicolons', 'sku;qty\nK1;4\nK2;5\n'],
    ['tabs and CR', 'sku\tqty\rK1\t4\rK2\t5\r'],
    ['pipes and padding', 'sku | qty\n K1\t| "4" \nK2 |5'],
    ['a sep= line', 'sep=^\r\nsku^qty\r\nK1^4\r\nK2^5\r\n'],
    ['a quoted sep= line', '"sep=;"\nsku;qty\nK1;4\nK2;5\n'],
    ['blank and bare rows', '\n;;\nsku;qty\n\n;\nK1;4\n  \n"";""\n;;;;\nK2;5\n\n'],
    ['Ctrl-Z', 'sku,qty\r\nK1,4\r\nK2,5\r\n\x1a'],
    ['Ctrl-Z on the last row', 'sku,qty\nK1,4\nK2,5\x1a'],
    ['delimiters ending only the rows', 'sku,qty\nK1,4,\nK2,5,\n'],
    ['titles', 'Stock, by item\n"Weekly" report\n\nsku;qty\nK1;4\nK2;5\n'],
    ['padded titles', 'Stock,\n,\nsku,qty\nK1,4\nK2,5\n'],
  ])('reads %s, with or without a contract', async (_, content) => {
    for (const wanted of [['sku', 'qty'], []]) {
      expect(await readTable(content, { wanted })).toMatchObject({ names: ['sku', 'qty'], rows: ROWS, misshapen: [] });
    }
  });

  it('takes a declared delimiter over any other', async () => {
    const { rows } = await readTable('sku~qty\nK,1~4\n', { format: { delimiter: '~' } });
    expect(rows).toEqual([['K,1', '4']]);
  });

  it('is not misled by decimal commas', async () => {
    expect((await readTable('a;b\n1,5;2,5\n3,5;4,5\n', { wanted: [] })).names).toEqual(['a', 'b']);
    expect((await readTable('a\n1,5\n', { wanted: ['a'], format: { decimal: ',' } })).rows).toEqual([['1,5']]);
  });

  it('keeps a file of one column whole', async () => {
    const { rows } = await readTable('sku\nK1;a\nK2;b\nK3|c\n', { wanted: ['sku'] });
    expect(rows).toEqual([['K1;a'], ['K2;b'], ['K3|c']]);
  });

  it('takes "" in a file of one column for a row, and a blank line for none', async () => {
    expect((await readTable('sku\nK1\n""\n\nK2\n')).rows).toEqual([['K1'], [''], ['K2']]);
  });

  it('keeps quotes inside unquoted values', async () => {
    expect((await readTable('sku,qty\n5" pipe,a""b\n')).rows).toEqual([['5" pipe', 'a""b']]);
  });

  it('gives one empty batch for a header alone', async () => {
    expect(await readTable('sku,qty')).toMatchObject({ names: ['sku', 'qty'], batchSizes: [0] });
  });

  it('fills the unnamed column of a header that alone ends in a delimiter', async () => {
    const { names, rows } = await readTable('sku,qty,\nK1,4\nK2,5,x\nK3,6\n');
    expect(names).toEqual(['sku', 'qty', '']);
    expect(rows).toEqual([
      ['K1', '4', ''],
      ['K2', '5', 'x'],
      ['K3', '6', ''],
    ]);
  });
});

describe('misshapen rows', () => {
  it.each([
    ['K9', 'wrong_field_count', ['K9']],
    ['K9,"a""b",c', 'wrong_field_count', ['K9', 'a"b', 'c']],
    ['Smith, John,', 'wrong_field_count', ['Smith', 'John', '']],
    ['"5" pipe",1', 'stray_quote', ['"5" pipe"', '1']],
  ])('sets %s aside and spares the next row', async (row, code, fields) => {
    const table = await readTable(`sku,qty\nK1,4\n${row}\nK2,5\n`);
    expect(table).toMatchObject({ rows: ROWS, lines: [2, 4], misshapen: [{ problem: { code, line: 3 }, fields }] });
  });

  it.each([
    ['sku,qty\nK1,4,\n7,\nK2,5,\nK3,6,\n', [2, 4, 5]],
    ['sku,qty\nK1,4,\nK9,1,x\nK2,5\nK3,6,\nK4,7,\nK5,8,\nK6,9,\n', [2, 3, 5, 6, 7, 8]],
    ['sku,qty,\nK1,4,\n7,\nK2,5,\n', [3]],
    ['sku,qty\nSmith, John,\n', [2]],
  ])('does not let trailing delimiters hide a shifted row in %j', async (content, lines) => {
    expect((await readTable(content)).misshapen.map(({ problem }) => problem.line)).toEqual(lines);
  });

  it('rejects a short row that comes late among padded rows', async () => {
    const { rows, misshapen } = await readTable(`sku,qty\n${'K1,4,\n'.repeat(70)}7,\nK2,5\nK3,6,x\n`);
    expect(rows.at(-1)).toEqual(['K2', '5']);
    expect(misshapen.map(({ problem }) => problem.line)).toEqual([72, 74]);
  });

  it('keeps all of a row that is wider than any table', async () => {
    const { misshapen } = await readTable('sku,qty\n1,2,3,4,5,6\n', { limits: { maxColumns: 3 } });
    expect(misshapen[0].fields).toEqual(['1', '2', '3', '4,5,6']);
  });

  it.each([
    ['sku,qty\nK1,4\nK2,"5\nK3,6\n', 3],
    ['sku,qty\n"a\nb",4\nK2,"5\nK3,"6"\nK4,7\n', 4],
    ['"sku,qty\nK1,4\n', 1],
    ['sku;"qty\nK1;4\n', 1],
  ])('refuses the unclosed quote of %j on its line', async (content, line) => {
    expect(await refusalOf(content)).toMatchObject({ code: 'unclosed_quote', line });
  });
});

describe('limits', () => {
  const limits = { maxRecordBytes: 1000 };

  it.each([undefined, 64])('holds records to the byte, with a window of %s', async (windowBytes) => {
    const content = (size: number) => `sku,qty\r\nK1,${'x'.repeat(size - 3)}\r\nK2,5\r\n`;
    expect((await readTable(content(1000), { limits, windowBytes })).lines).toEqual([2, 3]);
    const refusal = await refusalOf(content(1001), { limits, windowBytes });
    expect(refusal).toMatchObject({ code: 'record_too_large', line: 2 });
    expect(refusal.message).toContain('LAKEGATE_MAX_RECORD_BYTES');
  });

  it.each([
    ['', 'x', 1],
    ['sku,qty\n', 'x', 2],
    ['sku,qty\nK1,"', 'x\n', 2],
  ])('refuses an endless record after %j', async (start, unit, line) => {
    async function* stream() {
      yield Buffer.from(start);
      for (;;) yield Buffer.alloc(1 << 16, unit);
    }
    expect(await refusalOf({ name: 'in', size: 1, stream }, { limits })).toMatchObject({
      code: 'record_too_large',
      line,
    });
  });

  it('reads 2,000 columns and refuses 2,001', async () => {
    const content = (width: number) =>
      ['c', 'v'].map((row) => Array.from({ length: width }, (_, at) => row + at)).join('\n');
    expect((await readTable(content(2000), { wanted: ['c5'] })).rows[0][1999]).toBe('v1999');
    expect((await refusalOf(content(2001), { wanted: ['c5'] })).message).toContain('LAKEGATE_MAX_COLUMNS');
  });

  it('keeps batches small when rows are tiny or all misshapen', async () => {
    const tiny = await readTable(`a\n${'1\n'.repeat(40_000)}`, { wanted: ['a'] });
    expect(tiny.lines.at(-1)).toBe(40_001);
    expect(Math.max(...tiny.batchSizes)).toBeLessThan(20_000);
    expect((await readTable(`sku,qty\n${'1\n'.repeat(2500)}`)).batchSizes).toEqual([1000, 1000, 500]);
  });
});

it('keeps an unended last line where the window first grows', async () => {
  for (let size = 16_382; size <= 16_387; size++) {
    const long = 'x'.repeat(size - 'a,b\n1,'.length);
    for (const chunkSize of [5000, size]) {
      expect((await readTable(`a,b\n1,${long}`, { wanted: ['a', 'b'], chunkSize })).rows).toEqual([['1', long]]);
    }
  }
});
