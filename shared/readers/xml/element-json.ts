// Writes elements as JSON. XML does not show whether an element is one of a list, or whether its text or its attributes
// are meant, so the columns' paths and types decide.
import type { ColumnType, NestedField } from '../../core/column-type.js';
import { normalizeName } from '../../core/names.js';
import { namesOf } from '../../core/nested-type.js';
import { listIndexOf, type Route } from '../json/routes.js';
import { nameMatcher } from '../names.js';
import type { WantedColumn } from '../records.js';
import { groupsOf, isEmpty, TEXT, textOf, withoutPrefix, type XmlElement } from './element.js';

/** Writes the elements of one name. */
type Writer = (group: XmlElement[]) => string;

const MOST_NAMES_REMEMBERED = 10_000;
// eslint-disable-next-line no-control-regex -- These are what JSON escapes.
const NEEDS_ESCAPE = /["\\\x00-\x1f]/;

function quoted(text: string): string {
  return NEEDS_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`;
}

/**
 * The routes for JSON that is written here. An element that one column takes whole, while another takes it too or looks
 * inside it, becomes an object with a key for each such column.
 */
export function routesForXml(routes: Route[]): Route[] {
  const merged = new Map<string, Route>();
  for (const route of routes) {
    // The column unit_price and the path UnitPrice.@Ccy mean one element.
    const isByName = route.below.length === 0 && !/^[@#]/.test(route.names[0]);
    const host = isByName && routes.find((other) => other.wanted.length === 0 && isSameElement(other, route));
    const key = (host || route).names[0];
    const { names = [], wanted = [], below = [] } = merged.get(key) ?? {};
    merged.set(key, {
      names: [...names, ...route.names],
      wanted: [...wanted, ...route.wanted],
      below: [...below, ...route.below],
    });
  }
  return [...merged.values()].map(({ names, wanted, below }) => {
    const spellings = [...new Set([...names, ...names.map(withoutPrefix)])];
    // Names match whatever their punctuation, but @id is never the child <id>, nor #text the child <text>.
    const only = /^[@#]/.test(names[0]) ? new RegExp(`^${names[0][0]}`) : undefined;
    if (wanted.length === 0 || (wanted.length === 1 && below.length === 0))
      return { names: spellings, only, wanted, below: routesForXml(below) };
    const whole = wanted.map((index, at) => ({ names: [`#${at + 1}`], wanted: [index], below: [], isWhole: true }));
    return { names: spellings, only, wanted: [], below: [...whole, ...routesForXml(below)] };
  });
}

function isSameElement(a: Route, b: Route): boolean {
  const keyOf = (name: string): string => normalizeName(withoutPrefix(name));
  return b.names.some((name) => keyOf(name) === keyOf(a.names[0]));
}

/** Writes the members of an element's object, without the braces. */
export class Members {
  private readonly match: ReturnType<typeof nameMatcher>;
  private readonly known = new Map<string, { opening: string; write: Writer } | undefined>();
  private readonly usable = new Map<string, boolean>();
  /** The names that the contract spells with a prefix. */
  private readonly prefixed: string[];

  /** `keyOf` gives the key of a child, from the index of its target or -1. A child with no key is left out. */
  constructor(
    private readonly targets: { names: string[]; only?: RegExp; write: Writer }[],
    private readonly keyOf: (name: string, target: number) => string | undefined,
  ) {
    this.match = nameMatcher(targets);
    this.prefixed = targets.flatMap(({ names }) => names.filter((name) => name.includes(':')));
  }

  /** `all` shows every child, so that one which no column names is known for a new column. */
  static forRoutes(routes: Route[], wanted: WantedColumn[], all: boolean): Members {
    const targets = routes.map((route) => ({ ...route, write: routeWriter(route, wanted) }));
    return new Members(targets, (name, target) => (all || target >= 0 ? name : undefined));
  }

  /** Whether a column could take this child, which must otherwise not be kept in memory. */
  mayUse({ name, prefix }: XmlElement): boolean {
    const { usable } = this;
    const qualified = `${prefix}:${name}`;
    if (usable.size > MOST_NAMES_REMEMBERED) usable.clear();
    if (!usable.has(qualified))
      usable.set(
        qualified,
        this.targets.some((target) => nameMatcher([target])([name, qualified]).wanted.includes(0)),
      );
    return usable.get(qualified) === true;
  }

  write(element: XmlElement): string {
    const groups = groupsOf(element, this.prefixed);
    if (element.text !== '' && textOf(element) !== '')
      groups.set(TEXT, [{ ...element, children: [], hasElements: false }]);
    let json = '';
    for (const [name, group] of groups) {
      let member = this.known.get(name);
      if (!member && !this.known.has(name)) member = this.learn([...groups.keys()]).get(name);
      if (member) json += (json === '' ? '' : ',') + member.opening + member.write(group);
    }
    return json;
  }

  /** The names of one element are bound together, as a header is, so that `id` is preferred to `@id` beside it. */
  private learn(names: string[]): typeof this.known {
    const { known } = this;
    if (known.size > MOST_NAMES_REMEMBERED) known.clear();
    const { wanted, rivals } = this.match(names);
    // Both are written, so that the record is rejected for repeating the column.
    if (rivals) wanted[names.lastIndexOf(rivals.names[1])] = wanted[names.indexOf(rivals.names[0])];
    names.forEach((name, at) => {
      if (known.has(name)) return;
      const key = this.keyOf(name, wanted[at]);
      const write = wanted[at] < 0 ? untyped : this.targets[wanted[at]].write;
      known.set(name, key === undefined ? undefined : { opening: `${quoted(key)}:`, write });
    });
    return known;
  }
}

