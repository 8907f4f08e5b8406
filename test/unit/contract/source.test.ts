import { expect, test } from 'vitest';
import { businessDateOf, isIgnoredKey, matchesSource } from '../../../shared/contract/keys.js';

const source = { match: 'orders/**', ignore: ['**/*.md5', 'README*', 'orders/old/**'] };

test.each([
  ['orders/**', 'orders/a.csv', true],
  ['orders/**', 'orders/.in/2026/a (1) [ü].csv', true],
  ['orders/**', 'orders/line\nbreak.csv', true],
  ['orders/**', 'orders//a.csv', true],
  ['orders/**', 'orders_eu/a.csv', false],
  ['orders/**', 'orders\\a.csv', false],
  ['in/*.{csv,tsv}', 'in/a.tsv', true],
  ['in/*.{csv,tsv}', 'in/deep/a.csv', false],
])('%s against %j is %s', (match, key, expected) => {
  expect(matchesSource({ match, ignore: [] }, key)).toBe(expected);
});

test.each(['o/', 'o_$folder$', 'o/.DS_Store', 'o/_SUCCESS', 'o/a.csv.part', 'o/a.filepart', 'o/A.TMP'])(
  '%s is ignored with no contract',
  (key) => expect(isIgnoredKey(key)).toBe(true),
);

test.each([
  ['orders/a.md5', true],
  ['orders/2026/README.txt', true],
  ['orders/old/a.csv', true],
  ['orders/a.part.csv', false],
  ['orders/_a.csv', false],
])('the contract ignores %s: %s', (key, expected) => {
  expect(isIgnoredKey(key, source)).toBe(expected);
  expect(isIgnoredKey(key)).toBe(false);
});

test.each([
  ['{yyyy}-{MM}-{dd}', 'o/2026-10-08/sent_2026-10-09.csv', '2026-10-08'],
  ['{yyyy}-{MM}-{dd}', 'o/2026-02-30_2024-02-29.csv', '2024-02-29'],
  ['{yyyy}-{MM}-{dd}', 'o/latest.csv', undefined],
  ['{yyyy}{MM}{dd}', 'o/batch5201101159_10010101_20261008053000.csv', '2026-10-08'],
  ['{dd}.{MM}.{yy}', 'o/01x02x26_08.10.26.csv', '2026-10-08'],
  ['{dd}{MMM}{yyyy}', 'o/08OCT2026.csv', '2026-10-08'],
  ['y={yyyy}/m={MM}/d={dd}', 'o/y=2026/m=10/d=08/a.csv', '2026-10-08'],
  ['_{yyyy}-{MM}', 'o/store7_2026-10.csv', '2026-10-01'],
  [undefined, 'o/2026-10-08.csv', undefined],
])('the date by %s in %s is %s', (businessDate, key, expected) => {
  expect(businessDateOf({ ...source, businessDate }, key)).toBe(expected);
});
