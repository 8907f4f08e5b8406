import { parseContract } from '../../shared/contract/parse.js';
import type { Value } from '../../shared/core/column-type.js';
import type { DataFile } from '../../shared/core/data-file.js';
import { addressOf } from '../../shared/core/location.js';
import { rowsOf } from '../../shared/core/vectors.js';
import { createTable, evolveTable } from '../../shared/iceberg/evolution/evolve.js';
import { SnapshotDraft } from '../../shared/iceberg/manifests/draft.js';
import { currentSnapshot, layoutOf, parseMetadata, type TableMetadata } from '../../shared/iceberg/metadata.js';
import { nextVersion } from '../../shared/iceberg/version.js';
import { TableWriter } from '../../shared/iceberg/writer/table-writer.js';
import { datasetWrite } from '../../shared/ledger/datasets.js';
import { pointerCreation } from '../../shared/table/catalog.js';
import { scanTable, type ScanOptions } from '../../shared/table/read/scan.js';
import { batchOf } from './batches.js';
import { memoryContext } from './memory/context.js';

/** Columns are `name type`, with `!` for required and `<old` for renamed_from. */
export function contractOf(columns: string[], rest: object = {}) {
  const entries = columns.map((column) => {
    const [name, type, ...flags] = column.split(' ');
    const renamed_from = flags.find((flag) => flag.startsWith('<'))?.slice(1);
    return { name, type, required: flags.includes('!') || undefined, renamed_from };
  });
  return parseContract(JSON.stringify({ dataset: 't', columns: entries, ...rest }), 't.yaml');
}

export const partitionBy = (...terms: string[]) => ({ write: { partition_by: terms } });

/** Describes a file that does not exist, for tests of metadata alone. */
export function fakeFile(name: string, overrides: Partial<DataFile> = {}): DataFile {
  const file = { specId: 0, partition: [], rowCount: 10, bytes: 100, splitOffsets: [4], columns: [] };
  return { location: `s3://lake/t/data/${name}`, ...file, ...overrides };
}

/** With its statistics as objects, to be compared. */
export const unpacked = (file: DataFile) => ({ ...file, columns: [...file.columns] });

/** The table `t` in memory, changed without the ledger or the commit protocol. */
export class TestTable {
  ctx = memoryContext();
  metadata!: TableMetadata;
  location!: string;
  /** What drafts have read, and how much metadata has been written. */
  reads: string[] = [];
  bytesWritten = 0;

  static async create(columns: string[], rest: object = {}) {
    const table = new TestTable();
    const contract = contractOf(columns, rest);
    await table.save(createTable(contract, { location: 's3://lake/t', uuid: table.ctx.ids.uuid(), now: table.now }));
    await table.ctx.items.write(datasetWrite({ name: 't', source: contract.source, contract: '' }));
    return table;
  }

  get now() {
    return this.ctx.clock.now();
  }

  get snapshot() {
    return currentSnapshot(this.metadata)!;
  }

  read = (location: string) => {
    this.reads.push(location);
    return this.ctx.objects.get(addressOf(location));
  };

  draft() {
    return new SnapshotDraft(this.metadata, this.read);
  }

  async save(next: TableMetadata) {
    const version = nextVersion(this.metadata && this, next, { now: this.now, ids: this.ctx.ids });
    await this.put(version);
    this.metadata = parseMetadata(version.body);
    this.location = version.location;
    const [pointer] = pointerCreation(this.ctx, 't', version.location);
    await this.ctx.items.write({ ...pointer, condition: undefined });
  }

  async finish(draft: SnapshotDraft, operation?: 'replace') {
    const { metadata, objects } = await draft.finish({ now: this.now, ids: this.ctx.ids, operation });
    for (const object of objects) await this.put(object);
    await this.save(metadata);
    return this.snapshot;
  }

  commit(added: DataFile[], removed: DataFile[] = [], operation?: 'replace') {
    const draft = this.draft();
    draft.remove(removed);
    draft.add(added);
    return this.finish(draft, operation);
  }

  async evolve(columns: string[], rest: object = {}) {
    const { metadata, refusals } = evolveTable(this.metadata, contractOf(columns, rest));
    if (refusals.length > 0) throw new Error(refusals.join('\n'));
    await this.save(metadata);
  }

  /** Rows hold the contract's columns. Lineage is filled in. */
  async write(rows: Value[][]) {
    const layout = layoutOf(this.metadata);
    const { ids, objects, scratch } = this.ctx;
    const openFile = () => {
      const location = `${this.metadata.location}/data/${ids.uuid()}.parquet`;
      return { location, sink: objects.upload(addressOf(location)) };
    };
    const writer = new TableWriter(layout, { openFile, scratch, maxPartitions: 1000 });
    const delivery = ids.uuid();
    const withLineage = rows.map((row, index) => [...row, delivery, BigInt(index + 2)]);
    const types = layout.fields.map((field) => field.type);
    await writer.write(batchOf(types, withLineage));
    return writer.close();
  }

  async append(rows: Value[][]) {
    return this.commit(await this.write(rows));
  }

  async rows(options?: ScanOptions) {
    const rows: Value[][] = [];
    for await (const batch of (await scanTable(this.ctx, 't', options)).batches) rows.push(...rowsOf(batch));
    return rows;
  }

  private async put({ location, body }: { location: string; body: Uint8Array }) {
    this.bytesWritten += body.length;
    await this.ctx.objects.put(addressOf(location), body);
  }
}
