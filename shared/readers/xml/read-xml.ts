// XML is written as JSON while it streams, with each row on the line where its element starts, and read as JSON is.
import { readJson } from '../json/read-json.js';
import { isSameKey, planRows, RECORD, type RowPlan } from '../json/row-plan.js';
import type { ReadOptions, RecordBatch, WantedColumn } from '../records.js';
import { Members, routesForXml } from './element-json.js';
import { textOf, withoutPrefix, type XmlElement } from './element.js';
import { XmlParser, type ElementHandler } from './parser.js';

export function readXml(utf8: AsyncIterable<Uint8Array>, outer: ReadOptions): AsyncIterable<RecordBatch> {
  const rows = outer.format.rows?.map(withoutPrefix);
  const wanted = outer.wanted.map((column) => ({ ...column, path: column.path && alongRows(column.path, rows) }));
  const options = { ...outer, wanted, format: { ...outer.format, rows, names: undefined } };
  const { levels, routes } = planRows(options);
  const plan: RowPlan = {
    levels: levels.map((level) => ({ ...level, routes: routesForXml(level.routes) })),
    routes: routesForXml(routes),
    hasHeaderItem: false,
  };
  const writer = new DocumentWriter(plan, wanted);
  const attributes = wanted.flatMap(({ path }) => path?.at(-1)?.match(/(?<=^@).+/) ?? []);
  async function* json(): AsyncGenerator<Uint8Array> {
    const pieces = new XmlParser(writer, options.limits, attributes).read(utf8);
    try {
      while (!(await pieces.next()).done) yield writer.take();
    } finally {
      await pieces.return();
    }
  }
  return readJson(json(), options, undefined, plan);
}

/** Drops the prefixes from the steps that a path shares with that of the rows. */
function alongRows(path: string[], rows: string[] = []): string[] {
  const isShared = (step: string, at: number): boolean => isSameKey(withoutPrefix(step), rows[at - 1] ?? '');
  return path[0] === RECORD ? path.map((step, at) => (isShared(step, at) ? withoutPrefix(step) : step)) : path;
}

/** The root, a row, or an element between them, that has begun and not ended. */
interface Around {
  hasList: boolean;
  hasFault: boolean;
}

/** SOAP's name for an error reply, and the usual one elsewhere. */
const FAULT = /^(fault|errors?)$/i;

/**
 * The root, and each element on the way to the rows, becomes an object: first the list of the next such elements, which
 * streams, and then its other children.
 */
class DocumentWriter implements ElementHandler {
  private json = '';
  /** The line that the JSON has reached. */
  private line = 1;
  private readonly around: Around[] = [];
  /** The depth of an open element that no column reads. */
  private unusedFrom = Infinity;
  private readonly showsAll: boolean;
  private readonly keys: string[];
  /** By depth, down to the rows. */
  private readonly members: Members[];

  constructor({ levels, routes }: RowPlan, wanted: WantedColumn[]) {
    this.showsAll = wanted.length === 0;
    this.keys = levels.map(({ key }) => key);
    const around = levels.map((level) => Members.forRoutes(level.routes, wanted, this.showsAll));
    this.members = [...around, Members.forRoutes(routes, wanted, true)];
  }

  take(): Uint8Array {
    const bytes = Buffer.from(this.json);
    this.json = '';
    return bytes;
  }

  open(element: XmlElement, depth: number, line: number): boolean {
    const { around, keys } = this;
    const { name } = element;
    const isUnused = depth > this.unusedFrom;
    if (!isUnused && (depth !== around.length || depth > keys.length)) return true;
    this.json += '\n'.repeat(line - this.line);
    this.line = line;
    if (isUnused) return false;
    if (depth > 0) {
      const parent = around[depth - 1];
      if (name !== keys[depth - 1] && !isSameKey(name, keys[depth - 1])) {
        parent.hasFault ||= FAULT.test(name);
        if (this.showsAll || this.members[depth - 1].mayUse(element)) return true;
        this.unusedFrom = depth;
        return false;
      }
      this.json += parent.hasList ? ',' : `${JSON.stringify(keys[depth - 1])}:[`;
      parent.hasList = true;
    }
    this.json += '{';
    around.push({ hasList: false, hasFault: false });
    return false;
  }

  close(element: XmlElement, depth: number): void {
    const { around, keys } = this;
    if (depth === this.unusedFrom) this.unusedFrom = Infinity;
    if (depth !== around.length - 1) return;
    const { hasList, hasFault } = around.pop() as Around;
    const members = this.members[depth].write(element);
    // XML spells an empty list by leaving its elements out. But something else in their place may be an error reply.
    const isHollow = !element.hasElements && textOf(element) === '' && !FAULT.test(element.name);
    const isEmptyList = depth < keys.length && (isHollow || (depth > 0 && depth === keys.length - 1 && !hasFault));
    const list = hasList ? ']' : isEmptyList ? `${JSON.stringify(keys[depth])}:[]` : '';
    this.json += `${list}${list && members ? ',' : ''}${members}}`;
  }
}
