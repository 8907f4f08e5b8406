import avro from 'avsc';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { DataFile } from '../../../shared/core/data-file.js';
import { addressOf } from '../../../shared/core/location.js';
import { dataFileFromJson, dataFileToJson } from '../../../shared/iceberg/data-file-json.js';
import { FileNotLiveError } from '../../../shared/iceberg/manifests/draft.js';
import { FileIndex } from '../../../shared/iceberg/manifests/file-index.js';
import { planTieredMerge } from '../../../shared/iceberg/manifests/merge-plan.js';
import { equalTo } from '../../../shared/iceberg/predicate.js';
import { fakeFile, partitionBy, TestTable, unpacked } from '../../support/iceberg.js';

const [a, b, c] = ['a', 'b', 'c'].map((name) => fakeFile(name));
const nameOf = (location: string) => location.split('/').at(-1);
const liveFiles = async (table: TestTable, filter?) => (await table.draft().liveFiles(filter)).map(unpacked);

/** Through avsc's own container reader, which the product does not use. */
async function records(table: TestTable, location: string) {
  const decoder = new avro.streams.BlockDecoder();
  const found = [];
  decoder.on('data', (record) => found.push(record));
  await new Promise((resolve, reject) => {
    decoder.on('end', resolve).on('error', reject);
    void table.read(location).then((bytes) => decoder.end(bytes));
  });
  return found;
}

async function entries(table: TestTable) {
  const manifests = await records(table, table.snapshot['manifest-list']);
  const all = (await Promise.all(manifests.map((manifest) => records(table, manifest.manifest_path)))).flat();
  const status = ['existing', 'added', 'deleted'];
  return all.map((each) => `${nameOf(each.data_file.file_path)} ${status[each.status]} ${each.sequence_number}`).sort();
}

