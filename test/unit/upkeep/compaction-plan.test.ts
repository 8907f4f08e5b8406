import { expect, test } from 'vitest';
import { bytesOf, type DataFile } from '../../../shared/core/data-file.js';
import { MB } from '../../../shared/core/limits.js';
import { planCompaction } from '../../../shared/operations/upkeep/compaction-plan.js';

const RULES = { targetBytes: 128 * MB, specId: 0 };

function file(location: string, megabytes: number, [lower, upper] = [0, 0]): DataFile {
  const columns = [{ fieldId: 1, bytes: 0, nullCount: 0, lower, upper }];
  return { location, bytes: megabytes * MB, rowCount: 1, splitOffsets: [], columns, specId: 0, partition: [] };
}

function planned(files: DataFile[], rules: object = {}) {
  return planCompaction(files, { ...RULES, ...rules }).map((group) => group.map(({ location }) => location).join(''));
}

test('fills files up to the target, and leaves full ones alone', () => {
  const files = [file('a', 60), file('X', 70), file('b', 60), file('c', 30), file('d', 30), file('e', 30)];
  expect(planned(files)).toEqual(['ab', 'cde']);
  expect(planned([file('X', 70), file('a', 1)], { specId: 1 })).toEqual(['a']);
});

test('a trickle of small files rewrites each byte only a few times', () => {
  let files: DataFile[] = [];
  let rewritten = 0;
  for (let load = 0; load < 2000; load++) {
    files.push(file('new', 0.25));
    for (const group of planCompaction(files, RULES)) {
      files = [...files.filter((one) => !group.includes(one)), file('merged', bytesOf(group) / MB)];
      rewritten += bytesOf(group);
    }
  }
  // Merging every small file each time would give about 128.
  expect(rewritten / bytesOf(files)).toBeLessThan(12);
  expect(files.length).toBeLessThan(15);
});

test("an upsert table's files merge with their neighbours by key, and not across a file that stays", () => {
  const [a, b, c, d] = [0, 10, 80, 90].map((from, at) => file('abcd'[at], 1, [from, from + 9]));
  expect(planned([d, a, file('X', 100, [20, 79]), c, b], { keyFieldId: 1 })).toEqual(['ab', 'cd']);
  expect(planned([d, a, file('X', 50, [20, 79]), c, b], { keyFieldId: 1 })).toEqual(['ab', 'cd']);
  expect(planned([d, a, file('X', 100, [20, 79]), c, b])).toEqual(['dacb']);
});
