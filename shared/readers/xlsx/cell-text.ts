import type { TextBuffer } from '../../core/text-buffer.js';
import { damagedWorkbook, nameCode, Token, type XmlScanner } from './xml-scanner.js';

const TEXT = nameCode('t');
const PHONETIC_RUN = nameCode('rPh');
const ENTITIES = new Map(Object.entries({ amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" }));
/** A surrogate pair, or one character. Half a pair is no character, and stays as it is written. */
const EXCEL_ESCAPE =
  /_x(?:([dD][89abAB][\da-fA-F]{2})__x([dD][c-fC-F][\da-fA-F]{2})|(?![dD][89a-fA-F])([\da-fA-F]{4}))_/g;

/** Collects a string item: its plain text or its formatted runs, without the reading aids of Japanese text. */
export class StringItem {
  private inText = false;
  private inPhonetic = false;

  /** Takes each token inside the item. */
  take(token: number, xml: XmlScanner, out: TextBuffer): void {
    if (token === Token.Text) {
      if (this.inText && !this.inPhonetic) writeText(xml, out);
    } else if (xml.name === TEXT) this.inText = token === Token.Open;
    else if (xml.name === PHONETIC_RUN) this.inPhonetic = token === Token.Open;
  }
}

/** Writes a text token, undoing XML's escapes and then Excel's own. */
export function writeText({ bytes, start, end, isLiteral }: XmlScanner, out: TextBuffer): void {
  let at = start;
  while (at < end && bytes[at] !== 0x26 && bytes[at] !== 0x0d && (bytes[at] !== 0x5f || bytes[at + 1] !== 0x78)) at++;
  if (at === end) return out.copy(bytes, start, end);
  const raw = bytes.toString('utf8', start, end).replace(/\r\n?/g, '\n');
  const text = isLiteral ? raw : raw.replace(/&([#\w]*)(;?)/g, resolveEntity);
  out.text(
    text.replace(EXCEL_ESCAPE, (_, high?: string, low?: string, single?: string) =>
      String.fromCharCode(...[high, low, single].flatMap((unit) => (unit ? [parseInt(unit, 16)] : []))),
    ),
  );
}

/** Trims what was written from `start` on. */
export function trimFrom(out: TextBuffer, start: number): void {
  const { bytes } = out;
  while (out.length > start && isBlank(bytes[out.length - 1])) out.length--;
  let first = start;
  while (first < out.length && isBlank(bytes[first])) first++;
  if (first === start) return;
  bytes.copyWithin(start, first, out.length);
  out.length -= first - start;
}

function isBlank(byte: number): boolean {
  return byte === 0x20 || byte === 0x09 || byte === 0x0a || byte === 0x0d;
}

function resolveEntity(whole: string, name: string, semicolon: string): string {
  const code = /^#(\d+|x[\da-fA-F]+)$/.test(name) ? Number(`0${name.slice(1)}`) : -1;
  const isCharacter = code > 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  const text = isCharacter ? String.fromCodePoint(code) : ENTITIES.get(name);
  if (text === undefined || !semicolon) throw damagedWorkbook(`"${whole.slice(0, 20)}" is not an XML escape`);
  return text;
}
