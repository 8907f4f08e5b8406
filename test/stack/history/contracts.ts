// Rebuilds and the history of contracts.
import { expect, it } from 'vitest';
import { csvOf, idsIn } from '../../e2e/harness.js';
import { forgetContractHistory } from '../../support/contract-history.js';
import { apply, aws, deliver, fileOf, lakegate, operate } from './session.js';

export function contracts() {
  it('rebuilds a table, with upkeep and alerts running meanwhile, and rolls that back', async () => {
    await apply('rebuilt');
    await deliver('rebuilt/a.csv', csvOf([1]));
    await deliver('rebuilt/bad.csv', 'id,name\nx,y\n');
    await operate('table tag rebuilt before');
    const text = 'dataset: rebuilt\ncolumns: [{ name: id, type: string }, { name: name, type: string }]';
    const contract = fileOf('contract.yaml', text);
    await operate('table rebuild rebuilt --dry-run --contract', contract);
    await operate('table rebuild rebuilt --cancel');
    await operate('table rebuild rebuilt --dry-run --contract', contract);
    expect(await operate('table rebuild rebuilt --show')).toContain('"state":"ready"');
    for (const name of ['sweep', 'maintain', 'alert']) await aws.invoke(name);
    await deliver('rebuilt/b.csv', csvOf([2]));
    expect(await operate('table rebuild rebuilt --yes')).toContain('"outcome":"swapped"');
    await aws.settle();
    expect(await idsIn(aws.admin, 'rebuilt')).toHaveLength(3);
    await operate('table rollback rebuilt --tag before --yes');
    await operate('quarantine discard --dataset rebuilt --yes');
    await aws.settle();
    expect(await idsIn(aws.admin, 'rebuilt')).toEqual([1]);
  });

  it('shows, lists and reverts contracts, also where release 1 kept no history', async () => {
    await apply('reverted', 'publish: [glue, delta]');
    await deliver('reverted/a.csv', csvOf([1]));
    await forgetContractHistory(aws.admin, 'reverted');
    expect(await lakegate('reader', 'contract history reverted')).toContain('"version":1');
    const narrow = fileOf('contract.yaml', 'dataset: reverted\ncolumns: [{ name: id, type: int, required: true }]');
    expect(await operate('contract diff', narrow)).toContain('hides 1 stored value');
    expect(await operate('contract apply --if-version 1 --yes', narrow)).toContain('hides 1 stored value');
    expect(await lakegate('reader', 'contract show reverted --at 1')).toContain('publish');
    expect(await operate('contract history reverted')).toContain('Drop column name');
    expect(await operate('contract revert reverted --yes')).toContain('brings back 1 stored value');
    await aws.settle();
  });
}
