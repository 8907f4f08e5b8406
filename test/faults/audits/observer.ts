// Follows the tables' change streams, and so knows the ledger and the catalog as they truly are at every moment.
import type { Delivery } from '../../../shared/core/delivery.js';
import { locationOf } from '../../../shared/core/location.js';
import type { Item } from '../../../shared/core/ports/items.js';
import type { Snapshot, TableMetadata } from '../../../shared/iceberg/metadata.js';
import type { InboxRow, WaitingRow } from '../../../shared/ledger/inbox.js';
import type { Notice } from '../../../shared/ledger/notices.js';
import type { OutboxItem } from '../../../shared/ledger/outbox.js';
import type { Effects, World } from '../engine/world.js';
import type { DatasetPlan } from '../scenario.js';
import type { Upload } from '../vendor-files.js';
import { demand } from './audit.js';
import { LakeReader } from './lake-reader.js';

/** A delivery, and the upload that it stands for. */
export interface Sighting extends Delivery {
  upload: Upload;
  /** It lost to a rival or repeated one before the rebuild, and its bytes were overwritten, so a rebuild can only report it. */
  isBeyondRebuild?: boolean;
}

export interface TableVersion {
  plan: DatasetPlan;
  location: string;
  metadata: TableMetadata;
  snapshot: Snapshot | undefined;
}

/** What one request changed. */
export interface Step {
  moves: { before?: Sighting; after: Sighting }[];
  swaps: { before?: TableVersion; after: TableVersion }[];
  /** Locations. */
  deleted: string[];
}

export class Observer {
  readonly lake: LakeReader;
  readonly deliveries = new Map<string, Sighting>();
  readonly tables = new Map<string, TableVersion>();
  /** The ledger's other items, by `pk/sk`. */
  private readonly others = new Map<string, Item>();

  constructor(private readonly world: World) {
    this.lake = new LakeReader(world.objects);
  }

  table(name: string) {
    return this.tables.get(name)!;
  }

  deliveriesOf(dataset: string) {
    // Only the ledger can say which of a shared key's deliveries is for which dataset.
    const isShared = this.world.scenario.feed?.layout === 'shared';
    return [...this.deliveries.values()].filter(
      (each) => (isShared ? each.dataset : each.upload.dataset?.name) === dataset,
    );
  }

  body<T>(pk: string, sk: string) {
    const item = this.others.get(`${pk}/${sk}`);
    return item && (JSON.parse(String(item.body)) as T);
  }

  /** Its ledger is catching up with a version that is already visible. */
  isPaused(dataset: string) {
    return this.others.has(`table#${dataset}/unfinished`);
  }

  inbox() {
    return this.bodies<InboxRow>('inbox#');
  }

  waiting() {
    return this.bodies<WaitingRow>('waiting#');
  }

  notices() {
    return this.bodies<Notice>('notices');
  }

  outbox() {
    return this.bodies<OutboxItem>('outbox#');
  }

  private bodies<T>(partition: string) {
    const items = [...this.others.values()].filter(({ pk }) => String(pk).startsWith(partition));
    return items.map(({ body }) => JSON.parse(String(body)) as T);
  }

  follow({ items, deleted }: Effects): Step {
    const step: Step = { moves: [], swaps: [], deleted: deleted.map(locationOf) };
    for (const { table, before, after } of items) {
      const { pk, sk, identifier } = after ?? before ?? {};
      if (table === 'catalog' && identifier === 'NAMESPACE') continue;
      if (table === 'catalog' || String(pk).startsWith('delivery#')) {
        demand(after, 'pointers and deliveries are kept', () => `${identifier ?? sk} was deleted.`);
        if (table === 'catalog') step.swaps.push(this.followPointer(after));
        else step.moves.push(this.followDelivery(after));
      } else if (after) this.others.set(`${pk}/${sk}`, after);
      else this.others.delete(`${pk}/${sk}`);
    }
    return step;
  }

  private followPointer(item: Item) {
    const plan = this.world.scenario.datasets.find(({ name }) => item.identifier === `lake.${name}`)!;
    const location = String(item['p.metadata_location']);
    const metadata = this.lake.json<TableMetadata>(location, `The pointer of ${plan.name}`);
    const snapshot = metadata.snapshots.find((each) => each['snapshot-id'] === metadata['current-snapshot-id']);
    const swap = { before: this.tables.get(plan.name), after: { plan, location, metadata, snapshot } };
    this.tables.set(plan.name, swap.after);
    return swap;
  }

  /** Without version ids, a key's uploads of the same bytes can be told apart only by the time that was read. */
  private followDelivery(item: Item) {
    const delivery = JSON.parse(String(item.body)) as Delivery;
    const { id, key, etag, versionId, lastModified, eventTime } = delivery;
    const alike = this.world.uploads.filter(
      (upload) =>
        upload.key === key &&
        upload.etag === etag &&
        upload.versionId === versionId &&
        (lastModified === undefined || upload.lastModified === lastModified),
    );
    const upload = alike.find(({ at }) => at === eventTime) ?? alike.at(0);
    demand(upload, 'every delivery stands for an upload', () => `${id} of ${key} matches none.`);
    const move = { before: this.deliveries.get(id), after: { ...delivery, upload } };
    this.deliveries.set(id, move.after);
    return move;
  }
}

/** The snapshots that one swap added, oldest first. */
export function snapshotsMade(before: TableVersion | undefined, after: TableVersion) {
  const last = before?.metadata['last-sequence-number'] ?? 0;
  return after.metadata.snapshots.filter((snapshot) => snapshot['sequence-number'] > last);
}

export function describe({ id, key, state, reason }: Delivery) {
  return `${id} (${key}, ${state}${reason ? `: ${reason.code}` : ''})`;
}
