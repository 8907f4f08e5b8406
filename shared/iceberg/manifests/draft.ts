import { isDeleteFile, type DataFile } from '../../core/data-file.js';
import { groupBy } from '../../core/group-by.js';
import { isBound } from '../evolution/partitioning.js';
import { INTERMEDIATE } from '../intermediate.js';
import { currentSnapshot, schemaById, specById, type Snapshot, type TableMetadata } from '../metadata.js';
import { ALWAYS, type Predicate } from '../predicate.js';
import { nextSnapshot, withSnapshot, type SnapshotOptions } from '../snapshot.js';
import { byReferencedFile, FileIndex, fileFilter, readEach, withDeletes, type ReadObject } from './file-index.js';
import { encodeManifestList, listsDeletes, liveFileCount, type ManifestFile } from './manifest-list.js';
import { encodeManifest, type ManifestEntry } from './manifest.js';
import { planFullMerge, planTieredMerge, type Mergeable } from './merge-plan.js';

interface FinishedDraft {
  metadata: TableMetadata;
  /** The manifests and the manifest list. All must be stored before the metadata is made current. */
  objects: { location: string; body: Uint8Array }[];
}

/** What goes into the next snapshot's manifests: one of the current manifests, or the new files of one spec and kind. */
type Part = Mergeable & ({ manifest: ManifestFile; losesFiles: boolean } | { added: DataFile[] });

/** A file that was to be removed is not in the table: another commit removed it first, or it never was. */
export class FileNotLiveError extends Error {
  override readonly name = 'FileNotLiveError';

  constructor(readonly location: string) {
    super(`Cannot remove ${location}: it is not a live file of the table`);
  }
}

/**
 * Gathers any number of additions and removals into the table's next snapshot. A file comes and goes together with its
 * deletes, which are thus never older than it. To change them, remove the file as `liveFiles` gave it and add it again.
 */
export class SnapshotDraft {
  private readonly index: FileIndex;
  private readonly base: Snapshot | undefined;
  private readonly added = new Map<string, DataFile>();
  private readonly removed = new Map<string, DataFile>();
  /** The files that this draft has seen in the base snapshot. */
  private readonly knownLive = new Set<string>();
  private mergesAll = false;
  private rewritesAll = false;

  constructor(
    private readonly metadata: TableMetadata,
    private readonly read: ReadObject,
  ) {
    this.index = new FileIndex(metadata, read);
    this.base = currentSnapshot(metadata);
  }

  get changed(): boolean {
    return this.added.size > 0 || this.removed.size > 0 || this.mergesAll || this.rewritesAll;
  }

  /** The files that may hold a passing row, as the draft stands, in the order in which they were added. */
  async liveFiles(predicate: Predicate = ALWAYS): Promise<DataFile[]> {
    const committed = await this.index.liveFiles(this.base, predicate);
    for (const file of listed(committed)) this.knownLive.add(file.location);
    const filter = fileFilter(this.metadata, predicate);
    const added = [...this.added.values()];
    const standing = listed(committed).filter((file) => !this.removed.has(file.location));
    const files = [
      ...standing.filter((file) => !isDeleteFile(file)),
      ...added.filter((file) => !isDeleteFile(file) && filter.keepsFile(file)),
    ];
    return withDeletes(files, byReferencedFile([...standing, ...added]));
  }

  add(files: DataFile[]): void {
    for (const file of listed(files)) {
      const { location } = file;
      if (this.knownLive.has(location) && this.removed.delete(location)) continue;
      if (this.knownLive.has(location) || this.added.has(location) || this.removed.has(location)) {
        throw new Error(`Cannot add ${location}: the table already has it`);
      }
      this.added.set(location, file);
    }
  }

  /** A file that is not live gives a FileNotLiveError: here if the draft has removed it already, else in `finish`. */
  remove(files: DataFile[]): void {
    for (const file of listed(files)) {
      if (this.added.delete(file.location)) continue;
      if (this.removed.has(file.location)) throw new FileNotLiveError(file.location);
      this.removed.set(file.location, file);
    }
  }

  /** Makes the content that of an older snapshot, or empty without one. Earlier changes to the draft are dropped. */
  async restore(snapshot: Snapshot | undefined): Promise<void> {
    const { added, removed } = await this.index.changedFiles(this.base, snapshot);
    this.added.clear();
    this.removed.clear();
    for (const file of listed(removed)) this.knownLive.add(file.location);
    this.remove(removed);
    this.add(added);
  }

  /** Merges the manifests into as few as possible, and says how many fewer that is. At zero the draft is unchanged. */
  async mergeManifests(): Promise<number> {
    const parts = (await this.liveManifests()).map((manifest) => partOf(manifest, 0));
    const saved = parts.length - planFullMerge(parts).length;
    this.mergesAll = saved > 0;
    return saved;
  }

  /**
   * Writes every manifest again, with its bounds in the columns' present types. The specification does not ask for this
   * after widening, but pyiceberg 0.11 fails to filter on a `long` or `double` whose bounds still have four bytes.
   */
  rewriteManifests(): void {
    this.rewritesAll = this.base !== undefined;
  }

