// The `source` and `sources` sections: which keys of the raw zone feed a dataset, and what those keys say.
import * as z from 'zod/mini';
import { SECRET_NAME, SECRET_NAME_ADVICE } from '../core/ports/secrets.js';
import type { ColumnEntry } from './columns.js';
import type { Path, Finding } from './finding.js';
import { formatSchema, formatOf, checkFormat, type FormatEntry } from './format.js';
import { fieldsTemplateFault, countTemplateFault, datePatternFault, fieldNamesIn } from './key-templates.js';
import type { Source, BatchRule } from './model.js';
import { checked, optional, globFault, text, duration, durationMs, name } from './setting-values.js';

const template = checked(fieldsTemplateFault);

const batch = z.strictObject({
  complete: optional(
    'The name of the marker that ends a batch, as a glob. The parts are the objects in and below its folder.',
    checked(markerFault),
  ),
  manifest: optional('A glob for the manifest that lists the parts of a batch.', checked(globFault)),
  files: optional(
    'In a JSON manifest, the path to the names, such as entries.*.url. A text manifest lists one a line.',
    text,
  ),
  count: optional('How a key numbers its part, such as "{n}of{total}".', checked(countTemplateFault)),
  settle: optional(
    'How long no object must have come before a batch loads. Default: 1m with complete',
    z.string().check(z.regex(/^(0|[1-9]\d{0,4})[smhdw]$/, 'is not a duration. Write it as 0s, 30s, 10m or 1h')),
  ),
  overdue: optional('How long a batch may be incomplete before it needs a person. Default: 6h', duration),
  earlier_parts: optional(
    "Whether an earlier run's parts that are still in the folder belong to the new batch. Default: quarantine",
    z.enum(['keep', 'drop']),
  ),
});

const secretName = z.string().check(z.regex(SECRET_NAME, `cannot name a secret. ${SECRET_NAME_ADVICE}`));

const decrypt = z.strictObject({
  pgp_key: secretName.check(z.describe('The secret with your private key, as "lakegate secret set" stored it.')),
  signed_by: optional("The secret with the vendor's public key. Every file must then be signed with it.", secretName),
});

export const sourceSchema = z.strictObject({
  name: optional('What write.scope, `from: source` and messages call this source.', name),
  match: optional('A glob for the keys that belong to this dataset. Default: <dataset>/**', checked(globFault)),
  ignore: optional(
    'Globs for keys to skip, beside folder markers, dot files, temporary files and the markers of Spark jobs.',
    z.array(checked(globFault)),
  ),
  business_date: optional(
    'Where the key gives the date of its rows, such as "{yyyy}-{MM}-{dd}". The first valid date counts.',
    checked(datePatternFault),
  ),
  fields: optional(
    'Where the key gives other facts, such as "store={store}/". One template, or a list of them.',
    z.union([template, z.array(template).check(z.minLength(1))]),
  ),
  batch: optional('For a vendor that sends one file as several objects: how to tell that all have come.', batch),
  format: optional("How this source's files are written, where that differs from the contract's format.", formatSchema),
  decrypt: optional('For files that are encrypted with PGP.', decrypt),
  member: optional('A glob for the members of an archive that belong to this dataset.', checked(globFault)),
  shared: optional('Its keys may also feed other datasets that say so.', z.boolean()),
  full: optional(
    'In upsert mode: a delivery is the whole table, so older keys that it lacks are deleted.',
    z.boolean(),
  ),
});

type SourceEntry = z.infer<typeof sourceSchema>;

/** The sections of a contract file that concern its sources. */
interface SourcedFile {
  dataset: string;
  source?: SourceEntry;
  sources?: SourceEntry[];
  format?: FormatEntry;
  columns: ColumnEntry[];
}

/** Each source as the file spells it, and where. A file with none has the default one. */
export function sourceEntriesOf({ source = {}, sources }: SourcedFile): { entry: SourceEntry; path: Path }[] {
  return sources?.map((entry, index) => ({ entry, path: ['sources', index] })) ?? [{ entry: source, path: ['source'] }];
}

export function hasFixedSource(file: SourcedFile): boolean {
  return sourceEntriesOf(file).some(({ entry }) => (entry.format?.type ?? file.format?.type) === 'fixed');
}

export function fieldNamesOf({ fields = [] }: Pick<SourceEntry, 'fields'>): string[] {
  return [fields].flat().flatMap(fieldNamesIn);
}

