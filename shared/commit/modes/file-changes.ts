// What a transaction's loads and removals do to the table's files. They are only noted as they are decided, and carried
// out together, so the table is searched once and each file that loses rows is written once.
import type { Contract } from '../../contract/model.js';
import type { ColumnBatch } from '../../core/batch.js';
import type { Field } from '../../core/column-type.js';
import { mapConcurrent } from '../../core/concurrent.js';
import type { DataFile } from '../../core/data-file.js';
import { withHiddenColumns } from '../../iceberg/evolution/hidden-columns.js';
import { layoutOf } from '../../iceberg/metadata.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { orderText } from '../../ledger/order.js';
import { writeDataFiles, writeDeletes } from '../../table/data-files.js';
import { withoutRows } from '../../table/read/lake-file.js';
import type { TableTransaction } from '../../table/transaction.js';
import { planRewrites, type Rewrite } from '../rewrite/rewrites.js';
import { RowRemovals } from '../rewrite/row-removals.js';
import type { Upsert } from '../upsert/find-losers.js';
import { Merge, MEMORY_ROWS } from '../upsert/merge.js';
import type { Candidate, Load } from './decision.js';
import { filesOfDeliveries, removeRowSets, rowsOfEntries, type RowSet } from './remove-rows.js';

interface Limits {
  /** No further load is taken from this time on. */
  until?: number;
  loads?: number;
  /** By its inputs, what an earlier try has written. */
  written?: Map<string, DataFile[]>;
}

export class FileChanges {
  private readonly removals: RowRemovals;
  private readonly written: Map<string, DataFile[]>;
  /** Each load or removal has a turn, and sees the effect of those before it. */
  private turns = 0;
  private replacesAll = false;
  private sets: (RowSet & { turn: number })[] = [];
  private added: DataFile[][] = [];
  /** By delivery, the files of the loads that take no row from the table as it was, nor from a load that does. */
  private readonly appended = new Map<string, DataFile[]>();
  private readonly upserts: Upsert[] = [];
  private upsertRows = 0;

  constructor(
    private readonly tx: TableTransaction,
    private readonly contract: Contract,
    private readonly limits: Limits = {},
  ) {
    this.removals = new RowRemovals(tx);
    this.written = limits.written ?? new Map<string, DataFile[]>();
  }

  /** Upserts share a commit only while all their keys fit in memory. */
  hasRoomFor({ rows }: Candidate): boolean {
    const { until = Infinity, loads = Infinity } = this.limits;
    const fits = this.upserts.length === 0 || this.upsertRows + rows <= MEMORY_ROWS;
    return fits && this.turns < loads && this.tx.ctx.clock.now() < until;
  }

  load({ id, parts, kept, rows }: Candidate, { files, order, unmatched, replaces, clears }: Load): void {
    const { mode, scope = [] } = this.contract.write;
    const turn = this.turns++;
    if (mode === 'upsert') {
      this.upserts.push({ parts: files, order: orderText(order), unmatched, turn });
      this.upsertRows += rows;
      return;
    }
    const taken = [rowsOfEntries(replaces.filter(({ liveRows }) => liveRows > 0)), ...(clears ? [clears] : [])];
    // A batch is never split: readers would see some of its dates or scopes without the others.
    if (!parts && taken.flatMap(({ ids }) => ids).every((other) => this.appended.has(other))) {
      this.appended.set(id, files.flat());
    }
    if (mode === 'replace_table' && scope.length === 0 && !kept)
      [this.replacesAll, this.sets, this.added] = [true, [], []];
    else this.sets.push({ ...rowsOfEntries(replaces), turn });
    if (clears) this.sets.push({ ...clears, turn });
    this.added.push(files.flat());
  }

  remove(rows: RowSet): void {
    this.sets.push({ ...rows, turn: this.turns++ });
  }

  /** Writes the files, and changes the draft and the tombstones. */
  async apply(): Promise<void> {
    await this.applyBy(Infinity);
  }

