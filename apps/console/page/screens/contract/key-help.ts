// What the contract's JSON Schema says of the key at a place in its text.
import contractSchema from '../../../../../contract.schema.json' with { type: 'json' };

interface Schema {
  description?: string;
  type?: string | string[];
  enum?: unknown[];
  const?: unknown;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema | Schema[];
  anyOf?: Schema[];
}

export interface KeyHelp {
  /** Such as `write.mode`. */
  path: string;
  key: string;
  description?: string;
  /** The words that it takes, where they are few. */
  values: string[];
}

export interface Place {
  /** The keys that lead here. Positions in lists are left out. */
  path: string[];
  /** Whether a key may start here. Otherwise this is the value of the path's last key. */
  takesKey: boolean;
}

const TOKEN = /"(?:[^"\\]|\\.)*"?|'[^']*'?|(?<=^|\s)#.*|[{}[\],]|[\w-]+:(?=\s|$)/g;

/**
 * `lines` are the text up to that place. It goes by indentation and brackets, because a parser loses the structure just
 * where help is wanted: at a key that is half written.
 */
export function placeAfter(lines: string[]): Place {
  const last = lines[lines.length - 1];
  const place = placeInLine(last);
  let depth = depthOf(last);
  for (const line of lines.slice(0, -1).reverse()) {
    if (/^\s*(#|$)/.test(line) || depthOf(line) >= depth) continue;
    depth = depthOf(line);
    place.path.unshift(...placeInLine(line).path);
  }
  return place;
}

/** The dash of a list's item counts as indentation. */
function depthOf(line: string): number {
  return /^(?: |- )*/.exec(line)![0].length;
}

function placeInLine(line: string): Place {
  const open: { key?: string; isList?: boolean }[] = [{}];
  let isInComment = false;
  for (const [token] of line.matchAll(TOKEN)) {
    const inner = open[open.length - 1];
    if (token === '{' || token === '[') open.push({ isList: token === '[' });
    else if ((token === '}' || token === ']') && open.length > 1) open.pop();
    else if (token === ',' && open.length > 1) inner.key = undefined;
    else if (token.startsWith('#')) isInComment = true;
    else if (/^[\w-]+:$/.test(token)) inner.key ??= token.slice(0, -1);
  }
  const { key, isList } = open[open.length - 1];
  return { path: open.flatMap((each) => each.key ?? []), takesKey: key === undefined && !isList && !isInComment };
}

export function helpOn(path: string[]): KeyHelp | undefined {
  const forms = formsAt(path);
  if (path.length === 0 || forms.length === 0) return undefined;
  const values = forms.flatMap((form) => form.enum ?? form.const ?? (form.type === 'boolean' ? [true, false] : []));
  return {
    path: path.join('.'),
    key: path[path.length - 1],
    description: forms.find(({ description }) => description)?.description,
    values: [...new Set(values.map(String))],
  };
}

export function keysUnder(path: string[]): KeyHelp[] {
  const keys = new Set(formsAt(path).flatMap(({ properties = {} }) => Object.keys(properties)));
  return [...keys].flatMap((key) => helpOn([...path, key]) ?? []);
}

function formsAt(path: string[]): Schema[] {
  const childrenOf = ({ properties = {}, additionalProperties: other }: Schema, key: string): Schema[] =>
    Object.hasOwn(properties, key) ? formsOf(properties[key]) : typeof other === 'object' ? formsOf(other) : [];
  return path.reduce((forms, key) => forms.flatMap((form) => childrenOf(form, key)), [contractSchema as Schema]);
}

/** The schema, its alternatives and the schemas of its items. */
function formsOf(schema: Schema): Schema[] {
  return [schema, ...[schema.anyOf ?? [], schema.items ?? []].flat().flatMap(formsOf)];
}
