import { describe, expect, it } from 'vitest';
import { InfraError } from '../../shared/core/errors.js';
import { consumeMirrorRequests } from '../../shared/mirrors/consume.js';
import { syncMirrors } from '../../shared/mirrors/sync.js';
import { rollBack } from '../../shared/operations/history/rollback.js';
import { tagVersion } from '../../shared/operations/history/tags.js';
import { sweep } from '../../shared/operations/sweep/sweep.js';
import { OPERATOR, patched } from '../support/memory/lake.js';
import { isSameView, namesIn, type View } from '../support/mirror-views.js';
import { csv } from '../unit/pipeline/stock.js';
import { ALL, contract, gated, mirroredLake, type MirroredLake } from '../unit/mirrors/mirrored-lake.js';

const READS = /\.(get|head|list|query)$/;
const nextTurn = () => new Promise((resolve) => setImmediate(resolve));
const down = () => Promise.reject(new InfraError('down', 'The service is down.'));

/** Remembers each state of the table, and holds every mirror to one of them, and to never going back. */
function auditor(lake: MirroredLake) {
  const states: View[] = [];
  const reached = Object.fromEntries(ALL.map((mirror) => [mirror, -1]));
  return {
    note: async () => void states.push(await lake.tableView()),
    async check() {
      for (const mirror of ALL) {
        const shown = await lake.view(mirror);
        if (!shown && reached[mirror] < 0) continue;
        reached[mirror] = states.findIndex((state, index) => index >= reached[mirror] && isSameView(shown, state));
        expect(reached[mirror], `${mirror} shows ${JSON.stringify(shown)}`).not.toBe(-1);
      }
    },
  };
}

const SCENES = {
  'the first run': async (lake: MirroredLake) => lake.load('a', 'A,1'),
  'a run that replaces files, adds a column and writes a checkpoint': async (lake: MirroredLake, note) => {
    await lake.load('a', 'A,1');
    for (let version = 0; version < 10; version++) {
      await tagVersion(lake.ctx, 'stock', `tag-${version}`);
      await lake.sync();
    }
    await note();
    await lake.load('a', 'A,2');
    await lake.load('b', 'B,1');
    await lake.apply(contract(undefined, '  - { name: note, type: string, may_be_absent: true }'));
  },
};

/**
 * Holds a run at its n-th request, for each n in turn, with all its later requests behind it. `meanwhile` is given the
 * means to let it go on. Requests are all that others can see of a run, so this covers every point in it.
 */
async function atEveryRequest(
  scene,
  meanwhile: (lake: MirroredLake, audit, resume: () => Promise<unknown>) => Promise<void>,
) {
  for (let n = 1; ; n++) {
    const lake = await mirroredLake();
    const audit = auditor(lake);
    await scene(lake, audit.note);
    await audit.note();
    let [requests, open, hasEnded] = [0, () => {}, false];
    const opened = new Promise<void>((resolve) => (open = resolve));
    const slow = gated(lake.ctx, async (send, name, [ref]) => {
      // Files that never change can be read at any time, so a pause before such a read is no new case.
      if (!/\.(avro|metadata\.json)$|^_contracts/.test(ref.key ?? '')) requests++;
      if (requests < n) return send();
      await opened;
      const result = await send();
      if (!READS.test(name)) await audit.check();
      return result;
    });
    const running = lake.sync(slow).finally(() => (hasEnded = true));
    while (requests < n && !hasEnded) await nextTurn();
    if (hasEnded) return n - 1;
    await nextTurn();
    await audit.check();
    await meanwhile(lake, audit, () => (open(), running));
    expect(lake.logged.filter((line) => /stopped|\n/.test(line))).toEqual([]);
  }
}

// Until it goes on, a paused run is a killed one.
it.each(Object.entries(SCENES))(
  '%s is finished by a second wherever it is killed, and does no harm if it was only paused',
  async (_name, scene) => {
    const points = await atEveryRequest(scene, async (lake, audit, resume) => {
      await lake.load('a', 'A,3');
      await audit.note();
      await lake.sync();
      await lake.expectCurrent();
      await audit.check();
      await resume();
      await lake.sync();
      await lake.expectCurrent();
    });
    expect(points).toBeGreaterThan(30);
  },
  120_000,
);

it('converges when three runs start together', async () => {
  const lake = await mirroredLake();
  for (const round of [1, 2, 3]) {
    await lake.load('a', `A,${round}`);
    await Promise.all([lake.sync(), lake.sync(), lake.sync()]);
    await lake.expectCurrent();
  }
  expect((await lake.status('delta')).head.version).toBe('2');
});

it('takes its own write for a success when the client sends it twice', async () => {
  const lake = await mirroredLake();
  const resending = gated(lake.ctx, (send, name) => (READS.test(name) ? send() : send().then(send)));
  for (const round of [1, 2]) {
    await lake.load('a', `A,${round}`);
    await lake.sync(resending);
    await lake.expectCurrent();
  }
});

it('does not take a conflict with a write that failed for a success', async () => {
  const lake = await mirroredLake();
  const states = await lake.sync(patched(lake.ctx, 'objects', 'putIf', async () => 'conflict'));
  expect(states).toEqual({ hint: 'failed', glue: 'current', delta: 'failed', hudi: 'failed' });
  await lake.sync();
  await lake.expectCurrent();
});

