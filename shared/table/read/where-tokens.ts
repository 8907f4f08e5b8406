import { UsageError } from '../../core/errors.js';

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