  /** If the draft also takes rows away, those of `appended` that it still adds follow in a snapshot of their own. */
  async finish(options: SnapshotOptions, appended: DataFile[] = []): Promise<FinishedDraft> {
    const added = [...this.added.values()];
    const removes = this.removed.size > 0 || added.some(isDeleteFile);
    const later = new Set(appended.flatMap(({ location }) => this.added.get(location) ?? []));
    if (!removes || later.size === 0) return this.snapshotAdding(added, options);
    const first = await this.snapshotAdding(
      added.filter((file) => !later.has(file)),
      { ...options, summary: { [INTERMEDIATE]: 'true' } },
    );
    const unwritten = new Map(first.objects.map(({ location, body }) => [location, body]));
    const next = new SnapshotDraft(first.metadata, async (location) => unwritten.get(location) ?? this.read(location));
    next.add([...later]);
    const { metadata, objects } = await next.finish(options);
    return { metadata, objects: [...first.objects, ...objects] };
  }

  private async snapshotAdding(added: DataFile[], options: SnapshotOptions): Promise<FinishedDraft> {
    const parts = [...(await this.committedParts()), ...addedParts(added)];
    const groups = this.mergesAll ? planFullMerge(parts) : planTieredMerge(parts);
    const onlyManifests = this.changed && this.added.size + this.removed.size === 0;
    const snapshot = nextSnapshot(this.metadata, added, [...this.removed.values()], {
      ...options,
      operation: onlyManifests ? 'replace' : options.operation,
    });

    const objects = await this.writeManifests(groups, snapshot, options.ids.uuid());
    return { metadata: withSnapshot(this.metadata, snapshot), objects };
  }

  /**
   * Deletions get manifests of their own, which the next snapshot drops. Beside live files they would linger, and after
   * a rollback one snapshot would list a file as both deleted and added.
   */
  private async writeManifests(groups: Part[][], snapshot: Snapshot, uuid: string): Promise<FinishedDraft['objects']> {
    const objects: FinishedDraft['objects'] = [];
    const manifests: ManifestFile[] = [];
    const write = (entries: ManifestEntry[]): void => {
      if (entries.length === 0) return;
      const location = `${this.metadata.location}/metadata/${uuid}-m${objects.length}.avro`;
      const { manifest, body } = encodeManifest(this.metadata, snapshot, location, entries);
      manifests.push(manifest);
      objects.push({ location, body });
    };
    for (const group of groups) {
      const [first] = group;
      if (group.length === 1 && 'manifest' in first && !first.losesFiles && !this.rewritesAll) {
        manifests.push(first.manifest);
        continue;
      }
      const entries = (await readEach(group, (part) => this.entriesOf(part, snapshot))).flat();
      write(entries.filter((entry) => entry.status !== 'deleted'));
      // Readers bind the spec of every manifest to the columns, and a rebuild may have taken this one's away.
      if (isBound(specById(this.metadata, first.specId), schemaById(this.metadata).fields)) {
        write(entries.filter((entry) => entry.status === 'deleted'));
      }
    }
    return [...objects, { location: snapshot['manifest-list'], body: encodeManifestList(snapshot, manifests) }];
  }

  private async liveManifests(): Promise<ManifestFile[]> {
    return (await this.index.manifestsOf(this.base)).filter((manifest) => liveFileCount(manifest) > 0);
  }

  /** Looks for the removed files in the manifests that are read already, and only then in the others. */
  private async committedParts(): Promise<Part[]> {
    const manifests = await this.liveManifests();
    const missing = new Set(this.removed.keys());
    const losses = new Map<ManifestFile, number>();
    const search = async (manifest: ManifestFile): Promise<void> => {
      if (missing.size === 0) return;
      losses.set(manifest, (await this.index.entriesOf(manifest, ({ location }) => missing.delete(location))).length);
    };
    const read = manifests.filter((manifest) => this.index.hasRead(manifest));
    const unread = manifests.filter((manifest) => !this.index.hasRead(manifest));
    await readEach(read, search);
    await readEach(unread, search);
    if (missing.size > 0) throw new FileNotLiveError([...missing][0]);
    return manifests.map((manifest) => partOf(manifest, losses.get(manifest) ?? 0));
  }

  private async entriesOf(part: Part, snapshot: Snapshot): Promise<ManifestEntry[]> {
    const { 'snapshot-id': snapshotId, 'sequence-number': sequenceNumber } = snapshot;
    if ('added' in part) return part.added.map((file) => ({ status: 'added', snapshotId, sequenceNumber, file }));
    return (await this.index.entriesOf(part.manifest)).map((entry) =>
      this.removed.has(entry.file.location)
        ? { ...entry, status: 'deleted', snapshotId }
        : { ...entry, status: 'existing' },
    );
  }
}

/** As manifests list them: a data file and its delete file apart. */
function listed(files: DataFile[]): DataFile[] {
  return files.flatMap((task) => {
    if (!task.deletes) return task;
    const { deletes, ...file } = task;
    return [file, deletes];
  });
}

function addedParts(files: DataFile[]): Part[] {
  const groups = groupBy(files, (file) => `${file.specId} ${isDeleteFile(file)}`);
  return [...groups.values()].map((added) => {
    return { specId: added[0].specId, ofDeletes: isDeleteFile(added[0]), files: added.length, bytes: 0, added };
  });
}

function partOf(manifest: ManifestFile, lostFiles: number): Part {
  return {
    specId: manifest.partition_spec_id,
    ofDeletes: listsDeletes(manifest),
    files: liveFileCount(manifest) - lostFiles,
    bytes: manifest.manifest_length,
    manifest,
    losesFiles: lostFiles > 0,
  };
}
