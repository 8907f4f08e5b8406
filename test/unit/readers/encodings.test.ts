import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { describe, expect, it, vi } from 'vitest';
import { zipArchive } from '../../support/archives.js';
import { sourceOf } from '../../support/bytes.js';
import { readTable, refusalOf } from '../../support/read-table.js';

const CHUNK_SIZES = [1, 3, 1021, undefined];
/** Long enough that what follows is not part of the bytes that decide the format. */
const TOP = `sku,qty\r\n${`${'K'.repeat(996)},1\r\n`.repeat(5)}`;
const fileOf = (value: string, encoding: string, addBOM = false) =>
  iconv.encode(`${TOP}K2,${value}\r\n`, encoding, { addBOM });
const latin1 = (text: string) => Buffer.from(text, 'latin1');

async function expectValue(content: Buffer, value: string, warnings: string[], encoding?: string) {
  for (const chunkSize of CHUNK_SIZES.slice(value.length > 20 ? 0 : 2)) {
    const table = await readTable(content, { chunkSize, format: { encoding } });
    expect([table.names[0], table.rows.at(-1)?.[1], table.warnings.map(({ code }) => code)]).toEqual([
      'sku',
      value,
      warnings,
    ]);
  }
}

describe('known encodings', () => {
  const value = `Tromsø 東京 ${'😀é'.repeat(200)}`;

  it.each(['utf-8', 'utf-16le', 'utf-16be', 'utf-32le', 'utf-32be'])('lets the mark of %s decide', async (encoding) => {
    await expectValue(fileOf('ø東😀', encoding, true), 'ø東😀', [], 'windows-1251');
  });

  it.each(['utf-8', 'utf-16le', 'utf-16be'])('reads %s with no mark', async (encoding) => {
    await expectValue(fileOf(value, encoding), value, []);
  });

  it.each([
    ['Москва', 'windows-1251', 'x-cp1251'],
    ['Łódź', 'iso-8859-2', 'ISO-8859-2'],
    ['東京', 'shift_jis', 'shift_jis'],
    ['5 €', 'windows-1252', 'latin1'],
    ['„Fuß“', 'windows-1252', 'windows-1252'],
    ['Bodø', 'utf-16be', 'utf-16'],
  ])('reads %s in declared %s', (text, encoding, label) => expectValue(fileOf(text, encoding), text, [], label));

  it('refuses UTF-8 that is declared as something else', async () => {
    for (const encoding of ['windows-1252', 'utf-16le']) {
      expect((await refusalOf(fileOf('Besançon', 'utf-8'), { format: { encoding } })).message).toContain(
        'format.encoding',
      );
    }
  });
});

describe('byte order marks inside a file', () => {
  const parts = ['\ufeffsku,qty\nK1,1\n', '\ufeff"sku",qty\r', '\ufeff\ufeffK2,\ufeff2\n', '\ufeff'];

  it.each([
    ['joined files', Buffer.from(parts.join(''))],
    ['joined UTF-16', Buffer.from(parts.join(''), 'utf16le')],
    ['gzip members', Buffer.concat(parts.map((part) => gzipSync(part)))],
  ])('are dropped where they open a line of %s', async (_, content) => {
    for (const chunkSize of CHUNK_SIZES) {
      const { rows } = await readTable(content, { chunkSize });
      expect(rows.map((row) => row.join())).toEqual(['K1,1', 'sku,qty', 'K2,\ufeff2']);
    }
  });

  it('are dropped between JSON Lines', async () => {
    const { rows } = await readTable('\ufeff{"sku":"K1"}\n\ufeff{"sku":"K2"}\n', { wanted: ['sku'] });
    expect(rows).toEqual([['K1'], ['K2']]);
  });
});

describe('undeclared legacy bytes', () => {
  it.each([
    'Giosuè',
    'Tõnu',
    '€€€€',
    '€–€€',
    '•••• 1234',
    'Þú',
    'Besançon',
    'Größe',
    '„Fuß“',
    'MÜNCHEN',
    'São João',
    'informações',
    '¿Qué?',
    '¡Él!',
    'à 5 €',
    '£5',
    '20 °C',
    '3 m³',
    'm²',
    'l’œuvre',
    'créée',
    '«\u00a0été\u00a0»',
    'Århus Ærø',
    'päättää',
    'Þórður',
    'così',
    'Nº 5',
    '1ª',
    'µg',
    'Acme®',
    '½',
    'où',
    'a – b',
    '“Café”',
    'Crème brûlée',
    'col·legi',
    'Šiauliai',
    'äöüß',
    'Niccolò può',
    'història',
    'naïve Dubaï',
    'ESPAÑA año',
    'ciência forêt',
    'maçã mãe',
    'Søen træ',
    'lunedì cioè',
    'août',
    'Škoda Tšekki šakki Žilina',
    'ŒUVRE Œuvre CŒUR',
    'Nord–Süd a–o',
    'Acme™ Smith† §5',
    'yes—no',
  ])('reads %s as windows-1252, with a warning', (text) =>
    expectValue(fileOf(text, 'windows-1252'), text, ['encoding_guessed']),
  );

  it.each([
    ['Москва', 'windows-1251'],
    ['Да', 'windows-1251'],
    ['Уфа', 'koi8-r'],
    ['Москва', 'cp866'],
    ['Αθήνα', 'windows-1253'],
    ['東京', 'shift_jis'],
    ['テスト', 'shift_jis'],
    ['北京', 'gbk'],
    ['男', 'gbk'],
    ['서울', 'euc-kr'],
    ['台北', 'big5'],
  ])('refuses %s in %s', async (text, encoding) => {
    const refusal = await refusalOf(fileOf(text, encoding));
    expect(refusal).toMatchObject({ code: 'invalid_encoding', line: 7 });
    expect(refusal.message).toContain('format.encoding');
  });
});

