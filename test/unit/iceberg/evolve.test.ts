import { describe, expect, it } from 'vitest';
import { addColumns, evolveTable, withNewColumns } from '../../../shared/iceberg/evolution/evolve.js';
import { layoutOf, parseMetadata, schemaById, specById } from '../../../shared/iceberg/metadata.js';
import { contractOf, fakeFile, partitionBy, TestTable } from '../../support/iceberg.js';

const ids = (table: TestTable) => layoutOf(table.metadata).fields.map(({ name, id }) => `${name}=${id}`);
const spec = (table: TestTable) => specById(table.metadata).fields.map((field) => `${field.name}=${field['field-id']}`);

async function loaded(columns: string[], rest = {}) {
  const table = await TestTable.create(columns, rest);
  await table.commit([fakeFile('a', { partition: layoutOf(table.metadata).partitionFields.map(() => null) })]);
  return table;
}

describe('createTable', () => {
  it('declares columns, lineage, the key and the properties', async () => {
    const rest = { write: { mode: 'upsert', key: ['id'] }, retention: { snapshots: '2d' } };
    const table = await TestTable.create(['id long !', 'doc json'], rest);
    expect(ids(table)).toEqual(['id=1', 'doc=2', '_delivery_id=3', '_source_line=4', '_delivery_order=5']);
    expect(table.metadata.schemas).toMatchObject([{ 'schema-id': 0, 'identifier-field-ids': [1] }]);
    expect(schemaById(table.metadata).fields[1].type).toBe('string');
    expect(layoutOf(table.metadata).fields[1].type).toEqual({ kind: 'json' });
    expect(table.metadata.properties).toMatchObject({
      'gc.enabled': 'false',
      'history.expire.max-snapshot-age-ms': '172800000',
    });
  });

  it('is not mistaken for a table that another writer has changed', async () => {
    const text = JSON.stringify((await loaded(['a int'])).metadata);
    const foreign = text.replace(/"snapshot-id":\d+/g, '"snapshot-id":9007199254740993');
    expect(() => parseMetadata(Buffer.from(foreign))).toThrow('another Iceberg writer');
  });
});