describe('SnapshotDraft', () => {
  it('names the operation, records deletions once, and keeps totals', async () => {
    const table = await TestTable.create(['id int']);
    expect((await table.commit([a, b])).summary).toMatchObject({ operation: 'append', 'added-records': '20' });
    expect((await table.commit([c], [a])).summary).toMatchObject({
      operation: 'overwrite',
      'deleted-data-files': '1',
      'total-records': '20',
      'total-files-size': '200',
    });
    expect(await entries(table)).toEqual(['a deleted 1', 'b existing 1', 'c added null']);
    expect((await table.commit([], [b])).summary).toMatchObject({ operation: 'delete', 'total-data-files': '1' });
    expect(await entries(table)).toEqual(['b deleted 1', 'c added null']);
    expect((await table.commit([a], [c], 'replace')).summary.operation).toBe('replace');
    expect(await entries(table)).toEqual(['a added null', 'c deleted 2']);
  });

  it('never lists a file that was added and removed in one draft', async () => {
    const table = await TestTable.create(['id int']);
    const draft = table.draft();
    draft.add([a]);
    draft.remove([a]);
    expect(draft.changed).toBe(false);
    draft.add([b]);
    await table.finish(draft);
    expect(await entries(table)).toEqual(['b added null']);
  });

  it('refuses to remove a file that is not live, to add one twice, or to lose rows in a rewrite', async () => {
    const table = await TestTable.create(['id int']);
    await table.commit([a, b]);
    await table.commit([], [b]);
    await expect(table.commit([], [b])).rejects.toThrow(FileNotLiveError);
    await expect(table.commit([], [a], 'replace')).rejects.toThrow('turns 10 rows into 0');
    const draft = table.draft();
    await draft.liveFiles();
    expect(() => draft.add([a])).toThrow('already has it');
    expect(() => draft.remove([a, a])).toThrow(FileNotLiveError);
  });

  it('reads no manifest for an append, and only those that a filter needs, once', async () => {
    const table = await TestTable.create(['id int'], partitionBy('id'));
    for (const id of [1, 2, 3]) await table.commit([fakeFile(`f${id}`, { partition: [id] })]);
    expect(table.reads.map(nameOf)).toEqual([expect.stringMatching(/^snap-/), expect.stringMatching(/^snap-/)]);
    table.reads = [];
    const draft = table.draft();
    await draft.liveFiles(equalTo(1, 2));
    draft.remove(await draft.liveFiles(equalTo(1, 2)));
    await table.finish(draft);
    expect(table.reads).toHaveLength(2);
    expect((await table.draft().liveFiles()).map((file) => file.partition)).toEqual([[1], [3]]);
  });

  it('rolls back as a new snapshot that lists what came and went', async () => {
    const table = await TestTable.create(['id int']);
    const good = await table.commit([a, b]);
    await table.commit([c], [a]);
    const draft = table.draft();
    await draft.restore(good);
    expect(await table.finish(draft)).toMatchObject({ 'sequence-number': 3, summary: { operation: 'overwrite' } });
    expect(await entries(table)).toEqual(['a added null', 'b existing 1', 'c deleted 2']);
  });

  it('merges manifests on request, and then has nothing more to merge', async () => {
    const table = await TestTable.create(['id int']);
    for (const file of [a, b, c]) await table.commit([file]);
    const draft = table.draft();
    expect(await draft.mergeManifests()).toBe(2);
    expect((await table.finish(draft)).summary.operation).toBe('replace');
    expect(await entries(table)).toEqual(['a existing 1', 'b existing 2', 'c existing 3']);
    const again = table.draft();
    expect([await again.mergeManifests(), again.changed]).toEqual([0, false]);
  });

  it('rewrites manifests on request, which gives old bounds the length of the wider type', async () => {
    const table = await TestTable.create(['id int']);
    await table.commit([fakeFile('a', { columns: [{ fieldId: 1, bytes: 1, nullCount: 0, lower: -2, upper: 3 }] })]);
    await table.evolve(['id long']);
    const draft = table.draft();
    draft.rewriteManifests();
    expect((await table.finish(draft)).summary).toMatchObject({ operation: 'replace', 'total-records': '10' });
    const [manifest] = await records(table, table.snapshot['manifest-list']);
    const [entry] = await records(table, manifest.manifest_path);
    expect(entry.data_file.lower_bounds[0].value.toString('hex')).toBe('feffffffffffffff');
  });

  it('rewrites each entry a bounded number of times, and keeps the manifest list short', () => {
    let manifests = [];
    let rewritten = 0;
    for (let commit = 0; commit < 10_000; commit++) {
      manifests = planTieredMerge([...manifests, { specId: 0, files: 1, bytes: 0 }]).map((group) => {
        const files = group.reduce((sum, manifest) => sum + manifest.files, 0);
        if (group.length > 1) rewritten += files;
        return { specId: 0, files, bytes: 0 };
      });
      expect(manifests.length).toBeLessThan(32);
    }
    expect(manifests.reduce((sum, manifest) => sum + manifest.files, 0)).toBe(10_000);
    expect(rewritten).toBeLessThan(4 * 10_000);
  });

  it('says which manifest is cut short, instead of losing its files', async () => {
    const table = await TestTable.create(['id int']);
    await table.commit([a]);
    const [{ manifest_path: location }] = await records(table, table.snapshot['manifest-list']);
    const bytes = Buffer.from(await table.read(location));
    const headerLength = bytes.indexOf(bytes.subarray(-16)) + 16;
    for (const length of [0, 100, headerLength, bytes.length - 1]) {
      await table.ctx.objects.put(addressOf(location), bytes.subarray(0, length));
      await expect(table.draft().liveFiles()).rejects.toThrow(`${location} is damaged`);
    }
  });

  it('keeps every snapshot equal to a list of files, through merges, rollbacks and two specs', async () => {
    const step = fc.record({
      add: fc.nat(9),
      remove: fc.array(fc.nat(), { maxLength: 2 }),
      specId: fc.nat(1),
      upkeep: fc.nat(15),
    });
    const property = fc.asyncProperty(fc.array(step, { minLength: 40, maxLength: 40 }), async (steps) => {
      const table = await TestTable.create(['id int']);
      await table.evolve(['id int'], partitionBy('id'));
      const versions: DataFile[][] = [];
      for (const [number, { add, remove, specId, upkeep }] of steps.entries()) {
        const live = versions.at(-1) ?? [];
        const draft = table.draft();
        if (upkeep === 0 && number > 0) {
          const target = versions[add % number];
          await draft.restore(table.metadata.snapshots[add % number]);
          const back = target.filter((file) => !live.includes(file));
          versions.push([...live.filter((file) => target.includes(file)), ...back.sort((x, y) => x.specId - y.specId)]);
        } else {
          const gone = live.filter((_, index) => remove.some((pick) => pick % live.length === index));
          const partition = specId ? [number] : [];
          const added = Array.from({ length: add }, (_, n) => fakeFile(`${number}-${n}`, { specId, partition }));
          draft.remove(gone);
          draft.add(added);
          if (upkeep === 1) await draft.mergeManifests();
          versions.push([...live.filter((file) => !gone.includes(file)), ...added]);
        }
        await table.finish(draft);
      }
      const index = new FileIndex(table.metadata, table.read);
      for (const [number, snapshot] of table.metadata.snapshots.entries()) {
        const locations = (files: DataFile[]) => files.map((file) => file.location).join();
        expect(locations(await index.liveFiles(snapshot))).toBe(locations(versions[number]));
        expect(snapshot.summary['total-data-files']).toBe(String(versions[number].length));
      }
    });
    await fc.assert(property, { seed: 4, numRuns: 8 });
  });
});

