import { mapConcurrent } from '../../core/concurrent.js';
import { isDeleteFile, PackedStats, type DataFile, type DeleteFile } from '../../core/data-file.js';
import { messageOf } from '../../core/errors.js';
import { MB } from '../../core/limits.js';
import type { Snapshot, TableMetadata } from '../metadata.js';
import { ALWAYS, type Predicate } from '../predicate.js';
import { matchesPartition, mightMatchStats, mightMatchSummaries, projectOntoPartition } from '../pruning.js';
import { rangeOf, decodeManifestList, listsDeletes, liveFileCount, type ManifestFile } from './manifest-list.js';
import { specTypesOf, decodeManifest, type ManifestEntry } from './manifest.js';

interface FileFilter {
  keepsManifest(manifest: ManifestFile): boolean;
  keepsFile(file: DataFile): boolean;
}

/** The memory in which one index keeps whole manifests, and about what an entry takes beside its statistics. */
const CACHE_BYTES = 16 * MB;
const ENTRY_BYTES = 600;

/**
 * Finds the data files of a table's snapshots. Its memory follows the files that are asked for: the first manifests
 * that it reads are kept whole, and of the others it keeps only the entries that pass.
 */
export class FileIndex {
  private readonly lists = new Map<string, Promise<ManifestFile[]>>();
  private readonly manifests = new Map<string, ManifestEntry[]>();
  /** The manifests that it has given a file of. */
  private readonly sources = new Set<string>();

  constructor(
    private readonly metadata: TableMetadata,
    private readonly read: ReadObject,
    private room = CACHE_BYTES,
  ) {}

  /**
   * The files that may hold a row that passes, each with its deletes, in the order in which they were added. No snapshot
   * has no files. With `bare` they have no statistics, and so can be read but not rewritten.
   */
  async liveFiles(
    snapshot: Snapshot | undefined,
    predicate: Predicate = ALWAYS,
    { bare = false } = {},
  ): Promise<DataFile[]> {
    const filter = fileFilter(this.metadata, predicate);
    const manifests = (await this.manifestsOf(snapshot)).filter((manifest) => filter.keepsManifest(manifest));
    const pick = (entry: ManifestEntry): ManifestEntry | undefined => {
      if (!filter.keepsFile(entry.file)) return undefined;
      return bare ? { ...entry, file: { ...entry.file, columns: [] } } : entry;
    };
    const files = inOrder(await readEach(dataManifests(manifests), (manifest) => this.select(manifest, pick)));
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
    const searched = staying.size > 0 ? dataManifests(newManifests) : [];
    const masked = await this.filesOf(searched, ({ location }) => staying.has(location));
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

  /** All its live entries, or those whose file is wanted. */
  entriesOf(manifest: ManifestFile, isWanted: (file: DataFile) => boolean = () => true): Promise<ManifestEntry[]> {
    return this.select(manifest, (entry) => (isWanted(entry.file) ? entry : undefined));
  }

  /** Whether it is at hand, or a file that the caller has may be in it. */
  hasRead({ manifest_path: path }: ManifestFile): boolean {
    return this.manifests.has(path) || this.sources.has(path);
  }

  private async filesOf(manifests: ManifestFile[], isWanted?: (file: DataFile) => boolean): Promise<DataFile[]> {
    return inOrder(await readEach(manifests, (manifest) => this.entriesOf(manifest, isWanted)));
  }

  private async select(
    manifest: ManifestFile,
    pick: (entry: ManifestEntry) => ManifestEntry | undefined,
  ): Promise<ManifestEntry[]> {
    const path = manifest.manifest_path;
    const picked: ManifestEntry[] = [];
    const take = (entry: ManifestEntry): void => {
      const kept = pick(entry);
      if (kept) picked.push(kept);
    };
    const cached = this.manifests.get(path);
    if (cached) cached.forEach(take);
    else await this.readAndKeep(manifest, take);
    if (picked.length > 0) this.sources.add(path);
    return picked;
  }

  private async readAndKeep(manifest: ManifestFile, visit: (entry: ManifestEntry) => void): Promise<void> {
    const all: ManifestEntry[] = [];
    let bytes = 0;
    await visitManifest(this.metadata, manifest, this.read, (entry) => {
      const { columns } = entry.file;
      visit(entry);
      bytes += ENTRY_BYTES + (columns instanceof PackedStats ? columns.bytes : 0);
      if (bytes <= this.room) all.push(entry);
    });
    if (bytes > this.room || this.manifests.has(manifest.manifest_path)) return;
    this.room -= bytes;
    this.manifests.set(manifest.manifest_path, all);
  }
}

/** One commit's files of one spec always share a manifest, so merging cannot change this order. */
function inOrder(byManifest: ManifestEntry[][]): DataFile[] {
  const entries = byManifest
    .flat()
    .sort((a, b) => a.sequenceNumber - b.sequenceNumber || a.file.specId - b.file.specId);
  return entries.map((entry) => entry.file);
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

async function visitManifest(
  metadata: TableMetadata,
  manifest: ManifestFile,
  read: ReadObject,
  visit: (entry: ManifestEntry) => void,
): Promise<void> {
  if (liveFileCount(manifest) === 0) return;
  const spec = specTypesOf(metadata, manifest.partition_spec_id);
  await readDecoded(manifest.manifest_path, read, (bytes) => {
    for (const entry of decodeManifest(bytes, manifest, spec)) visit(entry);
  });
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
    await visitManifest(metadata, manifest, read, ({ file }) => reached.add(file.location));
  });
  return reached;
}
