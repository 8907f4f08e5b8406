import { describe, expect, it } from 'vitest';
import { parseContract } from '../../../apps/library/index.js';
import { stackOver } from '../../../apps/library/operations.js';
import { applyContract, diffContract } from '../../../shared/operations/contracts/apply.js';
import { memoryLake, patched } from '../../support/memory/lake.js';

const contract = (rest = '', column = 'type: int') =>
  `dataset: t\ncolumns: [{ name: id, type: int }, { name: n, ${column} }]\n${rest}\n`;
const file = (text: string) => ({ name: 't.yml', text });

async function changes(before: string, after: string) {
  return (await diffContract((await memoryLake(before)).ctx, file(after))).changes;
}

describe('a diff gives old and new values', () => {
  const sources = (...names: string[]) => `sources: [${names.map((name) => `{ name: ${name} }`).join(', ')}]`;
  const many = Array.from({ length: 40 }, (_, at) => at);

  it.each([
    ['checks: { min_rows: 5 }', 'checks: { min_rows: 0 }', 'Change checks.min_rows from 5 to 0'],
    ['', 'checks: { max_rejected_share: 0.05 }', 'Change checks.max_rejected_share from 0 to 0.05'],
    ['new_columns: add', '', 'Change new_columns from add to quarantine'],
    ['', 'format: { date_order: dmy }', 'Set format.date_order to dmy'],
    ['format: { delimiter: ";" }', '', 'Remove format.delimiter, which was ";"'],
    [
      'source: { batch: { settle: 5m } }',
      'source: { batch: { settle: 1h } }',
      'Change source.batch.settle from 5m to 1h',
    ],
    ['', 'source: { match: "in/*" }', 'Change source.match from "t/**" to "in/*"'],
    ['retention: { unbroken: 2d }', 'retention: { unbroken: 1w }', 'Change retention.unbroken from 2d to 1w'],
    ['retention: { snapshots: 2d }', 'retention: { snapshots: 1w }', 'Change retention.snapshots from 2d to 1w'],
    ['write: { partition_by: [id] }', 'write: { partition_by: [n] }', 'Change write.partition_by from [id] to [n]'],
    ['description: Old', 'description: New', 'Change description from Old to New'],
    [
      sources('a, match: a', 'b, match: b'),
      sources('b, match: b', 'a, match: c'),
      'Change sources.a.match from a to c',
    ],
    [sources('a, match: a'), sources('a, match: a', 'b, match: b'), 'Set sources.b to { name: b, match: b }'],
  ])('of %j and %j', async (before, after, description) => {
    expect(await changes(contract(before), contract(after))).toMatchObject([{ description }]);
  });

  it.each([
    ['max: 0100', 'max: 200', 'Change columns.n.max from 0100 to 200'],
    ['map: { X: "1" }', 'map: { X: null }', 'Change columns.n.map.X from 1 to null'],
    ['', 'may_be_absent: true', 'Change columns.n.may_be_absent from false to true'],
    [`one_of: [${many}]`, `one_of: [${many.slice(1)}, 77]`, 'Change columns.n.one_of: add [77] and remove [0]'],
  ])("of a column's %j and %j", async (before, after, description) => {
    const [old, next] = [before, after].map((keys) => contract('', `type: int, ${keys}`));
    expect(await changes(old, next)).toMatchObject([{ kind: 'rules', column: 'n', description }]);
  });

  it('through a rename, and once for a change of the table', async () => {
    const after = contract('', 'type: long, max: 9, renamed_from: n').replace('name: n', 'name: m');
    expect(await changes(contract('', 'type: int, max: 5'), after)).toMatchObject([
      { kind: 'rename_column' },
      { kind: 'widen_column', key: 'columns.m.type', from: 'int', to: 'long' },
      { kind: 'rules', key: 'columns.m.max', from: '5', to: '9' },
    ]);
  });

  it('and none for a default that is spelt out', async () => {
    expect(await changes(contract(), contract('checks: { min_rows: 1 }\nwrite: { mode: append }'))).toEqual([]);
  });
});

describe('an apply that names its version', () => {
  it('is refused once another is in force, but not for a column that a file added', async () => {
    const lake = await memoryLake(contract('new_columns: add'));
    const stack = stackOver(lake.ctx);
    const { version: ifVersion } = await stack.showContract('t');
    await lake.deliver('t/a.csv', 'id,n,extra\n1,2,3\n');
    expect((await stack.applyContract(parseContract(contract('owner: a')), { ifVersion })).version).toBe(2);
    const second = stack.applyContract(parseContract(contract('owner: b')), { ifVersion });
    await expect(second).rejects.toMatchObject({ code: 'contract_changed' });
    expect(await stack.showContract('t')).toEqual({ version: 2, text: contract('owner: a') });
  });

  it.each([
    ['t', 1],
    ['u', 0],
  ])('is refused when a rival gets to %s during it', async (dataset, ifVersion) => {
    const lake = await memoryLake(contract());
    const owned = (owner: string) => contract(`owner: ${owner}`).replace('dataset: t', `dataset: ${dataset}`);
    const racing = patched(lake.ctx, 'items', 'transact', (real, ...args) =>
      lake.apply(owned('a')).then(() => real(...args)),
    );
    await expect(applyContract(racing, file(owned('b')), { ifVersion })).rejects.toMatchObject({
      code: 'contract_changed',
    });
  });
});

it('warns of a column whose name Spark reserves, and takes the remedy that it gives', async () => {
  const lake = await memoryLake(contract(''));
  const named = (keys: string) => `dataset: u\ncolumns:\n  - { ${keys}, type: string }\n`;
  expect((await lake.apply(named('name: _file'))).warnings).toEqual([expect.stringContaining('keeps the name _file')]);
  expect((await lake.apply(named('name: origin, renamed_from: _file, aliases: [_file]'))).warnings).toEqual([]);
  expect((await lake.deliver('u/a.csv', '_file\nx\n')).state).toBe('loaded');
});

it('warns that an upsert file without a may_be_absent column nulls its values', async () => {
  const absent = (write: string) => contract(`write: { ${write} }`, 'type: int, may_be_absent: true');
  const lake = await memoryLake(absent(''));
  expect((await lake.apply(absent(''))).warnings).toEqual([]);
  const upsert = absent('mode: upsert, key: [id]');
  for (const text of [upsert, upsert.replace('dataset: t', 'dataset: u')]) {
    expect((await lake.apply(text)).warnings).toEqual([
      expect.stringContaining('lacks n sets the stored values to null'),
    ]);
  }
});
