import { describe, expect, it } from 'vitest';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import { resolveQuarantined, showDelivery } from '../../../shared/operations/deliveries/quarantine.js';
import { readJson } from '../../../shared/readers/json/read-json.js';
import { chunksOf } from '../../support/bytes.js';
import { memoryLake, OPERATOR } from '../../support/memory/lake.js';
import { csv, stock } from './stock.js';

const REPLY = '{"errors":[],"status":"rate_limited"}';
const replacing = (rest = '') => stock(`checks: { min_rows: 0 }\nwrite: { mode: replace_table }\n${rest}`);

describe("a JSON object with none of the contract's columns", () => {
  it.each([
    ['as an empty list', replacing(), REPLY],
    ['as a correction', stock('checks: { min_rows: 0 }\nwrite: { resend: replace }'), REPLY],
    [
      'as a row of nulls',
      replacing('new_columns: ignore').replace('required', 'may_be_absent').replace('int', 'int, may_be_absent: true'),
      '{"status":"rate_limited"}',
    ],
  ])('removes no rows %s, even when released', async (_, contract, reply) => {
    const lake = await memoryLake(contract);
    await lake.deliver('stock/a.json', '{"sku":"K1","qty":1}');
    const held = await lake.deliver('stock/a.json', reply);
    expect(held.reason?.code).toBe('no_columns');
    await resolveQuarantined(lake.ctx, 'release', held.id, OPERATOR);
    await lake.settle();
    expect(await lake.rows()).toEqual(['K1,1']);
  });

  it('still loads as no rows where it can remove none', async () => {
    const lake = await memoryLake(stock('checks: { min_rows: 0 }'));
    expect((await lake.deliver('stock/a.json', '{"data":[]}')).state).toBe('loaded');
  });

  it('empties the table only through the list that format.rows names', async () => {
    const lake = await memoryLake(replacing('format: { rows: result.items }'));
    await lake.deliver('stock/a.json', '{"errors":[{"sku":"no"}],"result":{"n":1,"items":[{"sku":"K1","qty":1}]}}');
    expect((await lake.deliver('stock/b.json', REPLY)).reason?.code).toBe('rows_not_found');
    expect(await lake.rows()).toEqual(['K1,1']);
    await lake.deliver('stock/c.json', '{"result":{"items":[]}}');
    expect(await lake.rows()).toEqual([]);
  });
});

describe('format.rows', () => {
  async function count(text: string, windowBytes: number) {
    const options = { wanted: [{ names: ['id'] }], format: { rows: ['a', 'b'] }, limits: DEFAULT_LIMITS, warn() {} };
    async function* chunks() {
      yield* chunksOf(Buffer.from(text), 1);
    }
    let rows = 0;
    for await (const batch of readJson(chunks(), options, windowBytes)) rows += batch.rowCount;
    return rows;
  }

  it('reads page after page, wherever the window ends', async () => {
    const page = '{ "x": [1, {"b": []}], "a" : { "y": "b", "b" : [ {"id":1}, {"id":2} ], "z": {} }, "next": null }\n';
    for (let windowBytes = 1; windowBytes < 110; windowBytes++) expect(await count(page + page, windowBytes)).toBe(4);
  });

  it.each([
    ['{"a":{"b":null}}', 'rows_not_found'],
    ['{"a":{"b":{"id":1}}}', 'rows_not_found'],
    ['[{"id":1}]', 'rows_not_found'],
    ['{"a":{"b":[]}}{"error":1}', 'rows_not_found'],
    ['{"a":{"b":[],"b":[{"id":1}]}}', 'json_envelope'],
    ['{"a":{"b":[{"id":1}]}', 'invalid_json'],
  ])('refuses %s', (text, code) => expect(count(text, 1000)).rejects.toMatchObject({ code }));
});

it('warns that an upsert without a may_be_absent column nulls it', async () => {
  const lake = await memoryLake(
    stock('write: { mode: upsert, key: [sku] }').replace('int', 'int, may_be_absent: true'),
  );
  const warningsOf = async (key: string, text: string) =>
    (await showDelivery(lake.ctx, (await lake.deliver(key, text)).id)).report?.warnings;
  expect(await warningsOf('stock/a.csv', csv('K1,1'))).toBeUndefined();
  expect(await warningsOf('stock/b.csv', 'sku\nK1\n')).toMatchObject([{ code: 'column_absent', column: 'qty' }]);
});
