// The embedded stack, with moto as its Glue and its S3 Tables, read by every engine through every mirror.
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { formatColumnType } from '../../shared/core/column-type.js';
import { tableFields } from '../../shared/iceberg/metadata.js';
import { NO_DEADLINE, type Context } from '../../shared/ledger/context.js';
import { listLakeObjects } from '../../shared/ledger/lake-objects.js';
import { requestMirrors } from '../../shared/ledger/messages.js';
import { restartMirror } from '../../shared/mirrors/operate.js';
import { mirrorStatuses } from '../../shared/mirrors/status.js';
import { syncMirrors } from '../../shared/mirrors/sync.js';
import { eraseRows } from '../../shared/operations/erasure/erase.js';
import { verify } from '../../shared/operations/verify/verify.js';
import { loadTable } from '../../shared/table/catalog.js';
import { range } from '../e2e/harness.js';
import { OPERATOR } from '../support/memory/lake.js';
import { asReleasedDelta, asReleasedHudi, asReleasedRecord } from '../support/released-mirrors.js';
import { startTestStack, type TestStack } from '../support/stack.js';
import { describeHistory } from './history/describe-history.js';
import { everyFilter, someFilters } from './history/filters.js';
import { NESTED, NESTED_GROWN, NESTED_ROWS, withGift, withZip } from './history/nested-rows.js';
import { expectRows, type Query, type Reader } from './history/readers.js';
import { EVERY_TYPE, rowsOf, withValues, type Row } from './history/rows.js';
import { DrivenTable } from './history/table.js';
import { APPEND, UPSERT } from './history/write-histories.js';
import { startDeltaKernel } from './peers/delta-kernel.js';
import { startDelta } from './peers/delta.js';
import { startGlue } from './peers/glue.js';
import { startHudi } from './peers/hudi.js';
import { startPyiceberg } from './peers/pyiceberg.js';
import { sqlReader, startClickHouse, startDuckDb } from './peers/sql-engines.js';
import { createTableBucket } from './peers/table-bucket.js';
import { trinoReaders } from './peers/trino-readers.js';
import { startTrino } from './peers/trino.js';

const PUBLISH = { publish: ['glue', 'delta', 'hudi', 's3tables'] };

const stops: (() => Promise<void>)[] = [];
/** The first Delta version that showed each snapshot. */
const deltaVersions = new Map<number, number>();
let stack: TestStack;
let ctx: Context;
let delta: Awaited<ReturnType<typeof startDelta>>;
let kernel: Awaited<ReturnType<typeof startDeltaKernel>>;
let trino: ReturnType<typeof trinoReaders>;
let throughGlue: Reader;
let throughHint: Reader;
let throughTableBucket: Reader;
/** DuckDB and ClickHouse. */
let sqlDeltaReaders: Reader[];
/** Hudi's own, and ClickHouse. */
let hudiReaders: Reader[];
let daft: Reader;

const isOld = (_table, { snapshot, tag }: Query) => (snapshot ?? tag) !== undefined;

/** Neither ClickHouse nor the Hudi mirror's schema has a time without a zone. */
const seesLocalAsUtc = (row: Row) => (row.local_at ? { ...row, local_at: `${row.local_at}Z` } : row);

/** For a reader that takes long over a query: only the filters with these operators. */
function only(operators: string[], reader: Reader): Reader {
  const isLeftOut = ({ filter }: Query) => filter !== undefined && !operators.includes(filter.operator);
  return { ...reader, cannot: (table, query) => isLeftOut(query) || reader.cannot?.(table, query) };
}

const CLICKHOUSE_TYPES = {
  string: 'String',
  json: 'String',
  long: 'Int64',
  date: 'Date32',
  timestamp: 'DateTime64(6)',
  timestamptz: 'DateTime64(6)',
};

/** Left to itself, ClickHouse takes a Hudi table's columns from any one file. */
async function structureOf(table: string) {
  const types = tableFields((await loadTable(ctx, table)).metadata).map(({ name, type }) => [
    name,
    formatColumnType(type),
  ]);
  return types.map(([name, type]) => `${name} Nullable(${CLICKHOUSE_TYPES[type] ?? type})`).join();
}

async function started<T extends { stop(): Promise<void> }>(starting: Promise<T>) {
  const peer = await starting;
  stops.push(peer.stop);
  return peer;
}

