import { expect, test } from 'vitest';
import { readFolderLayout } from '../../../shared/validation/infer/folder.js';
import { chunksOf } from '../../support/bytes.js';

const layoutOf = (names: string[], content = 'x') =>
  readFolderLayout(names.map((name) => ({ name, size: content.length, stream: () => chunksOf(content) })));

test.each([
  [['d/a.csv', 'd/orders.done'], 'x', { complete: '*.done' }],
  [
    ['d/0000_part_00', 'd/manifest'],
    '{"entries":[{"url":"s3://b/d/0000_part_00"}]}',
    { manifest: '*manifest', files: 'entries.*.url' },
  ],
  [
    ['d/a.csv', 'd/r-Manifest.json'],
    '{"id":"7","reportKeys":["d/a.csv"]}',
    { manifest: '*Manifest.json', files: 'reportKeys.*' },
  ],
  [['d/x_1_of_2.csv', 'd/x_2_of_2.csv'], 'x', { count: '{n}_of_{total}' }],
  [['d/part-00000', 'd/part-00001'], 'x', { settle: '10m' }],
  [['d/a_2026-10-06.csv', 'd/a_2026-10-07.csv'], 'x', undefined],
])('the batch of %j', async (names, content, rule) => {
  expect((await layoutOf(names, content)).batch?.rule).toEqual(rule);
});

test.each([
  [['d/store_017_2026-10-07.csv', 'd/store_042_2026-10-07.csv'], ['store_{store}_']],
  [['d/20261007_north.csv', 'd/20261007_south.csv'], ['{yyyy}{MM}{dd}_{sender}.']],
  [['d/year=2026/month=10/day=07/region=eu/a.csv'], ['region={region}/']],
  [['d/a_2026-10-06_0601.csv', 'd/a_2026-10-07_0559.csv'], []],
])('the fields of %j', async (names, templates) => {
  expect((await layoutOf(names)).facts.map(({ template }) => template)).toEqual(templates);
});
