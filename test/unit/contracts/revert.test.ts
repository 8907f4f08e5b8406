import { parquetReadObjects } from 'hyparquet';
import { describe, expect, it } from 'vitest';
import { InfraError } from '../../../shared/core/errors.js';
import { layoutOf, tableFields } from '../../../shared/iceberg/metadata.js';
import { applyContract, revertContract } from '../../../shared/operations/contracts/apply.js';
import { contractHistory, showContract } from '../../../shared/operations/contracts/history.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { collectGarbage } from '../../../shared/operations/upkeep/collect.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { expireTable } from '../../../shared/operations/upkeep/expire.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { changeTable } from '../../../shared/table/change-table.js';
import { writeDataFiles } from '../../../shared/table/data-files.js';
import { readFilesBatches } from '../../../shared/table/read/lake-file.js';
import { forgetContractHistory } from '../../support/contract-history.js';
import { memoryLake, OPERATOR, patched, type MemoryLake } from '../../support/memory/lake.js';
import { deltaEntry } from '../../support/mirror-views.js';
import { mirroredLake } from '../mirrors/mirrored-lake.js';
import { csv } from '../pipeline/stock.js';

const QTY = '{ name: qty, type: int }';
const contract = (columns: string, rest = 'new_columns: ignore') =>
  `dataset: stock\ncolumns: [{ name: sku, type: string, required: true }, ${columns}]\n${rest}\n`;

async function loaded(text = contract(QTY)) {
  const lake = await memoryLake(text);
  await lake.deliver('stock/1.csv', csv('a,1', 'b,2', 'c,3'));
  return lake;
}

const revert = ({ ctx }: Pick<MemoryLake, 'ctx'>, to?: number) => revertContract(ctx, 'stock', { to });
const descriptions = ({ changes }) => changes.map(({ description }) => description);
const isRequired = async ({ ctx }: MemoryLake) => tableFields((await loadTable(ctx, 'stock')).metadata)[1].required;

/** Afterwards, no file from before is left. */
async function compactAndPurge({ ctx, deadline }: MemoryLake) {
  await compactTable(ctx, 'stock', deadline());
  await expireTable(ctx, 'stock', deadline(), { olderThan: Infinity });
  let deleted = 0;
  for (let scan = 0; scan < 2; scan++) {
    ctx.clock.advance(ctx.settings.graceMs + 1000);
    deleted += (await collectGarbage(ctx, 'stock', deadline())).filesDeleted;
  }
  expect(deleted).toBeGreaterThan(0);
}

describe('a drop', () => {
  it('says how many values it hides, suggests renamed_from and gives the undo command', async () => {
    const lake = await loaded();
    await lake.deliver('stock/2.csv', csv('d,'));
    const plan = await lake.apply(contract('{ name: note, type: string }, { name: quantity, type: int }'));
    expect(plan).toMatchObject({ version: 2, undo: 'contract revert stock --to 1' });
    expect(plan.changes).toContainEqual(expect.objectContaining({ kind: 'drop_column', column: 'qty', values: 3 }));
    expect(plan.warnings).toEqual([
      'Dropping qty hides 3 stored values. If quantity is its new name, give that column `renamed_from: qty`, which ' +
        'keeps them. To undo the drop: lakegate contract revert stock --to 1',
    ]);
  });

  it('is refused under noDrop, unless the column is empty', async () => {
    const lake = await loaded(contract(`${QTY}, { name: note, type: string, may_be_absent: true }`));
    const apply = (text: string) => applyContract(lake.ctx, { name: 'c.yml', text }, { noDrop: true });
    await expect(apply(contract(''))).rejects.toMatchObject({ code: 'unsafe_change' });
    expect(await apply(contract(QTY))).toMatchObject({ version: 2, warnings: [] });
    expect(await lake.rows()).toEqual(['a,1', 'b,2', 'c,3']);
  });

  it('is not undone by applying the old file, which points to revert', async () => {
    const lake = await loaded();
    await lake.apply(contract(''));
    expect((await lake.apply(contract(QTY))).warnings.join()).toMatch(/starts empty.*3 values.*revert stock --to 1/);
    await lake.deliver('stock/2.csv', csv('d,4'));
    await compactAndPurge(lake);
    expect(descriptions(await revert(lake, 1))).toEqual([
      'Restore column qty (int), which brings back 3 stored values',
      'Drop column qty, which hides 1 stored value',
    ]);
    expect(await lake.rows()).toEqual(['a,1', 'b,2', 'c,3', 'd,']);
    await revert(lake);
    expect(await lake.rows()).toEqual(['a,', 'b,', 'c,', 'd,4']);
  });
});

