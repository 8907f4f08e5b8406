import { describe, expect, it } from 'vitest';
import { addressOf } from '../../../shared/core/location.js';
import { reachableFiles } from '../../../shared/iceberg/manifests/file-index.js';
import type { Snapshot } from '../../../shared/iceberg/metadata.js';
import { resolveSnapshot } from '../../../shared/iceberg/resolve-snapshot.js';
import { capSnapshots, expireSnapshots, keptVersions } from '../../../shared/iceberg/retention.js';
import { nextSnapshot, withSnapshot } from '../../../shared/iceberg/snapshot.js';
import { listTags, removeTag, setTag } from '../../../shared/iceberg/tags.js';
import { fakeFile, TestTable } from '../../support/iceberg.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const numbers = (snapshots: Snapshot[]) => snapshots.map((snapshot) => snapshot['sequence-number']);

async function commitEvery(table: TestTable, interval: number, count: number) {
  const snapshots: Snapshot[] = [];
  while (snapshots.length < count) {
    snapshots.push(await table.commit([fakeFile(table.ctx.ids.uuid())]));
    table.ctx.clock.advance(interval);
  }
  return snapshots;
}

/** A commit every 20 minutes from 06:00, the second of them tagged. The last is at 03:40 two days later. */
async function busyTable() {
  const table = await TestTable.create(['id int'], { retention: { snapshots: '2d' } });
  const all = await commitEvery(table, 20 * MINUTE, 2);
  await table.save(setTag(table.metadata, 'audit', all[1]['snapshot-id']));
  all.push(...(await commitEvery(table, 20 * MINUTE, 136)));
  return { table, all };
}

