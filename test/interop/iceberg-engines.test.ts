// Spark, DuckDB and ClickHouse read the tables through the REST catalog. Spark is slow, so it is started once.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { parseColumnType, type ColumnType } from '../../shared/core/column-type.js';
import { summaryCount } from '../../shared/iceberg/snapshot.js';
import type { Context } from '../../shared/ledger/context.js';
import { readInbox } from '../../shared/ledger/inbox.js';
import { readLakeObject } from '../../shared/ledger/lake-objects.js';
import { Lease } from '../../shared/ledger/lease.js';
import { applyContract } from '../../shared/operations/contracts/apply.js';
import { SPARK_METADATA_COLUMNS } from '../../shared/operations/contracts/warnings.js';
import { loadTable } from '../../shared/table/catalog.js';
import { scanTable } from '../../shared/table/read/scan.js';
import { deliver, range } from '../e2e/harness.js';
import { startTestStack, type TestStack } from '../support/stack.js';
import { describeHistory, type History, type Step } from './history/describe-history.js';
import { EVOLUTION } from './history/evolution-history.js';
import { everyFilter, someFilters } from './history/filters.js';
import { NESTED, NESTED_GROWN, NESTED_ROWS, withGift, withZip } from './history/nested-rows.js';
import { expectRows, type Query, type Reader } from './history/readers.js';
import { EVERY_TYPE, rowsOf, type Columns, type Row } from './history/rows.js';
import { COMPACTION, create, load, rollBack, tag } from './history/steps.js';
import { DrivenTable } from './history/table.js';
import { APPEND, UPSERT } from './history/write-histories.js';
import { startIcebergClickHouse, startIcebergDuckDb, startIcebergSpark } from './peers/iceberg-readers.js';

let stack: TestStack;
let ctx: Context;
let spark: Awaited<ReturnType<typeof startIcebergSpark>>;
let duckDb: Awaited<ReturnType<typeof startIcebergDuckDb>>;
let clickHouse: Awaited<ReturnType<typeof startIcebergClickHouse>>;
let readers: Reader[];

beforeAll(async () => {
  stack = await startTestStack({ schedules: false });
  ctx = stack.context;
  const snapshotOf = async (table: string, { snapshot, tag }: Query) =>
    tag ? (await loadTable(ctx, table)).metadata.refs[tag]['snapshot-id'] : snapshot;
  spark = await startIcebergSpark(stack.info);
  duckDb = await startIcebergDuckDb(stack.info, snapshotOf);
  clickHouse = await startIcebergClickHouse(stack.info, snapshotOf);
  await duckDb.connect();
  await clickHouse.connect();
  readers = [spark.reader, duckDb.reader, clickHouse.reader];
});

afterAll(async () => {
  for (const engine of [spark, duckDb, clickHouse]) await engine?.stop();
  await stack?.dispose();
});

const byId = (rows: Row[]) => rows.toSorted((a, b) => a.id - b.id);
const equalities = (rows: Row[]) => everyFilter(rows, EVERY_TYPE).filter(({ operator }) => operator === '=');

describe('column types', () => {
  const rows = rowsOf(range(0, 7));
  let table: DrivenTable;

  // Files of one, two and four rows, so that bounds decide which are read.
  beforeAll(async () => {
    table = new DrivenTable(ctx, 'types');
    await table.apply(EVERY_TYPE);
    await table.load('2026-10-01', rows.slice(0, 1));
    await table.load('2026-10-02', rows.slice(1, 3));
    await table.load('2026-10-03', rows.slice(3));
  });

  it('are found by DuckDB and ClickHouse at every value', () =>
    expectRows(table, [duckDb.reader, clickHouse.reader], rows, { filters: equalities(rows) }));

  it('are found by Spark under a filter on each, and in the year 1', () => {
    const early = equalities(rows).filter(({ values }) => String(values[0]).startsWith('0001-'));
    return expectRows(table, [spark.reader], rows, { filters: [...someFilters(rows, EVERY_TYPE, 0), ...early] });
  });

  it.each(['EXCEPTION', 'LEGACY'])("keep their dates in Spark's own Parquet reader, set to %s", async (mode) => {
    const path = join(stack.dir, 'data.parquet');
    writeFileSync(path, await readLakeObject(ctx, (await scanTable(ctx, 'types')).files[2].location));
    expect(byId(await spark.load('parquet', path, { datetimeRebaseMode: mode }))).toEqual(rows.slice(3));
  });

  it('are read with no catalog, once the version hint has followed', async () => {
    const read = () => duckDb.rows(`SELECT * FROM iceberg_scan('s3://${stack.info.buckets.lake}/types')`);
    await vi.waitFor(async () => expect(byId(await read())).toEqual(rows), { timeout: 60_000, interval: 200 });
    const folder = `icebergS3(${clickHouse.lakeFolder('types')}, SETTINGS iceberg_use_version_hint = 1)`;
    expect(byId(await clickHouse.rows(`SELECT id, big FROM ${folder}`))).toEqual(
      rows.map(({ id, big }) => ({ id, big })),
    );
  });
});

