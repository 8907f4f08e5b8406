import { isUtf8 } from 'node:buffer';
import { BadFileError } from '../../core/errors.js';
import { InputWindow } from '../../core/input-window.js';
import type { Limits } from '../../core/limits.js';
import { checkRecordSize } from '../records.js';

export const Token = { More: 0, Open: 1, Close: 2, Text: 3 } as const;

const WINDOW_BYTES = 256 * 1024;
const MAX_DEPTH = 100;
const LESS = 0x3c;
const GREATER = 0x3e;
const SLASH = 0x2f;
const SPACE = 0x20;
const ENDS_NAME = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(byte <= SPACE || '<>/="\''.includes(String.fromCharCode(byte))),
);

/** A number that stands for an element's or attribute's name, without its prefix. Distinct up to four letters. */
export function nameCode(name: string): number {
  return Buffer.from(name).reduce(mix, 0);
}

function mix(code: number, byte: number): number {
  return (Math.imul(code, 131) + byte) & 0x3fffffff;
}

/**
 * Pulls tokens from the two parts of a workbook that grow with its rows. A general parser makes strings and an object
 * for each tag, and a sheet has two or three tags for each cell.
 */
export class XmlScanner {
  bytes: Buffer = Buffer.alloc(1);
  /** Of the element just opened or closed. */
  name = 0;
  /** The span of the text, or of the attribute that was last found. */
  start = 0;
  end = 0;
  /** The text came in a CDATA section, where `&` is no escape. */
  isLiteral = false;
  private at = 0;
  private closesItself = false;
  private hasRoot = false;
  private lastName = 0;
  /** A name, a start and an end for each. */
  private readonly attributes: number[] = [];
  private attributesEnd = 0;
  private readonly open: number[] = [];
  private readonly window: InputWindow;

  constructor(
    chunks: AsyncIterator<Uint8Array>,
    private readonly part: string,
    private readonly limits: Limits,
  ) {
    this.window = new InputWindow(chunks, WINDOW_BYTES);
  }

  /** Call it after `Token.More`. False at the end of the document. */
  async refill(): Promise<boolean> {
    const { window } = this;
    if (!isUtf8(this.bytes.subarray(0, this.at))) this.fail('is not UTF-8');
    if (window.final) {
      if (this.open.length > 0 || !this.hasRoot || this.bytes[this.at] === LESS) this.fail('is cut short');
      return false;
    }
    checkRecordSize(window.end - this.at, this.limits);
    await window.advance(this.at);
    this.bytes = window.text.bytes;
    this.at = 0;
    return true;
  }

  next(): number {
    if (this.closesItself) {
      this.closesItself = false;
      return Token.Close;
    }
    for (;;) {
      const { bytes, at } = this;
      if (bytes[at] !== LESS) return this.text();
      const second = bytes[at + 1];
      if (second === SLASH) return this.closeTag();
      if (second !== 0x21 && second !== 0x3f) return this.openTag();
      const token = this.declaration();
      if (token !== undefined) return token;
    }
  }

  /** Sets `start` and `end` to the value of an attribute of the element just opened. */
  find(name: number): boolean {
    const { attributes } = this;
    for (let index = 0; index < this.attributesEnd; index += 3) {
      if (attributes[index] !== name) continue;
      this.start = attributes[index + 1];
      this.end = attributes[index + 2];
      return true;
    }
    return false;
  }

  private text(): number {
    const { bytes } = this;
    let at = this.at;
    while (bytes[at] !== LESS && bytes[at] !== 0) at++;
    if (bytes[at] === 0) return this.stopAt(at);
    this.start = this.at;
    this.end = this.at = at;
    this.isLiteral = false;
    return Token.Text;
  }

  private openTag(): number {
    const { bytes, attributes } = this;
    let at = this.readName(this.at + 1);
    const name = this.lastName;
    let count = 0;
    for (at = this.skipSpace(at); bytes[at] !== GREATER && bytes[at] !== SLASH; at = this.skipSpace(at + 1)) {
      at = this.skipSpace(this.readName(at));
      if (bytes[at] !== 0x3d) return this.stopAt(at);
      at = this.skipSpace(at + 1);
      const quote = bytes[at];
      if (quote !== 0x22 && quote !== 0x27) return this.stopAt(at);
      attributes[count++] = this.lastName;
      attributes[count++] = ++at;
      for (; bytes[at] !== quote; at++) if (bytes[at] === 0 || bytes[at] === LESS) return this.stopAt(at);
      attributes[count++] = at;
    }
    const closesItself = bytes[at] === SLASH;
    if (closesItself && bytes[++at] !== GREATER) return this.stopAt(at);
    if (!closesItself && this.open.push(name) > MAX_DEPTH) this.fail('is nested too deeply');
    this.closesItself = closesItself;
    this.hasRoot = true;
    this.attributesEnd = count;
    this.name = name;
    this.at = at + 1;
    return Token.Open;
  }

  private closeTag(): number {
    const at = this.skipSpace(this.readName(this.at + 2));
    if (this.bytes[at] !== GREATER) return this.stopAt(at);
    if (this.open.pop() !== this.lastName) this.fail('closes a tag that is not open');
    this.name = this.lastName;
    this.at = at + 1;
    return Token.Close;
  }

  /** A comment or a processing instruction, which give no token, or a CDATA section. */
  private declaration(): number | undefined {
    const { bytes, at, window } = this;
    const head = bytes.toString('latin1', at, Math.min(at + 9, window.end));
    const closer = head.startsWith('<?') ? '?>' : head.startsWith('<!--') ? '-->' : head === '<![CDATA[' ? ']]>' : '';
    if (closer === '') return head.length < 9 ? Token.More : this.fail('has a document type declaration');
    const end = bytes.subarray(0, window.end).indexOf(closer, at + 2);
    if (end < 0) return Token.More;
    this.at = end + closer.length;
    if (closer !== ']]>') return undefined;
    [this.start, this.end, this.isLiteral] = [at + head.length, end, true];
    return Token.Text;
  }

  private readName(start: number): number {
    const { bytes } = this;
    let code = 0;
    let at = start;
    for (; ENDS_NAME[bytes[at]] === 0; at++) code = bytes[at] === 0x3a ? 0 : mix(code, bytes[at]);
    // A namespace declaration gets no code, because xmlns:r would otherwise be taken for the attribute r.
    this.lastName = at - start > 6 && bytes[start + 5] === 0x3a && bytes[start] === 0x78 ? -1 : code;
    return at;
  }

  private skipSpace(start: number): number {
    const { bytes } = this;
    let at = start;
    while (bytes[at] <= SPACE && bytes[at] !== 0) at++;
    return at;
  }

  private stopAt(at: number): number {
    return at >= this.window.end ? Token.More : this.fail('is not well-formed XML');
  }

  private fail(reason: string): never {
    throw damagedWorkbook(`${this.part} ${reason}`);
  }
}

export function damagedWorkbook(reason: string, line?: number): BadFileError {
  const message = `The workbook is damaged: ${reason}. Ask for it to be saved again as .xlsx, or as CSV.`;
  return new BadFileError('bad_xlsx', message, { line });
}
