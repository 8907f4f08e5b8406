// A job that an event starts reads the table through one of its mirrors, so events go out only once those have caught up.
import { messageOf } from '../core/errors.js';
import { versionNumber } from '../iceberg/version.js';
import type { Context } from '../ledger/context.js';
import { outboxDelete, outboxFailure, readOutbox } from '../ledger/outbox.js';
import type { Table } from '../table/catalog.js';
import { enabledMirrors, type Run } from './common/mirror.js';
import { readRecords } from './common/records.js';

const PAGE_SIZE = 25;
const MAX_ERROR_LENGTH = 2000;

/**
 * The number of the latest version that every mirror of the table shows. One that has stopped, or that the stack
 * lacks, would never catch up, and so is left out.
 */
export async function mirroredVersion(ctx: Context, { name, location, metadata }: Table): Promise<number> {
  const records = await readRecords(ctx, name);
  const versions = (await enabledMirrors(ctx, metadata)).map((mirror) => {
    const { head, stopped, unavailable } = records.find((record) => record.mirror === mirror) ?? {};
    return stopped || unavailable ? Infinity : head ? versionNumber(head.location) : -1;
  });
  // A later version may have other mirrors.
  return Math.min(versionNumber(location), ...versions);
}

/** Sends what the mirrors allow. An item leaves the outbox only after its events were accepted. */
export async function sendEvents({ ctx, heartbeat }: Run, table: Table): Promise<void> {
  if (!ctx.events) return;
  for (let isFullPage = true; isFullPage;) {
    const items = await readOutbox(ctx, table.name, PAGE_SIZE);
    if (items.length === 0) return;
    const shown = await mirroredVersion(ctx, table);
    const ready = items.filter(({ version }) => version <= shown);
    for (const item of ready) {
      await heartbeat();
      await ctx.events.send(item.events).catch(async (error: unknown) => {
        await ctx.items.write(outboxFailure(item, messageOf(error).slice(0, MAX_ERROR_LENGTH)));
        throw error;
      });
      await ctx.items.write(outboxDelete(item));
    }
    isFullPage = ready.length === PAGE_SIZE;
  }
}