describe('delete files', () => {
  const masked = (file: DataFile, name: string, rowCount: number) => ({
    ...file,
    deletes: { ...fakeFile(name, { rowCount, bytes: 7, partition: file.partition }), referencedFile: file.location },
  });
  const [a1, a2] = [masked(a, 'a1', 1), masked(a, 'a2', 3)];

  async function change(table: TestTable, from: DataFile[], to: DataFile[], operation?: 'replace') {
    const draft = table.draft();
    await draft.liveFiles();
    draft.remove(from);
    draft.add(to);
    const planned = await draft.liveFiles();
    const snapshot = await table.finish(draft, operation);
    expect(await liveFiles(table)).toStrictEqual(planned.map(unpacked));
    return snapshot;
  }

  it('have manifests of their own, name their data file, and are counted in the summary', async () => {
    const table = await TestTable.create(['id int']);
    await table.commit([a, b]);
    expect((await change(table, [a], [a1])).summary).toMatchObject({ operation: 'delete', 'total-records': '20' });
    const manifests = await records(table, table.snapshot['manifest-list']);
    expect(manifests.map(({ content, sequence_number }) => [content, sequence_number])).toEqual([
      [0, 1],
      [1, 2],
    ]);
    const [{ data_file: record }] = await records(table, manifests[1].manifest_path);
    const bounds = [{ key: 2147483546, value: Buffer.from(a.location) }];
    expect(record).toMatchObject({
      content: 1,
      referenced_data_file: a.location,
      lower_bounds: bounds,
      upper_bounds: bounds,
    });
    expect((await change(table, [a1], [a2, c])).summary).toMatchObject({
      operation: 'overwrite',
      'removed-position-deletes': '1',
      'total-position-deletes': '3',
      'total-delete-files': '1',
      'total-data-files': '3',
      'total-files-size': '307',
    });
    expect(await entries(table)).toEqual([
      'a added null',
      'a1 deleted 2',
      'a2 added null',
      'b added null',
      'c added null',
    ]);
    const draft = table.draft();
    await draft.mergeManifests();
    await table.finish(draft);
    expect((await records(table, table.snapshot['manifest-list'])).map(({ content }) => content)).toEqual([0, 1]);
    expect(await liveFiles(table)).toStrictEqual([a2, b, c]);
  });

  it('leave with their data file, and come back with it in a rollback', async () => {
    const table = await TestTable.create(['id int']);
    const whole = await table.commit([a]);
    const first = await change(table, [a], [a1]);
    await change(table, [a1], [a2]);
    await expect(change(table, [a2], [b], 'replace')).rejects.toThrow('turns 7 rows into 10');
    expect((await change(table, [a2], [{ ...b, rowCount: 7 }], 'replace')).summary['total-delete-files']).toBe('0');
    for (const [target, file] of [
      [first, a1],
      [whole, a],
      [first, a1],
    ]) {
      const draft = table.draft();
      await draft.restore(target);
      await table.finish(draft);
      expect(await liveFiles(table)).toStrictEqual([file]);
    }
    const { added, removed } = await new FileIndex(table.metadata, table.read).changedFiles(whole, first);
    expect([added.map(unpacked), removed.map(unpacked)]).toEqual([[a1], [a]]);
  });
});

describe('data files', () => {
  const types = ['boolean', 'int', 'long', 'float', 'double', 'decimal(38,2)', 'date', 'timestamptz', 'string'];
  const values = [false, -7, -(2n ** 63n), -Infinity, -0, 1n - 10n ** 38n, -1, 2n ** 53n + 1n, ''];
  const columns = values.map((value, n) => ({ fieldId: n + 1, bytes: n, nullCount: 1, lower: value, upper: value }));
  const files = [
    fakeFile('full', { partition: values, columns, splitOffsets: [4, 2 ** 40] }),
    fakeFile('empty', {
      partition: values.map((_, n) => (types[n] === 'double' ? NaN : null)),
      columns: [{ fieldId: 5, bytes: 1, nullCount: 0, nanCount: 10 }],
    }),
  ];

  it('come back from a manifest exactly', async () => {
    const names = types.map((_, n) => `größe-${n}`);
    const table = await TestTable.create(
      names.map((name, n) => `${name} ${types[n]}`),
      partitionBy(...names),
    );
    await table.commit(files);
    expect(await liveFiles(table)).toStrictEqual(files);
  });

  it('come back from JSON exactly', () => {
    for (const file of files) {
      expect(dataFileFromJson(JSON.parse(JSON.stringify(dataFileToJson(file))))).toStrictEqual(file);
    }
    expect(() => dataFileFromJson({ ...dataFileToJson(files[0]), version: 3 })).toThrow('format 3');
  });

  it('have their bounds and partitions in the wider type after widening, merged or not', async () => {
    const table = await TestTable.create(['i int', 'f float'], partitionBy('i'));
    const bounds = (i) => [
      { fieldId: 1, bytes: 1, nullCount: 0, lower: i, upper: i },
      { fieldId: 2, bytes: 1, nullCount: 0, lower: 0.5, upper: 1.5 },
    ];
    await table.commit([fakeFile('a', { partition: [-3], columns: bounds(-3) })]);
    await table.evolve(['i long', 'f double'], partitionBy('i'));
    const widened = [fakeFile('a', { partition: [-3n], columns: bounds(-3n) })];
    expect(await liveFiles(table, equalTo(1, -3n))).toEqual(widened);
    await table.commit([fakeFile('b', { partition: [2n ** 40n] })]);
    const draft = table.draft();
    await draft.mergeManifests();
    await table.finish(draft);
    expect(await liveFiles(table, equalTo(1, -3n))).toEqual(widened);
  });
});