beforeAll(async () => {
  const glue = await startGlue();
  stops.push(glue.dispose);
  const bucket = await createTableBucket(glue.moto);
  const wrapContext = (own: Context) => bucket.addTo(glue.addTo(own));
  stack = await startTestStack({ wrapContext, schedules: false });
  stops.push(stack.dispose);
  const { context, info } = stack;
  ctx = wrapContext(context);
  const pyiceberg = await started(startPyiceberg(info));
  throughGlue = await pyiceberg.connect({ type: 'glue', 'glue.endpoint': glue.endpoint, 'glue.region': info.region });
  throughHint = await pyiceberg.connect({ type: 'hint', root: `s3://${info.buckets.lake}` });
  // Its snapshots have ids of their own.
  throughTableBucket = { ...(await pyiceberg.connect(bucket.catalog)), cannot: isOld };
  delta = await started(startDelta(info, deltaVersionOf));
  kernel = await started(startDeltaKernel(ctx, deltaVersionOf));
  const hudi = await started(startHudi(info));
  const duckDb = await started(startDuckDb(info, ['delta']));
  const clickHouse = await started(startClickHouse(info));
  const deltaScan = async (table: string, query: Query) => {
    const version = await deltaVersionOf(table, query);
    return `delta_scan('s3://${info.buckets.lake}/${table}'${version === undefined ? '' : `, version => ${version}`})`;
  };
  const deltaLake = (table: string) => `deltaLake(${clickHouse.lakeFolder(table)})`;
  const hudiTable = async (table: string) =>
    `hudi(${clickHouse.lakeFolder(`_hudi/${table}`)}, 'Parquet', '${await structureOf(table)}')`;
  sqlDeltaReaders = [
    sqlReader('DuckDB (Delta)', duckDb, deltaScan),
    { ...sqlReader('ClickHouse (Delta)', clickHouse, deltaLake), cannot: isOld, sees: seesLocalAsUtc },
  ];
  hudiReaders = [
    { ...hudi.own, sees: seesLocalAsUtc },
    { ...sqlReader('ClickHouse (Hudi)', clickHouse, hudiTable), cannot: hudi.own.cannot, sees: seesLocalAsUtc },
  ];
  daft = hudi.daft;
  trino = trinoReaders((await started(startTrino(info, glue.endpoint))).query);
});

afterAll(async () => {
  for (const stop of stops.toReversed()) await stop();
});

async function deltaVersionOf(table: string, { snapshot, tag }: Query) {
  const id = tag ? (await loadTable(ctx, table)).metadata.refs[tag]['snapshot-id'] : snapshot;
  if (id !== undefined) expect([...deltaVersions.keys()]).toContain(id);
  return deltaVersions.get(id);
}

/** Waits for the mirror function, which each change has set going. */
async function mirrored({ name }: DrivenTable, deltaState = 'current') {
  const status = await vi.waitFor(
    async () => {
      const statuses = await mirrorStatuses(ctx, name);
      for (const { mirror, state } of statuses) expect(state, mirror).toBe(mirror === 'delta' ? deltaState : 'current');
      return statuses.find(({ mirror }) => mirror === 'delta');
    },
    { timeout: 60_000, interval: 50 },
  );
  const head = status?.head;
  if (head?.snapshotId && !deltaVersions.has(head.snapshotId)) deltaVersions.set(head.snapshotId, Number(head.version));
}

/** Along a history, an engine reads each version whole, and takes the columns' filters in turns: a fifth at each version. */
function inTurns(reader: Reader, position: number): Reader {
  let [versions, filters] = [position, 0];
  return {
    ...reader,
    cannot(table, query) {
      if (reader.cannot?.(table, query)) return true;
      filters = query.filter ? filters + 1 : versions++;
      return query.filter !== undefined && filters % 5 !== 0;
    },
  };
}

const wholeAndCurrent = (reader: Reader) => only([], { ...reader, cannot: isOld });

/** One file for each group of rows. */
async function tableOf(name: string, columns, files) {
  const table = new DrivenTable(ctx, name, PUBLISH);
  await table.apply(columns);
  for (const [index, rows] of files.entries()) {
    await table.load(`2026-10-${10 + index}`, rows);
    await mirrored(table);
  }
  return table;
}

