// Turns today's Delta and Hudi mirrors of a table into what release 1 would have left.
import type { Context } from '../../shared/ledger/context.js';
import { listLakeObjects } from '../../shared/ledger/lake-objects.js';
import { readRecord, storeRecord } from '../../shared/mirrors/common/records.js';
import { decodeEntry, encodeEntry } from '../../shared/mirrors/delta/actions.js';
import { decodeCheckpoint, encodeCheckpoint } from '../../shared/mirrors/delta/checkpoint.js';
import { instantTime } from '../../shared/mirrors/hudi/format.js';

/** Its decimal bounds were strings. `decimals` names those columns. */
export async function asReleasedDelta(ctx: Context, table: string, decimals: string[]) {
  const bounds = new RegExp(`("(?:${decimals.join('|')})"):(-?[\\d.]+)`, 'g');
  const quoted = (actions) =>
    actions.map((action) =>
      action.add ? { add: { ...action.add, stats: action.add.stats.replace(bounds, '$1:"$2"') } } : action,
    );
  for await (const { bucket, key } of listLakeObjects(ctx, `${table}/_delta_log/0`)) {
    const bytes = await ctx.objects.get({ bucket, key });
    const body = key.endsWith('.json')
      ? encodeEntry(quoted([...decodeEntry(bytes)]))
      : encodeCheckpoint(quoted(await decodeCheckpoint(bytes)), ctx.clock.now()).body;
    await ctx.objects.put({ bucket, key }, body);
  }
}

/** It had no empty slices, no plain commit after a replacement, and one property less. */
export async function asReleasedHudi(ctx: Context, table: string) {
  const { head } = await readRecord(ctx, table, 'hudi');
  for await (const { bucket, key } of listLakeObjects(ctx, `_hudi/${table}/`)) {
    const edit = async (change: (text: string) => string) =>
      ctx.objects.put(
        { bucket, key },
        Buffer.from(change(Buffer.from(await ctx.objects.get({ bucket, key })).toString())),
      );
    const isEmpty = key.endsWith('.parquet') && !/-(\d+)_0-0-0_\1\./.test(key);
    if (isEmpty || key.includes(`/${instantTime(head.position + 1)}.`)) await ctx.objects.delete(bucket, [key]);
    else if (key.endsWith('.properties')) await edit((text) => text.replace(/.*drop\.partition.*\n/, ''));
  }
}

/** From then on, the next sync mends it. */
export async function asReleasedRecord(ctx: Context, table: string, mirror: 'delta' | 'hudi') {
  const record = await readRecord(ctx, table, mirror);
  await storeRecord(ctx, table, { ...record, head: { ...record.head, format: undefined } });
}
