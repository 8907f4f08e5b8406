// Batches that the committer meets late, or while their vendor is still at work.
import { describe, expect, test } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { queryBodies } from '../../../shared/ledger/items.js';
import { closeBatch, listBatches } from '../../../shared/operations/deliveries/batches.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { reconcile } from '../../../shared/operations/sweep/reconcile.js';
import { sweep } from '../../../shared/operations/sweep/sweep.js';
import { OPERATOR, patched } from '../../support/memory/lake.js';
import { contractOf, csv, DATED, DAY, feed } from './feed.js';

const MINUTES = 60_000;
const DROPPING = 'complete: _SUCCESS, earlier_parts: drop';
const DONE = { _SUCCESS: '' };

const batched = (batch: string, options?: Parameters<typeof feed>[1]) =>
  feed(contractOf(`source: { ${DATED}, batch: { ${batch} } }`, 'write: { mode: replace_date }'), options);

/** Uploads files after a pause, and keeps their events back. */
async function unseen(lake: Awaited<ReturnType<typeof feed>>, files: Record<string, string>, pauseMs = 10 * MINUTES) {
  lake.ctx.clock.advance(pauseMs);
  const uploads = [];
  for (const [name, body] of Object.entries(files)) uploads.push(await lake.upload(DAY + name, body));
  return uploads;
}

test('closing a batch looks less and less often while a part is being checked', async () => {
  const lake = await batched(DROPPING);
  await lake.send({ a: csv(1, 100) });
  await lake.announce(...(await unseen(lake, { b: csv(2, 100) }, 0)));
  await lake.validate(patched(lake.ctx, 'objects', 'put', () => Promise.reject(new InfraError('s3_failed', 'Down.'))));
  let listings = 0;
  const counted = patched(lake.ctx, 'objects', 'listVersions', (list, ...args) => (listings++, list(...args)));
  await expect(closeBatch(counted, DAY, OPERATOR)).rejects.toMatchObject({ code: 'wait_timeout' });
  expect(listings).toBeGreaterThan(10);
  expect(listings).toBeLessThan(300);
});