describe('a revert brings the values back', () => {
  it.each([
    ['a compaction', '', [], ['a,1', 'b,2', 'c,3', 'd,4']],
    ['an upsert', 'mode: upsert, key: [sku]', ['3.csv', 'b,9'], ['a,1', 'b,', 'c,3', 'd,4']],
    ['a correction within a merged file', 'resend: replace', ['2.csv', 'e,9'], ['a,1', 'b,2', 'c,3', 'e,']],
  ])('after %s, expiry and collection', async (_, write, [name, row], rows) => {
    const rest = `new_columns: ignore\nwrite: { ${write} }`;
    const lake = await loaded(contract(QTY, rest));
    await lake.deliver('stock/2.csv', csv('d,4'));
    await lake.apply(contract('', rest));
    expect((await compactTable(lake.ctx, 'stock', lake.deadline())).filesRewritten).toBe(2);
    if (name) expect((await lake.deliver(`stock/${name}`, csv(row))).state).toBe('loaded');
    await compactAndPurge(lake);
    const cold = { ctx: { ...lake.ctx } };
    await revert(cold);
    expect(await lake.rows()).toEqual(rows);
    expect((await verify(cold.ctx)).differences).toEqual([]);
  });

  it('after a rollback, and for a file that was staged without the column', async () => {
    const lake = await loaded();
    await lake.apply(contract(''));
    const { snapshotId } = await lake.deliver('stock/2.csv', csv('d,4'));
    await rollBack(lake.ctx, 'stock', { before: snapshotId }, OPERATOR);
    await lake.stage(await lake.upload('stock/3.csv', csv('e,5')));
    await revert(lake);
    await lake.settle();
    expect(await lake.rows()).toEqual(['a,1', 'b,2', 'c,3', 'e,5']);
  });

  it('for a part that was waiting for its batch', async () => {
    const rest = 'new_columns: ignore\nsource: { batch: { complete: _SUCCESS, settle: 0s } }';
    const lake = await memoryLake(contract(QTY, rest));
    await lake.apply(contract('', rest));
    expect((await lake.deliver('stock/x/1.csv', csv('a,1'))).state).toBe('waiting');
    await revert(lake);
    await lake.deliver('stock/x/_SUCCESS', '');
    expect(await lake.rows()).toEqual(['a,1']);
  });

  it('of a renamed column, and of one that a file had added', async () => {
    const rest = 'new_columns: add';
    const lake = await memoryLake(contract(QTY, rest));
    await lake.deliver('stock/1.csv', 'sku,qty,note\na,1,x\n');
    await lake.apply(contract('{ name: n, type: int, renamed_from: qty }, { name: note, type: string }', rest));
    await lake.apply(contract('{ name: n, type: int }', rest));
    await lake.deliver('stock/2.csv', 'sku,n,note,size\nb,2,y,L\n');
    expect((await revert(lake, 1)).undo).toBe('contract revert stock --to 3');
    expect(await lake.rows({ columns: ['sku', 'qty', 'note', 'size'] })).toEqual(['a,1,x,', 'b,2,,L']);
    expect((await lake.apply(contract(QTY, rest))).action).toBe('unchanged');
  });

  it('in the mirrors', async () => {
    const rest = 'new_columns: ignore\npublish: [glue, delta, hudi]';
    const lake = await mirroredLake(contract(QTY, rest));
    for (const [name, row] of Object.entries(['a,1', 'b,2'])) await lake.load(name, row);
    const { warnings } = await lake.apply(contract('{ name: quantity, type: int }', rest));
    expect(warnings.join()).toContain('`aliases`');
    await compactTable(lake.ctx, 'stock', lake.deadline());
    await lake.sync();
    await revert(lake);
    await lake.sync();
    await lake.expectCurrent();
    expect((await lake.view('delta')).columns).toBe('sku,qty,_delivery_id,_source_line');
    const { add } = deltaEntry(lake.ctx.objects, 'stock', 1).find((action) => action.add);
    expect(JSON.parse(add.stats)).toMatchObject({ maxValues: { qty: 2 }, nullCount: { qty: 0 } });
    // These readers find a column by the name that it has in the file.
    const file = lake.ctx.objects.peek({ bucket: 'lake', key: `stock/${add.path}` });
    const rows = await parquetReadObjects({ file: new Uint8Array(file).buffer });
    expect(rows.map(({ qty }) => qty)).toEqual([1, 2]);
  });
});

