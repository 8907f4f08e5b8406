// The top level of a contract file, and its sections other than `format` and `columns`.
import * as z from 'zod/mini';
import { columnSchema, columnOf } from './columns.js';
import { formatSchema, formatOf } from './format.js';
import { isCalendarDate } from './key-templates.js';
import type { Contract, WriteRules, Source } from './model.js';
import { parsePartitionTerm } from './partition-term.js';
import { checked, literal, name, optional, share, text, timezone, durationMs, duration } from './setting-values.js';
import { sourceSchema, sourceEntriesOf, sourceOf } from './sources.js';

export const WEEKDAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;

const checks = z.strictObject({
  min_rows: optional('The fewest rows that a file may have. Default: 1', z.int().check(z.gte(0))),
  max_rejected_share: optional('The share of bad rows that a file may have and still load. Default: 0', share),
  max_row_count_change: optional(
    'How far the row count may move from that of the previous business date: 0.5 is half.',
    z.number().check(z.gte(0)),
  ),
});

const write = z.strictObject({
  mode: optional(
    'What a delivery does to the rows already in the table. Default: append',
    z.enum(['append', 'replace_date', 'replace_partitions', 'replace_table', 'upsert']),
  ),
  resend: optional(
    'In append and replace_partitions, what new bytes under a loaded key mean. Default: replace with a business date, else quarantine.',
    z.enum(['replace', 'append']),
  ),
  scope: optional(
    'The fields, or source, within which a delivery replaces. [] means that it replaces whatever its fields.',
    z.array(name),
  ),
  partition_by: optional(
    'Column names, or year(c), month(c), day(c), hour(c), bucket(n, c), truncate(n, c).',
    z.array(text),
  ),
  deletes: optional(
    'How single rows leave a data file: by rewriting it, or by a delete file that readers apply. Default: copy_on_write',
    z.enum(['copy_on_write', 'merge_on_read']),
  ),
  key: optional('In upsert mode, the columns that identify a row. They become required.', z.array(name)),
  order_by: optional('In upsert mode, the column whose greater value wins. Default: delivery order', name),
  delete_when: optional(
    'In upsert mode, the value that marks a row as deleted.',
    z.strictObject({
      column: name.check(z.describe('The column that holds the mark.')),
      equals: literal.check(z.describe('The mark.')),
    }),
  ),
});

const expect = z.strictObject({
  days: optional('The weekdays that have a file. Default: every day', z.array(z.enum(WEEKDAYS)).check(z.minLength(1))),
  by: z
    .string()
    .check(
      z.regex(/^([01]\d|2[0-3]):[0-5]\d$/, 'is not a time of day. Write it as "06:00" or "18:30"'),
      z.describe('The time of day by which it is due, such as "06:00".'),
    ),
  timezone: optional('The IANA time zone of that time. Default: UTC', timezone),
  except: optional(
    'Dates that have no file, such as holidays.',
    z.array(checked((date) => (isCalendarDate(date) ? undefined : 'is not a date. Write it as 2026-12-25'))),
  ),
  each: optional(
    'By field, or source, the values that must each have delivered before a date is complete.',
    z.record(z.string(), z.array(literal).check(z.minLength(1))),
  ),
  files: optional('How many files make a date complete. A batch counts as one.', z.int().check(z.gte(1))),
  lag_days: optional(
    "How many of those days after its business date a file is due: 1 for yesterday's file. Default: 0",
    z.int().check(z.gte(0), z.lte(100)),
  ),
});

const retention = z.strictObject({
  snapshots: optional(
    'How long the latest 100 versions, and the last of each hour, stay readable, such as 12h, 30d or 8w. Default: 30d',
    duration,
  ),
  unbroken: optional(
    'How long every version is kept, up to the latest 1,000. A streaming reader may fall this far behind. Default: 24h',
    duration,
  ),
});

