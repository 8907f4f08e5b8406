// Takes back the files that were converted under earlier rules for personal data, and have not been committed.
import { REVALIDATE } from '../../commit/modes/decide.js';
import { mapConcurrent } from '../../core/concurrent.js';
import type { DataFile } from '../../core/data-file.js';
import type { Delivery } from '../../core/delivery.js';
import { addressOf } from '../../core/location.js';
import { emptyReport } from '../../core/report.js';
import type { TableMetadata } from '../../iceberg/metadata.js';
import type { Context } from '../../ledger/context.js';
import { getDeliveries } from '../../ledger/deliveries.js';
import {
  readInbox,
  readStaged,
  readWaiting,
  waitingPut,
  writeStaged,
  type InboxRow,
  type Staged,
  type WaitingRow,
} from '../../ledger/inbox.js';
import { REQUEST_CONCURRENCY } from '../../ledger/lake-objects.js';
import { enqueue } from '../../ledger/messages.js';
import { unlessGone } from '../../ledger/missing-objects.js';
import { changeTable } from '../../table/change-table.js';
import { readContractVersion, type ContractVersion } from '../../table/contract-versions.js';
import type { TableTransaction } from '../../table/transaction.js';
import { rowsIn, type StoredRows } from './stored-rows.js';

interface Uncommitted {
  row: InboxRow | WaitingRow;
  delivery: Delivery;
  staged: Staged;
}

type IsOutdated = (version: ContractVersion) => boolean;

/** The staged files and waiting parts that hold or quote any row. */
async function uncommitted(ctx: Context, dataset: string, isOutdated: IsOutdated): Promise<Uncommitted[]> {
  const rows = [...(await readInbox(ctx, dataset)), ...(await readWaiting(ctx, dataset))];
  const deliveries = await getDeliveries(
    ctx,
    rows.map((row) => row.delivery),
  );
  const found = await mapConcurrent(rows, REQUEST_CONCURRENCY, async (row) => {
    const delivery = deliveries.get(row.delivery);
    if (delivery?.contract === undefined || !isOutdated(await readContractVersion(ctx, delivery.contract))) return [];
    const staged = await unlessGone(ctx, addressOf(row.staged), () => readStaged(ctx, row));
    const { problems = [], warnings = [] } = staged?.report ?? {};
    return staged && staged.files.length + problems.length + warnings.length > 0 ? [{ row, delivery, staged }] : [];
  });
  return found.flat();
}

export async function searchUncommitted(
  ctx: Context,
  name: string,
  stored: StoredRows,
  metadata: TableMetadata,
  isOutdated: IsOutdated,
): Promise<{ rows: number; deliveries: string[] }> {
  const files = (await uncommitted(ctx, name, isOutdated)).map(({ staged }) => staged.files);
  // A commit sends back a file whose Parquet has gone missing.
  const hits = await stored.search(metadata, await present(ctx, files.flat()));
  return { rows: rowsIn(hits), deliveries: hits.flatMap(({ byDelivery }) => [...byDelivery.keys()]) };
}

async function present(ctx: Context, files: DataFile[]): Promise<DataFile[]> {
  const heads = await mapConcurrent(files, REQUEST_CONCURRENCY, ({ location }) =>
    ctx.objects.head(addressOf(location)),
  );
  return files.filter((_, at) => heads[at] !== undefined);
}

/** A commit would send them back to the validators too, but a part can wait for months. The collector takes their files. */
export async function unstage(ctx: Context, dataset: string, isOutdated: IsOutdated): Promise<void> {
  const plan = async (tx: TableTransaction): Promise<Delivery[]> => {
    const all = await uncommitted(ctx, dataset, isOutdated);
    const staged = all.filter(({ row, delivery }) => 'position' in row && delivery.state === 'staged');
    const waiting = all.filter(({ delivery }) => delivery.state === 'waiting');
    for (const { row, delivery } of staged) tx.settle({ row: row as InboxRow, delivery }, REVALIDATE);
    for (const { delivery } of waiting) tx.move(delivery.id, { ...REVALIDATE, from: 'waiting', endsWait: dataset });
    return [...staged, ...waiting].map(({ delivery }) => delivery);
  };
  for (let sent; (sent = (await changeTable(ctx, dataset, plan)).result).length > 0;) await enqueue(ctx, sent);

  // What is left stands for a batch in the quarantine. It is checked again before it loads, so it needs only its row.
  for (const { row, delivery, staged } of await uncommitted(ctx, dataset, isOutdated)) {
    if ('position' in row) continue;
    const bare = await writeStaged(ctx, dataset, { ...staged, files: [], report: emptyReport(delivery.key) });
    await ctx.items.write({ ...waitingPut({ ...row, ...bare }), condition: { body: JSON.stringify(row) } });
  }
}
