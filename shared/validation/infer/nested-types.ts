// For `infer --nested`: turns the draft's json columns into structs, lists and maps, where the samples agree on one.
import { parseContract } from '../../contract/parse.js';
import {
  formatColumnType,
  isNestedType,
  MAX_TYPE_DEPTH,
  parseColumnType,
  type ColumnType,
} from '../../core/column-type.js';
import { normalizeName } from '../../core/names.js';
import type { FileSource } from '../../core/ports/bytes.js';
import { readRecords } from '../../readers/file/read-records.js';
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  JsonScanner,
  OPEN_ARRAY,
  OPEN_OBJECT,
  stringAt,
} from '../../readers/json/scanner.js';
import { CellKind } from '../../readers/records.js';
import { readOptionsOf, snakeCase } from '../columns/binder.js';
import { cellText } from '../values/cells.js';
import { chooseTypes } from './choose-types.js';
import { renderDraft, sampleOptionsOf, type Draft, type DraftColumn, type Resources } from './draft.js';
import { ColumnProfile } from './profile.js';
import { claimName, readEach } from './sample.js';

/** The values at one place in a column. */
interface Shape {
  items?: Shape;
  keys?: Map<string, Shape>;
  /** How many objects were seen, and how many keys they had in all. */
  objects: number;
  members: number;
  leaf?: ColumnProfile;
}

const JSON_TYPE: ColumnType = { kind: 'json' };
/** Past this many, an object's further keys share one shape, and it is a map. */
const MOST_KEYS = 200;
const OTHER_KEYS = '\0';
/** An object with more keys than this is a map if each has only a few of them. */
const FEW_KEYS = 30;
const MOST_SHAPES = 20_000;

export async function noteNestedTypes(
  draft: Draft,
  samples: FileSource[],
  resources: Resources,
  isXml: boolean,
): Promise<void> {
  const contract = parseContract(renderDraft(draft), 'the inferred contract');
  const options = { ...sampleOptionsOf(draft, resources), ...readOptionsOf(contract), warn() {} };
  const shapes = draft.columns.map(({ type }) => (type === 'json' ? new ColumnShape(isXml) : undefined));
  await readEach(samples, async (sample) => {
    for await (const { columns, rowCount } of readRecords(sample, options)) {
      for (const cells of columns) {
        const shape = shapes[cells.wanted];
        shape?.declared.add(cells.declaredType && formatColumnType(cells.declaredType));
        for (let row = 0; shape && !cells.declaredType && row < rowCount; row++) {
          const text = cellText(cells, row);
          if (text !== '') shape.add(cells.kinds?.[row] === CellKind.Text ? JSON.stringify(text) : text);
        }
      }
    }
  });
  draft.columns.forEach((column, index) => {
    const type = shapes[index]?.typeOf(column.name);
    if (type && isNestedType(type)) Object.assign(column, { type: formatColumnType(type), remark: undefined });
  });
  noteChangeKey(draft);
  noteNamedRows(draft);
}

/** An API's table, as in {"columns": [...], "data": [[...]]}, loads as one row of lists, which is seldom meant. */
function noteNamedRows({ columns, doubts }: Draft): void {
  const own = columns.filter(({ path }) => !path);
  const rows = own.find(({ type }) => type.startsWith('list<list<'));
  const names = own.find(({ name, type }) => /column|header|field/.test(name) && /^list<(string|struct)/.test(type));
  if (!rows || !names) return;
  const [rowsKey, namesKey] = [rows, names].map(({ name, aliases }) => aliases.at(0) ?? name);
  doubts.push(`If each array in ${rowsKey} is a row, infer again with --rows ${rowsKey} --names ${namesKey}.`);
}

class ColumnShape {
  /** The types that the files' own schemas give it. */
  readonly declared = new Set<string | undefined>();
  private readonly root: Shape = { objects: 0, members: 0 };
  private readonly scanner = new JsonScanner(Infinity);
  private size = 0;

  /** In XML, a list of one looks like its item, and an element without its attributes like text. */
  constructor(private readonly isXml: boolean) {}

  add(json: string): void {
    this.scanner.look(Buffer.from(`${json}\0`));
    if (this.size <= MOST_SHAPES) this.note(this.root, 0);
  }

  typeOf(name: string): ColumnType | undefined {
    const [declared] = this.declared;
    if (this.declared.size > 1 || this.size > MOST_SHAPES) return undefined;
    // A name may be one that no contract can spell.
    return parseColumnType(declared ?? formatColumnType(this.merge([this.root], name, 0)));
  }

  private newShape(): Shape {
    this.size++;
    return { objects: 0, members: 0 };
  }

  private note(shape: Shape, start: number): number {
    const { scanner } = this;
    const { bytes } = scanner;
    let at = scanner.space(start + 1);
    if (bytes[start] === OPEN_ARRAY) {
      const items = (shape.items ??= this.newShape());
      while (bytes[at] !== CLOSE_ARRAY) at = scanner.next(this.note(items, at), CLOSE_ARRAY);
      return at + 1;
    }
    if (bytes[start] === OPEN_OBJECT) {
      const keys = (shape.keys ??= new Map<string, Shape>());
      for (shape.objects++; bytes[at] !== CLOSE_OBJECT; shape.members++) {
        const keyEnd = scanner.key(at);
        const spelt = stringAt(bytes, at, keyEnd);
        const key = keys.has(spelt) || keys.size < MOST_KEYS ? spelt : OTHER_KEYS;
        if (!keys.has(key)) keys.set(key, this.newShape());
        at = scanner.next(this.note(keys.get(key)!, scanner.colon(keyEnd)), CLOSE_OBJECT);
      }
      return at + 1;
    }
    const end = scanner.value(start, 0);
    const { kind } = scanner;
    if (kind === CellKind.Null) return end;
    const text = kind === CellKind.Text ? stringAt(bytes, start, end) : bytes.toString('latin1', start, end);
    (shape.leaf ??= new ColumnProfile(undefined)).take(text, kind, 0, !this.isXml);
    return end;
  }

