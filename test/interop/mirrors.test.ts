// The embedded stack, with moto as its Glue, read by every engine through every mirror.
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import type { Context } from '../../shared/ledger/context.js';
import { listLakeObjects } from '../../shared/ledger/lake-objects.js';
import { requestMirrors } from '../../shared/ledger/messages.js';
import { restartMirror } from '../../shared/mirrors/operate.js';
import { mirrorStatuses } from '../../shared/mirrors/status.js';
import { loadTable } from '../../shared/table/catalog.js';
import { range } from '../e2e/harness.js';
import { startTestStack, type TestStack } from '../support/stack.js';
import { describeHistory } from './history/describe-history.js';
import { everyFilter, someFilters } from './history/filters.js';
import { NESTED, NESTED_GROWN, NESTED_ROWS, withGift, withZip } from './history/nested-rows.js';
import { expectRows, type Query, type Reader } from './history/readers.js';
import { EVERY_TYPE, rowsOf, withValues } from './history/rows.js';
import { DrivenTable } from './history/table.js';
import { APPEND, UPSERT } from './history/write-histories.js';
import { startDelta } from './peers/delta.js';
import { startGlue } from './peers/glue.js';
import { startPyiceberg } from './peers/pyiceberg.js';
import { trinoReaders } from './peers/trino-readers.js';
import { startTrino } from './peers/trino.js';

const PUBLISH = { publish: ['glue', 'delta', 'hudi'] };

const stops: (() => Promise<void>)[] = [];
/** The first Delta version that showed each snapshot. */
const deltaVersions = new Map<number, number>();
let stack: TestStack;
let ctx: Context;
let delta;
let trino: ReturnType<typeof trinoReaders>;
let throughGlue: Reader;
let throughHint: Reader;

beforeAll(async () => {
  const glue = await startGlue();
  stops.push(glue.dispose);
  stack = await startTestStack({ wrapContext: glue.addTo, schedules: false });
  stops.push(stack.dispose);
  ctx = stack.context;
  const pyiceberg = await startPyiceberg(stack.info);
  stops.push(pyiceberg.stop);
  throughGlue = await pyiceberg.connect({
    type: 'glue',
    'glue.endpoint': glue.endpoint,
    'glue.region': stack.info.region,
  });
  throughHint = await pyiceberg.connect({ type: 'hint', root: `s3://${stack.info.buckets.lake}` });
  delta = await startDelta(stack.info, deltaVersionOf);
  stops.push(delta.stop);
  const server = await startTrino(stack.info, glue.endpoint);
  stops.push(server.stop);
  trino = trinoReaders(server.query);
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
  const { head } = await vi.waitFor(
    async () => {
      const statuses = await mirrorStatuses(ctx, name);
      const states = ['current', 'current', deltaState, ...(name === 'nested' ? [] : ['current'])];
      expect(statuses).toMatchObject(states.map((state) => ({ state })));
      return statuses.find(({ mirror }) => mirror === 'delta');
    },
    { timeout: 60_000, interval: 50 },
  );
  if (head.snapshotId && !deltaVersions.has(head.snapshotId)) deltaVersions.set(head.snapshotId, Number(head.version));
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
  const rows = rowsOf(range(0, 7));
  let table: DrivenTable;

  // A value that Delta cannot bound takes all its file's bounds away, so most rows get a file of their own.
  beforeAll(
    async () =>
      void (table = await tableOf(
        'types',
        EVERY_TYPE,
        [[0], [1], [2], [3, 4], [5, 6]].map((ids) => rowsOf(ids)),
      )),
  );

  it.each(Object.entries(EVERY_TYPE).slice(1))('%s: %s', async (column, type) => {
    const filters = everyFilter(rows, { [column]: type }).filter(
      ({ operator }) => !['!=', '<=', '>'].includes(operator),
    );
    await expectRows(table, delta.readers, rows, { filters });
    const onBounds = filters.filter(({ operator }) => ['=', 'IS NULL'].includes(operator));
    await expectRows(table, [throughGlue, trino.rest, trino.delta, trino.hudi], rows, { filters: onBounds });
  });

  it('gives bounds that let deltalake skip files', async () => {
    const filter = { column: 'id', type: 'int', operator: '=', values: [0] };
    // The two files with a time in the last millisecond of 9999 have no bounds.
    expect(await delta.countFiles('types', filter)).toBe(3);
  });

  it('are found by Trino through Glue', () => expectRows(table, [trino.glue], rows));
});

describe('nested and binary columns', () => {
  let table: DrivenTable;

  const entriesOf = (map) => map && Object.entries(map).map(([key, value]) => ({ key, value }));

  function readersOf({ isListAltered = false } = {}): Reader[] {
    const [throughPyarrow, dataFusion, polars] = delta.readers;
    return [
      // 0.11.1 builds a list of structs anew from its offsets, and so loses its nulls. It filters on no list or map.
      {
        ...throughGlue,
        cannot: (_, { filter }) => /^(list|map)/.test(filter?.type),
        sees: (row) => ({ ...row, lines: row.lines ?? [] }),
      },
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
    table = new DrivenTable(ctx, 'nested', { publish: ['glue', 'delta'] });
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
    readers: (readers ??= [throughGlue, throughHint, ...delta.readers, trino.rest, trino.delta, trino.hudi].map(
      inTurns,
    )),
    contract: PUBLISH,
    afterStep: mirrored,
  }));
}

describe('a Delta log', () => {
  const columns = { id: 'int', utc_at: 'timestamptz' };
  const rowsWith = (ids: number[]) => rowsOf(ids).map(({ id, utc_at }) => ({ id, utc_at }));

  it('is read from its checkpoint, with every entry before it gone', async () => {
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
    await expectRows(table, [...delta.readers, trino.delta], rows, { filters: someFilters(rows, EVERY_TYPE, 0) });
  });

  it('gives the old rows to a filter for nulls in an added column, and follows a drop and a reordering', async () => {
    const table = await tableOf('altered', columns, [rowsWith([0, 1])]);
    const readers = [...delta.readers, trino.delta, trino.hudi];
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