describe('a revert', () => {
  const REQUIRED = contract('{ name: qty, type: int, required: true }');

  it('requires a column again if every row has a value', async () => {
    const lake = await loaded(REQUIRED);
    await lake.apply(contract(''));
    await revert(lake);
    expect(await isRequired(lake)).toBe(true);
  });

  it('otherwise requires it of files only, also when the old file is applied again', async () => {
    const lake = await loaded(REQUIRED);
    await lake.apply(contract(''));
    await lake.deliver('stock/2.csv', csv('d,4'));
    expect((await revert(lake)).warnings.join()).toContain('1 of 4 rows will be null in qty');
    expect((await lake.apply(REQUIRED)).action).toBe('unchanged');
    expect(await isRequired(lake)).toBe(false);
    expect((await lake.deliver('stock/3.csv', csv('e,'))).state).toBe('quarantined');
    await lake.deliver('stock/4.csv', csv('f,6'));
    expect(await lake.rows()).toEqual(['a,1', 'b,2', 'c,3', 'd,', 'f,6']);
  });

  it('cannot narrow a column, and takes an edited copy instead', async () => {
    const lake = await memoryLake(contract(`${QTY}, { name: note, type: string }`));
    await lake.deliver('stock/1.csv', 'sku,qty,note\na,1,x\n');
    await lake.apply(contract('{ name: qty, type: long }'));
    await expect(revert(lake)).rejects.toThrow(/from long to int.*--to 1 --contract FILE/s);
    const text = contract('{ name: qty, type: long }, { name: note, type: string }');
    await revertContract(lake.ctx, 'stock', { edited: { name: 'c.yml', text } });
    expect(await lake.rows()).toEqual(['a,1,x']);
  });

  it('names no version that does not exist', async () => {
    const lake = await loaded();
    for (const to of [undefined, 2]) await expect(revert(lake, to)).rejects.toMatchObject({ code: 'unknown_version' });
  });
});

describe('a table of release 1', () => {
  async function dropped() {
    const lake = await loaded();
    await forgetContractHistory(lake.ctx, 'stock');
    await lake.apply(contract(''));
    await forgetContractHistory(lake.ctx, 'stock');
    return lake;
  }

  it('has its history, which an apply that fails does not change', async () => {
    const lake = await dropped();
    const broken = patched(lake.ctx, 'items', 'transact', () => Promise.reject(new InfraError('down', 'Down.')));
    const file = { name: 'c.yml', text: contract('', 'owner: me') };
    await expect(applyContract(broken, file)).rejects.toThrow('Down.');
    await expect(revert({ ctx: broken })).rejects.toThrow('Down.');
    await revert(lake);
    expect(await lake.rows()).toEqual(['a,1', 'b,2', 'c,3']);
    const history = await contractHistory(lake.ctx, 'stock');
    expect(history.map(descriptions)).toEqual([['Restore column qty (int)'], ['Drop column qty'], []]);
    expect((await showContract(lake.ctx, 'stock', 2)).text).toBe(contract(''));
  });

  it('is told of the values that a rewrite of that release left out', async () => {
    const lake = await dropped();
    await changeTable(lake.ctx, 'stock', async (tx) => {
      const [files, layout] = [await tx.draft.liveFiles(), layoutOf(tx.metadata)];
      const rows = readFilesBatches(lake.ctx, files, layout.fields);
      tx.draft.remove(files);
      tx.draft.add(await writeDataFiles(lake.ctx, { dataset: 'stock', layout }, rows));
      tx.makeSnapshot({ operation: 'replace' });
    });
    const { changes, warnings } = await revert(lake);
    expect(changes).toMatchObject([{ kind: 'restore_column', values: 0 }]);
    const [, snapshot] = /3 of 3 rows will be null.*has 3 values.*--snapshot (\d+)/.exec(warnings[0]);
    expect(await lake.rows({ snapshot })).toEqual(['a,1', 'b,2', 'c,3']);
  });
});
