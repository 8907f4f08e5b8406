import { parquetMetadata } from 'hyparquet';
import { describe, expect, it } from 'vitest';
import { stackOver } from '../../../apps/library/operations.js';
import { InfraError } from '../../../shared/core/errors.js';
import { addressOf } from '../../../shared/core/location.js';
import type { Context } from '../../../shared/ledger/context.js';
import { readErasures } from '../../../shared/ledger/erasures.js';
import { revertContract } from '../../../shared/operations/contracts/apply.js';
import { resolveQuarantined } from '../../../shared/operations/deliveries/quarantine.js';
import { eraseRows } from '../../../shared/operations/erasure/erase.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { tagVersion, untagVersion } from '../../../shared/operations/history/tags.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { readStatus } from '../../../shared/operations/status/status.js';
import { collectGarbage } from '../../../shared/operations/upkeep/collect.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { expireTable } from '../../../shared/operations/upkeep/expire.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { tableHistory } from '../../../shared/table/read/describe.js';
import { scanTable } from '../../../shared/table/read/scan.js';
import { OPERATOR, patched } from '../../support/memory/lake.js';
import { icebergView, MIRROR_VIEWS } from '../../support/mirror-views.js';
import { gated } from '../mirrors/mirrored-lake.js';
import { csv, people, watchedLake } from './watched-lake.js';

// It sorts first, so it is a bound of every file that has it.
const ANN = 'aaa-ann@x.org';
const HER = `email = '${ANN}'`;
const DATED = 'source: { business_date: "{yyyy}-{MM}-{dd}" }';
const TOLERANT = 'checks: { max_rejected_share: 0.9 }';
const MIRRORED = 'publish: [glue, delta, hudi]';
const BATCHED = 'source: { batch: { complete: _SUCCESS, settle: 0s } }';

type Lake = Awaited<ReturnType<typeof watchedLake>>;

async function versionsOf(lake: Lake) {
  const versions = new Map<number, string[]>();
  for (const { snapshotId, total } of await tableHistory(lake.ctx, 'people')) {
    versions.set(snapshotId, await lake.rows({ snapshot: snapshotId }));
    expect(total.rows).toBe(versions.get(snapshotId)!.length);
  }
  return versions;
}

async function expectMirrored({ ctx }: Lake) {
  const table = await icebergView(ctx.objects, (await loadTable(ctx, 'people')).location);
  expect(await MIRROR_VIEWS.delta(ctx, 'people')).toEqual(table);
  expect(await MIRROR_VIEWS.hudi(ctx, 'people')).toEqual({ files: table.files });
}

