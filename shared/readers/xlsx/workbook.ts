import { posix } from 'node:path';
import { SaxesParser } from 'saxes';
import { BadFileError, messageOf } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import type { Archive } from '../records.js';
import { builtInFormat, parseFormat, type DateSystem, type NumberFormat } from './cell-number.js';
import { damagedWorkbook } from './xml-scanner.js';

export interface Sheet {
  name: string;
  part: string;
  isVisible: boolean;
}

export interface Workbook {
  sheets: Sheet[];
  sharedStringsPart: string | undefined;
  /** By a cell's style number. */
  formats: NumberFormat[];
  dateSystem: DateSystem;
  /** Its writer computed no formula, and asks Excel to do so on opening. */
  awaitsCalculation: boolean;
}

interface Relationship {
  id: string | undefined;
  /** The last word of its URL, which the strict and transitional standards share. */
  type: string;
  part: string | undefined;
}

/** By names without their prefixes. */
type Attributes = Partial<Record<string, string>>;

const MAX_PART_BYTES = 64 * MB;
const MAX_DEPTH = 100;

export async function readWorkbook(zip: Archive): Promise<Workbook> {
  const main = partOfType(await relationshipsOf(zip, ''), 'officeDocument') ?? findPart(zip, 'xl/workbook.xml');
  if (main === undefined) throw damagedWorkbook('it has no xl/workbook.xml');
  const related = await relationshipsOf(zip, main);
  const workbook: Workbook = {
    sheets: [],
    sharedStringsPart: partOfType(related, 'sharedStrings') ?? findPart(zip, 'xl/sharedStrings.xml'),
    formats: await readFormats(zip, partOfType(related, 'styles') ?? findPart(zip, 'xl/styles.xml')),
    dateSystem: 1900,
    awaitsCalculation: false,
  };
  const seen = new Set<string | undefined>();
  const byId = new Map(related.map((relationship) => [relationship.id, relationship]));
  await forEachElement(zip, main, (path, { name = '', id, state = 'visible', date1904, fullCalcOnLoad }) => {
    if (path === 'workbook/workbookPr' && isTrue(date1904)) workbook.dateSystem = 1904;
    if (path === 'workbook/calcPr') workbook.awaitsCalculation = isTrue(fullCalcOnLoad);
    if (path !== 'sheets/sheet') return;
    const { type = 'worksheet', part } = byId.get(id) ?? {};
    if (type !== 'worksheet') return;
    if (part !== undefined && seen.has(part)) throw damagedWorkbook(`the sheet "${name}" is stored in another's place`);
    seen.add(part);
    if (part === undefined) throw damagedWorkbook(`the sheet "${name}" is missing`);
    workbook.sheets.push({ name, part, isVisible: state === 'visible' });
  });
  if (workbook.sheets.length === 0) throw damagedWorkbook('it has no worksheet');
  return workbook;
}

async function readFormats(zip: Archive, part: string | undefined): Promise<NumberFormat[]> {
  if (part === undefined) return [];
  const custom = new Map<number, NumberFormat>();
  const ids: number[] = [];
  await forEachElement(zip, part, (path, { numFmtId = '0', formatCode = '' }) => {
    if (path === 'numFmts/numFmt') custom.set(Number(numFmtId), parseFormat(formatCode));
    if (path === 'cellXfs/xf') ids.push(Number(numFmtId));
  });
  return ids.map((id) => custom.get(id) ?? builtInFormat(id));
}

/** The ranges, such as A9:C9, of the totals rows that Excel adds below a sheet's tables. */
export async function totalsRowsOf(zip: Archive, sheet: Sheet): Promise<string[]> {
  const ranges: string[] = [];
  for (const { type, part } of await relationshipsOf(zip, sheet.part)) {
    if (type !== 'table' || part === undefined) continue;
    await forEachElement(zip, part, (path, { ref = '', totalsRowCount = '0' }) => {
      if (path === 'table' && Number(totalsRowCount) > 0) ranges.push(ref.replace(/\d+(:\D+)(\d+)$/, '$2$1$2'));
    });
  }
  return ranges;
}

async function relationshipsOf(zip: Archive, owner: string): Promise<Relationship[]> {
  const folder = posix.dirname(owner);
  const part = findPart(zip, posix.join(folder, '_rels', `${posix.basename(owner)}.rels`));
  const found: Relationship[] = [];
  if (part === undefined) return found;
  const parts = new Map(zip.names.map((name) => [partKey(name), name]));
  await forEachElement(zip, part, (path, { Id, Type = '', Target = '' }) => {
    if (path !== 'Relationships/Relationship') return;
    const target = Target.startsWith('/') ? Target : posix.join(folder, Target);
    found.push({ id: Id, type: posix.basename(Type), part: parts.get(partKey(target)) });
  });
  return found;
}

function partOfType(relationships: Relationship[], type: string): string | undefined {
  const found = relationships.find((relationship) => relationship.type === type);
  // Without its styles, a workbook's dates would pass for numbers. A cell that needs a missing string says so itself.
  if (found && !found.part && type === 'styles') throw damagedWorkbook('its styles are missing');
  return found?.part;
}

function findPart(zip: Archive, name: string): string | undefined {
  return zip.names.find((candidate) => partKey(candidate) === partKey(name));
}

function partKey(name: string): string {
  return name.replaceAll('\\', '/').replace(/^\//, '').toLowerCase();
}

function isTrue(value: string | undefined): boolean {
  return value === '1' || value === 'true';
}

/** Visits each element of a small part, named as `parent/element`. */
async function forEachElement(
  zip: Archive,
  part: string,
  visit: (path: string, attributes: Attributes) => void,
): Promise<void> {
  const local = (name: string): string => name.slice(name.indexOf(':') + 1);
  const parser = new SaxesParser();
  const open: string[] = [];
  parser.on('opentag', ({ name, attributes }) => {
    if (open.push(local(name)) > MAX_DEPTH) throw new Error('nested too deeply');
    const pairs = Object.entries(attributes).map(([key, value]): [string, string] => [local(key), value]);
    visit(open.slice(-2).join('/'), Object.fromEntries(pairs));
  });
  parser.on('closetag', () => open.pop());
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let size = 0;
  for await (const chunk of zip.stream(part)) {
    size += chunk.length;
    if (size > MAX_PART_BYTES) throw damagedWorkbook(`${part} is larger than ${MAX_PART_BYTES} bytes`);
    asDamage(part, () => parser.write(decoder.decode(chunk, { stream: true })));
  }
  asDamage(part, () => parser.write(decoder.decode()).close());
}

function asDamage(part: string, parse: () => void): void {
  try {
    parse();
  } catch (error) {
    if (error instanceof BadFileError) throw error;
    throw damagedWorkbook(`${part} is not well-formed XML (${messageOf(error).replace(/\.$/, '')})`);
  }
}
