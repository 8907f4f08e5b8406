import { BadFileError } from '../core/errors.js';
import type { FormatOptions } from '../core/format-options.js';

/** How much of its start decides what a file is. */
export const HEAD_BYTES = 4096;

/* eslint-disable no-control-regex -- Signatures are bytes, matched as Latin-1 text. */

/** The mark of UTF-32 starts with that of UTF-16, so it comes first. */
const BYTE_ORDER_MARKS: [RegExp, string][] = [
  [/^\xef\xbb\xbf/, 'utf-8'],
  [/^\xff\xfe\0\0/, 'utf-32le'],
  [/^\0\0\xfe\xff/, 'utf-32be'],
  [/^\xff\xfe/, 'utf-16le'],
  [/^\xfe\xff/, 'utf-16be'],
];
/** In any script, the delimiters and line ends of UTF-16 have a zero on one side. */
const UNMARKED_UTF_16: [RegExp, string][] = [
  [/^(([\t-~]\0){2}|(((?!\0\0)..){0,80}?[\t\n\r,;|"]\0){2})/s, 'utf-16le'],
  [/^((\0[\t-~]){2}|(((?!\0\0)..){0,80}?\0[\t\n\r,;|"]){2})/s, 'utf-16be'],
];

/** All that is left of a container that was cut within its signature. */
const STUMP = /^(\x1f|PK?|PK\x03|\x28\xb5?|\x28\xb5\x2f)$/;

const ENCRYPTED: [RegExp, string][] = [
  [/^\xd0\xcf\x11\xe0.*E\x00n\x00c\x00r\x00y\x00p\x00t\x00/s, 'an encrypted Office document'],
  [/^PARE.{0,64}[\x00-\x08]/s, 'an encrypted Parquet file'],
  [/^age-encryption\.org\/v1\n/, 'encrypted with age'],
];

const FOREIGN: [RegExp, string][] = [
  [/^\s*%PDF-\d/, 'a PDF document'],
  [/^\xd0\xcf\x11\xe0/, 'an old Excel workbook (.xls), or an encrypted or old Office document'],
  [/^\{\\rtf/, 'an RTF document'],
  [/^\x89PNG/, 'a PNG image'],
  [/^\xff\xd8\xff/, 'a JPEG image'],
  [/^GIF8[79]a.{0,64}[\x00-\x08]/s, 'a GIF image'],
  [/^(II\*\x00|MM\x00\*)/, 'a TIFF image'],
  [/^BM....\x00{4}/s, 'a BMP image'],
  [/^RIFF....WEBP/s, 'a WebP image'],
  [/^\xfd7zXZ\x00/, 'compressed with xz'],
  [/^\x04\x22\x4d\x18/, 'compressed with LZ4'],
  [/^\xff\x06\x00\x00sNaPpY/, 'compressed with Snappy'],
  [/^\x1f\x9d/, 'compressed with Unix compress (.Z)'],
  [/^7z\xbc\xaf\x27\x1c/, 'a 7z archive'],
  [/^Rar!\x1a\x07/, 'a RAR archive'],
  [/^SQLite format 3\x00/, 'an SQLite database'],
  [/^\x00\x01\x00\x00Standard (Jet|ACE) DB/, 'an Access database'],
  [/^ORC.{0,64}\x00/s, 'an ORC file'],
  [/^ARROW1\x00/, 'an Arrow file'],
  [/^(\x7fELF|MZ\x90\x00)/, 'a program'],
];

const CONTROL_CHARACTER = /[\x00-\x08\x0e-\x19]/g;

/* eslint-enable no-control-regex */

const HTML =
  /^\s*(<!--.*?-->\s*)?<(!doctype html|html[\s>]|(head|body|table|div|title|script|h1)(\s[^>]*)?>(?![,;\t|])|meta\s)/is;
/** The first tag that is no declaration or comment. */
const HTML_ROOT = /^(?:[^<]|<[?!](?!doctype html))*<(!doctype html|html[\s>])/i;
const XML = /^\s*<(\?xml\s|!doctype\s|!--|[\w:.-]+\s+[\w:.-]+=["']|[\w:.-]+> *([\r\n]\s*)?<)/i;
/** A bracket alone is not enough: SQL Server writes headers such as [Order ID],[Amount]. Kafka's tombstones are null. */
const JSON_START = /^\s*((null[\r\n]+)+(\{|(n|nu|nul|null)?$)|\{\s*("|\}|$)|\[\s*([{[\]"]|$)|\[[\d\s,.-]+\]\s*$)/;

/** Above JSON these are a fault, which its own reader names better than the reader of delimited text would. */
const COMMENT_LINES = /^((```|\/\/|\/\*|#).*[\r\n]+)+(?=\s*(\[\s*)?\{)/;

function lookUp(table: [RegExp, string][], head: string): string | undefined {
  return table.find(([signature]) => signature.test(head))?.[1];
}

/** The Unicode encoding that the first bytes show, if they show one. Unmarked UTF-32 would pass for UTF-16. */
export function detectUnicode(head: string, declared: string): string | undefined {
  return lookUp(BYTE_ORDER_MARKS, head) ?? (/^utf-?32/.test(declared) ? undefined : lookUp(UNMARKED_UTF_16, head));
}

/** Refuses, by name, the known formats that Lakegate does not read. `text` is the first bytes, as Latin-1. */
export function refuseForeign(text: string): void {
  if (STUMP.test(text)) throw new BadFileError('cut_short', 'The file is cut short. Ask for it to be sent again.');
  const encrypted = lookUp(ENCRYPTED, text);
  if (encrypted) throw new BadFileError('encrypted_file', `The file is ${encrypted}. Ask for it without encryption.`);
  const foreign = lookUp(FOREIGN, text);
  if (foreign) throw unsupportedFormat(foreign);
}

/** For the start of a file that is not UTF-16 or UTF-32. A stray control character does not make text binary. */
export function refuseUnknownBinary(head: string, delimiter: string | undefined): void {
  const controls = head.match(CONTROL_CHARACTER) ?? [];
  const count = controls.filter((control) => !delimiter?.includes(control)).length;
  if (count > 2 && count > head.length / 32) throw unsupportedFormat('binary data of an unknown kind');
}

/**
 * The format of decoded text that starts with `head`. Markup is often an error page, so it is taken for XML only where
 * the contract expects nested records.
 */
export function detectText(head: string, { type, rows }: FormatOptions): 'csv' | 'json' | 'xml' {
  const expectsXml = type === 'xml' || (type === undefined && rows !== undefined);
  if (expectsXml && /^\s*</.test(head) && !HTML_ROOT.test(head)) return 'xml';
  if (HTML.test(head)) throw unsupportedFormat('an HTML page, perhaps an error page saved in place of the data');
  if (XML.test(head) && HTML_ROOT.test(head)) throw unsupportedFormat('an HTML page');
  if (XML.test(head)) throw new BadFileError('unsupported_format', UNEXPECTED_XML);
  return JSON_START.test(head.replace(COMMENT_LINES, '')) ? 'json' : 'csv';
}

export function looksLikeXml(head: string): boolean {
  return XML.test(head) && !HTML.test(head) && !HTML_ROOT.test(head);
}

const UNEXPECTED_XML =
  'The file is an XML document, which the contract does not expect. If it is an error reply, ask for the file again. ' +
  'If it is data, set format.rows to the path of its rows, and format.type to xml if that is set.';

/** What an XML declaration names. One that can be read as ASCII is not in UTF-16, whatever it says. */
export function declaredEncoding(head: string): string | undefined {
  const label = /^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.-]+)["']/.exec(head)?.[1];
  return label?.replace(/^(utf-?(16|32).*|unicode)$/i, 'utf-8');
}

export function unsupportedFormat(kind: string): BadFileError {
  const message = `The file is ${kind}. Ask for CSV, JSON, XML, xlsx, Parquet or Avro, plain or in gzip, zip, zstd, bzip2 or tar.`;
  return new BadFileError('unsupported_format', message);
}

export function emptyFile(): BadFileError {
  return new BadFileError('empty_file', 'The file is empty. Ask for it to be sent again.');
}