describe('table erase', () => {
  it.for([
    'mode: append',
    'mode: append, partition_by: [email]',
    'mode: replace_date',
    'mode: replace_partitions, partition_by: [region]',
    'mode: replace_table',
    'mode: upsert, key: [email], delete_when: { column: region, equals: gone }',
  ])('leaves no trace, and a table that goes on as if the rows had never come: %s', async (write) => {
    const contract = people(`${DATED}\n${TOLERANT}\n${MIRRORED}\nwrite: { ${write} }`);
    const [lake, twin] = [await watchedLake(contract), await watchedLake(contract)];
    lake.ctx.alerting.showValues = false;
    const pairs: (number | undefined)[][] = [];
    const load = async (file: string, ...rows: string[]) => {
      const other = await twin.load(file, ...rows.filter((row) => !row.includes(ANN)));
      const own = await lake.load(file, ...rows);
      await lake.sync();
      pairs.unshift([own.snapshotId, other.snapshotId]);
      return own;
    };
    const first = await load('a_2026-10-01', `1,${ANN},north,1`, '2,bob@x.org,north,2', '3,cat@x.org,south,3');
    await load('a_2026-10-02', `4,${ANN},east,4`, '5,dan@x.org,east,5', '6,eve@x.org,west,6', `7,x,west,${ANN}`);
    for (const each of [lake, twin]) await compactTable(each.ctx, 'people', each.deadline());
    await load('b_2026-10-02', '8,bob@x.org,south,8');
    await load('c_2026-10-03', `9,${ANN},gone,9`, '10,dan@x.org,gone,10');
    await lake.load('bad_2026-10-04', `x,${ANN},north,1`);
    await lake.sync();
    const before = await versionsOf(lake);

    const { beyondReach } = await lake.erase(HER, { note: 'request 7' });
    expect(await lake.placesWith(ANN)).toEqual([]);
    expect(beyondReach.rawVersions.map(({ id }) => id)).toContain(first.id);
    expect([...beyondReach.rawVersions, ...beyondReach.uncheckedRawVersions].map(({ key }) => key)).toEqual(
      expect.arrayContaining(['people/a_2026-10-02.csv', 'people/c_2026-10-03.csv', 'people/bad_2026-10-04.csv']),
    );
    expect((await lake.delivery(first)).rows).toMatchObject({ read: 3, accepted: 2, erased: 1 });
    expect(await readErasures(lake.ctx, 'people')).toMatchObject([
      { actor: 'tester', note: 'request 7', columns: ['email'] },
    ]);
    const after = await versionsOf(lake);
    for (const [id, rows] of before) expect(after.get(id)).toEqual(rows.filter((row) => !row.includes(ANN)));
    await expectMirrored(lake);
    await lake.expectVerified();

    // A correction finds the rows that it replaces by the ledger's counts, which each rollback takes from the undo logs.
    for (const [at, [snapshot, twinSnapshot]] of [...pairs].entries()) {
      await rollBack(lake.ctx, 'people', { snapshot }, OPERATOR);
      await rollBack(twin.ctx, 'people', { snapshot: twinSnapshot }, OPERATOR);
      await lake.expectVerified();
      const resent = await load('a_2026-10-01', `1,${ANN},north,1`, `2,bob@x.org,north,${20 + at}`);
      await load('a_2026-10-02', `5,dan@x.org,east,${50 + at}`);
      expect(resent.rows).toEqual({ read: 2, accepted: 1, rejected: 0, erased: 1 });
      expect(await lake.rows()).toEqual(await twin.rows());
    }
    await lake.expectVerified();
    expect(await lake.placesWith(ANN)).toEqual([]);
    await expectMirrored(lake);
  });

  it('takes the plain value of a hashed column, and leaves the files to the collector without --now', async () => {
    const lake = await watchedLake(people(MIRRORED, 'protect: hash'));
    const { id } = await lake.load('a', `1,${ANN},n,1`, '2,bob@x.org,n,2');
    await lake.sync();
    const { rows, beyondReach } = await lake.erase(HER, { now: false });
    expect(rows.current).toBe(1);
    expect(await lake.placesWith(await lake.hash(ANN))).not.toEqual([]);
    while (lake.ctx.clock.now() + 3_600_000 <= beyondReach.filesUntil!) {
      lake.ctx.clock.advance(3_600_000);
      await collectGarbage(lake.ctx, 'people', lake.deadline());
    }
    expect(await lake.placesWith(await lake.hash(ANN))).toEqual([]);
    expect((await unloadDelivery(lake.ctx, 'people', id, OPERATOR)).rows).toBe(1);
    await expect(lake.erase("email > 'a'", { once: true })).rejects.toThrow('is hashed');
  });

  it('remembers rows that were named by the hashes that the table shows', async () => {
    const lake = await watchedLake(people('', 'protect: hash'));
    await lake.load('a', `1,${ANN},n,1`, '2,bob@x.org,n,2', '3,cat@x.org,n,3');
    expect((await lake.erase(`email in ('${await lake.hash(ANN)}', 'cat@x.org')`)).rows.current).toBe(2);
    await lake.load('b', `4,${ANN},n,4`, '5,dan@x.org,n,5', '6,cat@x.org,n,6');
    expect((await lake.rows()).map((row) => row[0])).toEqual(['2', '5']);
  });

  it('withholds a later rejected row that has the value inside a longer text', async () => {
    const lake = await watchedLake(people());
    await lake.erase(HER);
    const { id } = await lake.load('a', `1,bob@x.org,ask <${ANN}>,x`, '2,cat@x.org,her-street,x');
    expect(await lake.placesWith(ANN)).toEqual([]);
    expect(await lake.exported(id)).toContain('her-street');
  });

  it('clears, when it is run again, what a validator wrote unseen before it was killed', async () => {
    const lake = await watchedLake(people());
    let erased: Promise<unknown> | undefined;
    const overtaken = patched(lake.ctx, 'items', 'write', async (write, item) => {
      await (erased ??= lake.erase(HER));
      return write(item);
    });
    let isKilled = false;
    const dying = gated(overtaken, (send, name) => {
      if (isKilled) return Promise.reject(new InfraError('killed', 'Killed'));
      isKilled = name.endsWith('put');
      return send();
    });
    await lake.announce(await lake.upload('people/a.csv', csv(`1,${ANN},n,x`, '2,bob@x.org,n,2')));
    await lake.validate(dying).catch(() => {});
    lake.ctx.clock.advance(15 * 60_000);
    await lake.settle();
    expect(await lake.placesWith(ANN)).toContainEqual(expect.stringMatching(/^quarantine.*rejected/));
    await lake.erase(HER);
    expect(await lake.placesWith(ANN)).toEqual([]);
  });

  it('withholds the rest of a rejected row whose hashed value it cannot see', async () => {
    const lake = await watchedLake(people('', 'protect: hash, pattern: "@"'));
    await lake.load('a', `1,${ANN},her-street,x`);
    expect(await lake.placesWith('her-street')).not.toEqual([]);
    await lake.erase(HER);
    expect(await lake.placesWith('her-street')).toEqual([]);
  });

  it('reaches the bounds of a file that has expired, and the values of a dropped column', async () => {
    const lake = await watchedLake(people('write: { mode: replace_table }'));
    await lake.load('a', `1,${ANN},n,1`);
    await lake.load('b', '2,bob@x.org,her-street,2', '3,cat@x.org,stays,3');
    await expireTable(lake.ctx, 'people', lake.deadline(), { olderThan: Infinity });
    await lake.apply(
      people('write: { mode: replace_table }')
        .replace(/.*region.*\n/, '')
        .replace('amount, type: int', 'amount, type: long'),
    );
    await lake.erase(`${HER} or id = 2`);
    expect(await lake.placesWith(ANN, 'her-street')).toEqual([]);
    const [{ location }] = (await scanTable(lake.ctx, 'people')).files;
    const { schema } = parquetMetadata(new Uint8Array(lake.ctx.objects.peek(addressOf(location))!).buffer);
    expect(schema.find(({ name }) => name === 'amount')?.type, 'the type that its first snapshot reads').toBe('INT32');
    await revertContract(lake.ctx, 'people', {
      edited: {
        name: 'a',
        text: people('write: { mode: replace_table }').replace('amount, type: int', 'amount, type: long'),
      },
    });
    expect(await lake.rows()).toEqual(['3,cat@x.org,stays,3']);
  });

  it('keeps the nested columns of the rows that stay', async () => {
    const lake = await watchedLake(people('  - { name: items, type: "list<struct<sku: string, n: int>>" }'));
    const row = (id: number, email: string, sku: string) =>
      JSON.stringify({ id, email, region: 'n', amount: 1, items: [{ sku, n: id }] });
    await lake.deliver('people/a.jsonl', `${row(1, ANN, 'her-item')}\n${row(2, 'b', 'his-item')}\n`);

    await lake.erase(HER);
    const rows = [];
    for await (const row of stackOver(lake.ctx).readTable('people')) rows.push(row);
    expect(rows).toEqual([JSON.parse(row(2, 'b', 'his-item'))]);
    expect(await lake.placesWith(ANN, 'her-item')).toEqual([]);
  });

  it('names the tags that pin the rows, and changes nothing until they are gone', async () => {
    const lake = await watchedLake(people());
    await lake.load('a', '2,bob@x.org,n,2');
    await tagVersion(lake.ctx, 'people', 'harmless');
    await lake.load('b', `1,${ANN},n,1`);
    await tagVersion(lake.ctx, 'people', 'audit');
    expect((await lake.erase(HER, { dryRun: true })).tags).toMatchObject([{ name: 'audit' }]);
    await expect(lake.erase(HER)).rejects.toThrow('table tag people audit --delete');
    expect(await readErasures(lake.ctx, 'people')).toEqual([]);
    await untagVersion(lake.ctx, 'people', 'audit');
    await lake.erase(HER);
    expect([await lake.rows(), await lake.rows({ tag: 'harmless' })]).toEqual([
      ['2,bob@x.org,n,2'],
      ['2,bob@x.org,n,2'],
    ]);
  });

  it('remembers = and IN through a rename, and refuses what it cannot remember or record', async () => {
    const lake = await watchedLake(people());
    await lake.load('a', '1,a@x.org,north,1', '2,a@x.org,south,2', '3,b@x.org,north,3', '4,c@x.org,north,40');
    await expect(lake.erase('amount > 10')).rejects.toMatchObject({ code: 'filter_not_remembered' });
    await expect(lake.erase(HER, { note: `for ${ANN}` })).rejects.toThrow("none of the filter's values");
    await expect(lake.erase()).rejects.toThrow('no unfinished erasure');
    expect(await lake.erase('amount > 10', { once: true })).toMatchObject({
      isRemembered: false,
      rows: { current: 1 },
    });
    await lake.erase("email in ('a@x.org', 'z@x.org') and (region = 'north' or id = 9)");
    await lake.apply(people().replace('name: email,', 'name: mail, renamed_from: email,'));
    await lake.load('b', '5,a@x.org,north,5', '6,a@x.org,east,6', '09,z@x.org,east,x', '7,c@x.org,north,70');
    expect((await lake.rows()).map((row) => row[0])).toEqual(['2', '3', '6', '7']);
    await expect(lake.apply(people().replace(/.*email.*\n/, ''))).rejects.toThrow('erased rows are known by it');
  });

  it('knows a value under another type', async () => {
    const typed = (type: string) => people().replace('id, type: int', `id, type: ${type}`);
    for (const [before, where, after] of [
      ['int', 'id = 7', 'string'],
      ['string', "id = '007'", 'long'],
    ]) {
      const lake = await watchedLake(typed(before));
      await lake.erase(where);
      await lake.apply(typed(after));
      await lake.load('a', '007,a,n,1', '8,b,n,2');
      expect(await lake.rows()).toEqual(['8,b,n,2']);
    }
  });

  it('takes back staged files and waiting parts, also of a quarantined batch', async () => {
    const plain = await watchedLake(people());
    await plain.stage(await plain.upload('people/a.csv', csv(`1,${ANN},n,1`, '2,bob@x.org,n,2')));
    expect((await plain.erase(HER)).rows.uncommitted).toBe(1);
    expect(await plain.placesWith(ANN)).toEqual([]);
    await plain.settle();
    expect(await plain.rows()).toEqual(['2,bob@x.org,n,2']);

    const lake = await watchedLake(people(`source: { batch: { count: "{n}of{total}" } }\nchecks: { min_rows: 3 }`));
    await lake.load('short/1of1', `1,${ANN},n,1`);
    await lake.load('d/1of2', `1,${ANN},n,1`, '2,bob@x.org,n,2');
    await lake.erase(HER);
    expect(await lake.placesWith(ANN)).toEqual([]);
    await lake.load('d/2of2', '3,cat@x.org,n,3');
    expect(await lake.rows()).toEqual(['2,bob@x.org,n,2', '3,cat@x.org,n,3']);
  });

  it('keeps the counts by which a batch is formed again', async () => {
    const lake = await watchedLake(
      people(`${BATCHED}\nwrite: { mode: replace_partitions, partition_by: [region], resend: replace }`),
    );
    await lake.load('d/a', `1,${ANN},n,1`, '2,bob@x.org,n,2');
    await lake.load('d/b', `3,${ANN},s,3`);
    await lake.deliver('people/d/_SUCCESS', '');
    await lake.erase(HER);
    await lake.load('d/c', '4,cat@x.org,n,4');
    await lake.load('e/a', '5,dan@x.org,s,5');
    await lake.deliver('people/e/_SUCCESS', '');
    expect(await lake.rows()).toEqual(['2,bob@x.org,n,2', '4,cat@x.org,n,4', '5,dan@x.org,s,5']);
    await lake.expectVerified();
  });

  it.for([csv(`1,${ANN},n,1`, '2,bob@x.org,n,2'), csv(`1,${ANN},n,x`, '2,bob@x.org,n,2')])(
    'lets no file slip through that is being checked meanwhile',
    async (text) => {
      const lake = await watchedLake(people());
      let erased: Promise<unknown> | undefined;
      // The validator has read the dataset, and has not yet said that it is at work.
      const overtaken = patched(lake.ctx, 'items', 'write', async (write, item) => {
        await (erased ??= lake.erase(HER));
        return write(item);
      });
      await lake.announce(await lake.upload('people/a.csv', text));
      await lake.validate(overtaken);
      await lake.settle();
      expect(await lake.rows()).toEqual(['2,bob@x.org,n,2']);
      expect((await lake.placesWith(ANN)).filter((place) => !/^lake.people.(data|staged)/.test(place))).toEqual([]);
    },
  );

  it("keeps other people's evidence, and a last copy that is clean", async () => {
    const lake = await watchedLake(people(), { versioned: false });
    lake.ctx.alerting.showValues = false;
    const mixed = await lake.load('a', `1,${ANN},her-street,x`, '2,bob@x.org,n,y');
    const clean = await lake.load('b', '3,cat@x.org,n,z');
    await lake.ctx.objects.delete('raw', [clean.key]);
    expect(await lake.erase(HER)).toMatchObject({ copies: 1, rows: { rejected: 1 } });
    expect(await lake.placesWith(ANN, 'her-street')).toEqual([]);
    expect(await lake.exported(mixed.id)).toMatch(/\(withheld\)\n3,invalid_value,.*2,bob@x.org,n,y\n/);
    await lake.apply(people().replace('amount, type: int', 'amount, type: string'));
    for (const { id } of [mixed, clean]) await resolveQuarantined(lake.ctx, 'retry', id, OPERATOR);
    await lake.settle();
    expect(await lake.rows()).toEqual(['2,bob@x.org,n,y', '3,cat@x.org,n,z']);
  });

  it('is finished by the next run, wherever it was killed', async () => {
    for (let writes = 0, isKilled = true; isKilled; writes += 3) {
      const lake = await watchedLake(people(`${TOLERANT}\npublish: [delta]\nwrite: { mode: replace_table }`));
      await lake.load('a', `1,${ANN},n,1`, '2,bob@x.org,n,2');
      await lake.load('b', `3,${ANN},n,3`, `4,${ANN},n,x`, '5,bob@x.org,n,5');
      await lake.sync();
      let left = writes;
      const dying: Context = gated(lake.ctx, (send, name) => {
        if (/put|write|transact|delete/.test(name)) left--;
        return left < 0 && !/upload|stream/.test(name) ? Promise.reject(new InfraError('killed', 'Killed')) : send();
      });
      await eraseRows(dying, 'people', { ...OPERATOR, where: HER, now: true }).catch(() => {});
      isKilled = left < 0;
      const [begun] = await readErasures(lake.ctx, 'people');
      expect((await readStatus(lake.ctx)).attention.length).toBe(begun?.unfinished ? 1 : 0);
      if (!begun || begun.unfinished) await lake.erase(begun ? undefined : HER);
      expect(await lake.placesWith(ANN)).toEqual([]);
      expect(await readErasures(lake.ctx, 'people')).toMatchObject([{ rows: 2 }]);
      await lake.expectVerified();
    }
  });
});
