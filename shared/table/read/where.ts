// The filter language of `table read --where`, a part of SQL:
//
//   filter = term { OR term }          term = factor { AND factor }          factor = NOT factor | ( filter ) | test
//   test   = column ( operator value | IS [NOT] NULL | [NOT] IN ( value, ... ) | [NOT] BETWEEN value AND value )
import { formatColumnType, isNestedType, type ColumnType, type Field } from '../../core/column-type.js';
import { UsageError } from '../../core/errors.js';
import {
  and,
  between,
  compare,
  equalTo,
  isIn,
  isNull,
  not,
  or,
  type Literal,
  type Predicate,
} from '../../iceberg/predicate.js';
import { parseLiteral } from '../../validation/values/literals.js';
import { fieldNamed } from './columns.js';

const MAX_DEPTH = 100;

const EXAMPLES: Partial<Record<ColumnType['kind'], string>> = {
  binary: "hex digits such as 'ff00'",
  boolean: 'true or false',
  int: 'a whole number that fits 32 bits',
  long: 'a whole number that fits 64 bits',
  float: 'a number such as 1.5',
  double: 'a number such as 1.5',
  decimal: 'a number with no more digits than the type holds',
  date: "a date such as '2026-10-08'",
  timestamp: "a time such as '2026-10-08T05:22:30'",
  timestamptz: "a time such as '2026-10-08T05:22:30Z'",
};

/** A `timestamptz` with no offset is in UTC. */
export function parseWhere(text: string, fields: Field[]): Predicate {
  const tokens = new Tokens(text);
  const predicate = parseFilter(tokens, fields, 0);
  if (tokens.peek().kind !== 'end') throw tokens.unexpected(tokens.peek(), 'AND, OR or the end');
  return predicate;
}

function parseFilter(tokens: Tokens, fields: Field[], depth: number): Predicate {
  const parseTerm = (): Predicate => and(...separated(tokens, 'AND', () => parseFactor(tokens, fields, depth)));
  return or(...separated(tokens, 'OR', parseTerm));
}

function parseFactor(tokens: Tokens, fields: Field[], depth: number): Predicate {
  if (depth > MAX_DEPTH) throw tokens.error(tokens.peek().at, `It nests more than ${MAX_DEPTH} deep. Simplify it.`);
  if (tokens.accept('NOT')) return not(parseFactor(tokens, fields, depth + 1));
  if (tokens.accept('(')) {
    const inner = parseFilter(tokens, fields, depth + 1);
    tokens.expect(')');
    return inner;
  }
  const column = tokens.take();
  if (column.kind !== 'word' && column.kind !== 'name') throw tokens.unexpected(column, 'a column name');
  return parseTest(tokens, fieldNamed(fields, column.text));
}

function parseTest(tokens: Tokens, field: Field): Predicate {
  if (tokens.accept('IS')) {
    const negated = tokens.accept('NOT');
    tokens.expect('NULL');
    return negated ? not(isNull(field.id)) : isNull(field.id);
  }
  if (tokens.accept('=') || tokens.accept('==')) return equalTo(field.id, parseValue(tokens, field));
  if (tokens.accept('!=') || tokens.accept('<>')) return not(equalTo(field.id, parseValue(tokens, field)));
  const inequality = (['<', '<=', '>', '>='] as const).find((symbol) => tokens.accept(symbol));
  if (inequality) return compare(field.id, inequality, parseValue(tokens, field));
  return tokens.accept('NOT')
    ? not(parseMembership(tokens, field, 'IN or BETWEEN'))
    : parseMembership(tokens, field, '=, !=, <, <=, >, >=, IN, BETWEEN or IS NULL');
}

function parseMembership(tokens: Tokens, field: Field, expected: string): Predicate {
  if (tokens.accept('BETWEEN')) {
    const lower = parseValue(tokens, field);
    tokens.expect('AND');
    return between(field.id, lower, parseValue(tokens, field));
  }
  if (!tokens.accept('IN')) throw tokens.unexpected(tokens.peek(), expected);
  tokens.expect('(');
  const values = separated(tokens, ',', () => parseValue(tokens, field));
  tokens.expect(')');
  return isIn(field.id, values);
}

