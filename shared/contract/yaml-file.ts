import { isAlias, isMap, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import type { Document, ErrorCode, YAMLError } from 'yaml';
import { messageOf } from '../core/errors.js';
import type { Note, Path } from './finding.js';

interface YamlFile {
  /** Undefined when there are errors. */
  data: unknown;
  errors: Note[];
  /** The line of the value, or of as much of its path as the file has. */
  lineOf(path: Path): number;
}

/** Only under these keys is a value a number or a boolean. */
const TYPED_KEYS = new Set([
  'version',
  'required',
  'unique',
  'may_be_absent',
  'max_null_share',
  'scale',
  'min_rows',
  'lag_days',
  'two_digit_years_from',
  'max_rejected_share',
  'max_row_count_change',
  'row_count',
  'sums',
  'files',
  'shared',
  'full',
  'position',
]);

const QUOTE_REMEDY = 'Check the indentation and brackets, and quote any value that holds { } [ ] * , or a colon';

const REMEDIES: Partial<Record<ErrorCode, string>> = {
  DUPLICATE_KEY: 'Keep one of them',
  TAB_AS_INDENT: 'Indent with spaces',
  BAD_DQ_ESCAPE: 'Use single quotes, which keep backslashes as they are',
};

export function readYaml(text: string): YamlFile {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    lineCounter,
    merge: true,
    uniqueKeys: isSameKey,
    prettyErrors: false,
    logLevel: 'error',
  });
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const lineOf = (path: Path): number => lineAt(offsetOf(document, path));
  const errors = [...document.errors, ...document.warnings]
    .map((error) => ({ line: lineAt(error.pos[0]), message: describeError(error) }))
    .concat(unknownAliases(document, lineAt))
    // One slip makes the parser stumble several times on its line.
    .filter(({ line }, index, all) => all.findIndex((other) => other.line === line) === index);
  if (errors.length > 0) return { data: undefined, errors, lineOf };
  keepSpellings(document);
  try {
    return { data: document.toJS(), errors, lineOf };
  } catch (error) {
    return { data: undefined, errors: [{ line: 1, message: `${messageOf(error)}. Write the values out.` }], lineOf };
  }
}

/** Keys keep their spelling, so 01 and 1 are two keys of a `map`. The merge key may be repeated. */
function isSameKey(a: unknown, b: unknown): boolean {
  return isScalar(a) && isScalar(b) && typeof a.value !== 'symbol' && a.source === b.source;
}

function describeError({ code, message }: YAMLError): string {
  if (code === 'MULTIPLE_DOCS') return 'A second document starts here. Give each dataset its own file.';
  return `Not valid YAML: ${message}. ${REMEDIES[code] ?? QUOTE_REMEDY}.`;
}

/** To YAML, an unquoted glob such as *.csv is a reference to an anchor. */
function unknownAliases(document: Document, lineAt: (offset: number) => number): Note[] {
  const notes: Note[] = [];
  visit(document, {
    Alias(_, alias) {
      if (alias.resolve(document)) return;
      const message = `*${alias.source} refers to no YAML anchor. If it is a glob, put it in quotes.`;
      notes.push({ line: lineAt(alias.range?.[0] ?? 0), message });
    },
  });
  return notes;
}

/** YAML would make 42 of 0042, and round 9007199254740993. */
function keepSpellings(document: Document): void {
  visit(document, {
    Scalar(role, scalar, ancestors) {
      if (!scalar.source || typeof scalar.value === 'symbol') return;
      const keys = ancestors.flatMap((pair) => (isPair(pair) ? [String(pair.key)] : []));
      // The keys of a column's map are the vendor's words, and its values are text or null.
      const isInMap = keys[0] === 'columns' && keys.at(-2) === 'map';
      // Under `records`, a header is a record's type, such as 01.
      const isHeaderCount = keys.at(-1) === 'header' && keys.at(-2) !== 'records';
      const isTyped = isInMap ? scalar.value === null : isHeaderCount || keys.some((key) => TYPED_KEYS.has(key));
      if (role === 'key' || !isTyped) scalar.value = scalar.source;
    },
  });
}

function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const start = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : start;
  }
  return offset;
}