  /**
   * The same, unless the time passes and the later turns' files would take longer than starting again without those
   * turns. Then the transaction is left as it was, and this gives the changes in which to plan the earlier ones again.
   */
  async applyBy(until: number): Promise<FileChanges | undefined> {
    if (this.turns === 0) return undefined;
    const { tx, contract, removals, written } = this;
    const { clock } = tx.ctx;
    const startedAt = clock.now();
    const merge = await this.search();
    const isOurs = ({ location }: DataFile): boolean => merge?.isOwnFile(location) ?? false;
    const losses = [...removals.losses.values()].filter(({ file }) => !isOurs(file));
    const partial = losses.filter(({ file, rows }) => rows.size < file.rowCount);
    const rewrites = planRewrites(partial, merge?.incoming ?? [], contract.write);

    const outputs: DataFile[][] = [];
    const writingFrom = clock.now();
    let [done, left] = [0, rewrites.reduce((sum, { cost }) => sum + cost, 0)];
    for (const rewrite of rewrites) {
      const now = clock.now();
      const isTooSlow = now >= until && (now - writingFrom) * left > (now - startedAt) * done;
      if (isTooSlow && rewrite.turn > 0) return new FileChanges(tx, contract, { loads: rewrite.turn, written });
      outputs.push(await this.write(rewrite, merge));
      [done, left] = [done + rewrite.cost, left - rewrite.cost];
    }
    await merge?.mergeTombstones();

    const { draft } = tx;
    if (this.replacesAll) draft.remove(await draft.liveFiles());
    draft.add(this.added.flat());
    draft.remove([...removals.dropped, ...losses.map(({ file }) => file)]);
    draft.add(outputs.flat());
    tx.makeSnapshot({ appended: this.appended });
    return undefined;
  }

  private async search(): Promise<Merge | undefined> {
    const { tx, contract, removals, upserts } = this;
    if (upserts.length > 0) return Merge.search(tx, contract, removals, upserts);
    const sets = this.sets.filter(({ rows }) => rows > 0);
    if (sets.length === 0) return undefined;
    const standing = this.replacesAll
      ? []
      : await filesOfDeliveries(
          tx,
          sets.flatMap(({ ids }) => ids),
        );
    await removeRowSets(tx, removals, sets, [...standing, ...this.added.flat()]);
    return undefined;
  }

  private async write({ writes, files }: Rewrite, merge: Merge | undefined): Promise<DataFile[]> {
    const { ctx, table, metadata, heartbeat } = this.tx;
    const { losses } = this.removals;
    await heartbeat();
    if (writes === 'deletes') {
      return mapConcurrent(files, REQUEST_CONCURRENCY, async (file) => ({
        ...file,
        deletes: await writeDeletes(ctx, table.name, file, losses.get(file.location)!.rows),
      }));
    }
    // Fewer turns remove some of the same rows, so a file that has lost as many has lost the very same.
    const name = files.map(({ location }) => `${location} ${losses.get(location)?.rows.size}`).join();
    const layout = withHiddenColumns(layoutOf(metadata), metadata, files);
    const rows = merge ? merge.survivors(files, layout.fields) : this.survivors(files, layout.fields);
    const outputs =
      this.written.get(name) ?? (await writeDataFiles(ctx, { dataset: table.name, layout, heartbeat }, rows));
    this.written.set(name, outputs);
    return outputs;
  }

  private async *survivors(files: DataFile[], fields: Field[]): AsyncIterable<ColumnBatch> {
    for await (const batch of this.removals.remains(files, fields)) yield withoutRows(batch, batch.deleted);
  }
}

/** Takes rows out of the draft at once, in the way that the contract says. */
export function removeRows(tx: TableTransaction, contract: Contract, rows: RowSet): Promise<void> {
  const changes = new FileChanges(tx, contract);
  changes.remove(rows);
  return changes.apply();
}
