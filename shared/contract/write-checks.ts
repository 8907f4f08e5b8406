import { checkReference } from './columns.js';
import type { Finding } from './finding.js';
import { deletesRefusal } from './model.js';
import { isTimeTransform, parsePartitionTerm, SOURCE_KINDS } from './partition-term.js';
import { takesResend, type ContractFile } from './schema.js';
import { sourceEntriesOf, fieldNamesOf } from './sources.js';

const UPSERT_KEYS = ['key', 'order_by', 'delete_when'] as const;

/** Iceberg allows no float in an identifier, and one JSON value has many spellings. */
const KEY_KINDS = SOURCE_KINDS.bucket.concat('boolean', 'binary');

export function checkWrite(file: ContractFile): Finding[] {
  return [
    ...checkMode(file),
    ...checkScope(file),
    ...checkSourceOrder(file),
    ...checkPartitions(file),
    ...checkDeletes(file),
    ...(file.write?.mode === 'upsert' ? checkUpsert(file) : []),
  ];
}

/** Upsert settings under another mode that the author chose. With no mode at all they are an error. */
export function idleWriteSettings({ write = {} }: ContractFile): Finding[] {
  if (write.mode === 'upsert') return [];
  return UPSERT_KEYS.filter((key) => write[key] !== undefined).map((key) => ({
    path: ['write', key],
    message: `write.${key} applies only to upserts. Add "mode: upsert", or remove it.`,
  }));
}

function checkMode(file: ContractFile): Finding[] {
  const { mode, resend, partition_by: partitionBy = [], key = [] } = file.write ?? {};
  if (mode === undefined) return idleWriteSettings(file);
  const findings: Finding[] = [];
  const needs = (what: string): void => {
    findings.push({ path: ['write', 'mode'], message: `The mode ${mode} needs ${what}.` });
  };
  if (mode === 'upsert' && key.length === 0) needs('write.key. Add the columns that identify a row, as in key: [id]');
  if (mode === 'replace_date' && sourceEntriesOf(file).every(({ entry }) => entry.business_date === undefined)) {
    needs('source.business_date. Add where keys give the date, as in business_date: "{yyyy}-{MM}-{dd}"');
  }
  if (mode === 'replace_partitions' && partitionBy.length === 0) {
    needs('write.partition_by. Add it, or use replace_table');
  }
  if (!takesResend(mode) && resend !== undefined) {
    findings.push({
      path: ['write', 'resend'],
      message: 'write.resend applies only in the modes append and replace_partitions. Remove it.',
    });
  }
  return findings;
}

function checkScope(file: ContractFile): Finding[] {
  const { mode = 'append', scope } = file.write ?? {};
  const entries = sourceEntriesOf(file).map(({ entry }) => entry);
  const replacing = mode === 'upsert' ? entries.filter(({ full }) => full) : mode === 'append' ? [] : entries;
  const fields = [...new Set(replacing.flatMap(fieldNamesOf))];
  const path = ['write', 'scope'];
  if (scope === undefined) {
    const choices = [...(replacing.length > 1 ? ['source'] : []), ...fields];
    if (choices.length === 0) return [];
    const message =
      `The contract must say whether deliveries that differ in ${choices.join(' or ')} replace each other. Add ` +
      `write.scope: [${choices.join(', ')}] to keep them apart, or write.scope: [] if each replaces the others.`;
    return [{ path: ['write', 'mode'], message }];
  }
  if (replacing.length === 0 && scope.length > 0) {
    return [{ path, message: 'write.scope applies only where a delivery replaces others. Remove it.' }];
  }
  const lacking = scope.filter(
    (name) => name !== 'source' && !entries.every((entry) => fieldNamesOf(entry).includes(name)),
  );
  // Where sources are kept apart, one of them may do without a field that another has.
  const faulty = scope.includes('source') ? lacking.filter((name) => !fields.includes(name)) : lacking;
  return faulty.map((name) => ({
    path,
    message: `write.scope names "${name}". Add {${name}} to the fields of every source, or remove it.`,
  }));
}

/** Deliveries are ordered by business date first, so one without a date could never replace one that has it. */
function checkSourceOrder(file: ContractFile): Finding[] {
  const { mode = 'append', scope = [] } = file.write ?? {};
  const entries = sourceEntriesOf(file);
  const areApart = mode === 'append' || (mode !== 'replace_date' && mode !== 'upsert' && scope.includes('source'));
  const needsDates = !areApart && entries.some(({ entry }) => entry.business_date !== undefined);
  return entries.flatMap(({ entry, path }): Finding[] => {
    if (entry.full && mode !== 'upsert') {
      return [{ path: [...path, 'full'], message: 'full applies only to upserts. Add "mode: upsert", or remove it.' }];
    }
    if (!needsDates || entry.business_date !== undefined) return [];
    const message =
      `The source ${entry.name} has no business_date, so its files would count as older than every dated one. Give ` +
      'all the sources one, or none.';
    return [{ path, message }];
  });
}

function checkPartitions({ columns, write }: ContractFile): Finding[] {
  const names = columns.map(({ name }) => name);
  const seen = new Map<string, string>();
  return (write?.partition_by ?? []).flatMap((text, index) => {
    const path = ['write', 'partition_by', index];
    const term = parsePartitionTerm(text, names);
    if (!term) {
      const forms = 'a column name, year(c), month(c), day(c), hour(c), "bucket(16, c)" or "truncate(4, c)"';
      return [{ path, message: `"${text}" is not a partition term. Use ${forms}; the last two need their quotes.` }];
    }
    const family = `${isTimeTransform(term.transform) ? 'time' : term.transform.kind} ${term.column}`;
    const earlier = seen.get(family);
    if (earlier)
      return [{ path, message: `"${text}" partitions by what "${earlier}" already does. Keep one of them.` }];
    seen.set(family, text);
    const isHashed = columns.some(({ name, protect }) => name === term.column && protect === 'hash');
    const kinds = isHashed ? undefined : SOURCE_KINDS[term.transform.kind];
    return checkReference(columns, term.column, { path, use: `The partition term "${text}"`, kinds });
  });
}

function checkDeletes({ dataset, write, publish = [] }: ContractFile): Finding[] {
  const message = write?.deletes === 'merge_on_read' && deletesRefusal('merge_on_read', { dataset, publish });
  return message ? [{ path: ['write', 'deletes'], message }] : [];
}

function checkUpsert({ columns, write = {} }: ContractFile): Finding[] {
  const { key = [], order_by: orderBy, delete_when: deleteWhen } = write;
  const findings = key.flatMap((name, index) => {
    const path = ['write', 'key', index];
    if (key.indexOf(name) < index) return [{ path, message: `write.key names "${name}" twice. Remove one.` }];
    if (columns.some((column) => column.name === name && column.may_be_absent)) {
      return [{ path, message: `"${name}" is a key, so no file may lack it. Remove its may_be_absent.` }];
    }
    return checkReference(columns, name, { path, use: 'write.key', kinds: KEY_KINDS });
  });
  if (columns.some((column) => column.name === orderBy && column.may_be_absent)) {
    const message = `"${orderBy}" orders the rows, so no file may lack it. Remove its may_be_absent.`;
    findings.push({ path: ['write', 'order_by'], message });
  }
  const references = { order_by: orderBy, delete_when: deleteWhen?.column };
  for (const [setting, name] of Object.entries(references)) {
    const use = { path: ['write', setting], use: `write.${setting}`, kinds: SOURCE_KINDS.identity };
    if (name !== undefined) findings.push(...checkReference(columns, name, use));
  }
  return findings;
}
