import { expect, it } from 'vitest';
import { helpOn, keysUnder, placeAfter } from '../../../apps/console/page/screens/contract/key-help.js';

it.each([
  ['dataset: t\nown', '', true],
  ['write:\n  # a note\n\n  mo', 'write', true],
  ['write:\n  mode: up', 'write.mode', false],
  ["columns:\n  - { name: a }\n  - { name: b, type: 'decimal(12,2)', one_of:", 'columns.one_of', false],
  ['columns:\n- name: a\n  one_of: [x, ', 'columns.one_of', false],
  ['columns:\n  - name: a\n    req', 'columns', true],
  ['sources:\n  - match: "a: {b"\n    batch: { complete: x }\n    format: { quote: none, ', 'sources.format', true],
  ['owner: me\n# write: ', '', false],
])('finds its place at the end of %j', (text, path, takesKey) => {
  const place = placeAfter(text.split('\n'));
  expect([place.path.join('.'), place.takesKey]).toEqual([path, takesKey]);
});

it("gives a key's meaning, its values and the keys below it", () => {
  expect(helpOn(['columns', 'one_of'])).toMatchObject({ path: 'columns.one_of', description: expect.any(String) });
  expect(helpOn(['write', 'mode']).values).toContain('upsert');
  expect(helpOn(['constructor'])).toBeUndefined();
  expect(keysUnder(['sources', 'format']).map(({ key }) => key)).toContain('date_order');
});