describe('column types', () => {
  // The longest decimals would round beyond their types, and leave nearly every file without bounds to test.
  const lessen = (value) => value && value.replace(/^(-?)9/, '$18');
  const rows = rowsOf(range(0, 7)).map((row) => ({ ...row, amount: lessen(row.amount), wide: lessen(row.wide) }));
  let table: DrivenTable;

  // A value that Delta cannot bound takes all its file's bounds away, so most rows get a file of their own.
  beforeAll(
    async () =>
      void (table = await tableOf(
        'types',
        EVERY_TYPE,
        [[0], [1], [2], [3, 4], [5, 6]].map((ids) => ids.map((id) => rows[id])),
      )),
  );

  it.each(Object.entries(EVERY_TYPE).slice(1))('%s: %s', async (column, type) => {
    const filters = everyFilter(rows, { [column]: type }).filter(
      ({ operator }) => !['!=', '<=', '>'].includes(operator),
    );
    // A wrong bound shows at the very value that it should have been.
    const onBounds = [throughGlue, trino.rest, trino.delta, trino.hudi].map((reader) => only(['=', 'IS NULL'], reader));
    await expectRows(table, [...delta.readers, kernel.reader, ...onBounds], rows, { filters });
  });

  it('gives bounds that let deltalake skip files', async () => {
    const filter = { column: 'id', type: 'int', operator: '=', values: [0] };
    // The two files with a time in the last millisecond of 9999 have no bounds.
    expect(await delta.countFiles('types', filter)).toBe(3);
  });

  it('are read by DuckDB, ClickHouse, the Hudi readers and from S3 Tables', async () => {
    const filters = someFilters(rows, EVERY_TYPE, 0);
    await expectRows(table, [...sqlDeltaReaders, ...hudiReaders, throughTableBucket], rows, { filters });
  });

  it('are found by Trino through Glue', () => expectRows(table, [trino.glue], rows));
});

it('no Delta reader loses a row to the bounds of a decimal that a double cannot hold', async () => {
  const columns = { id: 'int', exact: 'decimal(38,10)' };
  const values = [
    '14.2000000000',
    '1844674407.3709551617',
    '-9007199254740993.0000000001',
    '200000000000000000000000.0000000000',
    `${'9'.repeat(28)}.${'9'.repeat(10)}`,
  ];
  const rows = values.map((exact, id) => ({ id, exact }));
  const table = await tableOf(
    'decimals',
    columns,
    rows.map((row) => [row]),
  );
  const filters = everyFilter(rows, columns).filter(({ column, operator }) => column === 'exact' && operator === '=');
  await expectRows(table, [...delta.readers, kernel.reader, ...sqlDeltaReaders, trino.delta], rows, { filters });
  expect((await kernel.scan(table.name, { filter: filters[0] })).length).toBeLessThan(rows.length);
});