it('Spark skips a row group by its dictionary, and only for a value that it lacks', async () => {
  const table = new DrivenTable(ctx, 'repeating');
  const rows = rowsOf(range(0, 420));
  await table.apply(EVERY_TYPE);
  await table.load('2026-10-01', rows);
  const scannedFor = (text: string) => spark.scanned(`SELECT id FROM lakegate.lake.repeating WHERE text = '${text}'`);
  expect([await scannedFor('März'), await scannedFor('Mai')]).toEqual([rows.length, 0]);
  await expectRows(table, [spark.reader], rows, { filters: equalities(rowsOf([0])) });
});

it.each(['TIMESTAMP_MICROS', 'INT96'])(
  "a file in Spark's legacy calendar loads as Spark shows it: %s",
  async (type) => {
    const name = `legacy_${type.toLowerCase()}`;
    const times = [
      '0001-01-02 00:00:00',
      '1000-03-01 02:00:00',
      '1582-10-04 12:00:00',
      '1850-06-01 00:00:00',
      '1950-06-01 00:00:00',
    ];
    const values = times.map(
      (time, id) => `(${id}, DATE'${time.slice(0, 10)}', TIMESTAMP'${time}Z', TIMESTAMP_NTZ'${time}')`,
    );
    await spark.execute(`SET spark.sql.parquet.outputTimestampType = ${type}`);
    for (const kind of ['datetime', 'int96'])
      await spark.execute(`SET spark.sql.parquet.${kind}RebaseModeInWrite = LEGACY`);
    await spark.execute("SET TIME ZONE 'America/New_York'");
    const file = await spark
      .parquetOf(`SELECT * FROM VALUES ${values} AS t(id, on_day, utc_at, local_at)`)
      .finally(() => spark.execute("SET TIME ZONE 'UTC'"));
    const table = new DrivenTable(ctx, name);
    await table.apply(
      { id: 'int', on_day: 'date', utc_at: 'timestamptz', local_at: 'timestamp' },
      { format: { timezone: 'UTC' } },
    );
    expect(await deliver(ctx, `${name}/2026-10-01.parquet`, file)).toMatchObject({ state: 'loaded' });
    const printed = times.map((time) => `${time.replace(' ', 'T')}.000000`);
    const rows = printed.map((time, id) => ({ id, on_day: time.slice(0, 10), utc_at: `${time}Z`, local_at: time }));
    await expectRows(table, [], rows);
  },
);

it('the names that apply warns of are those that Spark refuses', async () => {
  const names = [...SPARK_METADATA_COLUMNS, '_change_type', '_metadata', '_source'];
  const columns = names.map((name) => ({ name, type: 'string' }));
  const text = JSON.stringify({ dataset: 'reserved', columns });
  const { warnings } = await applyContract(ctx, { name: 'reserved.yaml', text });
  await deliver(ctx, 'reserved/a.csv', `${names}\n${names}\n`);
  const failure = await spark.rows('SELECT * FROM lakegate.lake.reserved').catch((error) => error.message);
  const refused = /reserved for Iceberg metadata columns: \[(.*?)\]/.exec(failure)[1].split(', ');
  expect(warnings.map((warning) => /_\w+/.exec(warning)[0]).sort()).toEqual(refused.sort());
});

/** The step must leave this many rows to delete files. */
const masking = (deleted: number, step: Step): Step => ({
  ...step,
  async run(table) {
    await step.run(table);
    expect(summaryCount((await table.metadata()).snapshots.at(-1), 'total-position-deletes')).toBe(deleted);
  },
});

const MERGE_ON_READ: History = {
  table: 'masked',
  steps: [
    create({ write: { mode: 'upsert', key: ['id'], partition_by: ['bucket(2, id)'], deletes: 'merge_on_read' } }),
    load('first keys', '2026-10-01', rowsOf(range(0, 28))),
    masking(3, load('updates', '2026-10-02', rowsOf([0, 5, 27], 1), [0, 5, 27])),
    tag('three'),
    masking(5, load('more updates of the same files', '2026-10-03', rowsOf([8, 21], 2), [8, 21])),
    masking(0, COMPACTION),
    masking(
      3,
      rollBack(
        'three',
        rowsOf(range(0, 28)).map((row) => ([0, 5, 27].includes(row.id) ? rowsOf([row.id], 1)[0] : row)),
      ),
    ),
  ],
};