describe('bytes that are not text', () => {
  it.each([
    ['UTF-8, then legacy', latin1(`${TOP}K,\xc3\xa9\rK,caf\xe9\n`), undefined, 8],
    ['legacy, then UTF-8', latin1(`${TOP}K,caf\xe9\nK,caf\xc3\xa9\n`), undefined, 8],
    ['a cut character', latin1(`${TOP}K,\xc3\xa9\n"a\nb",\xe2\x82`), undefined, 9],
    ['legacy declared as UTF-8', latin1(`${TOP}K,caf\xe9\n`), 'utf-8', 7],
    ['legacy after a UTF-8 mark', latin1(`\xef\xbb\xbf${TOP}K,caf\xe9\n`), undefined, 7],
    ['bad Shift JIS', latin1(`${TOP}K,\x82\n`), 'shift_jis', 7],
    ['half a UTF-16 pair', Buffer.from(`\ufeff${TOP}K,\ud83dx\n`, 'utf16le'), undefined, 7],
    ['UTF-16 cut at an odd byte', Buffer.from(`\ufeff${TOP}K,45`, 'utf16le').subarray(0, -1), undefined, 7],
    ['a NUL', latin1(`${TOP}K,4\0\n`), undefined, 7],
  ])('refuses %s on its line', async (_, content, encoding, line) => {
    for (const chunkSize of CHUNK_SIZES.slice(1)) {
      const refusal = await refusalOf(content, { chunkSize, format: { encoding } });
      expect(refusal).toMatchObject({ line, message: expect.stringContaining('format.encoding') });
    }
  });

  it('names the line in JSON too', async () => {
    const content = latin1('{"sku":"K1"}\r\n{"sku":"\xcc\xee\xf1\xea"}\r\n');
    expect(await refusalOf(content)).toMatchObject({ code: 'invalid_encoding', line: 2 });
  });
});

describe('a list of encodings', () => {
  const encoding = ['utf-8', 'windows-1251'];

  it.each(encoding)('reads %s with no warning', async (saved) => {
    const { rows, warnings } = await readTable(fileOf('Рівне', saved), { format: { encoding } });
    expect([rows.at(-1)?.[1], warnings]).toEqual(['Рівне', []]);
  });

  it('names the last encoding when none fits', async () => {
    const refusal = await refusalOf(latin1(`${TOP}K,\x82\n`), { format: { encoding: ['utf-8', 'shift_jis'] } });
    expect(refusal).toMatchObject({ code: 'invalid_encoding', line: 7, message: expect.stringContaining('shift_jis') });
  });

  it('is settled for each member of an archive, in one read for each encoding', async () => {
    const saved = ['windows-1252', 'utf-8', 'windows-1252', 'windows-1252'];
    const members = saved.map((each, index) => [`${index}.csv`, iconv.encode('sku,qty\nTõnu,1\n', each)]);
    const source = sourceOf(zipArchive(Object.fromEntries(members)));
    const stream = vi.spyOn(source, 'stream');
    const { rows, warnings } = await readTable(source);
    expect(rows.map(([sku]) => sku)).toEqual(saved.map(() => 'Tõnu'));
    expect(warnings.map(({ member }) => member)).toEqual(['0.csv', '2.csv', '3.csv']);
    expect(stream).toHaveBeenCalledTimes(2);
  });
});

it.each([
  ['lines', '', '{"sku":"K"}\r\n', {}],
  ['an array of objects over several lines', '[', '{\n"sku":\n"K"},\n', {}],
  ['rows inside records', '', '{"items":[\n{"sku":"K"}]}\n', { rows: ['items'] }],
])('gives the line of a byte that is not text in JSON, as %s', async (_, start, record, format) => {
  const good = start + record.repeat(90_000);
  const content = Buffer.concat([Buffer.from(`${good}{"sku":\n"`), Buffer.of(0xff)]);
  const options = { wanted: ['sku'], format: { ...format, encoding: 'utf-8' } };
  const line = good.split('\n').length + 1;
  expect(await refusalOf(content, options)).toMatchObject({ code: 'invalid_encoding', line });
});
