import type { Delivery } from '../../core/delivery.js';
import { addressOf } from '../../core/location.js';
import type { Context } from '../../ledger/context.js';
import { assertReadable } from '../../ledger/stored-json.js';
import { BLOCK_VERSION, unpackBlock, type BlockLine, type RejectedRow } from '../../validation/report/rejects-file.js';

/** In file order. It ends early, after a whole row, once `maxBytes` have been read or unpacked. */
export async function* readRejectedRows(
  ctx: Context,
  { rejectedRows: location }: Delivery,
  maxBytes = Infinity,
): AsyncGenerator<RejectedRow> {
  if (location === undefined) return;
  const decoder = new TextDecoder();
  let rest = '';
  let bytes = 0;
  for await (const chunk of ctx.objects.stream(addressOf(location))) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    for (const line of lines) {
      const stored = JSON.parse(line) as (RejectedRow & { format_version: 1 }) | BlockLine;
      assertReadable(stored.format_version, location, BLOCK_VERSION);
      const unpacked = stored.format_version === BLOCK_VERSION ? unpackBlock(stored) : { bytes: 0, rows: [stored] };
      yield* unpacked.rows;
      if ((bytes += unpacked.bytes) >= maxBytes) return;
    }
    if ((bytes += chunk.length) >= maxBytes) return;
  }
}