it('follows a rollback that brings a file back, twice over', async () => {
  const lake = await mirroredLake();
  await lake.load('a', 'A,1');
  await tagVersion(lake.ctx, 'stock', 'first');
  for (const round of [2, 3]) {
    await lake.sync();
    await lake.load('a', `A,${round}`);
    await lake.sync();
    await lake.expectCurrent();
    await rollBack(lake.ctx, 'stock', { tag: 'first' }, OPERATOR);
    await lake.sync();
    await lake.expectCurrent();
  }
});

it('copies a large table for Hudi over several runs, each file once, and shows none of it before the end', async () => {
  const lake = await mirroredLake(contract('hudi').replace('resend: replace', 'partition_by: [sku]'));
  await lake.load('a', ...Array.from({ length: 60 }, (_, row) => `S${row},1`));
  let [copies, runs] = [0, 0];
  const slow = patched(
    lake.ctx,
    'objects',
    'copy',
    (copy, from, to) => (copies++, lake.ctx.clock.advance(1000), copy(from, to)),
  );
  for (; (await lake.status('hudi')).state !== 'current'; runs++) {
    expect(await lake.view('hudi')).toBeUndefined();
    await syncMirrors(slow, 'stock', { at: lake.ctx.clock.now() + 10_000 });
  }
  expect([copies, runs > 2]).toEqual([60, true]);
  await lake.expectCurrent(['hudi']);
});

describe('requests', () => {
  async function serve(lake: MirroredLake, ctx = lake.ctx) {
    const messages = await ctx.queues.receive('mirror', { max: 10, visibilitySeconds: 60 });
    const outcomes = await consumeMirrorRequests(ctx, messages, lake.deadline());
    for (const [at, { receipt }] of messages.entries())
      if (outcomes[at] === 'done') await ctx.queues.delete('mirror', receipt);
    return outcomes;
  }

  it('follow a creation, a commit and any other change', async () => {
    const lake = await mirroredLake();
    for (const change of [async () => {}, () => lake.load('a', 'A,1'), () => tagVersion(lake.ctx, 'stock', 'kept')]) {
      await change();
      expect(await serve(lake)).toEqual(['done']);
      await lake.expectCurrent();
    }
  });

  it('cannot fail a commit or hold its lease, and the sweep makes up for a lost one', async () => {
    const lake = await mirroredLake();
    await serve(lake);
    const leases = [];
    const broken = patched(lake.ctx, 'queues', 'send', async (send, queue, bodies) => {
      if (queue !== 'mirror') return send(queue, bodies);
      leases.push(await lake.ctx.items.get('ledger', { pk: 'table#stock', sk: 'lease' }));
      return down();
    });
    await lake.stage(await lake.upload('stock/a.csv', csv('A,1')));
    await lake.commit(broken);
    await tagVersion(broken, 'stock', 'kept');
    expect([await lake.rows(), lake.ctx.queues.messages('wake-up'), leases]).toEqual([
      ['A,1'],
      [],
      [undefined, undefined],
    ]);

    lake.ctx.clock.advance(90_000);
    expect(await lake.status('delta')).toMatchObject({ state: 'lagging', versionsBehind: 2, lagMs: 90_000 });
    await sweep(lake.ctx, lake.deadline());
    await serve(lake);
    await lake.expectCurrent();
  });

  it('follow each commit of a backlog, and the next commit does not wait for them', async () => {
    const lake = await mirroredLake();
    const uploads = [];
    for (let n = 0; n < 30; n++) uploads.push(await lake.upload(`stock/f${n}.csv`, csv(`S${n},1`)));
    await lake.stage(...uploads);
    let requests = 0;
    let answer;
    const answered = new Promise((resolve) => (answer = resolve));
    // The queue answers nothing until the request that follows the second commit, and then it refuses both.
    const slow = patched(lake.ctx, 'queues', 'send', (send, queue, bodies) => {
      if (queue !== 'mirror') return send(queue, bodies);
      if (++requests === 2) answer();
      return requests === 1 ? answered.then(down) : down();
    });
    await lake.commit(slow);
    expect([requests, (await lake.rows()).length, lake.ctx.queues.messages('wake-up')]).toEqual([2, 30, []]);
  });

  it('are tried again after a failure, which the status shows and the other mirrors do not wait for', async () => {
    const lake = await mirroredLake();
    const noGlue = gated(lake.ctx, (send, name) => (name.startsWith('glue') ? down() : send()));
    expect(await serve(lake, noGlue)).toEqual(['returned']);
    await lake.expectCurrent(['hint', 'delta', 'hudi']);
    expect(await lake.status('glue')).toMatchObject({
      state: 'failing',
      lastError: { message: 'The service is down.' },
    });
    lake.ctx.clock.advance(5000);
    expect(await serve(lake)).toEqual(['done']);
    await lake.expectCurrent();
  });

  it('say once that a stack has no Glue, and go on', async () => {
    const lake = await mirroredLake();
    for (const round of [1, 2]) {
      await lake.load('a', `A,${round}`);
      expect(await serve(lake, { ...lake.ctx, glue: undefined })).not.toContain('returned');
    }
    expect(lake.logged).toEqual(['This stack has no Glue, so the table is not registered there']);
    expect((await lake.status('glue')).state).toBe('unavailable');
    await lake.expectCurrent(['hint', 'delta', 'hudi']);
  });

  it('write only the hint for a table that publishes nothing', async () => {
    const lake = await mirroredLake(contract(''));
    await serve(lake);
    await lake.expectCurrent(['hint']);
    expect((await namesIn(lake.ctx.objects, '')).filter((key) => /_delta_log|_hudi/.test(key))).toEqual([]);
    expect(lake.ctx.glue.entries.size).toBe(0);
  });
});
