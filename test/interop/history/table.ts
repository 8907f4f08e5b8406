import { expect } from 'vitest';
import { stringify } from 'yaml';
import { currentSnapshot } from '../../../shared/iceberg/metadata.js';
import type { Context } from '../../../shared/ledger/context.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { tagVersion } from '../../../shared/operations/history/tags.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { rebuildTable } from '../../../shared/operations/rebuild/rebuild.js';
import { collectGarbage } from '../../../shared/operations/upkeep/collect.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { expireTable } from '../../../shared/operations/upkeep/expire.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { deliver } from '../../e2e/harness.js';
import { OPERATOR } from '../../support/memory/lake.js';
import { csvOf, type Columns, type Row } from './rows.js';

const deadlineOf = (ctx: Context) => ({ at: ctx.clock.now() + 600_000 });

/** What vendors and operators do to one table of a running stack. Each action checks that it really took place. */
export class DrivenTable {
  /** As the table has them now. */
  columns: Columns = {};
  private readonly deliveryIds = new Map<string, string>();

  constructor(
    readonly ctx: Context,
    readonly name: string,
    /** Contract keys that every `apply` includes. */
    private readonly settings: object = {},
  ) {}

  /** `details` holds further keys of a column, by its name. */
  async apply(columns: Columns, settings: object = {}, details: Record<string, object> = {}) {
    expect((await applyContract(this.ctx, this.contractOf(columns, settings, details))).action).not.toBe('unchanged');
    this.columns = columns;
  }

  async rebuild(columns: Columns, settings: object = {}) {
    const contract = this.contractOf(columns, settings);
    expect((await rebuildTable(this.ctx, this.name, { ...OPERATOR, contract })).outcome).toBe('swapped');
    this.columns = columns;
  }

  private contractOf(columns: Columns, settings: object, details: Record<string, object> = {}) {
    const text = stringify({
      dataset: this.name,
      source: { business_date: '{yyyy}-{MM}-{dd}' },
      format: { decimal: '.' },
      columns: Object.entries(columns).map(([name, type]) => ({
        name,
        type,
        required: name === 'id',
        ...details[name],
      })),
      ...this.settings,
      ...settings,
    });
    return { name: `${this.name}.yaml`, text };
  }

  /** The file's name starts with its business date. */
  async load(file: string, rows: Row[]) {
    const { id, state, reason } = await deliver(this.ctx, `${this.name}/${file}.csv`, csvOf(rows));
    expect(state, reason?.message).toBe('loaded');
    this.deliveryIds.set(file, id);
  }

  async unload(file: string) {
    expect((await unloadDelivery(this.ctx, this.name, this.deliveryIds.get(file), OPERATOR)).changed).toBe(true);
  }

  async tag(tag: string) {
    await tagVersion(this.ctx, this.name, tag);
  }

  async rollBackTo(tag: string) {
    expect((await rollBack(this.ctx, this.name, { tag }, OPERATOR)).changed).toBe(true);
  }

  async compact() {
    const { filesRewritten, filesWritten } = await compactTable(this.ctx, this.name, deadlineOf(this.ctx));
    expect(Math.min(filesRewritten, filesWritten)).toBeGreaterThan(0);
  }

  /** No file is small beside a target of one byte, so only manifests are merged. */
  async mergeManifests() {
    const done = await compactTable(this.ctx, this.name, deadlineOf(this.ctx), { targetBytes: 1 });
    expect(done.filesRewritten).toBe(0);
    expect(done.manifestsSaved).toBeGreaterThan(0);
  }

  /** Leaves the current snapshot and the tagged ones. */
  async expire() {
    const { expired } = await expireTable(this.ctx, this.name, deadlineOf(this.ctx), { olderThan: Infinity });
    expect(expired).not.toEqual([]);
  }

  /** Two scans a grace period apart, on a clock that runs ahead. */
  async collect() {
    const scanAfter = (periods: number) => {
      const { clock, settings } = this.ctx;
      const later = { ...this.ctx, clock: { ...clock, now: () => clock.now() + periods * settings.graceMs } };
      return collectGarbage(later, this.name, deadlineOf(later));
    };
    await scanAfter(1);
    expect((await scanAfter(3)).filesDeleted).toBeGreaterThan(0);
  }

  async metadata() {
    return (await loadTable(this.ctx, this.name)).metadata;
  }

  async snapshotId() {
    return currentSnapshot(await this.metadata())?.['snapshot-id'];
  }
}