export const contractSchema = z.strictObject({
  version: optional('The version of the contract format.', z.literal(1)),
  dataset: z
    .string()
    .check(
      z.regex(
        /^[a-z0-9][a-z0-9_-]{0,127}$/,
        'cannot name a table. Use up to 128 lower-case letters, digits, _ and -, starting with a letter or digit',
      ),
      z.describe("The dataset's name, which is also its table's name and its folder in the lake."),
    ),
  description: optional('What the table holds. Engines and catalogs show it as its comment.', text),
  owner: optional('Who answers for this dataset.', text),
  source: optional('Which keys of the raw zone belong to this dataset.', sourceSchema),
  sources: optional(
    'In place of source: several, each with its own keys and format.',
    z.array(sourceSchema).check(z.minLength(1)),
  ),
  format: optional('How its files are written. Whatever is left out is detected.', formatSchema),
  columns: z.array(columnSchema).check(z.minLength(1), z.describe("The table's columns, in order.")),
  new_columns: optional(
    'What to do with a column that the contract does not name. Default: quarantine',
    z.enum(['quarantine', 'ignore', 'add']),
  ),
  checks: optional('Rules for a file as a whole.', checks),
  write: optional('How deliveries change the table.', write),
  publish: optional(
    'Other catalogs and formats to mirror the table to.',
    z.array(z.enum(['glue', 'delta', 'hudi', 's3tables'])),
  ),
  expect: optional('When files are due.', expect),
  retention: optional('How long history is kept.', retention),
});

/** A contract as its file spells it. */
export type ContractFile = z.infer<typeof contractSchema>;

/** For editors. It covers each value on its own; the checks between values need `parseContract`. */
export function contractJsonSchema(): object {
  return { title: 'Lakegate contract', ...z.toJSONSchema(contractSchema, { target: 'draft-7' }) };
}

/** The model of a file that has passed every check. */
export function withDefaults(file: ContractFile): Contract {
  const { dataset, checks = {}, expect } = file;
  const sources = sourceEntriesOf(file).map(({ entry }) => sourceOf(entry, file));
  const write = writeRulesOf(file, sources);
  return {
    dataset,
    description: file.description?.trim() || undefined,
    owner: file.owner,
    source: sources[0],
    sources: sources.length > 1 ? sources : undefined,
    format: formatOf(file.format),
    columns: file.columns.map((column) => columnOf(column, write.key)),
    newColumns: file.new_columns ?? 'quarantine',
    checks: {
      minRows: checks.min_rows ?? 1,
      maxRejectedShare: checks.max_rejected_share ?? 0,
      maxRowCountChange: checks.max_row_count_change,
    },
    write,
    publish: [...new Set(file.publish)],
    expect: expect && {
      days: WEEKDAYS.filter((day) => expect.days?.includes(day) ?? true),
      by: expect.by,
      timezone: expect.timezone ?? 'UTC',
      except: expect.except ?? [],
      lagDays: expect.lag_days,
      each: expect.each,
      files: expect.files,
    },
    retention: retentionOf(file),
  };
}

export function retentionOf({ retention: { snapshots = '30d', unbroken } = {} }: ContractFile): Contract['retention'] {
  return { snapshotsMs: durationMs(snapshots), ...(unbroken && { unbrokenMs: durationMs(unbroken) }) };
}

/** The modes in which new bytes under a loaded key could be either a correction or new rows. */
export function takesResend(mode: WriteRules['mode']): boolean {
  return mode === 'append' || mode === 'replace_partitions';
}

function writeRulesOf({ write = {}, columns }: ContractFile, sources: Source[]): WriteRules {
  const { mode = 'append', scope, deletes } = write;
  const names = columns.map(({ name }) => name);
  const partitionBy = (write.partition_by ?? []).map((text) => parsePartitionTerm(text, names)!);
  if (mode === 'upsert') {
    return {
      mode,
      partitionBy,
      key: write.key ?? [],
      orderBy: write.order_by,
      deleteWhen: write.delete_when,
      scope,
      deletes,
    };
  }
  const correctsByDefault = takesResend(mode) && sources.every(({ businessDate }) => businessDate !== undefined);
  return {
    mode,
    resend: write.resend ?? (correctsByDefault ? 'replace' : undefined),
    partitionBy,
    key: [],
    scope,
    deletes,
  };
}
