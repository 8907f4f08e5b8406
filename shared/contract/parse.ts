import * as z from 'zod/mini';
import { formatDuration } from '../core/durations.js';
import { UsageError } from '../core/errors.js';
import { checkColumns } from './columns.js';
import { nearest, type Finding, type Note, type Path } from './finding.js';
import { checkFormat } from './format.js';
import type { Contract } from './model.js';
import { checkProtection } from './protection.js';
import { withDefaults, contractSchema, retentionOf, type ContractFile } from './schema.js';
import { checkSources, hasFixedSource, sourceEntriesOf, fieldNamesOf } from './sources.js';
import { checkWrite, idleWriteSettings } from './write-checks.js';
import { readYaml } from './yaml-file.js';

interface ParsedContract {
  contract: Contract;
  /** Settings that are valid but have no effect, each with its file and line. */
  warnings: string[];
  /** Where each column starts, for checks that are made elsewhere. */
  columnLines: number[];
}

interface Examination extends Pick<ParsedContract, 'columnLines'> {
  /** Only when there are no errors. */
  contract?: Contract;
  errors: Note[];
  warnings: Note[];
}

/** Throws a UsageError that lists every fault, each with its line and remedy. */
export function parseContract(text: string, fileName: string): Contract {
  return readContract(text, fileName).contract;
}

export function readContract(text: string, fileName: string): ParsedContract {
  const { contract, errors, warnings, columnLines } = examineContract(text);
  if (!contract) throw new UsageError('invalid_contract', formatNotes(fileName, errors).join('\n'));
  return { contract, warnings: formatNotes(fileName, warnings), columnLines };
}

export function examineContract(text: string): Examination {
  const invalid = (errors: Note[]): Examination => ({ errors, warnings: [], columnLines: [] });
  const yaml = readYaml(text);
  if (yaml.errors.length > 0) return invalid(yaml.errors);
  const place = ({ path, message }: Finding): Note => ({ line: yaml.lineOf(path), message });
  const { file, findings } = checkShape(yaml.data);
  if (file) {
    findings.push(...checkColumns(file.columns));
    // Otherwise it is only ever read with a source's keys over it, and is checked so.
    if (sourceEntriesOf(file).some(({ entry }) => !entry.format))
      findings.push(...checkFormat(file.format, file.columns, hasFixedSource(file)));
    findings.push(...checkSources(file), ...checkWrite(file), ...checkExpect(file), ...checkProtection(file));
    findings.push(...checkRetention(file));
  }
  if (!file || findings.length > 0) return invalid(findings.map(place));
  return {
    contract: withDefaults(file),
    errors: [],
    warnings: idleWriteSettings(file).map(place),
    columnLines: file.columns.map((_, index) => yaml.lineOf(['columns', index])),
  };
}

function checkRetention(file: ContractFile): Finding[] {
  const { snapshotsMs, unbrokenMs = 0 } = retentionOf(file);
  if (!(unbrokenMs > snapshotsMs)) return [];
  const message =
    `retention.unbroken is longer than retention.snapshots (${formatDuration(snapshotsMs)}), after which versions ` +
    'expire. Shorten it, or lengthen retention.snapshots.';
  return [{ path: ['retention', 'unbroken'], message }];
}

/** A date's record counts each value in one ledger item. This is about 10,000 short ones. */
const MAX_EACH_LENGTH = 190_000;

function checkExpect(file: ContractFile): Finding[] {
  const { lag_days: lagDays, each = {} } = file.expect ?? {};
  const entries = sourceEntriesOf(file).map(({ entry }) => entry);
  const findings = Object.entries(each).flatMap(([fact, values]): Finding[] => {
    const path = ['expect', 'each', fact];
    if (fact !== 'source') {
      if (entries.some((entry) => fieldNamesOf(entry).includes(fact))) return [];
      return [{ path, message: `expect.each names "${fact}". Add {${fact}} to the fields of a source, or remove it.` }];
    }
    const unknown = values.find((value) => !entries.some(({ name }) => name === value));
    return unknown === undefined
      ? []
      : [{ path, message: `No source is named "${unknown}". Name one so, or remove it.` }];
  });
  const length = Object.entries(each).reduce((sum, [fact, values]) => sum + values.join(` ${fact}="":10,`).length, 0);
  if (length > MAX_EACH_LENGTH) {
    const message = 'expect.each lists too many values to keep count of. Use expect.files, or split the dataset.';
    findings.push({ path: ['expect', 'each'], message });
  }
  if (!lagDays || entries.every((entry) => entry.business_date !== undefined)) return findings;
  const message = 'expect.lag_days counts from the business date. Add source.business_date, or remove it.';
  return [...findings, { path: ['expect', 'lag_days'], message }];
}

function formatNotes(fileName: string, notes: Note[]): string[] {
  return notes.toSorted((a, b) => a.line - b.line).map(({ line, message }) => `${fileName}, line ${line}: ${message}`);
}

type Issue = z.core.$ZodIssue;

const SECTIONS = ['source', 'format', 'checks', 'write', 'retention'];

