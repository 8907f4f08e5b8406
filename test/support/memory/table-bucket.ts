import { addressOf } from '../../../shared/core/location.js';
import type { Clock } from '../../../shared/core/ports/system.js';
import type { BucketTable, TableBucket } from '../../../shared/core/ports/table-bucket.js';
import { decodeAvro } from '../../../shared/iceberg/manifests/avro.js';
import { SnapshotDraft } from '../../../shared/iceberg/manifests/draft.js';
import type { MemoryObjects } from './objects.js';
import { seededIds } from './system.js';

const UNREFERENCED_MS = 3 * 86_400_000;
/** As Java draws them: JSON.parse rounds it. */
const LONG_ID = '8744736658442914487';

/** Unlike moto, it has the service's maintenance, which commits to a table by itself. A test says when that runs. */
export class MemoryTableBucket implements TableBucket {
  readonly tables = new Map<string, BucketTable & { compacts: boolean }>();
  onChanged = () => {};
  private readonly ids = seededIds(3);
  private readonly everReferenced = new Set<string>();
  private count = 0;

  constructor(
    private readonly objects: MemoryObjects,
    private readonly clock: Pick<Clock, 'now'>,
  ) {}

  async get(name: string) {
    const table = this.tables.get(name);
    return table && { ...table };
  }

  async create(name: string) {
    if (!/^[a-z0-9]([a-z0-9_]*[a-z0-9])?$/.test(name)) throw new Error(`S3 Tables refuses the name ${name}`);
    if (this.tables.has(name)) return;
    this.tables.set(name, { warehouse: `s3://${++this.count}--table-s3`, token: `${this.count}`, compacts: true });
  }

  async turnOffCompaction(name: string) {
    this.tables.get(name)!.compacts = false;
  }

  async commit(name: string, metadataLocation: string, token: string) {
    const table = this.tables.get(name);
    if (table?.token !== token) return 'conflict' as const;
    if (!metadataLocation.endsWith('.metadata.json')) throw new Error(`S3 Tables refuses ${metadataLocation}`);
    Object.assign(table, { metadataLocation, token: `${++this.count}` });
    for (const location of this.referenced(name)) {
      if (!location.startsWith(`${table.warehouse}/`)) throw new Error(`${location} is outside the warehouse`);
      this.everReferenced.add(location);
    }
    const { properties, refs } = this.metadata(name);
    if (Object.keys({ ...properties, ...refs }).some((key) => /^(gc|history\.expire)\./.test(key)))
      throw new Error('Maintenance fails on such a property');
    if (Object.keys(refs).some((ref) => ref !== 'main')) throw new Error('Maintenance fails on a tag');
    this.onChanged();
    return 'written' as const;
  }

  async delete(name: string) {
    this.tables.delete(name);
    this.onChanged();
  }

  metadata(name: string) {
    const location = this.tables.get(name)?.metadataLocation;
    return location && JSON.parse(String(this.bytes(location)));
  }

  /** Every file that the table names. Whether the service keeps one that is named only as deleted is not documented. */
  referenced(name: string) {
    const metadata = this.metadata(name);
    if (!metadata) return [];
    const lists: string[] = metadata.snapshots.map((snapshot) => snapshot['manifest-list']);
    const avro = (location: string) => decodeAvro(this.bytes(location));
    const manifests = [...new Set(lists.flatMap(avro).map(({ manifest_path: path }) => path))];
    const live = manifests.flatMap(avro).filter(({ status }) => status !== 2);
    const files = new Set<string>(live.map((entry) => entry.data_file.file_path));
    return [this.tables.get(name)!.metadataLocation!, ...lists, ...manifests, ...files];
  }

  /** Keeps only the current snapshot. */
  async expire(name: string) {
    const metadata = this.metadata(name);
    if (!metadata) return;
    const snapshots = metadata.snapshots.filter((each) => each['snapshot-id'] === metadata['current-snapshot-id']);
    await this.commitAs(name, { ...metadata, snapshots, 'snapshot-log': metadata['snapshot-log'].slice(-1) });
  }

  /** Gives each file without deletes another name, which keeps views of the table comparable. */
  async compact(name: string) {
    const metadata = this.metadata(name);
    if (!metadata?.snapshots.length || metadata.snapshots.some((each) => each['snapshot-id'] === Number(LONG_ID)))
      return;
    const draft = new SnapshotDraft(metadata, async (location) => this.bytes(location));
    for (const file of (await draft.liveFiles()).filter(({ deletes }) => !deletes)) {
      const location = `${metadata.location}/data/${this.ids.uuid()}.parquet`;
      await this.objects.put(addressOf(location), this.bytes(file.location));
      draft.remove([file]);
      draft.add([{ ...file, location }]);
    }
    if (!draft.changed) return;
    const next = await draft.finish({ now: this.clock.now(), ids: this.ids, operation: 'replace' });
    for (const { location, body } of next.objects) await this.objects.put(addressOf(location), body);
    await this.commitAs(name, next.metadata, next.metadata['current-snapshot-id']);
  }

  /** A file that the table once had goes at once, as it does when it is over three days old. */
  removeUnreferenced(name: string) {
    const { warehouse } = this.tables.get(name) ?? {};
    if (!warehouse) return;
    const kept = new Set(this.referenced(name));
    this.objects.deleteAsOwner(warehouse.slice('s3://'.length), ({ key, lastModified }) => {
      const location = `${warehouse}/${key}`;
      const isDue = this.everReferenced.has(location) || lastModified < this.clock.now() - UNREFERENCED_MS;
      return isDue && !kept.has(location);
    });
    this.onChanged();
  }

  /** Writes metadata as Java's library spells it. */
  async commitAs(name: string, metadata, ownId = Number(LONG_ID)) {
    const { warehouse, token } = this.tables.get(name)!;
    const location = `${warehouse}/metadata/99999-${this.ids.uuid()}.metadata.json`;
    const text = JSON.stringify({ 'current-snapshot-id': -1, statistics: [], ...JSON.parse(JSON.stringify(metadata)) });
    await this.objects.put(addressOf(location), Buffer.from(text.replaceAll(`id":${ownId}`, `id":${LONG_ID}`)));
    await this.commit(name, location, token);
  }

  private bytes(location: string) {
    const body = this.objects.peek(addressOf(location));
    if (!body) throw new Error(`The table in S3 Tables needs ${location}, which is gone`);
    return body;
  }
}
