import type { Contract } from '../../contract/model.js';
import type { ColumnBatch } from '../../core/batch.js';
import type { Field } from '../../core/column-type.js';
import { rowCountOf, type DataFile } from '../../core/data-file.js';
import type { Layout } from '../../core/layout.js';
import { DELIVERY_ORDER, SOURCE_LINE, DELIVERY_ID } from '../../core/lineage.js';
import { takeRows, constantVector } from '../../core/vectors.js';
import { layoutOf } from '../../iceberg/metadata.js';
import { equalTo, isNull, matchingRows, not, or, type Predicate } from '../../iceberg/predicate.js';
import { mightMatchStats } from '../../iceberg/pruning.js';
import { typesOf } from '../../iceberg/schema.js';
import { writeDataFiles } from '../../table/data-files.js';
import { fieldNamed } from '../../table/read/columns.js';
import { withoutRows } from '../../table/read/lake-file.js';
import type { TableTransaction } from '../../table/transaction.js';
import { parseLiteral } from '../../validation/values/literals.js';
import type { RowRemovals } from '../rewrite/row-removals.js';
import { LoserSearch, type Upsert, type UpsertFields } from './find-losers.js';
import { filesToMerge, readTombstones, setTombstones } from './tombstones.js';

/** About 60 MB of keys. A larger delivery is matched through the scratch disk. */
export const MEMORY_ROWS = 250_000;

/** A commit's upserts once their losers are known: the rows that go into the table, and those that become tombstones. */
export class Merge {
  readonly incoming: { file: DataFile; turn: number }[];
  private readonly layout: Layout;
  private readonly fields: UpsertFields;
  /** By the location of each incoming file, its delivery's order. */
  private readonly orders: Map<string, string>;
  /** Which incoming rows delete their key. */
  private readonly marks: { field: Field; rows: Predicate; others: Predicate } | undefined;

  static async search(
    tx: TableTransaction,
    contract: Contract,
    removals: RowRemovals,
    upserts: Upsert[],
  ): Promise<Merge> {
    const merge = new Merge(tx, removals, await readTombstones(tx.state, tx.table.name), contract, upserts);
    await new LoserSearch(tx, merge.fields, removals, upserts).run(merge.tombstones, MEMORY_ROWS);
    return merge;
  }

  private constructor(
    private readonly tx: TableTransaction,
    private readonly removals: RowRemovals,
    private readonly tombstones: DataFile[],
    contract: Contract,
    upserts: Upsert[],
  ) {
    this.layout = layoutOf(tx.metadata);
    const named = (name: string): Field => fieldNamed(this.layout.fields, name);
    const { key, orderBy } = contract.write;
    this.fields = {
      key: key.map(named),
      orderBy: orderBy === undefined ? undefined : named(orderBy),
      line: named(SOURCE_LINE),
      deliveryId: { ...named(DELIVERY_ID), required: false },
      deliveryOrder: named(DELIVERY_ORDER),
    };
    const incoming = upserts.flatMap(({ parts, turn, order }) => parts.flat().map((file) => ({ file, turn, order })));
    this.incoming = incoming;
    this.orders = new Map(incoming.map(({ file, order }) => [file.location, order]));
    this.marks = marksOf(contract, this.layout);
  }

  /** Whether it is an incoming file or holds tombstones, and so is none of the table's. */
  isOwnFile(location: string): boolean {
    return this.orders.has(location) || this.tombstones.some((file) => file.location === location);
  }

  /** The rows that have not lost. Incoming ones must also pass `admit`, and are given their delivery's order. */
  async *survivors(files: DataFile[], fields: Field[], admit = this.marks?.others): AsyncIterable<ColumnBatch> {
    const orderAt = fields.findIndex(({ name }) => name === DELIVERY_ORDER);
    for await (const stored of this.removals.remains(files, fields)) {
      const order = this.orders.get(stored.file.location);
      let batch = withoutRows(stored, stored.deleted);
      if (order !== undefined) {
        if (admit) batch = takeRows(batch, matchingRows(admit, fields, batch));
        batch.columns[orderAt] = constantVector(fields[orderAt].type, order, batch.rowCount);
      }
      yield batch;
    }
  }

  async mergeTombstones(): Promise<void> {
    const { tx, fields, marks, tombstones: standing } = this;
    const kept = new Set([...fields.key, fields.orderBy, fields.deliveryOrder, marks?.field]);
    const tombstoneFields = this.layout.fields
      .filter((field) => kept.has(field))
      .map((field) => ({ ...field, required: false }));
    const layout = { ...this.layout, fields: tombstoneFields, partitionFields: [] };
    const destination = { dataset: tx.table.name, folder: 'tombstones', layout, heartbeat: tx.heartbeat } as const;
    const write = (files: DataFile[]): Promise<DataFile[]> =>
      writeDataFiles(tx.ctx, destination, this.survivors(files, tombstoneFields, marks?.rows));
    const mayDelete = ({ columns, rowCount }: DataFile): boolean =>
      marks !== undefined && mightMatchStats(marks.rows, typesOf([marks.field]), columns, rowCount);
    const fresh = await write(this.incoming.map(({ file }) => file).filter(mayDelete));
    const small = filesToMerge(standing, rowCountOf(fresh));
    const merged = standing.filter((file) => this.removals.losses.has(file.location) || small.includes(file));
    const written = merged.length === 0 ? fresh : await write([...merged, ...fresh]);
    await setTombstones(tx.state, tx.table.name, [...standing.filter((file) => !merged.includes(file)), ...written]);
  }
}

function marksOf({ write, format }: Contract, layout: Layout): Merge['marks'] {
  if (!write.deleteWhen) return undefined;
  const field = fieldNamed(layout.fields, write.deleteWhen.column);
  const value = parseLiteral(field.type, write.deleteWhen.equals, format.timezone);
  if (value === undefined || value === null) throw new Error(`write.delete_when.equals does not fit ${field.name}`);
  const rows = equalTo(field.id, value);
  return { field, rows, others: or(not(rows), isNull(field.id)) };
}
