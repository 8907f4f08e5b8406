// saxes checks that a document is well formed. It knows only XML's five entities and numeric references, and neither
// reads nor fetches a DTD.
import { SaxesParser, type SaxesTagPlain } from 'saxes';
import { BadFileError } from '../../core/errors.js';
import { limitSetting, type Limits } from '../../core/limits.js';
import { checkColumnCount } from '../header.js';
import { tooDeep } from '../json/scanner.js';
import { countLineEnds } from '../lines.js';
import { elementOf, type XmlElement } from './element.js';

export interface ElementHandler {
  /** The element has its attributes, and nothing else yet. Returns whether it is part of the record around it. */
  open(element: XmlElement, depth: number, line: number): boolean;
  close(element: XmlElement, depth: number): void;
}

/** Small pieces keep the strings that are cut from them short-lived. */
const PIECE_BYTES = 64 * 1024;
/** An element takes about 200 bytes of memory however short it is, so it counts as at least this many. */
const LEAST_ELEMENT_SIZE = 32;
const SCHEMA_HINT = /^(xmlns(:|$)|xsi:|[^:]+:(schemaLocation|noNamespaceSchemaLocation)$)/;

interface Open {
  element: XmlElement;
  line: number;
  /** For an element that is no part of the record around it: the size of that record so far. */
  outerSize: number | undefined;
}

/** Builds elements, and holds each record to the limits. */
export class XmlParser {
  private readonly saxes = new SaxesParser();
  private readonly stack: Open[] = [];
  /** The characters of the innermost record, up to `counted` in the document. */
  private size = 0;
  private counted = 0;
  private written = 0;
  private tagLine = 1;
  private attributeCount = 0;
  private hasBegun = false;
  private isEnding = false;

  /** Namespaces and hints for a schema are no data, except for those in `keptHints`, such as `xsi:type`. */
  constructor(
    private readonly handler: ElementHandler,
    private readonly limits: Limits,
    private readonly keptHints: string[] = [],
  ) {
    const { saxes } = this;
    // The name has been read with the character after it, which may be a line end.
    saxes.on('opentagstart', () => {
      this.tagLine = saxes.line - Number(saxes.column === 0);
      this.attributeCount = 0;
    });
    saxes.on('attribute', () => checkColumnCount(++this.attributeCount, limits, this.tagLine));
    saxes.on('opentag', (tag) => this.open(tag));
    saxes.on('closetag', () => this.close());
    saxes.on('text', (text) => this.addText(text, false));
    saxes.on('cdata', (text) => this.addText(text, true));
  }

  /** Pauses after each piece, so that the handler's work can be taken. The chunks are cut between characters. */
  async *read(utf8: AsyncIterable<Uint8Array>): AsyncGenerator<void, void> {
    for await (const chunk of utf8) {
      const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      for (let start = 0, end; start < bytes.length; start = end) {
        for (end = Math.min(bytes.length, start + PIECE_BYTES); bytes[end] >> 6 === 2;) end++;
        this.write(bytes.toString('utf8', start, end));
        yield;
      }
    }
    this.isEnding = true;
    this.write(null);
    yield;
  }

  private write(piece: string | null): void {
    const { saxes } = this;
    let text = piece;
    if (text !== null && !this.hasBegun) {
      // Templates often leave a blank line above the declaration, where XML allows none.
      const start = text.search(/[^ \t\r\n]|$/);
      saxes.line += countLineEnds(Buffer.from(text.slice(0, start).replace(/\r$/, '')));
      text = text.slice(start);
      this.hasBegun = text !== '';
    }
    try {
      saxes.write(text);
    } catch (error) {
      const cause =
        error instanceof BadFileError ? undefined : /^\d+:\d+: (.*?)\.?$/s.exec((error as Error).message)?.[1];
      throw cause === undefined ? error : this.malformed(cause);
    }
    this.written += text?.length ?? 0;
    this.checkSize(this.written - this.counted);
  }

  private malformed(cause: string): BadFileError {
    const remedy = this.isEnding
      ? 'It may be cut short: ask for it again'
      : cause.includes('entity')
        ? 'Only &amp; &lt; &gt; &quot; &apos; and numeric references are read, and a bare & must be written &amp;'
        : 'Fix the export that wrote it';
    const message = `The file is not well-formed XML: ${cause.slice(0, 200)}. ${remedy}.`;
    return new BadFileError('invalid_xml', message, { line: this.saxes.line });
  }

  private open({ name, attributes }: SaxesTagPlain): void {
    const { stack, tagLine: line } = this;
    if (stack.length > this.limits.maxJsonDepth) throw tooDeep('The XML', this.limits.maxJsonDepth, line);
    const element = elementOf(name);
    for (const key in attributes) {
      const value = attributes[key];
      if (key.endsWith(':nil')) element.isNil = value === 'true' || value === '1';
      else if (!SCHEMA_HINT.test(key) || this.keptHints.includes(key))
        element.children.push(elementOf(key, '@', value));
    }
    const isPart = this.handler.open(element, stack.length, line);
    const parent = stack.at(-1)?.element;
    if (parent) parent.hasElements = true;
    if (isPart) parent?.children.push(element);
    stack.push({ element, line, outerSize: isPart ? undefined : this.size });
    if (!isPart) this.size = 0;
    this.count(LEAST_ELEMENT_SIZE * (1 + element.children.length));
  }

  private close(): void {
    this.count(0);
    const { element, outerSize } = this.stack.pop() as Open;
    this.size = outerSize ?? this.size;
    this.handler.close(element, this.stack.length);
  }

  private addText(text: string, isCdata: boolean): void {
    const element = this.stack.at(-1)?.element;
    // The line ends between a million rows must not pile up in the element around them.
    if (!element || (!isCdata && element.hasElements && isBlank(text) && isBlank(element.text))) return;
    if (isCdata && element.keptFrom < 0) element.keptFrom = element.text.length;
    element.text += text;
    if (isCdata) element.keptTo = element.text.length;
    this.count(0);
  }

  private count(least: number): void {
    const { position } = this.saxes;
    this.size += Math.max(least, position - this.counted);
    this.counted = position;
    this.checkSize(0);
  }

  private checkSize(uncounted: number): void {
    const { maxRecordBytes } = this.limits;
    if (this.size + uncounted <= maxRecordBytes) return;
    const record = this.stack.findLast(({ outerSize }) => outerSize !== undefined);
    const message =
      `The element ${record?.element.name.slice(0, 100) ?? 'at the root'} holds more than ${maxRecordBytes} bytes besides any rows. ` +
      `If it wraps many rows, name them in format.rows; otherwise raise ${limitSetting('maxRecordBytes')}.`;
    throw new BadFileError('record_too_large', message, { line: record?.line ?? this.saxes.line });
  }
}

function isBlank(text: string): boolean {
  for (let at = 0; at < text.length; at++) if (text.charCodeAt(at) > 0x20) return false;
  return true;
}
