/** An element that has been read, with all that it holds. An attribute is a child whose name starts with @. */
export interface XmlElement {
  /** Without its prefix. */
  name: string;
  prefix: string;
  children: XmlElement[];
  hasElements: boolean;
  text: string;
  /** The part of `text` whose spaces are meant, because it came in CDATA. */
  keptFrom: number;
  keptTo: number;
  isNil: boolean;
}

/** The key of an element's own text, beside its attributes or children. */
export const TEXT = '#text';

export function elementOf(qualified: string, mark = '', text = ''): XmlElement {
  const colon = qualified.indexOf(':');
  const [name, prefix] = colon < 0 ? [qualified, ''] : [qualified.slice(colon + 1), qualified.slice(0, colon)];
  const keptTo = text.length;
  return {
    name: mark + name,
    prefix,
    children: [],
    hasElements: false,
    text,
    keptFrom: text ? 0 : -1,
    keptTo,
    isNil: false,
  };
}

/** A step of a contract's path, which may be written with a prefix. */
export function withoutPrefix(step: string): string {
  return step.replace(/^(@?)[^:]*:/, '$1');
}

export function withPrefix({ name, prefix }: XmlElement): string {
  return name.replace(/^@?/, (mark) => `${mark}${prefix}:`);
}

/** Without the white space that lays the document out. */
export function textOf({ text, keptFrom, keptTo, isNil }: XmlElement): string {
  if (isNil) return '';
  let [start, end] = [0, text.length];
  const [last, first] = keptFrom < 0 ? [end, 0] : [keptFrom, keptTo];
  while (start < last && text.charCodeAt(start) <= 0x20) start++;
  while (end > first && end > start && text.charCodeAt(end - 1) <= 0x20) end--;
  return text.slice(start, end);
}

export function isEmpty(element: XmlElement): boolean {
  return element.children.length === 0 && textOf(element) === '';
}

/**
 * The children by name, in order. Prefixes are ignored, unless that would mix an element's own child with another
 * vocabulary's, as with `title` and `itunes:title` in a feed. The other then keeps its prefix, as do those in
 * `prefixed`.
 */
export function groupsOf({ children, prefix }: XmlElement, prefixed: string[] = []): Map<string, XmlElement[]> {
  const groups = new Map<string, XmlElement[]>();
  let isMixed = false;
  for (const child of children) {
    const key = prefixed.length > 0 && prefixed.includes(withPrefix(child)) ? withPrefix(child) : child.name;
    const group = groups.get(key);
    if (!group) groups.set(key, [child]);
    else isMixed = group[group.push(child) - 2].prefix !== child.prefix || isMixed;
  }
  for (const [name, group] of isMixed ? [...groups] : []) {
    const own = name.startsWith('@') ? '' : prefix;
    if (!group.some((child) => child.prefix === own)) continue;
    groups.set(name, []);
    for (const child of group) {
      const key = child.prefix === own ? name : withPrefix(child);
      if (!groups.get(key)?.push(child)) groups.set(key, [child]);
    }
  }
  return groups;
}
