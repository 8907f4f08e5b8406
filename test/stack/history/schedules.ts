// The sweep and the alerts.
import { expect, it } from 'vitest';
import { addressOf } from '../../../shared/core/location.js';
import { getDelivery } from '../../../shared/ledger/deliveries.js';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { writeLakeObjects } from '../../../shared/ledger/lake-objects.js';
import { readUnfinished, undoLogObject, unfinishedWrite } from '../../../shared/ledger/undo-log.js';
import { csvOf, stageAnHourAgo, uploadUnannounced } from '../../e2e/harness.js';
import { apply, aws, deliver, destroy, HOUR, operate } from './session.js';

/** As a process leaves it that dies in the middle of a large change. */
async function pauseTable(dataset: string, { id, state }) {
  const journal = undoLogObject(aws.admin, dataset, { edits: [], moves: [{ id, state }] });
  await writeLakeObjects(aws.admin, [journal]);
  await aws.admin.items.write(unfinishedWrite(dataset, { location: journal.location, done: 0 }));
}

export function schedules() {
  it('sweeps twice over a file that waits, and validates it again when its Parquet file has gone', async () => {
    await apply('lost');
    const staged = await stageAnHourAgo(aws.admin, 'lost/a.csv', csvOf([1]));
    const { lake } = aws.admin.settings.buckets;
    const { objects } = await aws.admin.objects.list(lake, 'lost/data/');
    await aws.admin.objects.delete(lake, [objects[0].key]);
    await aws.invoke('sweep');
    await aws.invoke('sweep');
    await aws.settle();
    expect(await getDelivery(aws.admin, staged.id)).toMatchObject({ state: 'loaded', attempts: 2 });
  });

  it('sweeps up a lost event and a paused table', async () => {
    await apply('swept');
    await uploadUnannounced(aws.admin, 'swept/a.csv', csvOf([1]));
    aws.advance(HOUR);
    await aws.invoke('sweep');
    await aws.settle();
    const [found] = await listDeliveries(aws.admin, { dataset: 'swept' });
    expect(found.state).toBe('loaded');
    for (const name of ['sweep', 'maintain']) {
      // It is paused by hand, which the witnesses of the last commit would take for half a transaction.
      aws.advance(HOUR);
      await pauseTable('swept', found);
      await aws.invoke(name);
      expect(await readUnfinished(aws.admin, 'swept')).toBeUndefined();
    }
  });

  it('alerts on held files, one of them without its report, and on a late feed', async () => {
    const days = '[mon, tue, wed, thu, fri, sat, sun]';
    await apply('late', `expect: { days: ${days}, by: "06:00" }`, 'publish: [delta]');
    await destroy(addressOf((await deliver('late/a.csv', 'id,name\nx,y\n')).report));
    aws.advance(48 * HOUR);
    await aws.invoke('alert');
    expect(aws.calls.alert.filter(({ action }) => action === 'sns:Publish').length).toBeGreaterThan(1);
    const { date } = JSON.parse(await operate('status --dataset late')).attention.find(({ kind }) =>
      /late|missing/.test(kind),
    );
    await operate(`dismiss late --date ${date} --reason holiday`);
  });
}
