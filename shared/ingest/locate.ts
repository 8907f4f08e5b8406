import type { Delivery } from '../core/delivery.js';
import { addressOf } from '../core/location.js';
import type { FileSource } from '../core/ports/bytes.js';
import type { Context } from '../ledger/context.js';
import { rawRefOf } from '../ledger/quarantine.js';

/** The exact version in the raw zone, or else the copy that the quarantine kept of it. */
export async function locate(
  ctx: Context,
  delivery: Delivery,
): Promise<{ source: FileSource; lastModified: number } | undefined> {
  for (const ref of [rawRefOf(delivery), ...(delivery.copy === undefined ? [] : [addressOf(delivery.copy)])]) {
    const info = await ctx.objects.head(ref);
    if (!info) continue;
    const source = { name: delivery.key, size: info.size, stream: () => ctx.objects.stream(ref) };
    return { source, lastModified: delivery.lastModified ?? info.lastModified };
  }
  return undefined;
}