describe('a run is told from those before it, whether or not they loaded', () => {
  test('when the one before it never loaded, and an older one did', async () => {
    const lake = await batched(DROPPING);
    await lake.send({ a: csv(1, 100), ...DONE });
    const second = await unseen(lake, { b: csv(1, 110), ...DONE });
    await lake.process(...(await unseen(lake, { c: csv(1, 120), ...DONE })), ...second);
    expect(await lake.totals()).toEqual([100, 120]);
    await lake.expectTidy();
  });

  test('when an operator closed the one before it ahead of its marker', async () => {
    const lake = await batched(DROPPING);
    await lake.send({ a: csv(1, 100) });
    await closeBatch(lake.ctx, DAY, OPERATOR);
    await lake.send(DONE);
    await lake.process(...(await unseen(lake, { b: csv(1, 110), ...DONE })));
    expect(await lake.totals()).toEqual([100, 110]);
  });

  test('when the one before it sent its marker first', async () => {
    const lake = await batched(DROPPING);
    const first = await unseen(lake, { ...DONE, a: csv(1, 100) });
    await lake.process(...(await unseen(lake, { b: csv(1, 110), ...DONE })), ...first);
    expect(await lake.totals()).toEqual([110]);
  });

  test('by quiet time alone', async () => {
    const lake = await batched('settle: 1m, earlier_parts: drop');
    const first = await unseen(lake, { a: csv(1, 100), b: csv(2, 100) });
    await lake.process(...(await unseen(lake, { c: csv(1, 110), d: csv(2, 110) })), ...first);
    expect(await lake.totals()).toEqual([220]);
    await lake.expectTidy();
  });

  test('unless a part came between the two, which is quarantined', async () => {
    const lake = await batched(DROPPING);
    const first = [...(await unseen(lake, { a: csv(1, 100), ...DONE })), ...(await unseen(lake, { late: csv(2, 5) }))];
    await lake.process(...(await unseen(lake, { b: csv(1, 110), ...DONE })), ...first);
    expect(await lake.totals()).toEqual([]);
    expect((await lake.quarantined())[0].reason?.code).toBe('earlier_parts');
  });

  test('or came between the two, and is all that the second did not overwrite', async () => {
    const lake = await batched(DROPPING);
    await lake.send({ a: csv(1, 100), ...DONE });
    await lake.process(...(await unseen(lake, { late: csv(2, 5) })));
    await lake.process(...(await unseen(lake, { a: csv(1, 110), ...DONE })));
    expect(await lake.totals()).toEqual([100, 105]);
    expect((await lake.quarantined())[0].reason?.code).toBe('earlier_parts');
  });

  test("even if it has the second's job id, and a still older run has left parts too", async () => {
    const lake = await batched(DROPPING);
    const part = (n: number, job: number) => `part-${n}-0000000${job}-0000-4000-8000-000000000000.csv`;
    await lake.send({ [part(0, 1)]: csv(1, 90), ...DONE });
    const second = await unseen(lake, { [part(0, 2)]: csv(1, 100), ...DONE });
    const late = await unseen(lake, { [part(1, 2)]: csv(2, 5) });
    await lake.process(...(await unseen(lake, { [part(0, 2)]: csv(1, 110), ...DONE })), ...second, ...late);
    expect(await lake.totals()).toEqual([90]);
    expect((await lake.quarantined())[0].reason).toMatchObject({
      code: 'earlier_parts',
      message: expect.stringContaining(part(1, 2)),
    });
  });

  test('and a mended part is quarantined as a new run only until the version that it mends is found bad', async () => {
    const lake = await batched('settle: 1m, earlier_parts: drop');
    const [a, bad] = await unseen(lake, { a: csv(1, 100), b: 'id,amount\nx,1\n' });
    await lake.process(...(await unseen(lake, { b: csv(2, 200) })), a);
    expect((await lake.quarantined())[0].reason?.code).toBe('earlier_parts');
    await lake.process(bad);
    await sweep(lake.ctx, lake.deadline());
    await lake.settle();
    expect(await lake.totals()).toEqual([300]);
    await lake.expectTidy();
  });

  test('and a part whose time is in whole seconds may have followed its marker', async () => {
    const lake = await batched('complete: _SUCCESS');
    const first = await unseen(lake, { a: csv(1, 100), ...DONE });
    await lake.remove(['a', '_SUCCESS']);
    const marker = await lake.upload(`${DAY}_SUCCESS`, '', { afterMs: 5500 });
    await lake.upload(`${DAY}b`, csv(1, 1), { afterMs: 100 });
    await lake.process(...(await unseen(lake, { c: csv(2, 2) }, 0)), marker, ...first);
    await reconcile(lake.ctx);
    await lake.settle();
    expect(await lake.totals()).toEqual([3]);
  });

  test("and a marker counts from its own upload when it is read for the first one's event, without versions", async () => {
    const lake = await batched('complete: _SUCCESS', { versioned: false });
    const [a, marker] = await unseen(lake, { a: csv(1, 100), ...DONE });
    await lake.process(a);
    await lake.remove(['a', '_SUCCESS']);
    const [, b] = await unseen(lake, { ...DONE, b: csv(1, 110) });
    await lake.process(b, marker);
    expect(await lake.totals()).toEqual([110]);
    await lake.expectTidy();
  });

  test('and a mended part with a new marker is not taken for a whole run in a bucket without versions', async () => {
    const lake = await batched(DROPPING, { versioned: false });
    await lake.send({ a: csv(1, 100), b: 'id,amount\nx,1\n', ...DONE });
    await lake.process(...(await unseen(lake, { b: csv(2, 200), ...DONE })));
    expect(await lake.totals()).toEqual([]);
  });
});

test.each([true, false])(
  'a slow run that deletes the last parts but not their marker waits for its own (versioned: %s)',
  async (versioned) => {
    const lake = await batched('complete: _SUCCESS', { versioned });
    await lake.send({ a: csv(1, 100), b: csv(2, 100), ...DONE });
    await lake.remove(['a', 'b']);
    await lake.process(...(await unseen(lake, { c: csv(1, 110) })));
    expect((await listBatches(lake.ctx))[0].lacks).toEqual([{ key: `${DAY}_SUCCESS`, state: 'absent' }]);
    await lake.process(...(await unseen(lake, { d: csv(2, 110), ...DONE })));
    expect(await lake.totals()).toEqual([200, 220]);
    await lake.expectTidy();
  },
);

