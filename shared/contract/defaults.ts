import { columnOf } from './columns.js';
import { formatOf } from './format.js';
import type { Contract, WriteRules } from './model.js';
import { parsePartitionTerm } from './partition-term.js';
import { WEEKDAYS, type ContractFile } from './schema.js';
import { durationMs } from './setting-values.js';

/** The model of a file that has passed every check. */
export function withDefaults(file: ContractFile): Contract {
  const { dataset, source = {}, checks = {}, expect } = file;
  const write = writeRulesOf(file);
  return {
    dataset,
    owner: file.owner,
    source: { match: source.match ?? `${dataset}/**`, ignore: source.ignore ?? [], businessDate: source.business_date },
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
    },
    retention: { snapshotsMs: durationMs(file.retention?.snapshots ?? '30d') },
  };
}

/** The modes in which new bytes under a loaded key could be either a correction or new rows. */
export function takesResend(mode: WriteRules['mode']): boolean {
  return mode === 'append' || mode === 'replace_partitions';
}

function writeRulesOf({ write = {}, source, columns }: ContractFile): WriteRules {
  const { mode = 'append' } = write;
  const names = columns.map(({ name }) => name);
  const partitionBy = (write.partition_by ?? []).map((text) => parsePartitionTerm(text, names)!);
  if (mode === 'upsert') {
    return { mode, partitionBy, key: write.key ?? [], orderBy: write.order_by, deleteWhen: write.delete_when };
  }
  const correctsByDefault = takesResend(mode) && source?.business_date !== undefined;
  return { mode, resend: write.resend ?? (correctsByDefault ? 'replace' : undefined), partitionBy, key: [] };
}