describe('history', () => {
  it('runs forward when the clock does not', async () => {
    const table = await TestTable.create(['id int']);
    const start = table.now;
    const snapshots = await commitEvery(table, -HOUR, 3);
    expect(snapshots.map((snapshot) => snapshot['timestamp-ms'] - start)).toEqual([0, 1, 2]);
    expect(table.metadata['metadata-log'].map((entry) => entry['timestamp-ms'] - start)).toEqual([0, 1, 2]);
    expect(table.location).toMatch(/^s3:\/\/lake\/t\/metadata\/00003-.*\.metadata\.json$/);
  });

  it('keeps the recent snapshots, tagged ones and one per hour, the last for the retention period only', async () => {
    const { table, all } = await busyTable();
    const hourly = Array.from({ length: 12 }, (_, hour) => 3 * (hour + 1));
    expect(numbers(table.metadata.snapshots)).toEqual([2, ...hourly, ...numbers(all.slice(-100))]);
    expect(table.metadata.refs['hourly-2026-10-08T06']['snapshot-id']).toBe(all[2]['snapshot-id']);
    const logged = table.metadata['snapshot-log'].map((entry) => entry['snapshot-id']);
    expect(logged).toEqual(all.slice(-100).map((snapshot) => snapshot['snapshot-id']));
    expect(table.metadata['metadata-log']).toHaveLength(20);

    table.ctx.clock.advance(48 * HOUR);
    await table.commit([fakeFile('late')]);
    expect(table.metadata.snapshots).toHaveLength(101);
    expect(listTags(table.metadata).map((tag) => tag.name)).toEqual(['audit']);
  });

  it.each([
    // The version that was current when the period began counts too.
    [{}, 10 * MINUTE, 145, '24 hours'],
    [{ unbroken: '3d' }, 30 * MINUTE, 145, '3 days'],
    [{ snapshots: '2h' }, MINUTE, 121, '2 hours'],
    [{ unbroken: '90m' }, MINUTE, 100, '90 minutes'],
    [{}, MINUTE, 1000, '24 hours'],
  ])('under %j, with a commit every %d ms, keeps %d versions unbroken', async (retention, interval, count, period) => {
    const { ctx, ...table } = await TestTable.create(['id int'], { retention });
    let { metadata } = table;
    let now = ctx.clock.now();
    for (let commit = 0; commit < count + 130; commit++) {
      metadata = withSnapshot(metadata, nextSnapshot(metadata, [], [], { now: (now += interval), ids: ctx.ids }));
      if (commit > count) metadata = capSnapshots(metadata, now);
    }
    const { rule, unbrokenSince } = keptVersions(metadata);
    const unbroken = metadata.snapshots.filter((snapshot) => snapshot['timestamp-ms'] >= unbrokenSince);
    expect(numbers(unbroken).at(-1) - numbers(unbroken)[0] + 1).toBe(unbroken.length);
    // The one before them may be the last of its hour.
    expect([count, count + 1, count + 2]).toContain(unbroken.length);
    expect(rule).toContain(`Every version for ${period}, up to the latest 1,000.`);
    expect(expireSnapshots(metadata, { now }).metadata.snapshots.slice(-count)).toEqual(unbroken.slice(-count));
  });

  it('answers any time with the right snapshot, or says that it may not be', async () => {
    const { table, all } = await busyTable();
    let warnings = 0;
    for (let asOf = all[1]['timestamp-ms']; asOf < table.now + HOUR; asOf += 10 * MINUTE) {
      const truth = all.findLast((snapshot) => snapshot['timestamp-ms'] <= asOf)!;
      const { snapshot, warning } = resolveSnapshot(table.metadata, { asOf });
      if (warning) warnings++;
      else expect(snapshot).toEqual(truth);
      expect(truth['timestamp-ms'] - snapshot!['timestamp-ms']).toBeLessThan(HOUR);
    }
    // In each of the 12 thinned hours, the 40 minutes before its last commit.
    expect(warnings).toBe(12 * 4);
    expect(() => resolveSnapshot(table.metadata, { asOf: all[0]['timestamp-ms'] })).toThrow('2026-10-08T06:20');
  });

  it('expires by age and count, but never the current or a tagged snapshot', async () => {
    const { table, all } = await busyTable();
    const { now } = table;
    const left = (options) => expireSnapshots(table.metadata, { now, ...options }).metadata;
    expect(left({})).toBe(table.metadata);
    expect(numbers(left({ now: now + 100 * HOUR }).snapshots)).toEqual([2, 138]);
    expect(numbers(left({ olderThan: now, keepLast: 3 }).snapshots)).toEqual([2, 136, 137, 138]);
    const trimmed = left({ olderThan: all[136]['timestamp-ms'] });
    expect(numbers(trimmed.snapshots)).toEqual([2, 137, 138]);
    expect(Object.keys(trimmed.refs)).toEqual(['main', 'audit']);
    expect(trimmed['snapshot-log']).toHaveLength(2);
    expect(() => left({ keepLast: 0 })).toThrow('Keep 1 or more');
  });

  it('keeps the version before a recent load, however long ago it was committed', async () => {
    const table = await TestTable.create(['id int'], { retention: { snapshots: '2d' } });
    await commitEvery(table, 100 * HOUR, 2);
    await table.commit([fakeFile('bad')]);
    expect(numbers(expireSnapshots(table.metadata, { now: table.now }).expired)).toEqual([1]);
  });

  it('sets, finds and removes tags', async () => {
    const table = await TestTable.create(['id int']);
    const [first, second] = (await commitEvery(table, 1, 2)).map((snapshot) => snapshot['snapshot-id']);
    const tagged = setTag(table.metadata, 'constructor', first);
    expect(resolveSnapshot(tagged, { tag: 'constructor' })).toEqual(resolveSnapshot(tagged, { snapshot: `${first}` }));
    expect(setTag(tagged, 'constructor', first)).toBe(tagged);
    expect(removeTag(tagged, 'constructor')).toEqual(table.metadata);
    expect(() => setTag(tagged, 'constructor', second)).toThrow('Remove it first');
    expect(() => setTag(tagged, 'v1', 42)).toThrow('no snapshot 42');
    expect(() => removeTag(tagged, 'main')).toThrow('Its tags are: constructor');
    expect(() => resolveSnapshot(tagged, { tag: 'constructor', asOf: 0 })).toThrow('only one');
    for (const name of ['main', 'hourly-1', '', 'a b', '__proto__']) {
      expect(() => setTag(tagged, name, first)).toThrow('cannot name a tag');
    }
  });

  it('lists what a version reaches, reading each object once, and fails if one cannot be read', async () => {
    const table = await TestTable.create(['id int']);
    const [gone, pinned, live] = ['gone', 'pinned', 'live'].map((name) => fakeFile(name));
    const first = await table.commit([gone]);
    const tagged = await table.commit([pinned], [gone]);
    await table.commit([live], [pinned]);
    await table.commit([fakeFile('last')]);
    const metadata = setTag(table.metadata, 'audit', tagged['snapshot-id']);
    await table.save(expireSnapshots(metadata, { now: table.now, olderThan: Infinity, keepLast: 2 }).metadata);

    table.reads = [];
    const reached = await reachableFiles(table, table.read);
    expect(table.reads).toEqual([...new Set(table.reads)]);
    const data = [...reached].filter((location) => location.includes('/data/'));
    expect(data.sort()).toEqual([fakeFile('last'), live, pinned].map((file) => file.location));
    expect([...reached]).toEqual(expect.arrayContaining([table.location, ...table.reads]));
    expect(reached).not.toContain(first['manifest-list']);

    await table.ctx.objects.delete('lake', [addressOf(tagged['manifest-list']).key]);
    await expect(reachableFiles(table, table.read)).rejects.toThrow('is gone');
  });
});
