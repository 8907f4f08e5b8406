import { parseContract } from '../../contract/parse.js';
import type { FormatOptions } from '../../core/format-options.js';
import type { Limits } from '../../core/limits.js';
import type { FileSource, Scratch } from '../../core/ports/bytes.js';
import { quarantineReport, type Report, type Problem } from '../../core/report.js';
import type { RowOutput } from '../outputs.js';
import { validateFile } from '../validate-file.js';
import { chooseTypes } from './choose-types.js';
import { doubtsOf, sampleOptionsOf, renderDraft, type Draft, type Setting } from './draft.js';
import { datasetNameOf, noteBusinessDate } from './file-names.js';
import { chooseLayout } from './layout.js';
import { noteNestedTypes } from './nested-types.js';
import { profileSample, type SampleProfile } from './profile.js';
import { readEach, Unreadable } from './sample.js';
import { ROUNDED_DOWN } from './spellings.js';
import { noteXml } from './xml.js';

export interface InferOptions {
  /** By default, taken from the first sample's name. */
  dataset?: string;
  /** A glob for the members of an archive. By default, those of its largest table. */
  member?: string;
  /** Whether the first row of a table is a header. By default, judged by the rows. */
  header?: boolean;
  /** What a person knows of the samples. It goes into the contract. */
  format?: Pick<FormatOptions, 'encoding' | 'delimiter' | 'sheet' | 'decimal' | 'dateOrder'> & {
    rows?: string;
    names?: string;
  };
  /** Asks for structs, lists and maps, in place of paths and json. */
  nested?: boolean;
  /** The samples are parts of a batch, so it is enough that one of them has rows. */
  areParts?: boolean;
  limits: Limits;
  scratch: Scratch;
}

/** A contract that has accepted every sample, or else the report on a sample that no contract would. */
type Inference = { contract: string; doubts: string[] } | { refusal: Report };

const NOWHERE: RowOutput<void> = { write: async () => {}, close: async () => {}, abort: async () => {} };

/** Each sample is streamed for its layout (again after each setting that changes it), for its values, and through the validator. */
export async function inferContract(samples: FileSource[], options: InferOptions): Promise<Inference> {
  const draft = draftOf(samples, options);
  try {
    const { nested = false } = options;
    const isXml = await noteXml(draft, samples, options, nested);
    const tables = isXml ? [] : await chooseLayout(draft, samples, options, nested);
    if (draft.columns.length === 0) {
      const message = 'The file has no records with names, so it shows no columns. Use a sample that has rows.';
      return { refusal: quarantineReport(samples[0].name, { code: 'empty_file', message }) };
    }
    const contract = parseContract(renderDraft(draft), 'the inferred contract');
    const profiles: SampleProfile[] = [];
    await readEach(samples, async (sample) => {
      profiles.push(await profileSample(sample, contract, sampleOptionsOf(draft, options), tables, isXml));
    });
    draft.rowCount = profiles.reduce((sum, { rowCount }) => sum + rowCount, 0);
    chooseTypes(draft, profiles, options.format ?? {});
    if (nested) await noteNestedTypes(draft, samples, options, isXml);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    const { code, where, message } = error.cause;
    return { refusal: quarantineReport(error.sample.name, { code, ...where, message }) };
  }
  return verify(draft, samples, options);
}

function draftOf(samples: FileSource[], { dataset, member, header, format = {} }: InferOptions): Draft {
  const { dateOrder, ...others } = format;
  const settings = Object.entries({ ...others, header, date_order: dateOrder })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]): Setting => ({ section: 'format', key, value }));
  const draft: Draft = {
    dataset: dataset ?? datasetNameOf(samples[0].name),
    samples: samples.map(({ name }) => name),
    rowCount: 0,
    columns: [],
    settings: member === undefined ? settings : [{ section: 'source', key: 'member', value: member }, ...settings],
    doubts: [],
  };
  noteBusinessDate(draft);
  return draft;
}

/** The warnings of values and rows that load, but may not be meant as data. */
const SUSPICIONS = ['suspect_value', 'possible_trailer', 'possible_footer'];
const MOST_SUSPICIONS = 8;

/** What is returned differs only in its comments from the text that the samples passed. */
async function verify(draft: Draft, samples: FileSource[], options: InferOptions): Promise<Inference> {
  const contract = parseContract(renderDraft(draft), 'the inferred contract');
  const mayBeEmpty = options.areParts && draft.rowCount > 0;
  const ofSample = mayBeEmpty ? { ...contract, checks: { ...contract.checks, minRows: 0 } } : contract;
  const suspicions = new Set<string>();
  for (const sample of samples) {
    const { report } = await validateFile(sample, ofSample, {
      ...sampleOptionsOf(draft, options),
      openOutput: () => NOWHERE,
    });
    if (report.verdict !== 'accepted') {
      return loosen(draft, report) ? verify(draft, samples, options) : { refusal: report };
    }
    for (const { code, line, message } of report.warnings.filter(({ code }) => SUSPICIONS.includes(code))) {
      suspicions.add(code === 'suspect_value' ? message : `Line ${line}: ${message}`);
    }
  }
  draft.doubts.push(...[...suspicions].slice(0, MOST_SUSPICIONS));
  return { contract: renderDraft(draft), doubts: doubtsOf(draft) };
}

