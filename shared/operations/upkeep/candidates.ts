// What the collector remembers of a table between scans: one compressed document, about 22 MB for a million files.
// Each line of it stays true for ever, so collectors that overwrite each other's documents only delay a deletion.
import { constants, gunzipSync, gzipSync } from 'node:zlib';
import { messageOf } from '../../core/errors.js';
import { locationOf } from '../../core/location.js';
import type { ObjectAddress } from '../../core/ports/objects.js';
import type { Context } from '../../ledger/context.js';
import { decodeDocument, encodeDocument } from '../../ledger/stored-json.js';

/** `path` is below the table's folder. `since` is when a scan first found the file unreachable. */
export type Candidate = [path: string, bytes: number, since: number];

export interface CollectorState {
  candidates: Candidate[];
  /** Where the last listing was cut short. */
  resume?: { folder: string; cursor?: string };
}

function addressOfState(ctx: Context, name: string): ObjectAddress {
  return { bucket: ctx.settings.buckets.lake, key: `${name}/upkeep/candidates.json.gz` };
}

/** Unlike the lake's other objects this one changes, so it is never cached. */
export async function readCollectorState(ctx: Context, name: string): Promise<CollectorState> {
  const address = addressOfState(ctx, name);
  if (!(await ctx.objects.head(address))) return { candidates: [] };
  const location = locationOf(address);
  const bytes = inflated(ctx, await ctx.objects.get(address), location);
  const { candidates, resume } = decodeDocument<CollectorState>(bytes, location);
  return { candidates, resume };
}

function inflated(ctx: Context, body: Uint8Array, location: string): Uint8Array {
  try {
    return gunzipSync(body);
  } catch (error) {
    ctx.log.warn('The list of unreachable files is damaged, and is begun again', { location, error: messageOf(error) });
    return encodeDocument({ candidates: [] });
  }
}

export async function writeCollectorState(ctx: Context, name: string, state: CollectorState): Promise<void> {
  const body = gzipSync(encodeDocument(state), { level: constants.Z_BEST_SPEED });
  await ctx.objects.put(addressOfState(ctx, name), body);
}
