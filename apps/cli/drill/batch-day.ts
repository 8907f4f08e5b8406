// The drill's second act: a job runs again, and sends the day in three parts and a marker.
import type { Context } from '../../../shared/ledger/context.js';
import { applyContract } from '../../../shared/operations/contracts/apply.js';
import { drain, nextMessage } from './invocations.js';
import { afterRetryWait, lakegateTotal, runUntilKilled } from './rehearse.js';
import { CORRECTION, DAY, ORIGINAL, partsOf, salesContract, type SalesFile } from './sales.js';

const DATASET = 'three_parts';
const FOLDER = `${DATASET}/dt=${DAY}/`;
const MARKER = '_SUCCESS';
const PARTS = 3;

export interface BatchMoment {
  moment: string;
  label: string;
  /** In cents: what a reader of the table found, and what loading each part as it came would have shown. */
  lakegate: bigint;
  partByPart: bigint;
  /** The one total that is right then. */
  expected: bigint;
}

export async function rehearseBatch(ctx: Context, dir: string): Promise<BatchMoment[]> {
  const bucket = ctx.settings.buckets.raw;
  const send = (name: string, content: Uint8Array): Promise<unknown> =>
    ctx.objects.put({ bucket, key: FOLDER + name }, content);
  const sendParts = async (
    file: SalesFile,
    after?: (part: SalesFile, count: number) => Promise<void>,
  ): Promise<void> => {
    for (const [index, part] of partsOf(file, PARTS).entries()) {
      await send(part.name, part.content);
      await drain(ctx, 'validate', 'commit');
      await after?.(part, index + 1);
    }
    await send(MARKER, new Uint8Array());
    await drain(ctx, 'validate');
  };
  const text = `${salesContract(DATASET)}source: { batch: { complete: ${MARKER}, settle: 0s } }\n`;
  await applyContract(ctx, { name: `${DATASET}.yaml`, text });
  await sendParts(ORIGINAL);
  await drain(ctx, 'commit');

  const moments: BatchMoment[] = [];
  let partByPart = 0n;
  const look = async (moment: string, label: string, { total }: SalesFile): Promise<void> => {
    moments.push({ moment, label, lakegate: await lakegateTotal(ctx, DATASET), partByPart, expected: total });
  };
  // As Spark does when it overwrites a folder.
  await ctx.objects.delete(
    bucket,
    [MARKER, ...partsOf(ORIGINAL, PARTS).map(({ name }) => name)].map((name) => FOLDER + name),
  );
  await sendParts(CORRECTION, (part, count) => {
    partByPart += part.total;
    return look(`part_${count}`, `${count} of ${PARTS} parts, and no marker`, ORIGINAL);
  });
  const message = (await nextMessage(ctx, 'commit'))!;
  await runUntilKilled({ dir, stage: 'before_swap', message, hasNoFolders: true });
  await look('killed', 'the marker, and the commit killed', ORIGINAL);
  await drain(await afterRetryWait(ctx, 'commit', message), 'commit');
  await look('retried', 'after its retry', CORRECTION);
  return moments;
}
