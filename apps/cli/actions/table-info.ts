import { fileNames, netRows, type Cause } from '../../../shared/core/cause.js';
import { formatColumnType } from '../../../shared/core/column-type.js';
import { isLineageColumn } from '../../../shared/core/lineage.js';
import { formatCount, plural } from '../../../shared/core/wording.js';
import { mirrorStatuses } from '../../../shared/mirrors/status.js';
import { withCauses, type ExplainedEntry } from '../../../shared/table/read/causes.js';
import {
  describeTable,
  listTables,
  tableHistory,
  type HistoryEntry,
  type TableDescription,
  type TableSummary,
} from '../../../shared/table/read/describe.js';
import { connect } from '../../library/context.js';
import { formatMirrors, mirrorJson } from '../terminal/mirrors.js';
import { formatNextSteps } from '../terminal/next-steps.js';
import { formatBytes, formatTime, print, printJson } from '../terminal/output.js';
import { formatDetails, formatTable, type Cell } from '../terminal/table.js';
import type { StackOptions } from './options.js';

export interface HistoryOptions extends StackOptions {
  limit?: number;
}

const LISTED_FILES = 2;

export async function list({ json, ...stack }: StackOptions): Promise<void> {
  const tables = await listTables(await connect(stack));
  if (json) return printJson(tables.map(summaryJson));
  if (tables.length === 0)
    return print('No tables yet.', formatNextSteps([['contract apply PATH', 'create one']], stack));
  const rows = tables.map(({ name, rows: count, files, bytes, committedAt }) => [
    name,
    count,
    files,
    { text: formatBytes(bytes), alignRight: true },
    committedAt === undefined ? 'never' : formatTime(committedAt),
  ]);
  print(formatTable(['TABLE', 'ROWS', 'FILES', 'SIZE', 'CHANGED'], rows));
}

export async function show(name: string, { json, ...stack }: StackOptions): Promise<void> {
  const ctx = await connect(stack);
  const table = await describeTable(ctx, name);
  const mirrors = await mirrorStatuses(ctx, name);
  if (json) return printJson({ ...descriptionJson(table), mirrors: mirrors.map(mirrorJson) });
  const details = formatDetails({
    Table: table.name,
    Description: oneLine(table.description),
    Rows: `${formatCount(table.rows)} in ${plural(table.files, 'file')}, ${formatBytes(table.bytes)}`,
    'Partitioned by': table.partitionBy.join(', ') || undefined,
    Key: table.identifiedBy.join(', ') || undefined,
    Snapshot: table.snapshotId && `${table.snapshotId} (${plural(table.snapshotCount, 'snapshot')} kept)`,
    Changed: table.committedAt && formatTime(table.committedAt),
    Keeps: table.kept.rule,
    'Unbroken since': table.kept.unbrokenSince && formatTime(table.kept.unbrokenSince),
    Tags: table.tags.map((tag) => tag.name).join(', ') || undefined,
    Metadata: table.metadataLocation,
  });
  const columns = table.fields.map((field) => [
    field.name,
    formatColumnType(field.type),
    isLineageColumn(field.name) ? 'lineage' : field.required ? 'required' : '',
    oneLine(field.description),
  ]);
  print(details, formatTable(['COLUMN', 'TYPE', '', ''], columns), formatMirrors(name, mirrors));
}

export async function history(name: string, { json, limit, ...stack }: HistoryOptions): Promise<void> {
  const ctx = await connect(stack);
  const all = await tableHistory(ctx, name);
  const entries = await withCauses(ctx, name, all.slice(0, limit), all);
  if (json) return printJson(entries.map(historyJson));
  if (entries.length === 0) return print(`${name} has no version yet: no file has been loaded.`);
  print(formatHistory(entries), formatGaps(all, entries.length));
}

export function formatHistory(entries: ExplainedEntry[]): string {
  const rows = entries.map(({ snapshotId, committedAt, cause, added, removed, total, current, intermediate, tags }) => [
    String(snapshotId),
    new Date(committedAt).toISOString(),
    signed(netRows({ added, removed })),
    total.rows,
    [...(current ? ['(current)'] : intermediate ? ['(intermediate)'] : []), ...tags].join(' '),
    causeText(cause),
  ]);
  return formatTable(['SNAPSHOT', 'COMMITTED', 'CHANGE', 'ROWS', 'TAGS', 'CAUSE'], rows);
}

/** Nothing unless a version that came just before one of those listed is gone. */
function formatGaps(all: HistoryEntry[], listed: number): string {
  const last = all.slice(0, listed).find(({ parentId }, at) => parentId !== all.at(at + 1)?.snapshotId);
  if (!last) return '';
  return `Every version from snapshot ${last.snapshotId} on is kept. Some before it have expired: see \`lakegate table show\`.`;
}

function signed(count: number): Cell {
  return { text: (count > 0 ? '+' : count < 0 ? '-' : '') + formatCount(Math.abs(count)), alignRight: true };
}

function causeText({ kind, title, loaded, removed }: Cause): string {
  const [came, went] = [loaded, removed].map((files) => fileNames(files, LISTED_FILES));
  if (kind === 'unload' || (kind === 'load' && came === went)) return `${title}${went && ` of ${went}`}`;
  return [`${title}${came && `: ${came}`}`, went && `takes out ${went}`].filter(Boolean).join('; ');
}

function oneLine(text: string | undefined): string | undefined {
  return text?.replace(/\s+/g, ' ');
}

function summaryJson({ name, rows, files, bytes, snapshotId, committedAt }: TableSummary): object {
  const time = committedAt === undefined ? null : new Date(committedAt).toISOString();
  return { name, rows, files, bytes, snapshot_id: snapshotId?.toString() ?? null, committed_at: time };
}

function descriptionJson(table: TableDescription): object {
  return {
    ...summaryJson(table),
    description: table.description,
    location: table.location,
    metadata_location: table.metadataLocation,
    columns: table.fields.map((field) => ({ ...field, type: formatColumnType(field.type) })),
    partition_by: table.partitionBy,
    key: table.identifiedBy,
    snapshots: table.snapshotCount,
    retention_ms: table.retentionMs,
    unbroken_ms: table.unbrokenMs,
    unbroken_since: table.kept.unbrokenSince === undefined ? null : new Date(table.kept.unbrokenSince).toISOString(),
    tags: table.tags.map(({ name, snapshotId }) => ({ name, snapshot_id: String(snapshotId) })),
  };
}

function historyJson({ snapshotId, parentId, sequenceNumber, committedAt, ...rest }: ExplainedEntry): object {
  return {
    snapshot_id: String(snapshotId),
    parent_id: parentId?.toString() ?? null,
    sequence_number: sequenceNumber,
    committed_at: new Date(committedAt).toISOString(),
    ...rest,
  };
}
