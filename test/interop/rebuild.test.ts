// A rebuild that changes the type of a column, and of a partition's source, as other engines see it.
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { mirrorStatuses } from '../../shared/mirrors/status.js';
import { startTestStack, type TestStack } from '../support/stack.js';
import { someFilters } from './history/filters.js';
import { expectRows, type Reader } from './history/readers.js';
import type { Columns, Row } from './history/rows.js';
import { DrivenTable } from './history/table.js';
import { startDelta } from './peers/delta.js';
import { dynamoDbCatalog, startPyiceberg } from './peers/pyiceberg.js';

const stops: (() => Promise<void>)[] = [];
const deltaVersions = new Map<number | undefined, number>();
let stack: TestStack;
let readers: Reader[];

beforeAll(async () => {
  stack = await startTestStack({ schedules: false });
  stops.push(stack.dispose);
  const pyiceberg = await startPyiceberg(stack.info);
  stops.push(pyiceberg.stop);
  const delta = await startDelta(stack.info, async (_, { snapshot }) => snapshot && deltaVersions.get(snapshot));
  stops.push(delta.stop);
  readers = [await pyiceberg.connect(dynamoDbCatalog(stack.info)), ...delta.readers];
});

afterAll(async () => {
  for (const stop of stops.toReversed()) await stop();
});

/** Waits for the mirrors, and has every reader read the current version. Gives its snapshot. */
async function expectCurrent(table: DrivenTable, rows: Row[]) {
  const snapshot = await table.snapshotId();
  await vi.waitFor(
    async () => {
      const statuses = await mirrorStatuses(table.ctx, table.name);
      expect(statuses.filter(({ state }) => state !== 'current')).toEqual([]);
      deltaVersions.set(snapshot, Number(statuses.find(({ mirror }) => mirror === 'delta').head.version));
    },
    { timeout: 60_000, interval: 50 },
  );
  await expectRows(table, readers, rows, { filters: someFilters(rows, table.columns, 0) });
  return snapshot;
}

const WRONG: Columns = { id: 'int', store: 'int', amount: 'string' };
const RIGHT: Columns = { id: 'int', store: 'string', amount: 'decimal(9,2)' };
const SENT = [
  { id: 1, store: '007', amount: '1.5' },
  { id: 2, store: '7', amount: '20' },
  { id: 3, store: '012', amount: '3.25' },
];
const asWrong = (row) => ({ ...row, store: Number(row.store) });
const asRight = (row) => ({ ...row, amount: Number(row.amount).toFixed(2) });

it.for<[string, string[], string[]]>([
  ['plain', [], []],
  ['partitioned', ['store'], ['store']],
  ['repartitioned', ['id'], ['store']],
])('a %s table is read before a rebuild, after it and after its rollback', async ([name, before, after]) => {
  const table = new DrivenTable(stack.context, name, { publish: ['delta'] });
  await table.apply(WRONG, { write: { partition_by: before } });
  await table.load('2026-10-01', SENT.slice(0, 1));
  await table.load('2026-10-02', SENT.slice(1));
  await table.tag('before');
  const old = await expectCurrent(table, SENT.map(asWrong));

  await table.rebuild(RIGHT, { write: { partition_by: after } });
  const rebuilt = await expectCurrent(table, SENT.map(asRight));
  await expectRows(table, readers, SENT.map(asWrong), { snapshot: old });

  await table.rollBackTo('before');
  table.columns = WRONG;
  await expectCurrent(table, SENT.map(asWrong));
  await expectRows(table, readers, SENT.map(asRight), { snapshot: rebuilt });

  const later = { id: 4, store: '03', amount: 'n/a' };
  await table.load('2026-10-03', [later]);
  await expectCurrent(table, [...SENT, later].map(asWrong));
});
