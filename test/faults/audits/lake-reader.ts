// Reads the lake as an outside engine would. Its objects never change, so each is decoded once; but it must be there
// every time.
import { parquetReadObjects } from 'hyparquet';
import { addressOf } from '../../../shared/core/location.js';
import { decodeAvro } from '../../../shared/iceberg/manifests/avro.js';
import type { Snapshot } from '../../../shared/iceberg/metadata.js';
import type { MemoryObjects } from '../../support/memory/objects.js';
import { demand } from './audit.js';

export type StoredRow = Record<string, unknown> & { _delivery_id: string; _source_line: bigint };

interface EntryRecord {
  status: number;
  snapshot_id: number | null;
  sequence_number: number | null;
  data_file: {
    content: number;
    file_path: string;
    partition: object;
    record_count: number;
    file_size_in_bytes: number;
  };
}

interface ListRecord {
  manifest_path: string;
  content: number;
  partition_spec_id: number;
  sequence_number: number;
  added_snapshot_id: number;
}

const ADDED = 1;
const DELETED = 2;
const DESCRIBED = 'manifests describe their files';

export class LakeReader {
  private readonly decoded = new Map<string, { bytes: Buffer; value: unknown }>();

  constructor(private readonly objects: MemoryObjects) {}

  bytes(location: string, referrer: string) {
    const bytes = this.objects.peek(addressOf(location));
    demand(bytes, 'every file that is needed exists', () => `${referrer} needs ${location}, which is gone.`);
    return bytes;
  }

  json<T>(location: string, referrer: string) {
    return this.decode(location, referrer, (bytes) => JSON.parse(bytes.toString()) as T);
  }

  manifests(snapshot: Snapshot) {
    return this.list(snapshot).map((manifest) => manifest.manifest_path);
  }

  /** A snapshot's data files and delete files, all of which exist. */
  files(snapshot: Snapshot) {
    const referrer = `Snapshot ${snapshot['snapshot-id']}`;
    return this.list(snapshot).flatMap((manifest) =>
      this.decode(manifest.manifest_path, referrer, decodeAvro<EntryRecord>)
        .filter(({ status }) => status !== DELETED)
        .map(({ data_file: { content, file_path, partition, record_count, file_size_in_bytes }, sequence_number }) => {
          const fits = this.bytes(file_path, referrer).length === file_size_in_bytes && content === manifest.content;
          demand(fits, DESCRIBED, () => `The size or content of ${file_path}.`);
          const sequence = sequence_number ?? manifest.sequence_number;
          return { content, file_path, partition, record_count, sequence, specId: manifest.partition_spec_id };
        }),
    );
  }

  /** By the specification, a position delete applies to a file of its partition that is no newer than itself. */
  async rows(snapshot: Snapshot | undefined) {
    const files = snapshot ? this.files(snapshot) : [];
    const deleted = new Set<string>();
    for (const deletes of files.filter(({ content }) => content !== 0)) {
      for (const { file_path: path, pos } of await this.rowsIn(deletes)) {
        const file = files.find(({ file_path }) => file_path === path);
        const applies =
          file &&
          file.sequence <= deletes.sequence &&
          `${file.specId} ${Object.values(file.partition)}` ===
            `${deletes.specId} ${Object.values(deletes.partition)}` &&
          pos < file.record_count &&
          !deleted.has(`${path} ${pos}`);
        demand(applies, 'every position deletes one row', () => `${deletes.file_path} names ${pos} of ${path}.`);
        deleted.add(`${path} ${pos}`);
      }
    }
    const all: StoredRow[] = [];
    for (const file of files.filter(({ content }) => content === 0)) {
      const rows = (await this.rowsIn(file)) as StoredRow[];
      all.push(...(deleted.size === 0 ? rows : rows.filter((_, pos) => !deleted.has(`${file.file_path} ${pos}`))));
    }
    const { 'total-records': records = 0, 'total-position-deletes': positions = 0 } = snapshot?.summary ?? {};
    demand(
      Number(records) === all.length + deleted.size && Number(positions) === deleted.size,
      'summaries count their rows',
      () => `${all.length} rows and ${deleted.size} deletes, in ${JSON.stringify(snapshot?.summary)}.`,
    );
    return all;
  }

  /** What Iceberg's incremental scan takes from a snapshot: the files that it added, if it is an `append`. */
  async appendedRows(snapshot: Snapshot) {
    const { 'snapshot-id': id, summary } = snapshot;
    const entries = this.list(snapshot)
      .filter((manifest) => summary.operation === 'append' && manifest.added_snapshot_id === id)
      .flatMap(({ manifest_path }) => this.decode(manifest_path, `Snapshot ${id}`, decodeAvro<EntryRecord>))
      .filter(({ status, snapshot_id }) => status === ADDED && (snapshot_id ?? id) === id);
    return (await Promise.all(entries.map(({ data_file }) => this.rowsIn(data_file)))).flat() as StoredRow[];
  }

  private list(snapshot: Snapshot) {
    return this.decode(snapshot['manifest-list'], 'A snapshot', decodeAvro<ListRecord>);
  }

  private async rowsIn({ file_path: path, record_count: count }: { file_path: string; record_count: number }) {
    const rows = await this.decode(path, 'A reader', (bytes) =>
      parquetReadObjects({ file: new Uint8Array(bytes).buffer }),
    );
    demand(rows.length === count, DESCRIBED, () => `The row count of ${path}.`);
    return rows;
  }

  private decode<T>(location: string, referrer: string, decode: (bytes: Buffer) => T) {
    const bytes = this.bytes(location, referrer);
    const known = this.decoded.get(location) ?? { bytes, value: decode(bytes) };
    this.decoded.set(location, known);
    demand(known.bytes === bytes || known.bytes.equals(bytes), 'files never change', () => `${location} did.`);
    return known.value as T;
  }
}
