// metadata/version-hint.text names the current metadata file, for readers that are given only the table's folder.
import { InfraError } from '../core/errors.js';
import { addressOf } from '../core/location.js';
import { lakeLocation } from '../ledger/lake-objects.js';
import { ForeignHeadError, readIfPresent, type Mirror, type Run } from './common/mirror.js';
import type { Step } from './common/records.js';
import { hintLocation } from './roots.js';

const ABSENT = '';

export const hintMirror: Mirror = {
  async check(run, head) {
    assertShows(run, await readHint(run), hintOf(head));
  },

  async advanceTo(run, head, step) {
    const { ctx, heartbeat } = run;
    const address = addressOf(locationOf(run));
    // The ETag is read before the text, so it is never newer than the text that was judged.
    const info = await ctx.objects.head(address);
    const shown = await readHint(run);
    if (shown === hintOf(step)) return;
    assertShows(run, shown, step.over ?? hintOf(head));
    await heartbeat();
    if ((await ctx.objects.putIf(address, Buffer.from(hintOf(step)), info ?? 'absent')) === 'written') return;
    const now = await readHint(run);
    if (now === hintOf(step)) return;
    assertShows(run, now, shown);
    throw new InfraError('contention', `Another write to ${locationOf(run)} was under way.`);
  },

  takeOver: async (run) => ({ position: 0, over: await readHint(run) }),

  async remove(run) {
    const { bucket, key } = addressOf(locationOf(run));
    await run.ctx.objects.delete(bucket, [key]);
  },
};

/** Without the ending and without a line break: the one spelling that pyiceberg and DuckDB both resolve. */
function hintOf(step: Step | undefined): string {
  return step ? step.location.replace(/^.*\/|\.metadata\.json$/g, '') : ABSENT;
}

function locationOf({ ctx, table }: Run): string {
  return hintLocation(lakeLocation(ctx, table));
}

async function readHint(run: Run): Promise<string> {
  return new TextDecoder().decode(await readIfPresent(run.ctx, locationOf(run))).slice(0, 200);
}

function assertShows(run: Run, shown: string, expected: string): void {
  if (shown === expected) return;
  const fate = shown === ABSENT ? 'has been deleted' : `says ${JSON.stringify(shown)}, which Lakegate did not write`;
  throw new ForeignHeadError(`${locationOf(run)} ${fate}.`);
}
