import { BadFileError } from '../../core/errors.js';
import { ByteQueue } from '../byte-queue.js';
import { unsupportedFormat } from '../detect.js';
import { findHeader, HEADER_SEARCH_LINES } from '../header.js';
import type { ReadOptions, WantedColumn, ZipArchive } from '../records.js';

const DELIMITED = /\.[ct]sv(\.\w+)?$/i;
const SYSTEM_FILE = /(^|\/)(__MACOSX\/|\._|(\.DS_Store|Thumbs\.db|desktop\.ini|_SUCCESS|\.gitkeep)$)/i;
const ATTACHMENT = /\.(pdf|docx?|pptx?|rtf|md|png|jpe?g|gif|svg|bmp|ico|xsd|md5|sha\d*|crc|sig|url|done|ok)$/i;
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

export function isWorkbook({ names }: ZipArchive): boolean {
  const hasContentTypes = names.includes('[Content_Types].xml');
  return names.some((name) => (hasContentTypes ? /^\/?xl\/[^/]+\.xml$/i : /^xl\/workbook\.xml$/).test(name));
}

export function refuseDocument({ names }: ZipArchive): void {
  const document = DOCUMENTS.find(([member]) => names.includes(member));
  if (document) throw unsupportedFormat(document[1]);
}

/** The members to read, in name order. Only what is known not to be data is left out, and each with a warning. */
export async function dataMembers(zip: ZipArchive, options: ReadOptions): Promise<string[]> {
  const hasDelimited = zip.names.some((name) => DELIMITED.test(name));
  const members: string[] = [];
  for (const member of zip.names.toSorted()) {
    const isKnown = SYSTEM_FILE.test(member) || ATTACHMENT.test(member) || (hasDelimited && DESCRIPTOR.test(member));
    const isDoubtful = NOTE.test(member) || (hasDelimited && SIDE_FILE.test(member) && !DELIMITED.test(member));
    if (isKnown || (isDoubtful && !(await hasHeader(zip.stream(member), options.wanted)))) {
      options.warn({ code: 'member_skipped', member, message: `Skipped ${member}, which is not data.` });
    } else {
      members.push(member);
    }
  }
  if (members.length > 0) return members;
  const others = zip.names.length > 0 ? `, only ${zip.names.slice(0, 5).join(', ')}` : '';
  throw new BadFileError('empty_file', `The zip archive is empty of data${others}. Ask for it to be sent again.`);
}

/** Whether a line near the top names most of the wanted columns. */
async function hasHeader(chunks: AsyncIterable<Uint8Array>, wanted: WantedColumn[]): Promise<boolean> {
  const input = new ByteQueue(chunks);
  const head = await input.peek(NOTE_HEAD_BYTES).finally(() => input.close());
  const lines = head.toString().split(/\r\n?|\n/, HEADER_SEARCH_LINES);
  const rows = lines.map((text, index) => ({ line: index + 1, fields: text.split(/[,;\t|]/) }));
  return 2 * findHeader(rows, wanted).matches > wanted.length;
}
