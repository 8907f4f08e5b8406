// Templates such as "dt={yyyy}-{MM}-{dd}" or "store={store}/", which find facts in a key.
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

/** Years are held to 1900-2099, so that few order or batch numbers can pass for a date. */
const PLACEHOLDERS = new Map([
  ['{yyyy}', { part: 'year', expression: '(?:19|20)\\d\\d' }],
  ['{yy}', { part: 'year', expression: '\\d\\d' }],
  ['{MM}', { part: 'month', expression: '\\d\\d' }],
  ['{MMM}', { part: 'month', expression: MONTHS.join('|') }],
  ['{dd}', { part: 'day', expression: '\\d\\d' }],
]);

const PLACEHOLDER = /(\{[^{}]*\})/g;

export function isCalendarDate(text: string): boolean {
  const time = Date.parse(`${text}T00:00:00Z`);
  return !Number.isNaN(time) && new Date(time).toISOString().slice(0, 10) === text;
}

export function datePatternFault(pattern: string): string | undefined {
  const used = pattern.match(PLACEHOLDER) ?? [];
  const unknown = used.find((placeholder) => !PLACEHOLDERS.has(placeholder));
  if (unknown) return `has an unknown placeholder ${unknown}. Use ${[...PLACEHOLDERS.keys()].join(', ')}`;
  const parts = used.map((placeholder) => PLACEHOLDERS.get(placeholder)?.part);
  if (new Set(parts).size === parts.length && parts.includes('year') && parts.includes('month')) return undefined;
  return 'does not give a date. Name the year, the month and (unless files are monthly) the day once each, as in "{yyyy}-{MM}-{dd}"';
}

/** The first real date in the text that is spelt as the pattern says. A pattern with no day gives the month's first. */
export function findDate(pattern: string, text: string): string | undefined {
  return firstDate(pattern, text)?.date;
}

/** The key without its date, so that the files of one series compare equal from day to day. */
export function withoutDate(pattern: string, key: string): string {
  const found = pattern === '' ? undefined : firstDate(pattern, key);
  return found ? key.replaceAll(key.slice(found.start, found.end), '') : key;
}

function firstDate(pattern: string, text: string): { date: string; start: number; end: number } | undefined {
  // A date may run on into a time (20261008053000), but never starts inside a number. The lookahead lets tries overlap.
  const expression = new RegExp(`(?!(?<=\\d)\\d)(?=(${fixedExpression(pattern, true)}))`, 'gi');
  for (const { groups = {}, index, 1: spelling } of text.matchAll(expression)) {
    const { year, month, day = '01' } = groups;
    const monthNumber = month.length === 3 ? String(MONTHS.indexOf(month.toLowerCase()) + 1) : month;
    const date = `${year.padStart(4, '20')}-${monthNumber.padStart(2, '0')}-${day}`;
    if (isCalendarDate(date)) return { date, start: index, end: index + spelling.length };
  }
  return undefined;
}

/** For literal text and the parts of dates. */
function fixedExpression(pattern: string, captures = false): string {
  const pieces = pattern.split(PLACEHOLDER).map((piece) => {
    const placeholder = PLACEHOLDERS.get(piece);
    if (!placeholder) return piece.replace(/[^\w]/g, '\\$&');
    return `(?${captures ? `<${placeholder.part}>` : ':'}${placeholder.expression})`;
  });
  return pieces.join('');
}

/** Any placeholder that is not part of a date. */
const FIELD = /\{(?!(?:yyyy|yy|MMM|MM|dd)\})([^{}]*)\}/;

export function fieldNamesIn(template: string): string[] {
  return template.split(FIELD).filter((_, at) => at % 2 === 1);
}

export function fieldsTemplateFault(template: string): string | undefined {
  const names = fieldNamesIn(template);
  if (names.length === 0) return 'names no field. Put a name in braces, as in "store={store}/"';
  const bad = names.find((name) => !/^[A-Za-z]\w*$/.test(name) || name === 'source');
  if (bad !== undefined) return `cannot have a field {${bad}}. Use letters, digits and _, and any name but source`;
  const between = template.split(FIELD).filter((_, at) => at % 2 === 0);
  if (between.slice(1, -1).includes(''))
    return 'has two fields with nothing between them. Add the text that parts them';
  return between.join('') === '' ? 'does not say where the field is. Add the text around it' : undefined;
}

/** Each field takes the text up to what follows it in the template, and never crosses a `/`. */
export function findFields(template: string, key: string): Record<string, string> | undefined {
  const pieces = template.split(FIELD);
  const expressions = pieces.map((piece, at) => {
    if (at % 2 === 0) return fixedExpression(piece) || (at === 0 ? '(?<=^|/)' : '');
    const next = fixedExpression(pieces[at + 1]);
    return `(?<${piece}>${next ? `(?:(?!${next})[^/])+` : '[^/]+'})`;
  });
  const groups = new RegExp(expressions.join(''), 'i').exec(key)?.groups;
  return groups && { ...groups };
}

export function countTemplateFault(template: string): string | undefined {
  const isSound = fieldNamesIn(template).sort().join() === 'n,total' && !template.includes('}{');
  return isSound ? undefined : 'must have {n} and {total} once each, with text between them, as in "{n}of{total}"';
}

export interface PartCount {
  n: number;
  total: number;
  /** The key with `{n}` for the part's number, and the same with `{total}` too. */
  batch: string;
  series: string;
}

export function findCount(template: string, key: string): PartCount | undefined {
  const pieces = template
    .split(FIELD)
    .map((piece, at) => (at % 2 === 0 ? fixedExpression(piece) : `(?<!\\d)(?<${piece}>\\d+)`));
  const match = [...key.matchAll(new RegExp(pieces.join(''), 'dgi'))].at(-1);
  if (!match?.groups || !match.indices?.groups) return undefined;
  const [start, end] = match.indices.groups.n;
  return {
    n: Number(match.groups.n),
    total: Number(match.groups.total),
    batch: `${key.slice(0, start)}{n}${key.slice(end)}`,
    series: key.slice(0, match.index) + template + key.slice(match.index + match[0].length),
  };
}
