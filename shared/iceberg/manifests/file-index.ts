import { mapConcurrent } from '../../core/concurrent.js';
import { isDeleteFile, type DataFile, type DeleteFile } from '../../core/data-file.js';
import { messageOf } from '../../core/errors.js';
import type { Snapshot, TableMetadata } from '../metadata.js';
import { ALWAYS, type Predicate } from '../predicate.js';
import { matchesPartition, mightMatchStats, mightMatchSummaries, projectOntoPartition } from '../pruning.js';
import { rangeOf, decodeManifestList, listsDeletes, liveFileCount, type ManifestFile } from './manifest-list.js';
import { specTypesOf, decodeManifest, type ManifestEntry } from './manifest.js';

interface FileFilter {
  keepsManifest(manifest: ManifestFile): boolean;
  keepsFile(file: DataFile): boolean;
}

/** Finds the data files of a table's snapshots, reading and decoding each manifest and manifest list at most once. */
export class FileIndex {
  private readonly lists = new Map<string, Promise<ManifestFile[]>>();
  private readonly manifests = new Map<string, Promise<ManifestEntry[]>>();

  constructor(
    private readonly metadata: TableMetadata,
    private readonly read: ReadObject,
  ) {}

  /**
   * The files that may hold a row that passes, each with its deletes, in the order in which they were added. No snapshot
   * has no files.
   */
  async liveFiles(snapshot: Snapshot | undefined, predicate: Predicate = ALWAYS): Promise<DataFile[]> {
    const filter = fileFilter(this.metadata, predicate);
    const manifests = (await this.manifestsOf(snapshot)).filter((manifest) => filter.keepsManifest(manifest));
    const files = (await this.filesOf(dataManifests(manifests))).filter((file) => filter.keepsFile(file));
    return files.length === 0 ? files : withDeletes(files, await this.deletesIn(manifests));
  }

  /**
   * The files that only one of two snapshots has. One whose deletes differ is both removed and added, and only to find
   * such a file is a manifest read that both share.
   */
  async changedFiles(
    from: Snapshot | undefined,
    to: Snapshot | undefined,
  ): Promise<{ added: DataFile[]; removed: DataFile[] }> {
    const [oldManifests, newManifests] = [await this.manifestsOf(from), await this.manifestsOf(to)];
    const oldFiles = await this.filesOf(without(oldManifests, newManifests, 'manifest_path'));
    const newFiles = await this.filesOf(without(newManifests, oldManifests, 'manifest_path'));
    const [added, removed] = [without(newFiles, oldFiles, 'location'), without(oldFiles, newFiles, 'location')];
    const [came, went] = [added, removed].map((files) => files.filter((file) => !isDeleteFile(file)));
    const [newDeletes, oldDeletes] = [added, removed].map(byReferencedFile);
    const staying = new Set([...newDeletes.keys(), ...oldDeletes.keys()]);
    for (const { location } of [...came, ...went]) staying.delete(location);
    const all = staying.size > 0 ? await this.filesOf(dataManifests(newManifests)) : [];
    const masked = all.filter(({ location }) => staying.has(location));
    return {
      added: withDeletes([...masked, ...came], newDeletes),
      removed: withDeletes([...masked, ...went], oldDeletes),
    };
  }

  /** The delete files that these manifests list, by the location of each one's data file. */
  async deletesIn(manifests: ManifestFile[]): Promise<Map<string, DeleteFile>> {
    return byReferencedFile(await this.filesOf(manifests.filter(listsDeletes)));
  }

  async manifestsOf(snapshot: Snapshot | undefined): Promise<ManifestFile[]> {
    if (!snapshot) return [];
    return once(this.lists, snapshot['manifest-list'], () => readManifestList(snapshot, this.read));
  }

  entriesOf(manifest: ManifestFile): Promise<ManifestEntry[]> {
    return once(this.manifests, manifest.manifest_path, () => readManifest(this.metadata, manifest, this.read));
  }

  hasRead(manifest: ManifestFile): boolean {
    return this.manifests.has(manifest.manifest_path);
  }

  /** One commit's files of one spec always share a manifest, so merging cannot change this order. */
  private async filesOf(manifests: ManifestFile[]): Promise<DataFile[]> {
    const entries = (await readEach(manifests, (manifest) => this.entriesOf(manifest))).flat();
    entries.sort((a, b) => a.sequenceNumber - b.sequenceNumber || a.file.specId - b.file.specId);
    return entries.map((entry) => entry.file);
  }
}

