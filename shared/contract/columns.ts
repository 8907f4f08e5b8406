// The keys of one entry of `columns`, their defaults, and the checks between them.
import * as z from 'zod/mini';
import {
  MAX_DECIMAL_PRECISION,
  parseColumnType,
  readColumnType,
  SIMPLE_KINDS,
  type ColumnType,
} from '../core/column-type.js';
import { isLineageColumn } from '../core/lineage.js';
import { leafTypesOf } from '../core/nested-type.js';
import { nearest, type Finding, type Path } from './finding.js';
import type { ContractColumn } from './model.js';
import {
  checked,
  literal,
  name,
  optional,
  patternFault,
  share,
  text,
  fieldPosition,
  type Fault,
} from './setting-values.js';
import { kindsOfSpelling, LEAF_KEYS, NUMBERS, spellingKeys, spellingOf, TIMES } from './spelling.js';

const NESTED_FORMS = '"list<T>", "map<string, T>" or "struct<a: T, b: T>"';

const typeFault: Fault = (type) => {
  const fault = readColumnType(type);
  if (typeof fault !== 'string') return undefined;
  if (/^\s*(struct|list|map|array)\b/i.test(type)) {
    return `is not a type: ${fault}. Write it in quotes, as ${NESTED_FORMS}`;
  }
  if (/^decimal\(\s*\d+$/.test(type)) return 'was cut at its comma. Put it in quotes: "decimal(12,2)"';
  if (/^(decimal|numeric)/i.test(type)) {
    return `is not a type. Write "decimal(p,s)": p digits in all (1 to ${MAX_DECIMAL_PRECISION}), s of them after the point`;
  }
  return `is not a type. Use one of: ${SIMPLE_KINDS.join(', ')}, decimal(p,s), ${NESTED_FORMS}`;
};

const FROM = /^(fields\.[^\s{}]+|business_date|source|key|member|sheet|arrived_at)$/;
const NOT_A_FACT = 'is not known. Use fields.NAME, business_date, source, key, member, sheet or arrived_at';

const path = z.union([text, z.array(name).check(z.minLength(1))]);

export function stepsOf(steps: string | string[]): string[] {
  return typeof steps === 'string' ? steps.split('.') : steps;
}

export const columnSchema = z.strictObject({
  name: name.check(z.describe('The name in the table. Headers match it whatever their case, spaces or punctuation.')),
  type: checked(typeFault).check(
    z.meta({
      description: 'The type of the values.',
      anyOf: [
        { enum: SIMPLE_KINDS },
        { pattern: '^decimal\\(\\s*\\d+\\s*,\\s*\\d+\\s*\\)$' },
        { pattern: '^\\s*(struct|list|map)\\s*<[\\s\\S]+>\\s*$' },
      ],
    }),
  ),
  description: optional('What the column means. Engines and catalogs show it as its comment.', text),
  required: optional('Every row must have a value.', z.boolean()),
  unique: optional('No value may appear twice in one file.', z.boolean()),
  may_be_absent: optional('A file may lack this column; its rows then hold null.', z.boolean()),
  aliases: optional('Other spellings of the header or key.', z.array(name)),
  renamed_from: optional("The column's earlier name in the table. Files may still use it.", name),
  path: optional(
    'The way into nested data: address.city, or a list of keys when a key holds a dot. $.id starts at the record around the row.',
    path,
  ),
  first_of: optional('Paths, of which the first with a value counts.', z.array(path).check(z.minLength(1))),
  position: optional(
    'Its field, from 1, where the header has no name for it or repeats one. In a fixed-width file: [first, last].',
    fieldPosition,
  ),
  from: optional(
    'Takes the value from the delivery, not the rows: fields.NAME, business_date, source, key, member, sheet or arrived_at.',
    z.string().check(z.regex(FROM, NOT_A_FACT)),
  ),
  ...spellingKeys,
  min: optional('The least value allowed, for numbers, dates and times.', name),
  max: optional('The greatest value allowed, for numbers, dates and times.', name),
  one_of: optional('The only values allowed.', z.array(literal).check(z.minLength(1))),
  pattern: optional('A regular expression that every value must match.', checked(patternFault)),
  max_null_share: optional("The greatest share of a file's rows that may be null, from 0 to 1.", share),
  protect: optional(
    'For personal data. hash: stored as a keyed SHA-256, in hex. omit: read and checked, and never stored.',
    z.enum(['hash', 'omit']),
  ),
});

export type ColumnEntry = z.infer<typeof columnSchema>;

export function columnOf(column: ColumnEntry, key: string[]): ContractColumn {
  return {
    name: column.name,
    type: parseColumnType(column.type)!,
    description: column.description?.trim() || undefined,
    required: column.required === true || key.includes(column.name),
    unique: column.unique ?? false,
    mayBeAbsent: column.may_be_absent ?? false,
    aliases: column.aliases ?? [],
    renamedFrom: column.renamed_from,
    path: column.path === undefined ? undefined : stepsOf(column.path),
    firstOf: column.first_of?.map(stepsOf),
    position: column.position,
    from: column.from,
    ...spellingOf(column),
    min: column.min,
    max: column.max,
    oneOf: column.one_of,
    pattern: column.pattern,
    maxNullShare: column.max_null_share,
    protect: column.protect,
  };
}

type Kind = ColumnType['kind'];

const ORDERED: Kind[] = [...NUMBERS, ...TIMES];

const SCALARS: Kind[] = ['string', 'json', 'boolean', ...ORDERED];

const RULE_KINDS: [keyof ColumnEntry, Kind[]][] = [
  ['min', ORDERED],
  ['max', ORDERED],
  ['one_of', ['string', 'boolean', ...ORDERED]],
  ['pattern', ['string']],
  ['unique', [...SCALARS, 'binary']],
];

const FACT_KINDS: Partial<Record<string, Kind[]>> = {
  business_date: ['string', ...TIMES],
  arrived_at: ['string', 'timestamptz'],
};

/** The keys that find a column in the file. */
const BINDING_KEYS = ['aliases', 'path', 'first_of', 'position', 'may_be_absent'];

export function checkColumns(columns: ColumnEntry[]): Finding[] {
  const findings = [...columns.flatMap(checkColumn), ...checkSpellings(columns)];
  if (columns.length === 0 || columns.some(({ from }) => from === undefined)) return findings;
  return [...findings, { path: ['columns'], message: 'Every column has "from". Add one that is read from the file.' }];
}

/** Checks that a setting names a column, and one of a type that it can work with. */
export function checkReference(
  columns: ColumnEntry[],
  name: string,
  { path, use, kinds }: { path: Path; use: string; kinds?: Kind[] },
): Finding[] {
  const column = columns.find((candidate) => candidate.name === name);
  if (!column) {
    const names = columns.map((candidate) => candidate.name);
    const remedy = names.length > 0 ? `Did you mean "${nearest(name, names)}"?` : 'Add it.';
    return [{ path, message: `${use} names "${name}", which is not in columns. ${remedy}` }];
  }
  const kind = parseColumnType(column.type)?.kind;
  if (!kind || !kinds || kinds.includes(kind)) return [];
  const remedy = `Remove it, or use a column of one of these types: ${kinds.join(', ')}.`;
  return [{ path, message: `${use} does not fit "${name}", whose type is ${column.type}. ${remedy}` }];
}

function checkColumn(column: ColumnEntry, index: number): Finding[] {
  const { name } = column;
  const findings = RULE_KINDS.filter(([rule]) => column[rule] !== undefined && column[rule] !== false).flatMap(
    ([rule, kinds]) =>
      checkReference([column], name, { path: ['columns', index, rule], use: `The rule ${rule}`, kinds }),
  );
  const type = parseColumnType(column.type);
  const leafKinds = type ? leafTypesOf(type).map(({ kind }) => kind) : [];
  const factKinds = FACT_KINDS[column.from ?? ''] ?? SCALARS;
  for (const [key, kinds] of [...kindsOfSpelling(column), ['from', factKinds] as const]) {
    if (column[key] === undefined || !kinds) continue;
    const use = typeof column[key] === 'string' ? `"${key}: ${column[key]}"` : `The setting ${key}`;
    if (LEAF_KEYS.includes(key) && leafKinds.some((kind) => kinds.includes(kind))) continue;
    findings.push(...checkReference([column], name, { path: ['columns', index, key], use, kinds }));
  }
  const report = (key: keyof ColumnEntry, message: string): void => {
    findings.push({ path: ['columns', index, key], message });
  };
  if (isLineageColumn(name.toLowerCase())) {
    report(
      'name',
      `"${name}" is a lineage column that Lakegate adds. Rename yours, and list "${name}" in its aliases.`,
    );
  }
  if (/\p{Cc}|^\s|\s$/u.test(name)) {
    report('name', `The name ${JSON.stringify(name)} has a control character or an outer space. Remove it.`);
  }
  const binding = BINDING_KEYS.find((key) => key in column);
  if (column.from !== undefined && binding) {
    report('from', `"${name}" is taken from ${column.from}, so it is never looked for in the file. Remove ${binding}.`);
  }
  const twoWays = column.negative?.find((word) => column.strip?.includes(word));
  if (twoWays) report('negative', `"${twoWays}" is in both strip and negative. Keep it in one of them.`);
  if (column.required && column.may_be_absent) {
    report('may_be_absent', `"${name}" is required, so no file may lack it. Remove required or may_be_absent.`);
  }
  if (column.renamed_from === name) {
    report('renamed_from', `"${name}" is renamed from itself. Give its earlier name, or remove renamed_from.`);
  }
  if (typeof column.path === 'string' && column.path.split('.').includes('')) {
    report('path', `The path "${column.path}" has an empty step. Write it as address.city, or as a list of keys.`);
  }
  if (column.first_of?.some((each) => stepsOf(each).includes(''))) {
    report('first_of', 'A path in first_of has an empty step. Write each as after.id, or as a list of keys.');
  }
  if (column.first_of && column.path !== undefined) {
    report('first_of', `"${name}" has both path and first_of. Put the path into first_of.`);
  }
  return findings;
}

/** A header must lead to one column only. */
function checkSpellings(columns: ColumnEntry[]): Finding[] {
  const findings: Finding[] = [];
  const owners = new Map<string, { column: ColumnEntry; text: string }>();
  columns.forEach((column, index) => {
    for (const { text, path } of spellingsOf(column)) {
      const owner = owners.get(nameKey(text));
      if (!owner) owners.set(nameKey(text), { column, text });
      else if (
        owner.column !== column &&
        !areToldApart(owner, { column, text }) &&
        !isFileCopy(owner, { column, text })
      ) {
        findings.push({ path: ['columns', index, ...path], message: describeClash(column, text, owner) });
      }
    }
  });
  return findings;
}

/** Beside a column `store` that has `from`, another column may load the file's own "store" through an alias. */
function isFileCopy(...rivals: { column: ColumnEntry; text: string }[]): boolean {
  const ofFile = rivals.filter(({ column }) => column.from === undefined);
  return (
    ofFile.length === 1 && ofFile[0].text !== ofFile[0].column.name && ofFile[0].text !== ofFile[0].column.renamed_from
  );
}

/** A file may have both "id" and "_id". Each column must then give its exact spelling as an alias. */
function areToldApart(...rivals: { column: ColumnEntry; text: string }[]): boolean {
  const key = nameKey(rivals[0].text);
  const [first, second] = rivals.map(({ column }) =>
    spellingsOf(column).flatMap(({ text }) => (nameKey(text) === key ? [text] : [])),
  );
  return (
    rivals.every(({ column }) => column.aliases?.some((alias) => nameKey(alias) === key)) &&
    rivals.some(({ column }) => nameKey(column.name) !== key) &&
    !first.some((text) => second.includes(text))
  );
}

/** Headers are matched exactly before punctuation is set aside, so "Margin $" and "Margin %" can both be bound. */
export function nameKey(name: string): string {
  return name.normalize('NFKC').toLowerCase().toUpperCase().replace(/[\s_]/g, '');
}

export function spellingsOf({
  name,
  aliases = [],
  renamed_from: earlier,
}: ColumnEntry): { text: string; path: Path }[] {
  return [
    { text: name, path: ['name'] },
    ...aliases.map((text, index) => ({ text, path: ['aliases', index] })),
    ...(earlier === undefined ? [] : [{ text: earlier, path: ['renamed_from'] }]),
  ];
}

function describeClash(column: ColumnEntry, text: string, owner: { column: ColumnEntry; text: string }): string {
  if (column.name === owner.column.name) return `The column "${column.name}" is listed twice. Remove or rename one.`;
  return (
    `"${text}" of column "${column.name}" and "${owner.text}" of column "${owner.column.name}" match the same header, ` +
    'since matching ignores case, spaces and underscores. Change one of them, or, if files have both, list its exact spelling in the aliases of each.'
  );
}
