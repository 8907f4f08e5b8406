// Batches, and objects that datasets share.
import { expect, it } from 'vitest';
import { enqueue } from '../../../shared/ledger/messages.js';
import { csvOf, idsIn, uploadUnannounced } from '../../e2e/harness.js';
import { apply, aws, deliver, HOUR, lakegate, operate } from './session.js';

export function batches() {
  it('alerts on an overdue batch, and waits for a date as a reader', async () => {
    await apply('listed', 'source: { batch: { manifest: "*.list", overdue: 1h } }');
    await enqueue(aws.admin, [await uploadUnannounced(aws.admin, 'listed/all.list', 'never.csv\n')]);
    await aws.settle();
    aws.advance(2 * HOUR);
    await aws.invoke('alert');
    expect(await operate('status --dataset listed')).toContain('batch_overdue');
    expect(await operate('batch show listed/all.list')).toContain('never.csv');
    await operate('batch discard listed/all.list --yes --reason never');
    const [{ days }] = JSON.parse(await operate('status --dataset swept')).datasets;
    const { date } = days.find(({ complete }) => complete);
    expect(await lakegate('reader', `wait swept --date ${date} --timeout 0`)).toContain('"complete":true');
  });

  it('gives the parts of a batch to two datasets, one of which an operator closes', async () => {
    for (const dataset of ['left', 'right']) {
      await apply(dataset, "source: { match: 'both/**', shared: true, batch: { complete: _SUCCESS, settle: 0s } }");
    }
    await deliver('both/a.csv', csvOf([1]));
    expect(await operate('batch list --dataset left')).toContain('both/_SUCCESS');
    await operate('batch close both/ --dataset left --reason early');
    await deliver('both/_SUCCESS', '');
    expect([await idsIn(aws.admin, 'left'), await idsIn(aws.admin, 'right')]).toEqual([[1], [1]]);
  });
}