describe('nested and binary columns', () => {
  let table: DrivenTable;

  const entriesOf = (map) => map && Object.entries(map).map(([key, value]) => ({ key, value }));

  function readersOf({ isListAltered = false } = {}): Reader[] {
    const [throughPyarrow, dataFusion, polars] = delta.readers;
    return [
      // 0.11.1 builds a list of structs anew from its offsets, and so loses its nulls. It filters on no list or map.
      ...[throughGlue, throughTableBucket].map((reader) => ({
        ...reader,
        cannot: (_, { filter }) => /^(list|map)/.test(filter?.type),
        sees: (row) => ({ ...row, lines: row.lines ?? [] }),
      })),
      kernel.reader,
      // DuckDB. ClickHouse has no binary type, and no null struct, list or map.
      only([], sqlDeltaReaders[0]),
      throughPyarrow,
      // 1.5.0 fails on a filter that names a whole nested column, and on a list whose structs differ between files.
      { ...dataFusion, cannot: (_, { filter }) => isListAltered || /</.test(filter?.type) },
      // It has no map type, and 1.44.2 crashes on IS NULL of a struct that holds a date.
      {
        ...polars,
        cannot: (_, { filter }) => filter?.column === 'address' && filter.operator === 'IS NULL',
        sees: (row) => ({
          ...row,
          tags: entriesOf(row.tags),
          wide: entriesOf(row.wide)?.map(({ key, value }) => ({ key: Number(key), value })) ?? null,
        }),
      },
      trino.rest,
      trino.delta,
    ];
  }

  async function expectAllToAgree(rows, readers = readersOf()) {
    await mirrored(table);
    const filters = [...everyFilter([], table.columns), { column: 'id', type: 'int', operator: '=', values: [2] }];
    await expectRows(table, readers, rows, { filters });
    await expectRows(table, [trino.glue], rows);
  }

  it('are read by every engine', async () => {
    // The Hudi mirror cannot hold them.
    table = new DrivenTable(ctx, 'nested', { publish: ['glue', 'delta', 's3tables'] });
    await table.apply(NESTED);
    await table.load('2026-10-10', NESTED_ROWS.slice(0, 1));
    await table.load('2026-10-11', NESTED_ROWS.slice(1, 2));
    await table.load('2026-10-12', NESTED_ROWS.slice(2));
    await expectAllToAgree(NESTED_ROWS);
    const filter = { column: 'digest', type: 'binary', operator: '=', values: [NESTED_ROWS[0].digest] };
    const byBytes = readersOf().filter(({ name }) => !/DataFusion|Trino/.test(name));
    await expectRows(table, byBytes, NESTED_ROWS, { filters: [filter] });
  });

  const rows = [...NESTED_ROWS, { ...NESTED_ROWS[0], id: 4 }, { ...NESTED_ROWS[3], id: 5 }];
  const zipOf = ({ id }) => (id >= 4 ? '01067' : null);

  it('after a field is added to a struct', async () => {
    const expected = rows.slice(0, 5).map((row) => withZip(row, zipOf(row)));
    await table.apply({ ...NESTED, address: NESTED_GROWN.address });
    await table.load('2026-10-13', expected.slice(4));
    await expectAllToAgree(expected);
  });

  it('after a field is added inside a list', async () => {
    const expected = rows.map((row) => withGift(withZip(row, zipOf(row)), row.id === 5 || null));
    await table.apply(NESTED_GROWN);
    await table.load('2026-10-14', expected.slice(5));
    await expectAllToAgree(expected, readersOf({ isListAltered: true }));
  });

  it('after both are dropped, and a compaction has kept their values', async () => {
    await table.apply(NESTED);
    await table.compact();
    await expectAllToAgree(rows, readersOf({ isListAltered: true }));
  });
});

for (const history of [APPEND, UPSERT]) {
  let readers: Reader[];
  describeHistory(history, () => ({
    ctx,
    readers: (readers ??= [
      throughGlue,
      throughHint,
      ...delta.readers,
      trino.rest,
      trino.delta,
      trino.hudi,
      kernel.reader,
      ...[throughTableBucket, ...sqlDeltaReaders, ...hudiReaders].map(wholeAndCurrent),
    ].map(inTurns)),
    contract: PUBLISH,
    afterStep: mirrored,
  }));
}

describe('a Delta log', () => {
  const columns = { id: 'int', utc_at: 'timestamptz' };
  const rowsWith = (ids: number[]) => rowsOf(ids).map(({ id, utc_at }) => ({ id, utc_at }));

  it('is read from its checkpoint, with every entry before it gone, and is mended if release 1 wrote it', async () => {
    const rows = rowsOf(range(0, 12));
    const table = await tableOf(
      'checkpointed',
      EVERY_TYPE,
      rows.map((row) => [row]),
    );
    const log = [];
    for await (const { key } of listLakeObjects(ctx, 'checkpointed/_delta_log/0')) log.push(key);
    const before = log.slice(
      0,
      log.findIndex((key) => key.endsWith('.checkpoint.parquet')),
    );
    expect(before).toHaveLength(10);
    await ctx.objects.delete(stack.info.buckets.lake, before);
    const readers = [...delta.readers, kernel.reader, ...sqlDeltaReaders, trino.delta];
    await expectRows(table, readers, rows, { filters: someFilters(rows, EVERY_TYPE, 0) });

    // Release 1 quoted a decimal's bounds, in checkpoints too.
    const decimals = { price: EVERY_TYPE.price, amount: EVERY_TYPE.amount, wide: EVERY_TYPE.wide };
    const filters = someFilters(rows, decimals, 0);
    await asReleasedDelta(ctx, table.name, Object.keys(decimals));
    await kernel.scan(table.name, {});
    await expect(kernel.scan(table.name, { filter: filters[0] })).rejects.toThrow(/decimal/);
    await asReleasedRecord(ctx, table.name, 'delta');
    await syncMirrors(ctx, table.name, NO_DEADLINE);
    await expectRows(table, readers, rows, { filters });
  });

  it('gives the old rows to a filter for nulls in an added column, and follows a drop and a reordering', async () => {
    const table = await tableOf('altered', columns, [rowsWith([0, 1])]);
    const readers = [...delta.readers, kernel.reader, ...sqlDeltaReaders, trino.delta, trino.hudi, ...hudiReaders];
    await table.apply({ ...columns, note: 'string' });
    await table.load('2026-10-20', withValues(rowsWith([2]), { note: 'new' }));
    await mirrored(table);
    const rows = [...withValues(rowsWith([0, 1]), { note: null }), ...withValues(rowsWith([2]), { note: 'new' })];
    await expectRows(table, readers, rows, { filters: everyFilter(rows, { note: 'string' }) });
    await table.apply({ utc_at: 'timestamptz', id: 'int' });
    await mirrored(table);
    await expectRows(table, readers, rowsWith([0, 1, 2]), { filters: everyFilter(rows, { id: 'int' }).slice(0, 3) });
  });

  it('stops when deltalake commits to it, and has the rows of the table again after a restart', async () => {
    const table = await tableOf('written_to', columns, [rowsWith([0, 1])]);
    await delta.appendOwnRow(table.name);
    await table.load('2026-10-20', rowsWith([2]));
    await mirrored(table, 'stopped');
    await restartMirror(ctx, table.name, 'delta', { at: Infinity });
    await requestMirrors(ctx, table.name);
    await mirrored(table);
    await expectRows(table, [...delta.readers, trino.delta], rowsWith([0, 1, 2]));
  });
});

