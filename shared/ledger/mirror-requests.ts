import { messageOf } from '../core/errors.js';
import type { Context } from './context.js';
import { listDatasets } from './datasets.js';
import { assertReadable, STORED_FORMAT_VERSION } from './stored-json.js';

/** Asks for a table's mirrors to be brought up to date. It never throws: the sweep asks again. */
export async function requestMirrors(ctx: Context, dataset: string): Promise<void> {
  await send(ctx, [dataset]).catch((error: unknown) => {
    ctx.log.warn('The mirrors will wait for the next sweep', { dataset, error: messageOf(error) });
  });
}

/** Mirrors that are current are asked for too: that is how another writer is noticed, and how an idle one is cleaned. */
export async function requestAllMirrors(ctx: Context): Promise<void> {
  await send(
    ctx,
    (await listDatasets(ctx)).map(({ name }) => name),
  );
}

function send(ctx: Context, datasets: string[]): Promise<void> {
  const bodies = datasets.map((dataset) => JSON.stringify({ format_version: STORED_FORMAT_VERSION, dataset }));
  return ctx.queues.send(ctx.settings.queues.mirror, bodies);
}

/** Gives the dataset. */
export function decodeMirrorRequest(body: string): string {
  const { format_version: format, dataset } = JSON.parse(body) as Record<string, unknown>;
  if (typeof dataset !== 'string') throw new Error('The message is not a mirror request.');
  assertReadable(format, 'A mirror request');
  return dataset;
}