function routeWriter({ wanted, below }: Route, columns: WantedColumn[]): Writer {
  if (wanted.length > 0) return typedWriter(columns[wanted[0]].type);
  const whole = below.filter((route) => route.isWhole);
  const indexed = below.filter((route) => listIndexOf(route) >= 0);
  const inner = below.filter((route) => !whole.includes(route) && !indexed.includes(route));
  const members = Members.forRoutes(inner, columns, false);
  const [wholeWriters, indexedWriters] = [whole, indexed].map((routes) =>
    routes.map((route) => routeWriter(route, columns)),
  );
  return (group) => {
    if (group.length === 1 && whole.length === 0 && isEmpty(group[0])) return 'null';
    // A path cannot choose among several without an index, so the list is left for the row to be rejected.
    if (group.length > 1 && inner.length > 0) return untyped(group);
    const parts = [
      ...whole.map(({ names }, at) => `"${names[0]}":${wholeWriters[at](group)}`),
      ...indexed.map((route, at) => {
        const element = group.at(listIndexOf(route));
        return `"${route.names[0]}":${element ? indexedWriters[at]([element]) : 'null'}`;
      }),
      inner.length > 0 ? members.write(group[0]) : '',
    ];
    return `{${parts.filter(Boolean).join(',')}}`;
  };
}

function typedWriter(type: ColumnType | undefined): Writer {
  if (!type || type.kind === 'json') return untyped;
  if (type.kind === 'list') return listWriter(type.element);
  const write = type.kind === 'struct' ? structWriter(type.fields) : type.kind === 'map' ? mapWriter(type.value) : leaf;
  return (group) => (group.length > 1 ? untyped(group) : write(group[0]));
}

function leaf(element: XmlElement): string {
  return element.hasElements ? untyped([element]) : ownText(element);
}

function ownText(element: XmlElement): string {
  const text = textOf(element);
  return text === '' ? 'null' : quoted(text);
}

/** With no type to go by: text, an object of children and attributes, or a list where a name is repeated. */
function untyped(group: XmlElement[]): string {
  if (group.length > 1) return `[${group.map((element) => untyped([element])).join(',')}]`;
  const [element] = group;
  if (element.children.length === 0) return ownText(element);
  const members = [...groupsOf(element)].map(([name, inner]) => `${quoted(name)}:${untyped(inner)}`);
  const text = textOf(element);
  return `{${members.join(',')}${text === '' ? '' : `,"${TEXT}":${quoted(text)}`}}`;
}

/** The items are the repeated elements themselves, or the children of one that only wraps them. */
function listWriter(item: ColumnType): Writer {
  const write = typedWriter(item);
  const fields = item.kind === 'struct' ? item.fields : [];
  const matchFields = nameMatcher(fields.map((field) => ({ names: namesOf(field) })));
  const takesText = item.kind !== 'struct' || textFieldOf(fields) !== undefined;
  const known = new Map<string, boolean>();
  const isField = ({ name }: XmlElement): boolean => {
    if (known.size > MOST_NAMES_REMEMBERED) known.clear();
    if (!known.has(name)) known.set(name, matchFields([name]).wanted[0] >= 0);
    return known.get(name) === true;
  };
  /** Undefined for an element that is an item itself. */
  const wrappedBy = (element: XmlElement): XmlElement[] | undefined => {
    const { children } = element;
    const items = children.filter(({ name }) => !name.startsWith('@'));
    if (textOf(element) !== '' || items.some(({ name }) => name !== items[0].name)) return undefined;
    // An empty wrapper may have attributes of its own, as in <Tags count="0"/>.
    if (items.length === 0) {
      const takesAny = item.kind === 'json' || item.kind === 'map';
      return children.some((attribute) => takesAny || isField(attribute)) ? undefined : items;
    }
    if (item.kind === 'map') return items[0].hasElements ? items : undefined;
    const areItems = items.some((inner) => inner.children.length > 0) || (takesText && !children.some(isField));
    return areItems && !isField(items[0]) ? items : undefined;
  };
  return (group) => {
    if (group.length === 1 && group[0].isNil) return 'null';
    const items = (group.length === 1 && wrappedBy(group[0])) || group;
    return `[${items.map((element) => write([element])).join(',')}]`;
  };
}

function textFieldOf(fields: NestedField[]): NestedField | undefined {
  return ['text', 'value'].map((word) => fields.find(({ name }) => normalizeName(name) === word)).find(Boolean);
}

/** An attribute fills the field of its name, and the element's own text the field `text` or `value`. */
function structWriter(fields: NestedField[]): (element: XmlElement) => string {
  const ofText = textFieldOf(fields);
  const targets = fields.map((field) => ({
    names: field === ofText ? [...namesOf(field), TEXT] : namesOf(field),
    write: typedWriter(field.type),
  }));
  const members = new Members(targets, (name, target) => (target < 0 ? name : fields[target].name));
  return (element) => (isEmpty(element) ? 'null' : `{${members.write(element)}}`);
}

function mapWriter(value: ColumnType): (element: XmlElement) => string {
  const write = typedWriter(value);
  return (element) => {
    if (element.isNil || textOf(element) !== '') return leaf(element);
    const entries = [...groupsOf(element)].map(([name, group]) => `${quoted(name.replace(/^@/, ''))}:${write(group)}`);
    return `{${entries.join(',')}}`;
  };
}