test('a pause after the listing does not count as quiet time', async () => {
  const lake = await batched('complete: _SUCCESS');
  await lake.stage(...(await unseen(lake, { ...DONE, a: csv(1, 100) })));
  let rest = [];
  await lake.commit(
    patched(lake.ctx, 'objects', 'head', async (head, ref) => {
      rest = await unseen(lake, { b: csv(2, 200) }, 0);
      lake.ctx.clock.advance(2 * MINUTES);
      return head(ref);
    }),
  );
  await lake.process(...rest);
  expect(await lake.totals()).toEqual([300]);
});

test('without versions, an index that lags does not hold up a batch', async () => {
  const lake = await batched("count: '{n}of{total}'", { versioned: false });
  await lake.stage(...(await unseen(lake, { '1of2': csv(1, 1), '2of2': csv(2, 2) })));
  await lake.commit(
    patched(lake.ctx, 'items', 'query', async (query, request) => {
      const page = await query(request);
      const outdated = (item) => ({ ...item, body: JSON.stringify({ ...JSON.parse(item.body), state: 'validating' }) });
      return request.index ? { ...page, items: page.items.map(outdated) } : page;
    }),
  );
  expect(await lake.totals()).toEqual([3]);
});

describe('numbered parts', () => {
  test('that are sent again before the first ones have loaded never show mixed', async () => {
    const lake = await batched("count: '{n}of{total}'");
    const first = await unseen(lake, { '1of2': csv(1, 1), '2of2': csv(2, 2) });
    await lake.stage(...first, ...(await unseen(lake, { '1of2': csv(1, 10) })));
    await lake.commit();
    await lake.send({ '2of2': csv(2, 20) });
    expect(await lake.totals()).toEqual([30]);
  });

  test('are alerted when one that is sent again brings back a batch that had been restated', async () => {
    const lake = await batched("count: '{n}of{total}'");
    await lake.send({ '1of2': csv(1, 1), '2of2': csv(2, 2) });
    await lake.send({ '1of1': csv(1, 5) });
    await lake.send({ '1of2': csv(1, 10) });
    expect(await lake.totals()).toEqual([3, 5, 12]);
    expect(await queryBodies(lake.ctx, { hash: 'notices' })).toMatchObject([{ kind: 'late_part' }]);
  });
});

describe('a late part of a full load', () => {
  const SOURCES = `sources:
  - { name: full, match: 'sales/full/**', full: true, batch: { settle: 1m } }
  - { name: changes, match: 'sales/changes/**' }`;

  async function lateAfter(folder: string, between: string, write = '') {
    const lake = await feed(contractOf(SOURCES, `write: { mode: upsert, key: [id]${write} }`));
    for (const [files, to] of [
      [{ a: csv(1, 1, 2) }, 'full/first/'],
      [{ a: between }, folder],
      [{ b: csv(3, 4) }, 'full/first/'],
      [{ c: csv(4, 8) }, 'full/first/'],
    ] as const) {
      lake.ctx.clock.advance(10 * MINUTES);
      await lake.send(files, `sales/${to}`);
    }
    await lake.expectTidy();
    return lake.totals();
  }

  test('brings back its whole batch after another full load', async () => {
    expect(await lateAfter('full/second/', csv(9, 100))).toEqual([3, 100, 7, 15]);
  });

  test('leaves the other full load in place under order_by', async () => {
    expect((await lateAfter('full/second/', csv(9, 100), ', order_by: amount')).at(-1)).toBe(100);
  });

  test('keeps a key of the other parts that has changed since', async () => {
    expect(await lateAfter('changes/', csv(1, 100))).toEqual([3, 102, 106, 114]);
  });
});

