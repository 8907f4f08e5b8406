import { moved, type Delivery } from '../core/delivery.js';
import { locationOf } from '../core/location.js';
import type { ByteSink, FileSource } from '../core/ports/bytes.js';
import { heldReport, type Problem, type Report } from '../core/report.js';
import type { Context } from '../ledger/context.js';
import type { Dataset } from '../ledger/datasets.js';
import { inboxPut, writeStaged } from '../ledger/inbox.js';
import type { LedgerWrite } from '../ledger/items.js';
import { positionOf } from '../ledger/order.js';
import { evidenceAddress, holdFile, storeReport } from '../ledger/quarantine.js';
import { contractInForce, readEdition } from '../table/contract-versions.js';
import { openDataFile } from '../table/data-files.js';
import { convertFile } from './convert.js';
import { locate } from './locate.js';
import type { Route } from './route.js';

export const OBJECT_GONE = 'object_gone';

/** What an attempt found, as the change that it asks of the ledger. */
interface Finding {
  change: (current: Delivery) => Delivery;
  alongside?: LedgerWrite[];
}

interface Watch {
  signal?: AbortSignal;
  onProgress?: (bytesRead: number, rowsRead: number) => void;
}

/** Reads the file and writes everything that its verdict needs, none of it visible yet. */
export async function examine(ctx: Context, begun: Delivery, route: Route, watch: Watch): Promise<Finding> {
  const found = await locate(ctx, begun);
  if (!found) return { change: (current) => vanished(current, ctx.clock.now()) };
  const delivery = { ...begun, lastModified: found.lastModified };
  if (route.kind === 'validate') return validate(ctx, delivery, route.dataset, found.source, watch);
  if (route.kind === 'ignore') throw new Error(`The ignored key ${begun.key} was given an attempt`);
  const quarantine = await holdFile(ctx, delivery, heldReport(delivery.key, route.problem));
  return { change: (current) => quarantine({ ...current, lastModified: found.lastModified }) };
}

function vanished(delivery: Delivery, now: number): Delivery {
  const message =
    'The object was overwritten or deleted before it could be read. A versioned raw bucket keeps every version.';
  return moved(delivery, { state: 'superseded', reason: { code: OBJECT_GONE, message } }, now);
}

async function validate(
  ctx: Context,
  delivery: Delivery,
  dataset: Dataset,
  source: FileSource,
  watch: Watch,
): Promise<Finding> {
  const edition = await readEdition(ctx, dataset.contract);
  const rejects = evidenceAddress(ctx, delivery, 'rejected.jsonl');
  const {
    report,
    sha256,
    newColumns,
    output: files,
  } = await convertFile(source, {
    ...watch,
    contract: contractInForce(edition),
    layout: edition.layout,
    deliveryId: delivery.id,
    limits: ctx.settings.limits,
    scratch: ctx.scratch,
    waiveQuality: delivery.released,
    openFile: () => openDataFile(ctx, { dataset: dataset.name }),
    openRejects: (): ByteSink => ctx.objects.upload(rejects),
  });
  const facts = {
    // Another attempt may have routed the key under another contract meanwhile.
    dataset: dataset.name,
    businessDate: delivery.businessDate,
    lastModified: delivery.lastModified,
    contract: dataset.contract,
    sha256: sha256 || undefined,
    rows: { read: report.rows_read, accepted: report.rows_accepted, rejected: report.rows_rejected },
    rejectedRows: report.rows_rejected > 0 ? locationOf(rejects) : undefined,
  };
  if (!files) {
    const quarantine = await holdFile(ctx, delivery, withLoadCommand(report, delivery));
    return { change: (current) => quarantine({ ...current, ...facts }) };
  }
  const remarks = report.problems.length + report.warnings.length > 0;
  const stored = { report: remarks ? await storeReport(ctx, delivery, report) : undefined };
  const staged = await writeStaged(ctx, dataset.name, { files, newColumns, report });
  return {
    change: (current) => moved({ ...current, ...facts, ...stored }, { state: 'staged' }, ctx.clock.now()),
    alongside: [inboxPut({ dataset: dataset.name, delivery: delivery.id, position: positionOf(delivery), staged })],
  };
}

/** The reader that refuses a file for its size does not know the delivery's id. */
function withLoadCommand(report: Report, { id }: Delivery): Report {
  const complete = (problem: Problem): Problem =>
    problem.code === 'file_too_large'
      ? { ...problem, message: `${problem.message} To load it as it is, from any machine: lakegate load ${id}` }
      : problem;
  return { ...report, problems: report.problems.map(complete) };
}
