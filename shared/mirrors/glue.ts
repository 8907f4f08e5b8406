import { formatColumnType, type ColumnType } from '../core/column-type.js';
import { digest } from '../core/digest.js';
import { InfraError } from '../core/errors.js';
import {
  TABLE_FORMATS,
  type GlueCatalog,
  type GlueEntry,
  type GlueName,
  type StoredGlueEntry,
  type TableFormat,
} from '../core/ports/glue.js';
import { tableFields } from '../iceberg/metadata.js';
import type { TableVersion } from '../iceberg/version.js';
import { enabledMirrors, ForeignHeadError, readVersion, type Mirror, type Run } from './common/mirror.js';
import { chooseName, nameToTakeOver } from './common/names.js';
import { readRecord } from './common/records.js';
import { hudiBasePath } from './hudi/format.js';

/** Marks an entry as Lakegate's. It is a digest of the rest, so that an entry that is current is not written again. */
const MARK = 'lakegate.entry.v1';
const ABSENT = '';

export const glueMirror: Mirror = {
  isAvailable: (ctx) => ctx.glue !== undefined,

  needsMending: (head, { name }) => head.name === undefined && name.includes('-'),

  async check(run, head) {
    const table = head ? (head.name ?? run.table) : await chooseName(run.ctx, run.table, 'glue');
    assertShows(table, await catalogOf(run).get({ format: 'iceberg', table }), [head?.location ?? ABSENT]);
    const released = head && (await releasedEntries(run, table)).find(({ name }) => name.format === 'iceberg');
    if (released) assertShows(run.table, released.stored, [head.location]);
  },

  nextPlace: async ({ ctx, table }, head) => ({
    position: head ? head.position + 1 : 0,
    name: head?.name ?? (await chooseName(ctx, table, 'glue')),
  }),

  async advanceTo(run, head, step) {
    const table = step.name ?? run.table;
    const version = await readVersion(run.ctx, step);
    const formats = (await enabledMirrors(run.ctx, version.metadata)).filter(
      (name) => name === 'delta' || name === 'hudi',
    );
    // The pointer is read last and written last, so while it is not at the step, no entry that was read is beyond it.
    const released = await releasedEntries(run, table);
    const others = await Promise.all(formats.map((format) => readEntry(run, { format, table })));
    const pointer = await readEntry(run, { format: 'iceberg', table });
    const isRestart = step.over !== undefined;
    const isThere = shownBy(pointer.stored) === step.location;
    // A restart that found the pointer in place is for the other entries.
    if (isThere && step.over !== step.location) return;
    const wasThere = head && (head.name ?? run.table) === table;
    if (!isThere) assertShows(table, pointer.stored, [step.over ?? (wasThere ? head.location : ABSENT)]);
    for (const { name, stored } of isRestart ? [] : [...released, ...others]) {
      if (name.format === 'iceberg') assertShows(name.table, stored, [head?.location, step.location]);
      else if (stored && !isOurs(stored))
        throw new ForeignHeadError(
          `Glue already has a ${name.format} entry named ${table}, which Lakegate did not make.`,
        );
    }
    const wanted = released.filter(({ name }) => name.format === 'iceberg' || formats.includes(name.format));
    for (const entry of [...wanted, ...others, ...(isThere ? [] : [pointer])]) await writeEntry(run, entry, version);
  },

  async takeOver(run) {
    const table = await nameToTakeOver(run.ctx, run.table, 'glue');
    return { position: 0, name: table, over: shownBy(await catalogOf(run).get({ format: 'iceberg', table })) };
  },

  async remove(run) {
    for (const format of TABLE_FORMATS) await removeGlueEntry(run, format);
  },
};

/** Leaves an entry that someone else made, or that is another dataset's. */
export async function removeGlueEntry({ ctx, table: dataset }: Run, format: TableFormat): Promise<void> {
  const { glue } = ctx;
  const { head, pending } = await readRecord(ctx, dataset, 'glue');
  const step = pending ?? head;
  for (const table of new Set(step ? [step.name ?? dataset, dataset] : [])) {
    const name = { format, table };
    if (glue && isOurs(await glue.get(name))) await glue.delete(name);
  }
}

function catalogOf({ ctx }: Run): GlueCatalog {
  if (!ctx.glue) throw new Error('The Glue mirror was run on a stack without Glue');
  return ctx.glue;
}

interface Entry {
  name: GlueName;
  stored: StoredGlueEntry | undefined;
}