const EXPECTED: Record<string, string> = {
  string: 'one piece of text. If it holds { } or [ ], put it in quotes',
  number: 'a number, without quotes or units',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list. Write it as [a, b]',
  object: 'a set of keys. Write it as { key: value }',
  record: 'a set of keys. Write it as { key: value }',
};

const POSITION_SHAPE = 'the number of a field, or its first and last characters, as in [1, 8]';
const UNION_SHAPES: Partial<Record<string, string>> = {
  header: 'false, or a number of rows',
  sheets: 'all, or a list of names',
  skip_when: '{ column, matches }, or a list of them',
  position: POSITION_SHAPE,
  row_count: POSITION_SHAPE,
  sums: POSITION_SHAPE,
};

/** Checks each value on its own. `file` is given whenever the structure is sound enough to check further. */
function checkShape(data: unknown): { file?: ContractFile; findings: Finding[] } {
  if (typeof data !== 'object' || data === null || Array.isArray(data)) {
    return {
      findings: [{ path: [], message: 'This is not a contract. It needs at least "dataset:" and "columns:".' }],
    };
  }
  // A section whose keys are all commented out is null to YAML.
  const file = Object.fromEntries(
    Object.entries(data).filter(([key, value]) => value !== null || !SECTIONS.includes(key)),
  );
  const issues = z.safeParse(contractSchema, file, { reportInput: true }).error?.issues ?? [];
  const isSound = issues.every(({ code }) => code !== 'invalid_type' && code !== 'invalid_union');
  return { file: isSound ? (file as ContractFile) : undefined, findings: issues.flatMap(findingsOf) };
}

function findingsOf(issue: Issue): Finding[] {
  const { path } = issue;
  const inner = issue.code === 'invalid_union' ? issuesOfBestBranch(issue.errors) : undefined;
  if (inner) return inner.flatMap((each) => findingsOf({ ...each, path: [...path, ...each.path] }));
  const shape = issue.code === 'invalid_union' && UNION_SHAPES[String(path.at(path.at(-2) === 'sums' ? -2 : -1))];
  if (shape) return [{ path, message: `${labelOf(path)} is ${JSON.stringify(issue.input)}, but must be ${shape}.` }];
  if (issue.code !== 'unrecognized_keys') return [{ path, message: `${labelOf(path)} ${describe(issue)}.` }];
  // The tail of an unquoted decimal(12,2) reads as a key. The finding on its type explains that.
  const keys = issue.keys.filter((key) => !/^\d+\)$/.test(key));
  const reported = keys.length > 0 || String(issue.input?.type).endsWith(')') ? issue.keys : [];
  return reported.map((key) => ({ path: [...path, key], message: describeUnknownKey(key, path) }));
}

/** The faults of the one form of a union that the value has at least the outline of. */
function issuesOfBestBranch(branches: Issue[][]): Issue[] | undefined {
  return branches.find((issues) => issues.every(({ path, code }) => path.length > 0 || code === 'unrecognized_keys'));
}

function describe(issue: Issue): string {
  const { input } = issue;
  if (input === undefined) return 'is missing. Add it';
  if (input === null) return 'has no value. Give it one, or remove it';
  const shown = JSON.stringify(input);
  switch (issue.code) {
    case 'invalid_type':
      return `is ${shown}, but must be ${EXPECTED[issue.expected]}`;
    case 'invalid_union':
      return `is ${shown}, but must be text or a list of ${issue.path.at(-1) === 'path' ? 'keys' : 'texts'}`;
    case 'invalid_value':
      return `is ${shown}, but must be ${issue.values.map((value) => JSON.stringify(value)).join(' or ')}`;
    case 'too_small':
      return typeof input === 'number' ? `is ${shown}, but must be at least ${issue.minimum}` : 'is empty. Fill it in';
    case 'too_big':
      return `is ${shown}, but must be at most ${issue.maximum}${issue.maximum === 1 ? '. Write 5% as 0.05' : ''}`;
    default:
      return `${shown} ${issue.message}`;
  }
}

function describeUnknownKey(key: string, path: Path): string {
  const unknown = `Unknown key "${key}"${path.length > 0 ? ` in ${labelOf(path)}` : ''}.`;
  const suggestion = `Did you mean "${nearest(key, keysAt(path))}"?`;
  const home = keysAt([]).find((section) => keysAt([section]).includes(key));
  if (home) return `${unknown} Move it under "${home}". ${suggestion.replace('Did', 'Or did')}`;
  return `${unknown} ${suggestion}`;
}

/** The keys that the schema allows at a path. List positions may be left out. */
function keysAt(path: Path): string[] {
  let shape = shapeOf(contractSchema);
  for (const step of path) if (typeof step === 'string') shape = shapeOf(shape[step]);
  return Object.keys(shape);
}

function shapeOf(schema: z.core.$ZodType): z.core.$ZodShape {
  if (schema instanceof z.ZodMiniOptional) return shapeOf(schema.def.innerType);
  if (schema instanceof z.ZodMiniUnion) return shapeOf(schema.def.options[0]);
  if (schema instanceof z.ZodMiniArray) return shapeOf(schema.def.element);
  return schema instanceof z.ZodMiniObject ? schema.shape : {};
}

function labelOf(path: Path): string {
  return path
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`))
    .join('')
    .slice(1);
}