describe('evolveTable', () => {
  it('makes every safe change at once, and nothing the second time', async () => {
    const table = await loaded(['a int !', 'b float', 'c decimal(5,2)', 'd string']);
    const contract = contractOf(['cc decimal(20,2) <c', 'a long', 'b double', 'e date'], {
      ...partitionBy('month(e)'),
      retention: { snapshots: '7d' },
    });
    const { metadata, changes } = evolveTable(table.metadata, contract);
    expect(changes.map((change) => change.description)).toEqual([
      'Rename column c to cc',
      'Widen column cc from decimal(5,2) to decimal(20,2)',
      'Make column a optional',
      'Widen column a from int to long',
      'Widen column b from float to double',
      'Add column e (date)',
      'Drop column d',
      'Reorder the columns',
      'Partition new data by month(e)',
      'Keep hourly versions for 7 days',
    ]);
    await table.save(metadata);
    expect(ids(table)).toEqual(['cc=3', 'a=1', 'b=2', 'e=7', '_delivery_id=5', '_source_line=6']);
    expect(JSON.parse(metadata.properties['schema.name-mapping.default'])[0]).toEqual({ 'field-id': 3, names: ['cc'] });
    const again = evolveTable(table.metadata, contract);
    expect(again.changes).toEqual([]);
    expect(again.metadata).toBe(table.metadata);
  });

  it('gives a dropped name a new id when it returns', async () => {
    const table = await loaded(['a int', 'b int']);
    await table.evolve(['a int']);
    await table.evolve(['a int', 'b int']);
    expect(ids(table)).toContain('b=5');
  });

  const before = ['a long', 'f float', 'd decimal(9,2)', 's string'];
  const changed = (index: number, ...columns: string[]) => before.toSpliced(index, 1, ...columns);
  const unsafe = [
    [changed(0, 'a int'), /a cannot change from long to int.*Keep the type/],
    [changed(2, 'd decimal(12,3)'), /d cannot change/],
    [changed(2, 'd decimal(8,2)'), /d cannot change/],
    [changed(3, 's json'), /s cannot change/],
    [changed(0, 'a long !'), /cannot become required.*max_null_share/],
    [changed(4, 'n int !'), /cannot be added as required/],
    [changed(1), /f cannot be dropped.*may_be_absent/],
    [changed(1, 'f double'), /another partition/],
    [['f float', 'd decimal(9,2)', 'a long <s'], /the table has both/],
    [changed(3, 'text string <ss'), /never had, while s would be dropped/],
  ] as const;

  it.each(unsafe)('refuses %j when the table has had data, even if it is gone', async (columns, reason) => {
    const table = await loaded(before, partitionBy('f'));
    await table.commit([], await table.draft().liveFiles());
    await table.evolve(before);
    const { metadata, refusals } = evolveTable(table.metadata, contractOf([...columns]));
    expect(refusals).toEqual([expect.stringMatching(reason)]);
    expect(metadata).toBe(table.metadata);
  });

  it.each(unsafe)('allows %j before the first load', async (columns) => {
    const table = await TestTable.create(before, partitionBy('f'));
    await table.evolve([...columns]);
    const { fields } = layoutOf(table.metadata);
    expect(contractOf([...columns]).columns).toMatchObject(
      fields.slice(0, -2).map(({ name, type, required }) => ({ name, type, required })),
    );
    const sources = table.metadata['partition-specs'].flatMap((each) => each.fields.map((field) => field['source-id']));
    expect(fields.map((field) => field.id)).toEqual(expect.arrayContaining(sources));
  });

  it('reuses the ids of partition fields and specs', async () => {
    const columns = ['id int', 'ts timestamp'];
    const table = await loaded(columns, partitionBy('day(ts)', 'bucket(4, id)'));
    await table.evolve(columns, partitionBy('bucket(8, id)', 'day(ts)'));
    expect([table.metadata['default-spec-id'], ...spec(table)]).toEqual([1, 'id_bucket_8=1002', 'ts_day=1000']);
    await table.evolve(['id long', 'at timestamp <ts'], partitionBy('day(at)', 'bucket(4, id)'));
    expect([table.metadata['default-spec-id'], ...spec(table)]).toEqual([0, 'ts_day=1000', 'id_bucket_4=1001']);
  });

  it('never leaves a partition field with the name of another column', async () => {
    const table = await loaded(['a int', 'ts date', 'ts_day int'], partitionBy('a', 'day(ts)'));
    expect(spec(table)).toEqual(['a=1000', 'ts_day_part=1001']);
    await table.evolve(['b int <a', 'ts date'], partitionBy('b', 'day(ts)'));
    await table.evolve(['b int', 'ts date', 'a int'], partitionBy('a'));
    expect(spec(table)).toEqual(['a=1002']);
    expect(specById(table.metadata, 0).fields[0]).toMatchObject({ name: 'a_part', 'field-id': 1000 });
  });

  it('adds and drops the delivery order with upsert mode', async () => {
    const table = await TestTable.create(['id int !']);
    await table.evolve(['id int !'], { write: { mode: 'upsert', key: ['id'] } });
    expect(ids(table).at(-1)).toBe('_delivery_order=4');
    await table.evolve(['id int !']);
    expect(ids(table).at(-1)).toBe('_source_line=3');
  });
});

describe('addColumns', () => {
  const columns = [{ name: 'ts_day', type: { kind: 'json' as const } }];

  it('gives the layout that withNewColumns foretold', async () => {
    const { metadata } = await loaded(['ts date'], partitionBy('day(ts)'));
    const layout = layoutOf(addColumns(metadata, columns));
    expect(layout).toEqual(withNewColumns(layoutOf(metadata), columns));
    expect(layout.fields.map((field) => field.id)).toEqual([1, 4, 2, 3]);
    expect(() => withNewColumns(layout, columns)).toThrow('already has');
  });

  it('keeps the columns until a contract has named and then left them', async () => {
    const table = await loaded(['a int']);
    await table.save(addColumns(table.metadata, columns));
    await table.evolve(['a int', 'b int']);
    expect(ids(table).slice(0, 3)).toEqual(['a=1', 'b=5', 'ts_day=4']);
    await expect(table.evolve(['a int', 'TS_DAY json'])).rejects.toThrow('renamed_from: ts_day');
    await table.evolve(['a int', 'ts_day json']);
    await table.evolve(['a int']);
    expect(ids(table)).toEqual(['a=1', '_delivery_id=2', '_source_line=3']);
  });
});