async function readEntry(run: Run, name: GlueName): Promise<Entry> {
  return { name, stored: await catalogOf(run).get(name) };
}

/** Release 1 kept a dataset's hyphens. Someone may be reading those entries, so they stay current until they are deleted. */
async function releasedEntries(run: Run, name: string): Promise<Entry[]> {
  if (name === run.table) return [];
  const entries = await Promise.all(TABLE_FORMATS.map((format) => readEntry(run, { format, table: run.table })));
  return entries.filter(({ stored }) => isOurs(stored));
}

async function writeEntry(run: Run, { name, stored }: Entry, version: TableVersion): Promise<void> {
  const entry = glueEntryOf(name.format, version);
  const mark = digest(JSON.stringify(entry));
  // An engine that commits to an Iceberg entry leaves the mark as it was.
  const isSame = name.format !== 'iceberg' || shownBy(stored) === version.location;
  if (isSame && stored?.parameters[MARK] === mark) return;
  await run.heartbeat();
  const marked = { ...entry, parameters: { ...entry.parameters, [MARK]: mark } };
  if ((await catalogOf(run).put(name, marked, stored?.versionId)) === 'written') return;
  if ((await catalogOf(run).get(name))?.parameters[MARK] === mark) return;
  throw new InfraError(
    'contention',
    `The ${name.format} entry ${name.table} in Glue changed while it was being written.`,
  );
}

function isOurs(entry: StoredGlueEntry | undefined): boolean {
  return entry?.parameters[MARK] !== undefined;
}

function shownBy(entry: StoredGlueEntry | undefined): string {
  return entry ? (entry.parameters.metadata_location ?? 'no Iceberg table') : ABSENT;
}

function assertShows(table: string, entry: StoredGlueEntry | undefined, expected: (string | undefined)[]): void {
  if (expected.includes(shownBy(entry))) return;
  const fate = entry ? `points to ${shownBy(entry)}, which Lakegate did not put there` : 'has been deleted';
  throw new ForeignHeadError(`The Glue entry of ${table} ${fate}.`);
}

const HIVE_TYPES: Partial<Record<ColumnType['kind'], string>> = {
  long: 'bigint',
  json: 'string',
  timestamptz: 'timestamp',
};

function hiveTypeOf(type: ColumnType): string {
  switch (type.kind) {
    case 'struct':
      return `struct<${type.fields.map((field) => `${field.name.toLowerCase()}:${hiveTypeOf(field.type)}`).join()}>`;
    case 'list':
      return `array<${hiveTypeOf(type.element)}>`;
    case 'map':
      return `map<${hiveTypeOf(type.key)},${hiveTypeOf(type.value)}>`;
    default:
      return HIVE_TYPES[type.kind] ?? formatColumnType(type);
  }
}

const HIVE = 'org.apache.hadoop.hive';

/** As in Spark's own Delta entries: an engine that knows no Delta must fail, not read every Parquet file in the folder. */
const DELTA_STORAGE = {
  inputFormat: 'org.apache.hadoop.mapred.SequenceFileInputFormat',
  outputFormat: `${HIVE}.ql.io.HiveSequenceFileOutputFormat`,
  serde: `${HIVE}.serde2.lazy.LazySimpleSerDe`,
};

const HUDI_STORAGE = {
  inputFormat: 'org.apache.hudi.hadoop.HoodieParquetInputFormat',
  outputFormat: `${HIVE}.ql.io.parquet.MapredParquetOutputFormat`,
  serde: `${HIVE}.ql.io.parquet.serde.ParquetHiveSerDe`,
};

export function glueEntryOf(format: TableFormat, { metadata, location }: TableVersion): GlueEntry {
  const columns = tableFields(metadata).map(({ name, type, description }) => ({
    name: name.toLowerCase(),
    comment: description,
    type: hiveTypeOf(type),
  }));
  const { comment } = metadata.properties;
  if (format === 'iceberg') {
    return {
      location: metadata.location,
      comment,
      columns,
      parameters: { table_type: 'ICEBERG', metadata_location: location },
    };
  }
  const path = format === 'delta' ? metadata.location : hudiBasePath(metadata.location);
  return {
    location: path,
    comment,
    columns,
    parameters: {
      EXTERNAL: 'TRUE',
      'spark.sql.sources.provider': format,
      ...(format === 'delta' && { table_type: 'DELTA' }),
    },
    storage: { ...(format === 'delta' ? DELTA_STORAGE : HUDI_STORAGE), serdeParameters: { path } },
  };
}