const amounts = (ids: number[], amount: number | string) => ids.map((id) => ({ id, amount }));

it('Daft reads a Hudi mirror unless replaced copies are left, and one that release 1 wrote comes right', async () => {
  const table = await tableOf('released', { id: 'int', amount: 'int' }, [amounts([0, 1], 1), amounts([2], 1)]);
  await table.tag('no-new-file');
  await mirrored(table);
  await expectRows(table, [daft], amounts([0, 1, 2], 1));
  await table.load('2026-10-10', amounts([0], 2));
  await mirrored(table);
  await asReleasedHudi(ctx, table.name);
  await expect(daft.read(table.name, {})).rejects.toThrow('drop.partition.columns');
  await asReleasedRecord(ctx, table.name, 'hudi');
  await syncMirrors(ctx, table.name, NO_DEADLINE);
  const rows = [...amounts([0], 2), ...amounts([2], 1)];
  await expectRows(table, [...hudiReaders, trino.hudi], rows);
  // 0.7.26 fails on a file without statistics, as an empty slice is. Without the slice it would show the replaced rows.
  await expect(daft.read(table.name, {})).rejects.toThrow(/stats table|number of arrays/i);
  const later = { ...ctx, clock: { ...ctx.clock, now: () => ctx.clock.now() + 2 * ctx.settings.graceMs } };
  await syncMirrors(later, table.name, NO_DEADLINE);
  await expectRows(table, [daft, ...hudiReaders, trino.hudi], rows);
});

it('S3 Tables follows delete files, a widening, an erasure and a rebuild, under a name without the hyphen', async () => {
  const write = { mode: 'upsert', key: ['id'], partition_by: ['bucket(2, id)'], deletes: 'merge_on_read' };
  const table = new DrivenTable(ctx, 'merged-on-read', { publish: ['glue', 's3tables'], write });
  const readers = [throughTableBucket, throughGlue].map((reader) => ({
    ...reader,
    read: (_table: string, query: Query) => reader.read('merged_on_read', query),
  }));
  async function expectCopy(rows: Row[]) {
    await mirrored(table);
    await expectRows(table, readers, rows, { filters: someFilters(rows, table.columns, 0) });
  }
  await table.apply({ id: 'int', amount: 'int' });
  await table.load('2026-10-01', amounts(range(0, 40), 1));
  await table.load('2026-10-02', amounts([0, 1], 2));
  expect((await table.metadata()).snapshots.at(-1).summary['total-position-deletes']).toBe('2');
  const rows = [...amounts([0, 1], 2), ...amounts(range(2, 38), 1)];
  await expectCopy(rows);
  const asText = rows.map(({ id, amount }) => ({ id, amount: String(amount) }));
  await table.apply({ id: 'int', amount: 'long' });
  await expectCopy(asText);
  await eraseRows(ctx, table.name, { ...OPERATOR, where: 'id = 39', now: true });
  await expectCopy(asText.slice(0, -1));
  await table.rebuild({ id: 'int', amount: 'string' });
  await expectCopy(asText.slice(0, -1));
  expect((await verify(ctx, { dataset: table.name })).differences).toEqual([]);
});
