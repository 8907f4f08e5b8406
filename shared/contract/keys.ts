// What a source makes of one key of the raw zone.
import picomatch from 'picomatch';
import type { KeyFacts } from '../core/delivery.js';
import { matchesGlob } from '../core/glob.js';
import type { Problem } from '../core/report.js';
import { findDate, findFields, findCount } from './key-templates.js';
import { sourcesOf, type Source, type Contract } from './model.js';

const NEVER_DATA = /^$|^\.|^_SUCCESS$|^_(committed|started)_|_\$folder\$$|\.(part|filepart|tmp|crc)$/i;
/** Where Hadoop and Spark write before a job commits. */
const WORK_FOLDER = /(^|\/)_temporary\//;

/** With its last `/`, or empty at the top of the bucket. */
export function folderOf(key: string): string {
  return key.slice(0, key.lastIndexOf('/') + 1);
}

export function fileNameOf(key: string): string {
  return key.slice(key.lastIndexOf('/') + 1);
}

/** A glob with no slash applies in every folder. */
function matchesName(key: string, glob: string): boolean {
  return matchesGlob(glob, glob.includes('/') ? key : fileNameOf(key));
}

/** The folder that all of a source's keys are in or below. */
export function baseFolderOf({ match }: Source): string {
  const { base, isGlob } = picomatch.scan(match);
  return folderOf(isGlob && base !== '' ? `${base}/` : base);
}

export function matchesSource(source: Source, key: string): boolean {
  return matchesGlob(source.match, key);
}

/** Folder markers, unfinished uploads and whatever the contract lists. */
export function isIgnoredKey(key: string, source?: Source): boolean {
  if (NEVER_DATA.test(fileNameOf(key)) || WORK_FOLDER.test(key)) return true;
  return (source?.ignore ?? []).some((glob) => matchesName(key, glob));
}

/**
 * Whether the key is the marker or the manifest of one of the source's batches. A source that matches only `*.csv`
 * still has its markers, so it is enough that the key lies in a folder that the source's glob passes through.
 */
export function isMarkerKey(source: Source, key: string): boolean {
  const glob = source.batch?.complete ?? source.batch?.manifest;
  if (glob === undefined || !matchesName(key, glob) || WORK_FOLDER.test(key)) return false;
  if (source.ignore.some((ignored) => ignored.includes('/') && matchesGlob(ignored, key))) return false;
  if (matchesSource(source, key)) return true;
  const steps = source.match.split('/');
  const folders = steps.map((_, count) => [...steps.slice(0, count), '*'].join('/'));
  return key.startsWith(baseFolderOf(source)) && folders.some((folder) => matchesGlob(folder, key));
}

export function isDataKey(source: Source, key: string): boolean {
  return matchesSource(source, key) && !isIgnoredKey(key, source) && !isMarkerKey(source, key);
}

/** The source that takes a key as data or as a marker. Undefined unless there is exactly one. */
export function sourceOfKey(contract: Pick<Contract, 'source' | 'sources'>, key: string): Source | undefined {
  const takers = sourcesOf(contract).filter((source) => isDataKey(source, key) || isMarkerKey(source, key));
  return takers.length === 1 ? takers[0] : undefined;
}

/** As yyyy-MM-dd. Undefined when the contract declares no business date, or the key holds none. */
export function businessDateOf(source: Source, key: string): string | undefined {
  return source.businessDate === undefined ? undefined : findDate(source.businessDate, key);
}

/** What the key says. A date or a field that it lacks is left out. */
export function factsOf(source: Source, key: string): KeyFacts {
  const found = source.fields?.flatMap((template) => Object.entries(findFields(template, key) ?? {}));
  return { source: source.name, businessDate: businessDateOf(source, key), fields: found && Object.fromEntries(found) };
}

/** Why a data file under this key cannot be loaded, if it lacks something that the source declares. */
export function keyProblem(source: Source, key: string): Problem | undefined {
  const lacks = (code: string, what: string, name: string, setting: string): Problem => ({
    code,
    message: `The key ${key} holds no ${what}. Send the file again under ${name}, or change source.${setting} and retry.`,
  });
  if (source.businessDate !== undefined && businessDateOf(source, key) === undefined) {
    return lacks('no_business_date', `valid date of the form ${source.businessDate}`, 'a dated name', 'business_date');
  }
  const template = source.fields?.find((each) => !findFields(each, key));
  if (template !== undefined) return lacks('no_key_fields', `text of the form ${template}`, 'such a name', 'fields');
  const count = source.batch?.count;
  if (count === undefined || findCount(count, key)) return undefined;
  return lacks('no_part_count', `part number of the form ${count}`, 'such a name', 'batch.count');
}

/**
 * How Spark, Hadoop, Redshift, Snowflake, Hive, Glue, DMS and people number the parts of one export. A bare number is left
 * out, since in most feeds it tells one whole file from the next.
 */
const PART_NUMBERS = [
  /^part-(?:[a-z]-)?\d+.*/i,
  /\d+_part_\d+/i,
  /(?<![a-z])(?:part(?:-[rm])?|chunk|shard)[-_ .]?\d+/i,
  /\d+[-_ ]?of[-_ ]?\d+/i,
  /(?<=^data)(?:_\d+){3}/,
  /^0\d{5}_\d+/,
  /(?<=^LOAD)[0-9A-F]{8}/,
];

/** Spark puts its job's id after the part's number, and Databricks its transaction's. */
export const SPARK_PART = /^(.*\bpart-\d+)-(tid-\d+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/s;

/** Whether two keys differ only in a part number, or are of one Spark job, which may write to many folders. */
export function areSiblingParts(a: string, b: string): boolean {
  const job = SPARK_PART.exec(a)?.[2];
  if (a !== b && job !== undefined && job === SPARK_PART.exec(b)?.[2]) return true;
  const [first, second] = [fileNameOf(a), fileNameOf(b)];
  const numberIn = (name: string, form: RegExp): string | undefined => form.exec(name)?.[0];
  const differ = (form: RegExp): boolean => {
    // After its number, a Spark part has the id of its job and a counter of files.
    const [x, y] = [first, second].map((name) =>
      numberIn(name, form)?.replace(/^(part-(?:[a-z]-)?\d+)-.*?([-.]c\d{3}|$).*/i, '$1$2'),
    );
    return x !== undefined && y !== undefined && x !== y && first.replace(form, '') === second.replace(form, '');
  };
  return folderOf(a) === folderOf(b) && PART_NUMBERS.some(differ);
}

/** What the columns that have `from` are given, by the names that they use. */
export function columnFacts(
  { source, businessDate, fields = {} }: KeyFacts,
  key: string,
  arrivedAt: number,
): Record<string, string | undefined> {
  const named = Object.entries(fields).map(([name, value]) => [`fields.${name}`, value] as const);
  return {
    ...Object.fromEntries(named),
    source,
    business_date: businessDate,
    key,
    arrived_at: new Date(arrivedAt).toISOString(),
  };
}
