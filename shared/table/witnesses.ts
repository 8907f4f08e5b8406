// DynamoDB applies a transaction one item at a time, and separate reads can see some of its writes without the others.
// So a pointer carries a witness of each ledger write that came with it, and planning starts only once all can be seen.
import { digest } from '../core/digest.js';
import type { Item } from '../core/ports/items.js';
import type { Context } from '../ledger/context.js';
import type { LedgerKey, LedgerWrite } from '../ledger/items.js';
import { keyText } from '../ledger/table-state.js';

/** An item's key, and its least revision, or a digest of its body, or null if it was deleted. */
export type Witness = [pk: string, sk: string, shows: number | string | null];

/** Others write these without the pointer, so a witness of them could stay false. Whoever reads them allows for that. */
const UNWITNESSED = /^(inbox#|waiting#|notices$|closed-rebuilds$)/;

/** A transaction takes milliseconds. What differs after this long was edited or restored, and `verify` reports it. */
export const WITNESS_LIFE_MS = 10 * 60_000;

/** For deliveries, and for items that change only together with the pointer. */
export function witnessesOf(writes: LedgerWrite[]): Witness[] {
  return writes.flatMap((write): Witness[] => {
    const { pk, sk } = (write.kind === 'put' ? write.item : write.key) as LedgerKey;
    return UNWITNESSED.test(pk) ? [] : [[pk, sk, write.kind === 'put' ? showing(write.item) : null]];
  });
}

export async function areVisible(ctx: Context, witnesses: Witness[]): Promise<boolean> {
  const keys = witnesses.map(([pk, sk]) => ({ pk, sk }));
  const items = keys.length === 0 ? [] : await ctx.items.getMany('ledger', keys);
  const shown = new Map(items.map((item) => [keyText(item as LedgerKey), showing(item)]));
  return witnesses.every(([pk, sk, expected]) => {
    const found = shown.get(keyText({ pk, sk })) ?? null;
    return typeof expected === 'number' ? Number(found) >= expected : found === expected;
  });
}

function showing({ revision, body }: Item): number | string {
  return typeof revision === 'number' ? revision : digest(body).slice(0, 12);
}
