import { BadFileError } from '../../core/errors.js';
import { matchesGlob } from '../../core/glob.js';
import { MB } from '../../core/limits.js';
import type { RandomAccess } from '../../core/ports/bytes.js';
import { ByteQueue } from '../byte-queue.js';
import { unsupportedFormat } from '../detect.js';
import { findHeader, HEADER_SEARCH_LINES } from '../header.js';
import type { ReadOptions, WantedColumn, Archive } from '../records.js';

const DELIMITED = /\.[ct]sv(\.\w+)?$/i;
const COMPRESSED = /\.(gz|bz2|zst)$/i;
const ARCHIVE = /\.(zip|tar|tgz|tbz2?)(\.(gz|bz2|zst))?$/i;
const SYSTEM_FILE = /(^|\/)(__MACOSX\/|\._|(\.DS_Store|Thumbs\.db|desktop\.ini|_SUCCESS|\.gitkeep)$)/i;
const ATTACHMENT = /\.(pdf|docx?|pptx?|rtf|md|png|jpe?g|gif|svg|bmp|ico|xsd|avsc|md5|sha\d*|crc|sig|url|done|ok)$/i;
/** Names that suggest prose, but that a table could have too. */
const NOTE_STEMS =
  'read[-_ ]?me[^/.]*|licen[cs]e|copyright|notice|notes?|about|disclaimer|lies[-_ ]?mich|lisez[-_ ]?moi|' +
  'changelog|terms|info|manifest|checksums?|(md5|sha\\d+)sums';
const NOTE = new RegExp(`(^|/)(${NOTE_STEMS})(\\.txt|\\.html?)?$`, 'i');
const DESCRIPTOR = /(^|\/)(manifest|metadata|schema|datapackage)\.(json|xml|ya?ml)$/i;
/** What export jobs, Excel and file systems leave beside a table. */
const SIDE_FILE =
  /\.(log|html?|xml|xslt?|css|ini|cfg|ctl|ya?ml)$|(^|\/)(\.|~\$)[^/]*$|(^|[/_. -])(read[-_ ]?me|notes|meta(data)?|manifest|log)\.txt$/i;
const NOTE_HEAD_BYTES = 16 * 1024;

/** Documents that are zip archives inside, each by a member that only it has. */
const DOCUMENTS: [member: string, kind: string][] = [
  ['xl/workbook.bin', 'an Excel binary workbook (.xlsb)'],
  ['word/document.xml', 'a Word document'],
  ['ppt/presentation.xml', 'a PowerPoint presentation'],
  ['META-INF/manifest.xml', 'an OpenDocument file (.ods or .odt)'],
  ['Index/Document.iwa', 'an Apple Numbers or Pages document'],
];

export function isWorkbook({ names }: Archive): boolean {
  const hasContentTypes = names.includes('[Content_Types].xml');
  return names.some((name) => (hasContentTypes ? /^\/?xl\/[^/]+\.xml$/i : /^xl\/workbook\.xml$/).test(name));
}

export function refuseDocument({ names }: Archive): void {
  const document = DOCUMENTS.find(([member]) => names.includes(member));
  if (document) throw unsupportedFormat(document[1]);
}

/** Whether `source.member` picks this member, by its path or its last name, with or without a compression's ending. */
export function isPicked(glob: string, member: string): boolean {
  const names = [member, member.replace(COMPRESSED, '')];
  return names.some((name) => matchesGlob(glob, name) || matchesGlob(glob, name.slice(name.lastIndexOf('/') + 1)));
}

/**
 * The members to read, in name order. Of those that the glob picks, only what is known not to be data is left out, and
 * each with a warning. An archive inside is opened even if the glob does not pick it, since its members may match.
 */
export async function dataMembers(archive: Archive, options: ReadOptions): Promise<string[]> {
  const glob = options.member;
  const names = archive.names.filter((name) => glob === undefined || isPicked(glob, name) || ARCHIVE.test(name));
  if (names.length === 0 && glob !== undefined) return [];
  const hasDelimited = names.some((name) => DELIMITED.test(name));
  const members: string[] = [];
  for (const member of names.toSorted()) {
    const isKnown = SYSTEM_FILE.test(member) || ATTACHMENT.test(member) || (hasDelimited && DESCRIPTOR.test(member));
    const isDoubtful = NOTE.test(member) || (hasDelimited && SIDE_FILE.test(member) && !DELIMITED.test(member));
    const isNamed = member === glob || member.endsWith(`/${glob}`);
    if (!isNamed && (isKnown || (isDoubtful && !(await hasHeader(archive.stream(member), options.wanted))))) {
      options.warn({ code: 'member_skipped', member, message: `Skipped ${member}, which is not data.` });
    } else {
      members.push(member);
    }
  }
  if (members.length > 0) return members;
  const others = archive.names.length > 0 ? `, only ${archive.names.slice(0, 5).join(', ')}` : '';
  throw new BadFileError('empty_file', `The archive is empty of data${others}. Ask for it to be sent again.`);
}

/** Whether a line near the top names most of the wanted columns. */
async function hasHeader(chunks: AsyncIterable<Uint8Array>, wanted: WantedColumn[]): Promise<boolean> {
  const input = new ByteQueue(chunks);
  const head = await input.peek(NOTE_HEAD_BYTES).finally(() => input.close());
  const lines = head.toString().split(/\r\n?|\n/, HEADER_SEARCH_LINES);
  const rows = lines.map((text, index) => ({ line: index + 1, fields: text.split(/[,;\t|]/) }));
  return 2 * findHeader(rows, { wanted, format: {} }).matches > wanted.length;
}

export async function* readRange(file: RandomAccess, start: number, end: number): AsyncGenerator<Uint8Array> {
  for (let at = start; at < end; at += MB) yield await file.read(at, Math.min(end, at + MB));
}

export function tooManyMembers(): BadFileError {
  return new BadFileError('too_many_members', 'The archive has too many members. Split it into several.');
}
