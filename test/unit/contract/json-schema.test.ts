import { expect, test } from 'vitest';
import { contractJsonSchema } from '../../../shared/contract/schema.js';

test('contract.schema.json is current (`npx vitest run json-schema --update` rewrites it)', async () => {
  await expect(`${JSON.stringify(contractJsonSchema(), null, 2)}\n`).toMatchFileSnapshot(
    '../../../contract.schema.json',
  );
});

test('every key has a description for editors to show', () => {
  const undescribed = (schema) =>
    Object.entries((schema.items ?? schema).properties ?? {}).flatMap(([key, value]) =>
      value.description ? undescribed(value) : [key],
    );
  expect(Object.keys(contractJsonSchema().properties)).toContain('columns');
  expect(undescribed(contractJsonSchema())).toEqual([]);
});