/** What a file leaves out stays undefined, so that a contract's hash does not change when a release adds a key. */
export function sourceOf(entry: SourceEntry, file: SourcedFile): Source {
  return {
    match: entry.match ?? `${file.dataset}/**`,
    ignore: entry.ignore ?? [],
    businessDate: entry.business_date,
    name: entry.name,
    fields: entry.fields === undefined ? undefined : [entry.fields].flat(),
    batch: entry.batch && batchRuleOf(entry.batch),
    format: entry.format && formatOf({ ...file.format, ...entry.format }),
    member: entry.member,
    shared: entry.shared,
    full: entry.full,
    decrypt: entry.decrypt && { pgpKey: entry.decrypt.pgp_key, signedBy: entry.decrypt.signed_by },
  };
}

function batchRuleOf(entry: NonNullable<SourceEntry['batch']>): BatchRule {
  const { complete, manifest, files, count, settle = complete === undefined ? '0s' : '1m', overdue = '6h' } = entry;
  const times = { settleMs: durationMs(settle), overdueMs: durationMs(overdue) };
  return { complete, manifest, files: files?.split('.'), count, ...times, earlierParts: entry.earlier_parts };
}

export function checkSources(file: SourcedFile): Finding[] {
  if (file.source && file.sources) {
    return [{ path: ['source'], message: 'A contract has either source or sources. Move this one into the list.' }];
  }
  const entries = sourceEntriesOf(file);
  const findings = entries.flatMap(({ entry, path }, index) => {
    const isRepeat = entries.slice(0, index).some((other) => other.entry.name === entry.name);
    const names = fieldNamesOf(entry);
    const twice = names.find((field, at) => names.indexOf(field) < at);
    const own: [fails: boolean, key: string, message: string][] = [
      [entries.length > 1 && entry.name === undefined, 'name', 'Each of several sources needs a name. Add one.'],
      [entry.name !== undefined && isRepeat, 'name', `Two sources are named "${entry.name}". Rename one.`],
      [entries.length > 1 && entry.match === undefined, 'match', 'Each of several sources needs a match. Add one.'],
      [twice !== undefined, 'fields', `fields names {${twice}} twice. Keep one.`],
    ];
    const inFormat = entry.format
      ? checkFormat({ ...file.format, ...entry.format }, file.columns, hasFixedSource(file))
      : [];
    return [
      ...own.filter(([fails]) => fails).map(([, key, message]) => ({ path: [key], message })),
      ...checkBatch(entry.batch),
      ...inFormat,
    ].map((finding) => ({ ...finding, path: [...path, ...finding.path] }));
  });
  return [...findings, ...file.columns.flatMap((column, index) => checkFrom(column, index, file))];
}

function checkBatch(entry: SourceEntry['batch']): Finding[] {
  if (!entry) return [];
  const kinds = (['complete', 'manifest', 'count'] as const).filter((kind) => entry[kind] !== undefined);
  const fault = (message: string, ...key: string[]): Finding[] => [{ path: ['batch', ...key], message }];
  if (kinds.length > 1) return fault(`batch has both ${kinds[0]} and ${kinds[1]}. Keep one.`, kinds[1]);
  if (kinds.length === 0 && durationMs(entry.settle ?? '0s') === 0) {
    return fault('batch does not say when all the parts have come. Add complete, manifest, count or settle: 10m.');
  }
  if (entry.files !== undefined && entry.manifest === undefined) {
    return fault('batch.files is a path within a manifest. Add batch.manifest, or remove it.', 'files');
  }
  if (entry.earlier_parts !== undefined && (entry.manifest ?? entry.count) !== undefined) {
    return fault(`batch.${kinds[0]} already says which objects are parts. Remove earlier_parts.`, 'earlier_parts');
  }
  return [];
}

/** A source that lacks the fact leaves the column empty, which is a mistake if all do or if it is required. */
function checkFrom(column: ColumnEntry, index: number, file: SourcedFile): Finding[] {
  const { from, required } = column;
  const field = from?.match(/^fields\.(.*)/)?.[1];
  const supplies = ({ entry }: { entry: SourceEntry }): boolean => {
    if (field !== undefined) return fieldNamesOf(entry).includes(field);
    return from === 'business_date' ? entry.business_date !== undefined : from !== 'source' || entry.name !== undefined;
  };
  const entries = sourceEntriesOf(file);
  if (required ? entries.every(supplies) : entries.some(supplies)) return [];
  const setting = field === undefined ? (from === 'source' ? 'name' : from) : `a fields template with {${field}}`;
  const message = `"${column.name}" comes from ${from}. Give ${required ? 'every' : 'the'} source ${setting}.`;
  return [{ path: ['columns', index, 'from'], message }];
}

function markerFault(glob: string): string | undefined {
  return glob.includes('/') ? 'is not a file name. Leave out the folders, as in _SUCCESS' : globFault(glob);
}