for (const history of [APPEND, UPSERT, EVOLUTION, MERGE_ON_READ]) {
  describeHistory(history, () => ({ ctx, readers, filtered: 1 }));
}

it('nested columns are read before and after they gain fields', async () => {
  const table = new DrivenTable(ctx, 'nested');
  const nesting = (columns: Columns): Reader[] => {
    const type = parseColumnType(`struct<${Object.entries(columns).map((column) => column.join(': '))}>`);
    return [spark.reader, duckDb.reader, { ...clickHouse.reader, sees: (row) => asInClickHouse(row, type) }];
  };
  await table.apply(NESTED);
  await table.load('2026-10-01', NESTED_ROWS);
  const snapshot = await table.snapshotId();
  const later = NESTED_ROWS.map((row) => withGift(withZip({ ...row, id: row.id + 10 }, '50667'), true));
  await table.apply(NESTED_GROWN);
  await table.load('2026-10-02', later);
  await expectRows(table, nesting(NESTED_GROWN), [
    ...NESTED_ROWS.map((row) => withGift(withZip(row, null), null)),
    ...later,
  ]);
  await expectRows(table, nesting(NESTED), NESTED_ROWS, { snapshot });
  for (const engine of [spark, duckDb]) {
    const found = await engine.rows("SELECT id FROM lakegate.lake.nested WHERE address.city = 'Bonn' ORDER BY id");
    expect(found).toEqual([{ id: 3 }, { id: 13 }]);
  }
});

/** ClickHouse has no null struct, list or map: it shows one as empty, or with every field null. */
function asInClickHouse(value, type: ColumnType) {
  if (type.kind === 'list') return (value ?? []).map((item) => asInClickHouse(item, type.element));
  if (type.kind !== 'map' && type.kind !== 'struct') return value;
  const entries =
    type.kind === 'map'
      ? Object.entries(value ?? {}).map(([key, item]) => [key, asInClickHouse(item, type.value)])
      : type.fields.map(({ name, type }) => [name, asInClickHouse(value?.[name] ?? null, type)]);
  return Object.fromEntries(entries);
}

it('Spark reads incrementally, and as a stream, across a correction and 150 commits', async () => {
  const table = new DrivenTable(ctx, 'followed');
  const source = 'lakegate.lake.followed';
  const loadDay = (day: number, id = day) =>
    table.load(new Date(Date.UTC(2026, 0, 1 + day)).toISOString().slice(0, 10), [{ id }]);
  const streamed = () => spark.stream('iceberg', source, 'followed', { 'streaming-skip-overwrite-snapshots': 'true' });
  const kept = [{ id: -3 }, { id: -2 }];
  await table.apply({ id: 'int' }, { write: { deletes: 'merge_on_read' } });
  for (const day of [-3, -2, 0]) await loadDay(day);
  await table.compact();
  const start = await table.snapshotId();
  expect(byId(await streamed())).toEqual([...kept, { id: 0 }]);

  // While the lease is held nothing commits, so a correction and a new file share the next commit.
  const lease = await vi.waitUntil(() => Lease.take(ctx, table.name), { timeout: 60_000 });
  const loading = Promise.all([loadDay(0, -1), loadDay(1)]);
  await vi.waitUntil(async () => (await readInbox(ctx, table.name)).length === 2, { timeout: 25_000 });
  await lease.release();
  await loading;
  const first = (await table.metadata()).snapshots.at(-2);
  expect(first.summary).toMatchObject({ 'lakegate.intermediate': 'true', 'added-position-deletes': '1' });
  await expectRows(table, readers, [...kept, { id: -1 }, { id: 1 }]);
  await expectRows(table, readers, [...kept, { id: -1 }], { snapshot: first['snapshot-id'] });

  for (const day of range(2, 150)) {
    await loadDay(day);
    if (day === 75) await table.compact();
  }
  const appended = range(1, 151).map((id) => ({ id }));
  expect(byId(await spark.load('iceberg', source, { 'start-snapshot-id': String(start) }))).toEqual(appended);
  expect(byId(await streamed())).toEqual(appended);
  await expectRows(table, readers, [...kept, { id: -1 }, ...appended]);
});