export function dataManifests(manifests: ManifestFile[]): ManifestFile[] {
  return manifests.filter((manifest) => !listsDeletes(manifest));
}

export function byReferencedFile(files: Iterable<DataFile>): Map<string, DeleteFile> {
  return new Map([...files].filter(isDeleteFile).map((file) => [file.referencedFile, file]));
}

export function withDeletes(files: DataFile[], byFile: ReadonlyMap<string, DeleteFile>): DataFile[] {
  return files.map((file) => (byFile.has(file.location) ? { ...file, deletes: byFile.get(file.location) } : file));
}

export function fileFilter(metadata: TableMetadata, predicate: Predicate): FileFilter {
  const filters = new Map<number, FileFilter>();
  const forSpec = (specId: number): FileFilter => once(filters, specId, () => specFilter(metadata, specId, predicate));
  return {
    keepsManifest: (manifest) => forSpec(manifest.partition_spec_id).keepsManifest(manifest),
    keepsFile: (file) => forSpec(file.specId).keepsFile(file),
  };
}

function specFilter(metadata: TableMetadata, specId: number, predicate: Predicate): FileFilter {
  const { types, partitionFields } = specTypesOf(metadata, specId);
  const projected = projectOntoPartition(predicate, types, partitionFields);
  return {
    keepsManifest(manifest) {
      const ranges = partitionFields.map(({ type }, index) => rangeOf(type, manifest.partitions[index]));
      return mightMatchSummaries(projected, ranges);
    },
    keepsFile: (file) =>
      matchesPartition(projected, file.partition) && mightMatchStats(predicate, types, file.columns, file.rowCount),
  };
}

function without<T>(items: T[], others: T[], key: keyof T): T[] {
  const keys = new Set(others.map((other) => other[key]));
  return items.filter((item) => !keys.has(item[key]));
}

function once<K, V>(cache: Map<K, V>, key: K, make: () => V): V {
  const value = cache.get(key) ?? make();
  cache.set(key, value);
  return value;
}

/** Gives the whole object at a location. */
export type ReadObject = (location: string) => Promise<Uint8Array>;

const READS_AT_ONCE = 8;

export function readManifestList(snapshot: Snapshot, read: ReadObject): Promise<ManifestFile[]> {
  return readDecoded(snapshot['manifest-list'], read, decodeManifestList);
}

export async function readManifest(
  metadata: TableMetadata,
  manifest: ManifestFile,
  read: ReadObject,
): Promise<ManifestEntry[]> {
  if (liveFileCount(manifest) === 0) return [];
  const spec = specTypesOf(metadata, manifest.partition_spec_id);
  return readDecoded(manifest.manifest_path, read, (bytes) => decodeManifest(bytes, manifest, spec));
}

export function readEach<T, R>(items: T[], task: (item: T) => Promise<R>): Promise<R[]> {
  return mapConcurrent(items, READS_AT_ONCE, task);
}

async function readDecoded<T>(location: string, read: ReadObject, decode: (bytes: Uint8Array) => T): Promise<T> {
  const bytes = await read(location);
  try {
    return decode(bytes);
  } catch (cause) {
    throw new Error(`${location} is damaged or was not written by Lakegate: ${messageOf(cause)}`, { cause });
  }
}

/**
 * The location of every object that a version needs: its own metadata file, those in its log, and the manifest lists,
 * manifests, data files and delete files of all its snapshots. Any failed read fails the whole listing.
 */
export async function reachableFiles(
  { metadata, location }: { metadata: TableMetadata; location: string },
  read: ReadObject,
): Promise<Set<string>> {
  const reached = new Set([location, ...metadata['metadata-log'].map((entry) => entry['metadata-file'])]);
  const manifests = new Map<string, ManifestFile>();
  await readEach(metadata.snapshots, async (snapshot) => {
    reached.add(snapshot['manifest-list']);
    for (const manifest of await readManifestList(snapshot, read)) manifests.set(manifest.manifest_path, manifest);
  });
  await readEach([...manifests.values()], async (manifest) => {
    reached.add(manifest.manifest_path);
    for (const { file } of await readManifest(metadata, manifest, read)) reached.add(file.location);
  });
  return reached;
}