describe('a manifest', () => {
  const LISTING = { MANIFEST: 'a\nb\n' };

  test('keeps a part that an earlier one left out, even once the next restatement has overwritten it', async () => {
    const lake = await batched('manifest: MANIFEST');
    await lake.send({ a: csv(1, 1), b: csv(2, 2), ...LISTING });
    await lake.send({ MANIFEST: 'b\n' });
    const third = await unseen(lake, LISTING);
    await lake.process(...(await unseen(lake, { a: csv(1, 10) })), ...third);
    expect(await lake.totals()).toEqual([3, 2, 3]);
  });

  test('does not fall back on an older version than the one that was rolled back', async () => {
    const lake = await batched('manifest: MANIFEST');
    await lake.send({ a: csv(1, 1), b: csv(2, 2), ...LISTING });
    const [second] = await lake.send({ a: csv(1, 10), b: csv(2, 20), ...LISTING });
    await rollBack(lake.ctx, 'sales', { before: (await lake.delivery(second)).snapshotId }, OPERATOR);
    const third = await unseen(lake, { b: csv(2, 200), ...LISTING });
    await lake.process(...(await unseen(lake, { a: csv(1, 1000) })), ...third);
    expect(await lake.totals()).toEqual([3, 30, 3]);
  });

  test('does not take the next version of a sound part that only ran out of retries', async () => {
    const lake = await batched('manifest: MANIFEST');
    const [a, ...others] = await unseen(lake, { a: csv(1, 1), b: csv(2, 2), ...LISTING });
    await lake.announce(a);
    await lake.settle(patched(lake.ctx, 'objects', 'head', () => Promise.reject(new Error('S3 is down'))));
    expect(await lake.states(a)).toEqual(['failed']);
    await lake.process(...others, ...(await unseen(lake, { a: csv(1, 10) })));
    expect(await lake.totals()).toEqual([]);
  });

  test('must be sent again for a duplicate part that is released, which is listed until then', async () => {
    const lake = await batched('manifest: MANIFEST');
    const files = { a: csv(1, 1), b: csv(2, 2), ...LISTING };
    await lake.send(files);
    const [a, b] = await lake.send(files);
    await resolveQuarantined(lake.ctx, 'release', (await lake.delivery(a)).id, OPERATOR);
    await lake.settle();
    expect((await listBatches(lake.ctx))[0].lacks).toMatchObject([{ key: 'a manifest that lists these parts' }]);
    await lake.send(LISTING);
    expect(await lake.states(a, b)).toEqual(['loaded', 'loaded']);
    expect(await lake.total()).toBe(3);
  });

  test('leaves no overwritten part waiting whose event comes after a duplicate batch', async () => {
    const lake = await batched('manifest: MANIFEST');
    await lake.send({ a: csv(1, 1), b: csv(2, 2), ...LISTING });
    const old = await unseen(lake, { a: csv(1, 7) });
    await lake.send({ a: csv(1, 1), ...LISTING });
    await lake.process(...old);
    await lake.expectTidy();
  });
});

test('looks at a large batch are spaced out even while few of its parts have been validated', async () => {
  const lake = await batched('complete: _SUCCESS');
  const uploads = await unseen(lake, Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`p${n}`, csv(n, 1)])));
  let listings = 0;
  const counted = patched(lake.ctx, 'objects', 'listVersions', (list, ...args) => (listings++, list(...args)));
  for (const upload of uploads.slice(0, 5)) {
    await lake.stage(upload);
    await lake.commit(counted);
  }
  expect(listings).toBe(1);
});

test('without versions, a late event for a replaced marker is not taken for an earlier run', async () => {
  const lake = await batched('complete: _SUCCESS', { versioned: false });
  const [stale] = await unseen(lake, DONE);
  await lake.process(...(await unseen(lake, { a: csv(1, 100), ...DONE })));
  await lake.process(stale);
  await lake.process(...(await unseen(lake, { b: csv(2, 100) })));
  expect(await lake.totals()).toEqual([100, 200]);
  await lake.expectTidy();
});

test('where re-sends add up, a batch is unloaded together with both versions of a corrected part', async () => {
  const source = `source: { ${DATED}, batch: { count: '{n}of{total}' } }`;
  const lake = await feed(contractOf(source, 'write: { resend: append }'));
  await lake.send({ '1of2': csv(1, 1), '2of2': csv(2, 10) });
  const [corrected] = await unseen(lake, { '1of2': csv(1, 100) });
  await lake.process(corrected);
  await unloadDelivery(lake.ctx, 'sales', (await lake.delivery(corrected)).id, OPERATOR);
  expect(await lake.totals()).toEqual([11, 111, 0]);
  await lake.expectTidy();
});