/** A sample with more bad rows than this is not understood, and a contract that took it would take anything. */
const MAX_REJECTED_SHARE = 0.5;
const VALUE_FAULTS = ['invalid_value', 'ambiguous_number', 'ambiguous_date'];

/** Makes the least change that could let a quarantined sample through, and flags it. False when there is none. */
export function loosen(draft: Draft, report: Report): boolean {
  return (
    leaveAsJson(draft, report) ||
    leaveAsText(draft, report) ||
    allowRaggedEnd(draft, report) ||
    ignoreUnnamed(draft, report) ||
    allowBadRows(draft, report) ||
    allowEmpty(draft, report)
  );
}

/** A problem inside a nested column is named by a path that starts with the column. */
function leaveAsJson({ columns }: Draft, { problems, file }: Report): boolean {
  for (const problem of problems) {
    const column = columns.find(({ name, type }) => type.includes('<') && problem.column?.split(/[.[]/)[0] === name);
    if (!column) continue;
    Object.assign(column, { type: 'json', doubt: `Kept whole, because of ${describe(file, problem)}` });
    return true;
  }
  return false;
}

function leaveAsText({ columns }: Draft, { problems, file }: Report): boolean {
  let hasChanged = false;
  for (const problem of problems.filter(({ code }) => VALUE_FAULTS.includes(code))) {
    const column = columns.find(({ name }) => name === problem.column);
    // A spreadsheet's #N/A fits no type, so text would not help.
    if (!column || column.type === 'string' || problem.value?.startsWith('#')) continue;
    if (problem.message.includes('finer than a microsecond') && !column.spelling?.round) {
      Object.assign(column, { spelling: { ...column.spelling, round: 'down' }, doubt: ROUNDED_DOWN });
      return true;
    }
    column.spelling = undefined;
    column.doubt = `Left as text, and not ${column.type}, because of ${describe(file, problem)}`;
    column.type = 'string';
    column.remark = undefined;
    hasChanged = true;
  }
  return hasChanged;
}

/** A fixed-width line may end inside a text, but not inside a number, which could have been cut. */
function allowRaggedEnd({ columns }: Draft, { problems }: Report): boolean {
  const column = columns.at(-1)!;
  if (column.type === 'string' || !problems.some(({ code }) => code === 'wrong_line_length')) return false;
  const doubt = `Left as text, and not ${column.type}, because some lines end before this field does.`;
  Object.assign(column, { type: 'string', spelling: undefined, remark: undefined, doubt });
  return true;
}

function ignoreUnnamed(draft: Draft, { problems, file }: Report): boolean {
  const problem = problems.find(({ code, message }) => code === 'unnamed_column' && message.includes('new_columns'));
  if (!problem) return false;
  const doubt = `This also ignores any new column. It is here because of ${describe(file, problem)}`;
  return change(draft, { key: 'new_columns', value: 'ignore', doubt });
}

function allowBadRows(draft: Draft, { rows_read: read, rows_rejected: rejected, problems, file }: Report): boolean {
  if (rejected === 0 || rejected / read > MAX_REJECTED_SHARE) return false;
  const example = problems.find(({ line }) => line !== undefined) ?? problems[0];
  const doubt = `Remove this to quarantine files with bad rows, such as ${describe(file, example)}`;
  const value = Math.ceil((rejected / read) * 1000) / 1000;
  return change(draft, { section: 'checks', key: 'max_rejected_share', value, doubt });
}

function allowEmpty(draft: Draft, { problems, file }: Report): boolean {
  if (!problems.some(({ code }) => code === 'min_rows')) return false;
  const doubt = `${file} has no rows. Remove this to quarantine empty files.`;
  return change(draft, { section: 'checks', key: 'min_rows', value: 0, doubt });
}

/** Settings only ever get looser, so the search for a contract ends. */
function change(draft: Draft, setting: Setting): boolean {
  const earlier = draft.settings.find(({ key }) => key === setting.key);
  if (earlier && !(Number(setting.value) > Number(earlier.value))) return false;
  draft.settings = [...draft.settings.filter((other) => other !== earlier), setting];
  return true;
}

function describe(file: string, { line, message }: Problem): string {
  return `${line === undefined ? '' : `line ${line} of `}${file}: ${message}`;
}