  /** The one type of all these shapes, or json. */
  private merge(shapes: Shape[], name: string, depth: number): ColumnType {
    const items = shapes.flatMap((shape) => shape.items ?? []);
    const objects = shapes.filter(({ keys }) => keys);
    const leaves = shapes.flatMap(({ leaf }) => leaf ?? []);
    const kinds = [items, objects, leaves].filter(({ length }) => length > 0).length;
    if ((kinds > 1 && !this.isXml) || depth >= MAX_TYPE_DEPTH - 1) return JSON_TYPE;
    if (items.length > 0) {
      const single = shapes.map((shape) => ({ ...shape, items: undefined }));
      return { kind: 'list', element: this.merge([...items, ...single], name, depth + 1) };
    }
    if (objects.length === 0) return leafTypeOf(name, leaves);
    const byKey = new Map<string, Shape[]>();
    const texts = leaves.map((leaf): [string, Shape] => ['#text', { objects: 0, members: 0, leaf }]);
    for (const [key, shape] of [...objects.flatMap(({ keys }) => [...keys!]), ...texts])
      byKey.set(key, [...(byKey.get(key) ?? []), shape]);
    if (byKey.size === 0) return JSON_TYPE;
    if (isMap([...byKey.keys()], objects))
      return { kind: 'map', key: { kind: 'string' }, value: this.merge([...byKey.values()].flat(), name, depth + 1) };
    const fields = [...byKey].map(([key, below]) => ({
      name: this.isXml ? snakeCase(key) : key,
      type: this.merge(below, snakeCase(key), depth + 1),
    }));
    // The reader looks through one wrapper, which holds the repeated elements themselves.
    const [first] = byKey.values();
    const isWrapper = this.isXml && fields.length === 1 && first.some((shape) => shape.items);
    return isWrapper ? fields[0].type : { kind: 'struct', fields };
  }
}

function isMap(keys: string[], objects: Shape[]): boolean {
  const names = keys.map(normalizeName);
  const sum = (count: 'objects' | 'members'): number => objects.reduce((total, shape) => total + shape[count], 0);
  const isSparse = keys.length > FEW_KEYS && 4 * sum('members') < keys.length * sum('objects');
  return isSparse || new Set(names).size < names.length || names.some((name) => !/^\p{L}/u.test(name));
}

/** As a column would be typed, but a leaf has no settings of its own, so one that needs any stays as it was sent. */
function leafTypeOf(name: string, profiles: ColumnProfile[]): ColumnType {
  if (profiles.length === 0) return { kind: 'string' };
  const column: DraftColumn = { name, type: 'string', aliases: [], mayBeAbsent: false };
  const draft: Draft = { dataset: '', samples: [], rowCount: 0, columns: [column], settings: [], doubts: [] };
  chooseTypes(
    draft,
    profiles.map((profile) => ({ rowCount: 0, delimiters: new Set(), columns: [profile] })),
    {},
  );
  if (!column.spelling && draft.settings.length === 0) return parseColumnType(column.type)!;
  const areIntegers =
    column.spelling?.parse?.startsWith('epoch') &&
    profiles.every(({ hasTypedNumber, numbers }) => hasTypedNumber && numbers.best.places === 0);
  return { kind: areIntegers ? 'long' : 'string' };
}

/** A change event has the row in `after`, or for a delete in `before`, with or without Kafka Connect's `payload` around. */
function noteChangeKey(draft: Draft): void {
  const fieldsOf = (type?: ColumnType): { name: string; type?: ColumnType }[] =>
    type?.kind === 'struct' ? type.fields : [];
  const top = draft.columns.map(({ name, type }) => ({ name, type: parseColumnType(type) }));
  const payload = fieldsOf(top.find(({ name }) => name === 'payload')?.type);
  const [event, lead] = payload.length > 0 ? [payload, ['payload']] : [top, []];
  if (!['before', 'after', 'op'].every((key) => event.some(({ name }) => name === key))) return;
  const fields = ['after', 'before'].flatMap((side) => fieldsOf(event.find(({ name }) => name === side)?.type));
  const key = fields.find(({ name }) => name.toLowerCase() === 'id') ?? fields.at(0);
  if (!key?.type) return;
  const taken = new Set<string>();
  for (const { name } of draft.columns) claimName(name, taken);
  draft.columns.unshift({
    name: claimName(snakeCase(key.name), taken),
    type: formatColumnType(key.type),
    aliases: [],
    firstOf: ['after', 'before'].map((side) => [...lead, side, key.name]),
    mayBeAbsent: false,
    doubt: 'These look like change events, and this is taken for their key. Name it in write.key, with mode: upsert.',
  });
}
