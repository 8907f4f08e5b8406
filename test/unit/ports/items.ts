import { expect, it } from 'vitest';
import type { Context } from '../../../shared/ledger/context.js';

const key = (pk: string, sk = '-') => ({ pk, sk });
const put = (item, condition?) => ({ kind: 'put', table: 'ledger', item, condition }) as const;
const remove = (key, condition?) => ({ kind: 'delete', table: 'ledger', key, condition }) as const;
const check = (key, condition) => ({ kind: 'check', table: 'ledger', key, condition }) as const;

export function itemStoreSuite(ctx: Context, { concurrent, ignores = [] }) {
  const get = (pk: string) => ctx.items.get('ledger', key(pk));
  const transact = (writes, token = ctx.ids.uuid()) => ctx.items.transact(writes, token);
  const sortKeys = async (query) => (await ctx.items.query({ table: 'ledger', ...query })).items.map(({ sk }) => sk);

  it('writes only when the condition holds', async () => {
    const item = { ...key('one'), 'p.dotted': '', count: Number.MAX_SAFE_INTEGER, share: -0.25 };
    expect(await ctx.items.write(put(item, {}))).toBe('conflict');
    expect(await ctx.items.write(put(item, 'absent'))).toBe('written');
    expect(await ctx.items.write(put(key('one'), 'absent'))).toBe('conflict');
    expect(await ctx.items.write(remove(key('one'), { 'p.dotted': '', share: '-0.25' }))).toBe('conflict');
    expect(await get('one')).toEqual(item);
    expect(await ctx.items.write(remove(key('one'), { 'p.dotted': '', share: -0.25 }))).toBe('written');
    expect(await get('one')).toBeUndefined();
  });

  it('gets more keys than one request holds', async () => {
    const keys = Array.from({ length: 150 }, (_, n) => key(`many-${n}`));
    expect(await transact(keys.slice(50).map((item) => put(item)))).toBe('written');
    const found = await ctx.items.getMany('ledger', keys);
    expect(new Set(found)).toEqual(new Set(keys.slice(50)));
    expect(await ctx.items.getMany('ledger', [])).toEqual([]);
  });

  it('queries by prefix and range, in either direction, page by page', async () => {
    const all = ['B', 'a', 'a#1', 'a#2', 'a~', 'aé', 'a😀', 'b'];
    await transact(all.map((sk) => put(key('query', sk))));
    expect(await sortKeys({ hash: 'query', range: { prefix: '' } })).toEqual(all);
    expect(await sortKeys({ hash: 'query', range: { prefix: 'a' } })).toEqual(all.slice(1, -1));
    expect(await sortKeys({ hash: 'query', range: { from: 'a', to: 'a#2' } })).toEqual(['a', 'a#1', 'a#2']);
    expect(await sortKeys({ hash: 'query', range: { from: '', to: 'a' } })).toEqual(['B', 'a']);
    const query = { table: 'ledger', hash: 'query', descending: true, limit: 5 } as const;
    const first = await ctx.items.query(query);
    const second = await ctx.items.query({ ...query, cursor: first.cursor });
    expect([...first.items, ...second.items].map(({ sk }) => sk)).toEqual(all.toReversed());
    expect(second.cursor).toBeUndefined();
  });

  it('keeps indexes in step with items', async () => {
    const item = { ...key('indexed', 'x'), state: 'before', arrival: '1', note: 'projected' };
    await transact([put(item), put({ ...key('indexed', 'y'), state: 'after' })]);
    await transact([put({ ...item, state: 'after' })]);
    expect(await sortKeys({ index: 'by-state', hash: 'before' })).toEqual([]);
    const { items } = await ctx.items.query({ table: 'ledger', index: 'by-state', hash: 'after' });
    expect(items).toEqual([{ ...item, state: 'after' }]);
  });

  it('applies a transaction across tables wholly or not at all', async () => {
    const pointer = { identifier: 'lake.t', namespace: 'lake' };
    await transact([put({ ...key('guard'), v: 1 }), put(key('doomed'))]);
    const writes = (v) => [
      { kind: 'put', table: 'catalog', item: pointer, condition: 'absent' },
      remove(key('doomed')),
      check(key('guard'), { v }),
    ];
    expect(await transact(writes(2))).toBe('conflict');
    expect([await ctx.items.get('catalog', pointer), await get('doomed')]).toEqual([undefined, key('doomed')]);
    expect(await transact(writes(1))).toBe('written');
    expect([await ctx.items.get('catalog', pointer), await get('doomed')]).toEqual([pointer, undefined]);
    expect(await get('guard')).toMatchObject({ v: 1 });
  });

  it.skipIf(ignores.includes('ClientRequestToken'))('applies a resent transaction only once', async () => {
    const writes = [put({ ...key('token'), v: 1 }, 'absent')];
    await transact(writes, 'the-token');
    await ctx.items.write(put({ ...key('token'), v: 2 }));
    expect(await transact(writes, 'the-token')).toBe('written');
    expect(await get('token')).toMatchObject({ v: 2 });
    await expect(transact([put(key('other'))], 'the-token')).rejects.toThrow();
  });

  it('refuses what DynamoDB refuses', async () => {
    await expect(transact([put(key('twice')), remove(key('twice'))])).rejects.toThrow();
    await expect(transact(Array.from({ length: 101 }, (_, n) => put(key('wide', `${n}`))))).rejects.toThrow();
    await expect(transact([put(key('twice')), put({ ...key('big'), v: 'x'.repeat(410_000) })])).rejects.toThrow();
    expect([await get('twice'), await sortKeys({ hash: 'wide' })]).toEqual([undefined, []]);
  });

  it.runIf(concurrent)('lets one of several racing transactions win', async () => {
    const racers = ['a', 'b', 'c', 'd', 'e', 'f'];
    const outcomes = await Promise.all(
      racers.map((sk) => transact([put(key('prize'), 'absent'), put(key('race', sk))])),
    );
    expect(outcomes.filter((outcome) => outcome === 'written')).toHaveLength(1);
    expect(await sortKeys({ hash: 'race' })).toEqual([racers[outcomes.indexOf('written')]]);
  });
}