function parseValue(tokens: Tokens, { name, type }: Field): Literal {
  const token = tokens.take();
  const { kind, text, at } = token;
  if (kind === 'end' || kind === 'symbol') throw tokens.unexpected(token, `a value for ${name}`);
  if (kind === 'word' && text.toUpperCase() === 'NULL') {
    throw tokens.error(at, `A comparison with NULL is never true. Write ${name} IS NULL or ${name} IS NOT NULL.`);
  }
  if (isNestedType(type)) {
    const other =
      type.kind === 'struct' ? `compare one of its fields, such as ${name}.${type.fields[0].name}` : 'use lakegate sql';
    throw tokens.error(at, `${name} is a ${type.kind}, which cannot be compared. Test it with IS NULL, or ${other}.`);
  }
  if (type.kind === 'string' || type.kind === 'json') {
    // In SQL anything else would name a column, so guessing that it is text could give wrong rows.
    if (kind !== 'text') throw tokens.error(at, `Text goes in single quotes: '${text}'.`);
    return text;
  }
  const value = parseLiteral(type, text);
  if (value !== undefined && value !== null) return value;
  throw tokens.error(at, `${name} is ${formatColumnType(type)}, and "${text}" is not. Give ${EXAMPLES[type.kind]}.`);
}

function separated<T>(tokens: Tokens, separator: string, parseItem: () => T): T[] {
  const items = [parseItem()];
  while (tokens.accept(separator)) items.push(parseItem());
  return items;
}

interface Token {
  /** `word` is a keyword, a plain name or an unquoted value; `name` was in double quotes and `text` in single ones. */
  kind: 'word' | 'name' | 'text' | 'symbol' | 'end';
  text: string;
  /** Where it starts in the filter, from 0. */
  at: number;
}

const TOKEN =
  /\s*(?:'(?<text>(?:[^']|'')*)'|"(?<name>(?:[^"]|"")*)"|(?<symbol><=|>=|<>|!=|==|[<>=(),])|(?<word>[^\s'"<>=!(),]+))/y;

/** The tokens of a filter, to be taken one at a time. */
export class Tokens {
  private readonly tokens: Token[] = [];
  private position = 0;

  constructor(private readonly source: string) {
    const end = source.trimEnd().length;
    for (let at = 0; at < end; at = TOKEN.lastIndex) {
      TOKEN.lastIndex = at;
      const match = TOKEN.exec(source);
      const start = at + source.slice(at).search(/\S/);
      if (!match?.groups) {
        throw this.error(start, source[start] === '!' ? 'Write != or NOT.' : 'This quote is never closed.');
      }
      this.tokens.push({ ...contentOf(match.groups), at: start });
    }
    this.tokens.push({ kind: 'end', text: '', at: end });
  }

  peek(): Token {
    return this.tokens[this.position];
  }

  take(): Token {
    const token = this.peek();
    if (token.kind !== 'end') this.position++;
    return token;
  }

  /** Takes the next token if it is this symbol, or this keyword in any case. */
  accept(expected: string): boolean {
    const { kind, text } = this.peek();
    const matches = (kind === 'word' || kind === 'symbol') && text.toUpperCase() === expected;
    if (matches) this.position++;
    return matches;
  }

  expect(expected: string): void {
    if (!this.accept(expected)) throw this.unexpected(this.peek(), expected);
  }

  unexpected(token: Token, expected: string): UsageError {
    const found = token.kind === 'end' ? 'the filter ends' : `found "${token.text}"`;
    return this.error(token.at, `Expected ${expected}, but ${found}.`);
  }

  error(at: number, message: string): UsageError {
    return new UsageError(
      'invalid_filter',
      `Cannot read the filter at character ${at + 1} of "${this.source}". ${message}`,
    );
  }
}

function contentOf({ text, name, symbol, word = '' }: Partial<Record<string, string>>): Omit<Token, 'at'> {
  if (text !== undefined) return { kind: 'text', text: text.replaceAll("''", "'") };
  if (name !== undefined) return { kind: 'name', text: name.replaceAll('""', '"') };
  return symbol === undefined ? { kind: 'word', text: word } : { kind: 'symbol', text: symbol };
}
