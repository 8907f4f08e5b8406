// A contract in the making, with the reasons for its settings.
import { stringify } from 'yaml';
import { formatOf } from '../../contract/format.js';
import type { Spelling } from '../../contract/spelling.js';
import type { Position } from '../../core/format-options.js';
import type { ReadOptions } from '../../readers/records.js';
import { cutValue } from '../report/findings.js';
import { COMMENT_WIDTH } from './check-comments.js';

export interface Remarks {
  /** What the samples showed. */
  remark?: string;
  /** What a person must decide. */
  doubt?: string;
}

export interface Typing extends Remarks {
  type: string;
  spelling?: Spelling;
}

export interface DraftColumn extends Typing {
  name: string;
  aliases: string[];
  path?: string[];
  firstOf?: string[][];
  position?: Position;
  mayBeAbsent: boolean;
}

export interface Setting extends Remarks {
  /** Undefined for a key at the top level. */
  section?: 'source' | 'format' | 'checks';
  key: string;
  value: unknown;
}

export interface Draft {
  dataset: string;
  /** The samples' names. */
  samples: string[];
  rowCount: number;
  columns: DraftColumn[];
  settings: Setting[];
  /** Doubts that belong to no one column or setting. */
  doubts: string[];
}

export type Resources = Pick<ReadOptions, 'limits' | 'scratch'>;
export type SampleOptions = Omit<ReadOptions, 'wanted' | 'warn'>;

/** How the samples are read under the settings so far. */
export function sampleOptionsOf({ settings }: Draft, { limits, scratch }: Resources): SampleOptions {
  const entries = settings.filter(({ section }) => section === 'format').map(({ key, value }) => [key, value] as const);
  const member = settings.find(({ key }) => key === 'member')?.value as string | undefined;
  return { limits, scratch, member, format: formatOf(Object.fromEntries(entries)) };
}

/** Replaces `draft.settings` with a new list, so that a caller can go back to the old one. */
export function setFormat(draft: Draft, key: string, value: unknown, doubt?: string): void {
  draft.settings = [...draft.settings.filter((other) => other.key !== key), { section: 'format', key, value, doubt }];
}

export function addSkipRule(draft: Draft, column: string, matches: string, doubt: string): void {
  const earlier = draft.settings.find(({ key }) => key === 'skip_when');
  const rules = [earlier?.value ?? []].flat() as { column: string; matches: string }[];
  if (rules.some((rule) => rule.column === column && rule.matches === matches)) return;
  const rule = { column, matches };
  setFormat(draft, 'skip_when', earlier ? [...rules, rule] : rule, earlier ? `${earlier.doubt} ${doubt}` : doubt);
}

/** The start of a note or a label, up to where the next file's may differ: its first digit, or its colon. */
export function stableStartOf(text: string): string {
  return /^[^\d:\r\n]{0,40}:?/u.exec(text)![0].trimEnd();
}

/** A regular expression for texts that start as this one does, with any numbers in place of its own. */
export function startPatternOf(text: string): string {
  return `^\\s*${escapeRegExp(/^.{0,40}/u.exec(text)![0]).replace(/\d+/g, '\\d+')}`;
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** A value of a sample, for a remark. */
export function quoted(text: string): string {
  return JSON.stringify(cutValue(text));
}

export function doubtsOf({ doubts, settings, columns }: Draft): string[] {
  return [
    ...doubts,
    ...settings.flatMap(({ key, doubt }) => (doubt ? [`${key}: ${doubt}`] : [])),
    ...columns.flatMap(({ name, doubt }) => (doubt ? [`${name}: ${doubt}`] : [])),
  ];
}

const NAMED_SAMPLES = 3;

/** The draft as YAML. Everything that a person must decide is in a comment that starts with CHECK. */
export function renderDraft(draft: Draft): string {
  const section = (name: Setting['section']): string[] => {
    const settings = draft.settings.filter((setting) => setting.section === name);
    const lines = settings.flatMap((each) => entry(name ? '  ' : '', `${each.key}: ${flow(each.value)}`, each));
    return name && lines.length > 0 ? [`${name}:`, ...lines] : lines;
  };
  const lines = [
    ...comment('', introOf(draft)),
    ...draft.doubts.flatMap((doubt) => comment('', `CHECK: ${doubt}`)),
    `dataset: ${flow(draft.dataset)}`,
    ...section('source'),
    ...section('format'),
    'columns:',
    ...draft.columns.flatMap((column) => entry('  ', `- ${flow(columnEntry(column))}`, column)),
    ...section(undefined),
    ...section('checks'),
  ];
  return `${lines.join('\n')}\n`;
}

function introOf({ samples, rowCount, columns }: Draft): string {
  const others = samples.length > NAMED_SAMPLES ? ` and ${samples.length - NAMED_SAMPLES} more` : '';
  const paths = columns.some(({ path }) => path) ? ' A nested key that no path names is not loaded.' : '';
  return (
    `Inferred from ${rowCount} ${rowCount === 1 ? 'row' : 'rows'} of ${samples.slice(0, NAMED_SAMPLES).join(', ')}${others}. ` +
    `Samples cannot show rules: add required, unique, min, max and one_of where they hold.${paths}`
  );
}

function columnEntry({ name, type, aliases, path, firstOf, position, mayBeAbsent, spelling }: DraftColumn): object {
  const spelt = (keys: string[]): string | string[] => (keys.some((key) => key.includes('.')) ? keys : keys.join('.'));
  return {
    name,
    type,
    aliases: aliases.length > 0 ? aliases : undefined,
    path: path && spelt(path),
    first_of: firstOf?.map(spelt),
    position,
    ...spelling,
    may_be_absent: mayBeAbsent || undefined,
  };
}

/** On one line. Anything but a plain word is quoted, with escapes for what a terminal or YAML would act on. */
function flow(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(flow).join(', ')}]`;
  if (typeof value === 'object' && value !== null) {
    const pairs = Object.entries(value).filter(([, inner]) => inner !== undefined);
    return `{ ${pairs.map(([key, inner]) => `${key}: ${flow(inner)}`).join(', ')} }`;
  }
  const isPlain = typeof value === 'string' && /^[\p{L}_][\p{L}\p{N}_.-]*$/u.test(value);
  return isPlain && stringify(value) === `${value}\n` ? value : escaped(JSON.stringify(value));
}

function escaped(text: string): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069\ufeff]/gu, escape);
}

function entry(indent: string, text: string, { remark, doubt }: Remarks): string[] {
  const above = doubt ? comment(indent, `CHECK: ${doubt}`) : [];
  return [...above, `${indent}${text}${remark ? ` # ${escaped(remark)}` : ''}`];
}

function comment(indent: string, text: string): string[] {
  const lines = escaped(text).match(new RegExp(`\\S.{0,${COMMENT_WIDTH - indent.length - 3}}(?= |$)|\\S+`, 'g')) ?? [];
  return lines.map((line) => `${indent}# ${line}`);
}
