import { formatColumnType, type ColumnType } from '../core/column-type.js';
import { digest } from '../core/digest.js';
import { InfraError } from '../core/errors.js';
import type { GlueCatalog, StoredGlueEntry, TableFormat, GlueEntry } from '../core/ports/glue.js';
import { tableFields } from '../iceberg/metadata.js';
import type { TableVersion } from '../iceberg/version.js';
import { enabledMirrors, ForeignHeadError, readVersion, type Mirror, type Run } from './common/mirror.js';
import type { Step } from './common/records.js';
import { hudiBasePath } from './hudi/format.js';

/** Marks an entry as Lakegate's. It is a digest of the rest, so that an entry that is current is not written again. */
const MARK = 'lakegate.entry.v1';
const ABSENT = '';

export const glueMirror: Mirror = {
  async check(run, head) {
    assertShows(run, await readEntry(run, 'iceberg'), head?.location ?? ABSENT);
  },

  async advanceTo(run, head, step) {
    const version = await readVersion(run.ctx, step);
    const formats = (await enabledMirrors(run.ctx, version.metadata)).filter(
      (name) => name === 'delta' || name === 'hudi',
    );
    // The pointer is read last and written last, so while it is not at the step, no entry that was read is beyond it.
    const others = await Promise.all(formats.map((format) => readEntry(run, format)));
    const pointer = await readEntry(run, 'iceberg');
    if (shownBy(pointer) === step.location) return;
    assertShows(run, pointer, step.over ?? head?.location ?? ABSENT);
    for (const [index, format] of formats.entries()) {
      assertOurs(run, format, others[index], step);
      await writeEntry(run, format, version, others[index]);
    }
    await writeEntry(run, 'iceberg', version, pointer);
  },

  takeOver: async (run) => ({ position: 0, over: shownBy(await readEntry(run, 'iceberg')) }),

  async remove(run) {
    for (const format of ['delta', 'hudi', 'iceberg'] as const) await removeGlueEntry(run, format);
  },
};

/** Leaves an entry that someone else made. */
export async function removeGlueEntry(run: Run, format: TableFormat): Promise<void> {
  const { glue } = run.ctx;
  const name = { format, table: run.table };
  if (glue && (await glue.get(name))?.parameters[MARK] !== undefined) await glue.delete(name);
}

function catalogOf({ ctx }: Run): GlueCatalog {
  if (!ctx.glue) throw new Error('The Glue mirror was run on a stack without Glue');
  return ctx.glue;
}

function readEntry(run: Run, format: TableFormat): Promise<StoredGlueEntry | undefined> {
  return catalogOf(run).get({ format, table: run.table });
}

async function writeEntry(
  run: Run,
  format: TableFormat,
  version: TableVersion,
  stored: StoredGlueEntry | undefined,
): Promise<void> {
  const entry = glueEntryOf(format, version);
  const mark = digest(JSON.stringify(entry));
  if (format !== 'iceberg' && stored?.parameters[MARK] === mark) return;
  await run.heartbeat();
  const marked = { ...entry, parameters: { ...entry.parameters, [MARK]: mark } };
  if ((await catalogOf(run).put({ format, table: run.table }, marked, stored?.versionId)) === 'written') return;
  if ((await readEntry(run, format))?.parameters[MARK] === mark) return;
  throw new InfraError('contention', `The ${format} entry of ${run.table} in Glue changed while it was being written.`);
}

function shownBy(entry: StoredGlueEntry | undefined): string {
  return entry ? (entry.parameters.metadata_location ?? 'no Iceberg table') : ABSENT;
}

function assertShows({ table }: Run, entry: StoredGlueEntry | undefined, expected: string): void {
  if (shownBy(entry) === expected) return;
  const fate = entry ? `points to ${shownBy(entry)}, which Lakegate did not put there` : 'has been deleted';
  throw new ForeignHeadError(`The Glue entry of ${table} ${fate}.`);
}

function assertOurs({ table }: Run, format: TableFormat, entry: StoredGlueEntry | undefined, step: Step): void {
  if (!entry || entry.parameters[MARK] !== undefined || step.over !== undefined) return;
  throw new ForeignHeadError(`Glue already has a ${format} entry named ${table}, which Lakegate did not make.`);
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
