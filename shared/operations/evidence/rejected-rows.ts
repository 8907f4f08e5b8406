import type { Delivery } from '../../core/delivery.js';
import { addressOf } from '../../core/location.js';
import type { Context } from '../../ledger/context.js';
import { assertReadable } from '../../ledger/stored-json.js';

/** One line of a delivery's rejected rows. A record that lacks the table's shape has `fields` in place of `values`. */
export interface RejectedRow {
  line: number;
  member?: string;
  reasons: { code: string; column?: string; message: string }[];
  values?: Record<string, string | null>;
  fields?: string[];
}

/** In file order. It ends early, after a whole row, once `maxBytes` have been read. */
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
      const row = JSON.parse(line) as RejectedRow & { format_version: unknown };
      assertReadable(row.format_version, location);
      yield row;
    }
    if ((bytes += chunk.length) >= maxBytes) return;
  }
}
