import { beforeAll, describe, expect, it } from 'vitest';
import type { Context } from '../../../shared/ledger/context.js';
import { someFilters } from './filters.js';
import { expectRows, type Reader } from './readers.js';
import type { Columns, Row } from './rows.js';
import { DrivenTable } from './table.js';

export interface Step {
  name: string;
  run(table: DrivenTable): Promise<unknown>;
  /** The whole table afterwards, given the table before. It is worked out here, and never read back. */
  rows(before: Row[]): Row[];
  /** It drops snapshots, so the old versions are read before it too. */
  expires?: boolean;
}

export interface History {
  table: string;
  steps: Step[];
}

/** A running stack, and the engines that read it. */
interface Stage {
  ctx: Context;
  readers: Reader[];
  /** Keys for every contract, such as `publish`. */
  contract?: object;
  /** How many columns are filtered at each version, in turns. By default, all. */
  filtered?: number;
  /** Runs between a step and its reading. */
  afterStep?(table: DrivenTable): Promise<void>;
}

/** One test for each step, and a last one for the old versions that are left. `stageOf` is called after `beforeAll`. */
export function describeHistory({ table: name, steps }: History, stageOf: () => Stage) {
  describe(name, () => {
    const versions = new Map<number, { rows: Row[]; columns: Columns }>();
    let table: DrivenTable;
    let rows: Row[] = [];

    beforeAll(() => void (table = new DrivenTable(stageOf().ctx, name, stageOf().contract)));

    function filtersOf(rows: Row[], columns: Columns, turn: number) {
      const all = someFilters(rows, columns, turn);
      const { filtered = all.length } = stageOf();
      return all.filter((_, at) => (at + turn * filtered) % all.length < filtered);
    }

    async function expectOldVersions() {
      const { snapshots, refs } = await table.metadata();
      const tags = Object.entries(refs).filter(([, { type }]) => type === 'tag');
      const choices = [
        ...snapshots.map(({ 'snapshot-id': id }) => ({ id, version: { snapshot: id } })),
        ...tags.map(([tag, { 'snapshot-id': id }]) => ({ id, version: { tag } })),
      ].filter(({ id }) => versions.has(id));
      expect(choices.length).toBeGreaterThan(1);
      for (const [turn, { id, version }] of choices.entries()) {
        const then = versions.get(id);
        const filters = filtersOf(then.rows, then.columns, turn);
        await expectRows(table, stageOf().readers, then.rows, { ...version, filters });
      }
    }

    steps.forEach((step, turn) =>
      it(step.name, async () => {
        if (step.expires) await expectOldVersions();
        rows = step.rows(rows);
        await step.run(table);
        await stageOf().afterStep?.(table);
        // A change of contract makes no snapshot, and the one before it keeps the columns of its time.
        const id = await table.snapshotId();
        if (!versions.has(id)) versions.set(id, { rows, columns: table.columns });
        await expectRows(table, stageOf().readers, rows, { filters: filtersOf(rows, table.columns, turn) });
      }),
    );

    it('old snapshots and tags', expectOldVersions);
  });
}
