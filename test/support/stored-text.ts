// Everything that a stack has stored outside its raw zone, as text that can be searched.
import { gunzipSync } from 'node:zlib';
import { parquetReadObjects } from 'hyparquet';
import { addressOf } from '../../shared/core/location.js';
import { decodeAvro } from '../../shared/iceberg/manifests/avro.js';
import type { MemoryItems } from './memory/items.js';
import type { MemoryObjects } from './memory/objects.js';
import type { MemoryTableBucket } from './memory/table-bucket.js';

/** Bytes become text too, so the bounds in a manifest are found. */
function textOf(value: unknown): string {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return typeof value === 'object' && value !== null
    ? Object.entries(value).flat().map(textOf).join(' ')
    : String(value);
}

async function decoded(key: string, bytes: Buffer) {
  if (key.endsWith('.gz') && bytes[0] === 0x1f) return gunzipSync(bytes).toString();
  if (key.endsWith('.avro')) return textOf(decodeAvro(bytes));
  return key.endsWith('.parquet') ? textOf(await parquetReadObjects({ file: new Uint8Array(bytes).buffer })) : '';
}

/** The objects of the lake and the quarantine, the files that S3 Tables keeps, and the items, that hold any of these values. */
export async function placesWith(
  values: string[],
  { objects, items, tableBucket }: { objects: MemoryObjects; items: MemoryItems; tableBucket?: MemoryTableBucket },
  others: Record<string, unknown> = {},
) {
  const texts = new Map(Object.entries(others).map(([name, value]) => [name, textOf(value)]));
  for (const bucket of ['lake', 'quarantine']) {
    for (const { key } of (await objects.list(bucket, '', { limit: Infinity })).objects) {
      const bytes = objects.peek({ bucket, key })!;
      texts.set(`${bucket}/${key}`, `${key} ${bytes.toString()} ${await decoded(key, bytes)}`);
    }
  }
  // Only the service can delete the others.
  for (const location of [...(tableBucket?.tables.keys() ?? [])].flatMap((name) => tableBucket!.referenced(name))) {
    const bytes = objects.peek(addressOf(location))!;
    texts.set(location, `${bytes.toString()} ${await decoded(location, bytes)}`);
  }
  for (const item of [...items.all('ledger'), ...items.all('catalog')])
    texts.set(`${item.pk} ${item.sk}`, textOf(item));
  return [...texts].filter(([, text]) => values.some((value) => text.includes(value))).map(([place]) => place);
}
