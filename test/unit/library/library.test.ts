import { expect, it } from 'vitest';
import * as library from '../../../apps/library/index.js';
import { stackOver } from '../../../apps/library/operations.js';
import { memoryLake } from '../../support/memory/lake.js';

const { checkFile, connect, parseContract, UsageError } = library;
const TEXT = 'dataset: t\ncolumns:\n  - { name: id, type: long }\n';
const file = (text: string) => ({ name: 'a.csv', bytes: Buffer.from(text) });

async function codeOf(work: () => unknown) {
  const error = await (async () => work())().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  return error.code;
}

it('exports only what it promises to keep', () => {
  expect(Object.keys(library).sort().join(' ')).toBe(
    'InfraError ObjectGoneError UsageError checkFile connect inferContract parseContract',
  );
});

it('gives a verdict on a bad file, and an error for a bad call', async () => {
  const contract = parseContract(TEXT);
  expect(contract.columns).toEqual([{ name: 'id', type: 'long', required: false }]);
  expect(await checkFile(file('id\n1\nx\n'), contract)).toMatchObject({ verdict: 'quarantined', rows_rejected: 1 });
  expect(await codeOf(() => checkFile('no/such.csv', contract))).toBe('bad_path');
  expect(await codeOf(() => checkFile(Buffer.from('id\n1\n'), contract))).toBe('wrong_usage');
  expect(await codeOf(() => parseContract(TEXT.replace('long', 'long, min: x')))).toBe('invalid_contract');
  expect(await codeOf(() => connect({ dir: 'no/such/folder' }))).toBe('no_stack');
});

it('evolves a table, and reads it now and as it was', async () => {
  const lake = await memoryLake(TEXT);
  const stack = stackOver(lake.ctx);
  const read = async (options?) => {
    const rows = [];
    for await (const row of stack.readTable('t', options)) rows.push(row);
    return rows;
  };
  await lake.deliver('t/a.csv', 'id\n9007199254740993\n');
  const asOf = new Date(lake.ctx.clock.now() + 1);
  const applied = await stack.applyContract(parseContract(`${TEXT}  - { name: day, type: date }\n`));
  expect(applied).toMatchObject({ action: 'update', changes: [expect.stringContaining('day')] });
  await lake.deliver('t/b.csv', 'id,day\n2,2026-10-05\n');
  expect(await read({ where: 'id = 2' })).toEqual([{ id: '2', day: '2026-10-05' }]);
  expect(await read({ asOf })).toEqual([{ id: '9007199254740993' }]);
  expect(await codeOf(() => read({ asOf: new Date('never') }))).toBe('wrong_usage');
  expect(await codeOf(() => stack.drop(file('id\n'), {}))).toBe('wrong_usage');
  expect(await codeOf(() => stack.drop(file('id\n'), { dataset: 'other' }))).toBe('unknown_dataset');
});

it('finds deliveries, and acts on those that are still as they were listed', async () => {
  const lake = await memoryLake(TEXT);
  const stack = stackOver(lake.ctx);
  const list = async (options) => {
    const found = [];
    for await (const delivery of stack.listDeliveries(options)) found.push(delivery);
    return found;
  };
  for (const name of ['York_1', 'york_2', 'bath']) await lake.deliver(`t/${name}.csv`, 'id\nx\n');
  const [second, first] = await list({ state: 'quarantined', search: 'YORK' });
  expect(await stack.resolve('discard', [first], { reason: 'resent' })).toEqual({ done: [first.id], skipped: [] });
  expect(await stack.resolve('retry', [first, second])).toMatchObject({
    done: [second.id],
    skipped: [{ id: first.id }],
  });
  expect(await codeOf(() => list({ state: 'held' }))).toBe('wrong_usage');
  expect(await codeOf(() => list({ dataset: 'other' }))).toBe('unknown_dataset');
  expect(await codeOf(() => stack.resolve('retry', [first.id]))).toBe('wrong_usage');
  expect(await codeOf(() => stack.resolve('load', [first]))).toBe('wrong_usage');
});
