// Classic checkpoints: one Parquet file, one action a row.
import { parquetMetadata, parquetReadObjects } from 'hyparquet';
import { parquetWriteBuffer, type SchemaElement } from 'hyparquet-writer';
import packageJson from '../../../package.json' with { type: 'json' };
import { DAY_MS } from '../../core/durations.js';
import type { Action } from './actions.js';

export const CHECKPOINT_INTERVAL = 10;

/** The protocol's default for `delta.deletedFileRetentionDuration`. */
const TOMBSTONE_MS = 7 * DAY_MS;
const WRITER = 'lakegate version';

type Shape = 'string' | 'int' | 'long' | 'boolean' | 'list' | 'map' | { [name: string]: Shape };

const COLUMNS = {
  txn: { appId: 'string', version: 'long' },
  add: {
    path: 'string',
    partitionValues: 'map',
    size: 'long',
    modificationTime: 'long',
    dataChange: 'boolean',
    tags: 'map',
    stats: 'string',
  },
  remove: { path: 'string', deletionTimestamp: 'long', dataChange: 'boolean' },
  metaData: {
    id: 'string',
    name: 'string',
    description: 'string',
    format: { provider: 'string', options: 'map' },
    schemaString: 'string',
    partitionColumns: 'list',
    configuration: 'map',
    createdTime: 'long',
  },
  protocol: { minReaderVersion: 'int', minWriterVersion: 'int', readerFeatures: 'list', writerFeatures: 'list' },
} satisfies Shape;

type Row = Record<string, unknown>;

/** `actions` are reconciled. Gives the file and its number of rows. */
export function encodeCheckpoint(actions: Action[], now: number): { body: Uint8Array; size: number } {
  // A tombstone with a deletion vector is another writer's, and without the vector it would hide the restored file.
  const rows = actions.filter(
    ({ remove }) => !remove || (!remove.deletionVector && now - remove.deletionTimestamp < TOMBSTONE_MS),
  );
  const columnData = Object.entries(COLUMNS).map(([name, shape]) => ({
    name,
    data: rows.map((row) => converted(shape, (row as Row)[name], BigInt)),
  }));
  const [root, ...columns] = elementsOf('checkpoint', COLUMNS);
  const schema = [{ ...root, repetition_type: undefined }, ...columns];
  const buffer = parquetWriteBuffer({
    columnData,
    schema,
    statistics: false,
    createdBy: `${WRITER} ${packageJson.version}`,
  });
  return { body: new Uint8Array(buffer), size: rows.length };
}

/** Undefined for another writer's, which may keep its files in sidecars. */
export async function decodeCheckpoint(bytes: Uint8Array): Promise<Action[] | undefined> {
  const file = new Uint8Array(bytes).buffer;
  const metadata = parquetMetadata(file);
  if (!metadata.created_by?.startsWith(WRITER)) return undefined;
  return (await parquetReadObjects({ file, metadata })).map((row) => converted(COLUMNS, row, Number) as Action);
}

/** Keeps the members that the shape names, and turns each long into a bigint or back. */
function converted(shape: Shape, value: unknown, long: (value: number) => number | bigint): unknown {
  if (value === undefined || value === null) return undefined;
  if (typeof shape === 'string') return shape === 'long' ? long(value as number) : value;
  return Object.fromEntries(
    Object.entries(shape).map(([name, member]) => [name, converted(member, (value as Row)[name], long)]),
  );
}

function elementsOf(name: string, shape: Shape): SchemaElement[] {
  const element = { name, repetition_type: 'OPTIONAL' } as const;
  const group = (groupName: string, size: number): SchemaElement => ({
    name: groupName,
    repetition_type: 'REPEATED',
    num_children: size,
  });
  switch (shape) {
    case 'string':
      return [{ ...element, type: 'BYTE_ARRAY', converted_type: 'UTF8' }];
    case 'int':
      return [{ ...element, type: 'INT32' }];
    case 'long':
      return [{ ...element, type: 'INT64' }];
    case 'boolean':
      return [{ ...element, type: 'BOOLEAN' }];
    case 'list':
      return [
        { ...element, converted_type: 'LIST', num_children: 1 },
        group('list', 1),
        ...elementsOf('element', 'string'),
      ];
    case 'map':
      return [
        { ...element, converted_type: 'MAP', num_children: 1 },
        group('key_value', 2),
        { ...elementsOf('key', 'string')[0], repetition_type: 'REQUIRED' },
        ...elementsOf('value', 'string'),
      ];
    default: {
      const members = Object.entries(shape);
      return [{ ...element, num_children: members.length }, ...members.flatMap((member) => elementsOf(...member))];
    }
  }
}
