// Compares the workbook's XML scanner with saxes on the same sheet. Each only finds every cell's reference and value.
import { SaxesParser } from 'saxes';
import { DEFAULT_LIMITS } from '../../shared/core/limits.js';
import { nameCode, Token, XmlScanner } from '../../shared/readers/xlsx/xml-scanner.js';
import { chunksOf } from '../support/bytes.js';
import { workbookParts } from '../support/xlsx.js';

const ROUNDS = 5;
const CHUNK_BYTES = 512 * 1024;
/** The scanner is worth its code only while it is this much faster. */
const TARGET = 2;

const rows = Array.from({ length: 30_000 }, (_, row) => [
  ...[row, `C${row % 977}`, new Date(Date.UTC(2026, 0, 1 + (row % 300))), row * 0.25, row % 2 === 0],
  ...[`SKU-${row % 5003}`, row % 17, 'shipped', row / 7, 'EUR'],
]);
const sheet = Buffer.from(workbookParts([{ rows }])['xl/worksheets/sheet1.xml']);

async function withScanner() {
  const [cell, value, reference] = ['c', 'v', 'r'].map(nameCode);
  const xml = new XmlScanner(chunksOf(sheet, CHUNK_BYTES)[Symbol.asyncIterator](), 'the sheet', DEFAULT_LIMITS);
  let length = 0;
  while (await xml.refill()) {
    for (let token = xml.next(); token !== Token.More; token = xml.next()) {
      const isReference = token === Token.Open && xml.name === cell && xml.find(reference);
      if (isReference || (token === Token.Text && xml.name === value)) length += xml.end - xml.start;
    }
  }
  return length;
}

async function withSaxes() {
  const parser = new SaxesParser({ position: false });
  const decoder = new TextDecoder();
  let [length, last] = [0, ''];
  parser.on('opentag', ({ name, attributes }) => {
    if ((last = name) === 'c') length += attributes.r.length;
  });
  parser.on('text', (text) => (length += last === 'v' ? text.length : 0));
  for await (const chunk of chunksOf(sheet, CHUNK_BYTES)) parser.write(decoder.decode(chunk, { stream: true }));
  parser.close();
  return length;
}

async function measure(read: () => Promise<number>) {
  const before = process.cpuUsage();
  const length = await read();
  const { user, system } = process.cpuUsage(before);
  return { length, ms: (user + system) / 1000 };
}

const ratios: number[] = [];
for (let round = 0; round < ROUNDS; round++) {
  const [scanner, saxes] = [await measure(withScanner), await measure(withSaxes)];
  if (scanner.length !== saxes.length) throw new Error('The two parsers found different cells');
  console.log(`scanner ${scanner.ms.toFixed(0)} ms, saxes ${saxes.ms.toFixed(0)} ms`);
  ratios.push(saxes.ms / scanner.ms);
}
const median = ratios.toSorted((a, b) => a - b)[ROUNDS >> 1];
console.log(`On ${(sheet.length / 2 ** 20).toFixed(0)} MB, saxes takes ${median.toFixed(1)} times the scanner's CPU.`);
if (median < TARGET) process.exitCode = 1;
