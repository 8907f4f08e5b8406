// Position delete files as other engines read them, through every change that writes, moves or removes one.
import { afterAll, beforeAll, expect, it } from 'vitest';
import { summaryCount } from '../../shared/iceberg/snapshot.js';
import { eraseRows } from '../../shared/operations/erasure/erase.js';
import { untagVersion } from '../../shared/operations/history/tags.js';
import { OPERATOR } from '../support/memory/lake.js';
import { startTestStack, type TestStack } from '../support/stack.js';
import { expectRows, type Reader } from './history/readers.js';
import type { Row } from './history/rows.js';
import { DrivenTable } from './history/table.js';
import { startGlue } from './peers/glue.js';
import { dynamoDbCatalog, startPyiceberg } from './peers/pyiceberg.js';
import { trinoReaders } from './peers/trino-readers.js';
import { startTrino } from './peers/trino.js';

const COLUMNS = { id: 'int', shop: 'string', amount: 'int' };
const IDS = [...Array(40).keys()];
const rowsOf = (ids: number[], amount: number) => ids.map((id) => ({ id, shop: id % 2 ? 'odd' : 'even', amount }));

const stops: (() => Promise<void>)[] = [];
let stack: TestStack;
let readers: Reader[];
let trino: Awaited<ReturnType<typeof startTrino>>;

beforeAll(async () => {
  const glue = await startGlue();
  stops.push(glue.dispose);
  stack = await startTestStack({ schedules: false });
  stops.push(stack.dispose);
  const pyiceberg = await startPyiceberg(stack.info);
  stops.push(pyiceberg.stop);
  trino = await startTrino(stack.info, glue.endpoint);
  stops.push(trino.stop);
  readers = [await pyiceberg.connect(dynamoDbCatalog(stack.info)), trinoReaders(trino.query).rest];
});

afterAll(async () => {
  for (const stop of stops.toReversed()) await stop();
});

/** The filter is one that deleted rows would pass. */
async function expectCurrent(table: DrivenTable, rows: Row[], deleted: number) {
  expect(summaryCount((await table.metadata()).snapshots.at(-1), 'total-position-deletes')).toBe(deleted);
  await expectRows(table, readers, rows, { filters: [{ column: 'amount', type: 'int', operator: '=', values: [1] }] });
  expect((await trino.query(`SELECT count(*) FROM rest.lake.${table.name}`)).rows).toEqual([[`${rows.length}`]]);
}

it('upserts are read before and after a compaction, a rollback and an erasure', async () => {
  const table = new DrivenTable(stack.context, 'upserted');
  await table.apply(COLUMNS, {
    write: { mode: 'upsert', key: ['id'], partition_by: ['shop'], deletes: 'merge_on_read' },
  });
  await table.load('2026-10-01', rowsOf(IDS, 1));
  await table.load('2026-10-02', rowsOf([0, 5, 39], 2));
  await table.load('2026-10-03', rowsOf([8, 21], 3));
  const amounts = { 0: 2, 5: 2, 39: 2, 8: 3, 21: 3 };
  const rows = IDS.flatMap((id) => rowsOf([id], amounts[id] ?? 1));
  await table.tag('masked');
  await expectCurrent(table, rows, 5);
  await table.compact();
  await expectCurrent(table, rows, 0);
  await expectRows(table, readers, rows, { tag: 'masked' });
  await table.rollBackTo('masked');
  await expectCurrent(table, rows, 5);
  await untagVersion(table.ctx, table.name, 'masked');
  await eraseRows(table.ctx, table.name, { ...OPERATOR, where: 'id in (2, 5)', now: true });
  await expectCurrent(
    table,
    rows.filter(({ id }) => id !== 2 && id !== 5),
    4,
  );
});

it('a correction of a compacted file is read before and after the next compaction', async () => {
  const table = new DrivenTable(stack.context, 'corrected');
  await table.apply(COLUMNS, { write: { deletes: 'merge_on_read' } });
  for (const day of [1, 2, 3]) await table.load(`2026-10-0${day}`, rowsOf([day, day + 10], 1));
  await table.compact();
  await table.load('2026-10-02', rowsOf([2], 2));
  const rows = [...rowsOf([1, 11, 3, 13], 1), ...rowsOf([2], 2)];
  await expectCurrent(table, rows, 2);
  await table.compact();
  await expectCurrent(table, rows, 0);
});
