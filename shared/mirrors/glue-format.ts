// What each engine looks for in a Glue entry.
import { formatColumnType, type ColumnType } from '../core/column-type.js';
import type { GlueEntry, TableFormat } from '../core/ports/glue.js';
import { tableFields } from '../iceberg/metadata.js';
import type { TableVersion } from '../iceberg/version.js';
import { hudiBasePath } from './hudi/format.js';

const HIVE_TYPES: Partial<Record<ColumnType['kind'], string>> = {
  long: 'bigint',
  json: 'string',
  timestamptz: 'timestamp',
};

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
  const columns = tableFields(metadata).map(({ name, type }) => ({
    name: name.toLowerCase(),
    type: HIVE_TYPES[type.kind] ?? formatColumnType(type),
  }));
  if (format === 'iceberg') {
    return { location: metadata.location, columns, parameters: { table_type: 'ICEBERG', metadata_location: location } };
  }
  const path = format === 'delta' ? metadata.location : hudiBasePath(metadata.location);
  return {
    location: path,
    columns,
    parameters: {
      EXTERNAL: 'TRUE',
      'spark.sql.sources.provider': format,
      ...(format === 'delta' && { table_type: 'DELTA' }),
    },
    storage: { ...(format === 'delta' ? DELTA_STORAGE : HUDI_STORAGE), serdeParameters: { path } },
  };
}
