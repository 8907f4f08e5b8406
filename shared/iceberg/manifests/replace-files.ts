// Changes the past: puts other data files in the place of some, in every snapshot that has them. Snapshots keep their
// ids and times, so tags, time travel and rollbacks go on working.
import type { DataFile } from '../../core/data-file.js';
import type { Ids } from '../../core/ports/system.js';
import { currentSnapshot, type Snapshot, type TableMetadata } from '../metadata.js';
import { MEASURES, nextSnapshot, summaryCount, withSnapshot, type SnapshotOptions } from '../snapshot.js';
import type { FileIndex } from './file-index.js';
import { encodeManifestList, type ManifestFile } from './manifest-list.js';
import { encodeManifest } from './manifest.js';

/** By location. A file whose place nothing takes has undefined. A data file's delete files must be replaced with it. */
export type Replacements = ReadonlyMap<string, DataFile | undefined>;

interface NewHistory {
  /** The object passed in, if nothing had to change. */
  metadata: TableMetadata;
  objects: { location: string; body: Uint8Array }[];
}

/** A manifest after the change, and the files that it lost and gained. */
interface Rewritten {
  manifest: ManifestFile | undefined;
  swaps: { isAdded: boolean; from: DataFile; to: DataFile | undefined }[];
}

/**
 * The entries of deleted files go too, since their bounds and partition values are those of rows that no snapshot has.
 * If the current rows change, a new snapshot with the same files says so to whoever follows the table by its snapshots.
 */
export async function replaceInHistory(
  metadata: TableMetadata,
  index: FileIndex,
  replacements: Replacements,
  options: SnapshotOptions,
): Promise<NewHistory> {
  const objects: NewHistory['objects'] = [];
  const known = new Map<string, Rewritten>();
  const snapshots: Snapshot[] = [];
  let current: ManifestFile[] | undefined;
  for (const snapshot of metadata.snapshots) {
    const before = await index.manifestsOf(snapshot);
    const after: Rewritten[] = [];
    for (const manifest of before) {
      const rewritten =
        known.get(manifest.manifest_path) ??
        (await rewrite({ metadata, index, replacements, objects }, manifest, options.ids));
      known.set(manifest.manifest_path, rewritten);
      after.push(rewritten);
    }
    if (after.every(({ manifest }, at) => manifest?.manifest_path === before[at].manifest_path)) {
      snapshots.push(snapshot);
      continue;
    }
    const manifests = after.flatMap(({ manifest }) => manifest ?? []);
    const own = after.filter((_, at) => before[at].added_snapshot_id === snapshot['snapshot-id']);
    const swaps = after.flatMap((each) => each.swaps);
    const added = own.flatMap((each) => each.swaps).filter(({ isAdded }) => isAdded);
    const location = `${metadata.location}/metadata/snap-${snapshot['snapshot-id']}-${options.ids.uuid()}.avro`;
    const summary = {
      ...snapshot.summary,
      ...recounted(snapshot, 'total', swaps),
      ...recounted(snapshot, 'added', added),
    };
    snapshots.push({ ...snapshot, 'manifest-list': location, summary });
    objects.push({ location, body: encodeManifestList(snapshot, manifests) });
    if (snapshot === currentSnapshot(metadata) && swaps.length > 0) current = manifests;
  }
  if (objects.length === 0) return { metadata, objects };
  const next = { ...metadata, snapshots };
  if (!current) return { metadata: next, objects };
  const same = nextSnapshot(next, [], [], options);
  const snapshot: Snapshot = { ...same, summary: { ...same.summary, operation: 'delete' } };
  objects.push({ location: snapshot['manifest-list'], body: encodeManifestList(snapshot, current) });
  return { metadata: withSnapshot(next, snapshot), objects };
}

async function rewrite(
  { metadata, index, replacements, objects }: NewHistory & { index: FileIndex; replacements: Replacements },
  manifest: ManifestFile,
  ids: Ids,
): Promise<Rewritten> {
  const entries = await index.entriesOf(manifest);
  const swaps = entries
    .filter(({ file }) => replacements.has(file.location))
    .map(({ status, file }) => ({ isAdded: status === 'added', from: file, to: replacements.get(file.location) }));
  if (swaps.length === 0 && manifest.deleted_files_count === 0) return { manifest, swaps };
  const kept = entries.flatMap((entry) => {
    const file = replacements.has(entry.file.location) ? replacements.get(entry.file.location) : entry.file;
    return file ? [{ ...entry, file }] : [];
  });
  if (kept.length === 0) return { manifest: undefined, swaps };
  // It stays the work of the snapshot that wrote it, which may have expired.
  const writer = { 'snapshot-id': manifest.added_snapshot_id, 'sequence-number': manifest.sequence_number } as Snapshot;
  const location = `${metadata.location}/metadata/${ids.uuid()}-m0.avro`;
  const encoded = encodeManifest(metadata, writer, location, kept);
  objects.push({ location, body: encoded.body });
  return { manifest: encoded.manifest, swaps };
}

function recounted(snapshot: Snapshot, kind: 'total' | 'added', swaps: Rewritten['swaps']): Record<string, string> {
  if (swaps.length === 0) return {};
  const [lost, gained] = [swaps.map(({ from }) => from), swaps.flatMap(({ to }) => to ?? [])];
  return Object.fromEntries(
    MEASURES.filter(({ of }) => of(lost) > 0).map(({ name, of }) => [
      `${kind}-${name}`,
      String(summaryCount(snapshot, `${kind}-${name}`) - of(lost) + of(gained)),
    ]),
  );
}
