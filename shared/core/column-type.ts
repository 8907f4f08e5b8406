export const SIMPLE_KINDS = [
  'string',
  'boolean',
  'int',
  'long',
  'float',
  'double',
  'date',
  'timestamp',
  'timestamptz',
  'json',
  'binary',
] as const;

export const MAX_DECIMAL_PRECISION = 38;

export interface DecimalType {
  kind: 'decimal';
  precision: number;
  scale: number;
}

export type LeafType = { kind: (typeof SIMPLE_KINDS)[number] } | DecimalType;

/** A field of a struct, the element of a list, or the key or value of a map. All but a map's key may be null. */
export interface NestedField {
  name: string;
  type: ColumnType;
  /** A table's types have ids, and a contract's have none. */
  id?: number;
  /** In a contract: the field's earlier name in the table. Files may still use it. */
  renamedFrom?: string;
  /** A string that a file brought under `new_columns: add`. It takes an object or a list too, as JSON text. */
  isAdded?: boolean;
}

export type NestedType =
  | { kind: 'struct'; fields: NestedField[] }
  | { kind: 'list'; element: ColumnType; elementId?: number }
  | { kind: 'map'; key: ColumnType; value: ColumnType; keyId?: number; valueId?: number };

export type ColumnType = LeafType | NestedType;

/** How many structs, lists and maps may lie one inside another. */
export const MAX_TYPE_DEPTH = 32;

export function isNestedType(type: ColumnType): type is NestedType {
  return type.kind === 'struct' || type.kind === 'list' || type.kind === 'map';
}

/**
 * One value outside the hot loops. `int`, `float`, `double` and `date` (days since 1970) are numbers. `long`,
 * timestamps (microseconds since 1970) and `decimal` (unscaled) are bigints. `string` and `json` are strings, and
 * so is `binary`, in lower-case hex. A struct, list or map is the hex of its packed form (nested-value.ts).
 */
export type Value = null | boolean | number | bigint | string;

/** A table column. Data files refer to it by id, so its name can change. */
export interface Field {
  id: number;
  name: string;
  type: ColumnType;
  required: boolean;
  description?: string;
}

/** Reads a type as a contract spells it. Returns undefined for anything else. */
export function parseColumnType(text: string): ColumnType | undefined {
  const type = readColumnType(text);
  return typeof type === 'string' ? undefined : type;
}

/** The same, but says what is wrong with a text that is no type. */
export function readColumnType(text: string): ColumnType | string {
  try {
    return new TypeParser(text).whole();
  } catch (error) {
    if (error instanceof SyntaxError) return error.message;
    throw error;
  }
}

export function formatColumnType(type: ColumnType): string {
  switch (type.kind) {
    case 'decimal':
      return `decimal(${type.precision},${type.scale})`;
    case 'list':
      return `list<${formatColumnType(type.element)}>`;
    case 'map':
      return `map<${formatColumnType(type.key)}, ${formatColumnType(type.value)}>`;
    case 'struct':
      return `struct<${type.fields.map((field) => `${formatFieldName(field.name)}: ${formatColumnType(field.type)}`).join(', ')}>`;
    default:
      return type.kind;
  }
}

const BARE_NAME = /^[^\s`<>,:()]+/;

function formatFieldName(name: string): string {
  return BARE_NAME.exec(name)?.[0] === name ? name : `\`${name.replaceAll('`', '``')}\``;
}

class TypeParser {
  constructor(private rest: string) {}

  whole(): ColumnType {
    const type = this.type(0);
    if (this.rest.trim() !== '') this.fail('the end of the type');
    return type;
  }

  private type(depth: number): ColumnType {
    const word = this.take(/^\w+/)?.[0];
    const simple = SIMPLE_KINDS.find((kind) => kind === word);
    if (simple) return { kind: simple };
    if (word === 'decimal') return this.decimal();
    if (word !== 'list' && word !== 'map' && word !== 'struct') {
      if (word === undefined) this.fail('a type');
      throw new SyntaxError(`"${word}" is not a type`);
    }
    if (depth === MAX_TYPE_DEPTH) throw new SyntaxError(`it is nested more than ${MAX_TYPE_DEPTH} levels deep`);
    this.expect('<');
    const type = this[word](depth + 1);
    this.expect('>');
    return type;
  }

  private decimal(): DecimalType {
    const match = this.take(/^\(\s*(\d+)\s*,\s*(\d+)\s*\)/) ?? this.fail('(p,s)');
    const [precision, scale] = [Number(match[1]), Number(match[2])];
    if (precision >= 1 && precision <= MAX_DECIMAL_PRECISION && scale <= precision) {
      return { kind: 'decimal', precision, scale };
    }
    throw new SyntaxError(`a decimal has 1 to ${MAX_DECIMAL_PRECISION} digits, and at most as many after the point`);
  }

  private list(depth: number): NestedType {
    return { kind: 'list', element: this.type(depth) };
  }

  private map(depth: number): NestedType {
    const key = this.type(depth);
    if (isNestedType(key) || ['float', 'double', 'json'].includes(key.kind)) {
      throw new SyntaxError(`the key of a map cannot be a ${key.kind}`);
    }
    this.expect(',');
    return { kind: 'map', key, value: this.type(depth) };
  }

  private struct(depth: number): NestedType {
    const fields: NestedField[] = [];
    const taken = new Set<string>();
    do {
      const name = this.name();
      this.expect(':');
      const type = this.type(depth);
      const renamedFrom = this.take(/^renamed_from\b:?/) && this.name();
      for (const spelling of new Set([name, renamedFrom ?? name].map((text) => text.toLowerCase()))) {
        // Most engines ignore case, and could not tell the two apart.
        if (taken.has(spelling)) throw new SyntaxError(`a struct names "${spelling}" twice, whatever the case`);
        taken.add(spelling);
      }
      fields.push({ name, type, ...(renamedFrom && { renamedFrom }) });
    } while (this.take(/^,/));
    return { kind: 'struct', fields };
  }

  private name(): string {
    const name = this.take(/^`((?:[^`]|``)+)`/)?.[1].replaceAll('``', '`') ?? this.take(BARE_NAME)?.[0];
    if (name === undefined) this.fail("a field's name");
    if (/\p{Cc}/u.test(name)) throw new SyntaxError(`the name ${JSON.stringify(name)} has a control character`);
    return name;
  }

  private take(pattern: RegExp): RegExpExecArray | undefined {
    this.rest = this.rest.trimStart();
    const match = pattern.exec(this.rest) ?? undefined;
    if (match) this.rest = this.rest.slice(match[0].length);
    return match;
  }

  private expect(sign: string): void {
    if (!this.take(new RegExp(`^${sign}`))) this.fail(`"${sign}"`);
  }

  private fail(expected: string): never {
    const place = this.rest === '' ? 'at the end' : `before "${this.rest.trim().slice(0, 20)}"`;
    throw new SyntaxError(`${expected} must come ${place}`);
  }
}

/** Orders two values of one column as Parquet and Iceberg do: text by its UTF-8 bytes, and false before true. */
export function compareValues(a: NonNullable<Value>, b: NonNullable<Value>): number {
  if (typeof a === 'string' && typeof b === 'string') return compareText(a, b);
  return a < b ? -1 : a > b ? 1 : 0;
}

/** JavaScript compares UTF-16 units, which puts characters beyond U+FFFF before U+E000. Code points do not. */
export function compareText(a: string, b: string): number {
  const shorter = Math.min(a.length, b.length);
  let index = 0;
  while (index < shorter && a.charCodeAt(index) === b.charCodeAt(index)) index++;
  return Math.sign((a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1));
}
