import type { Delivery, Move } from '../core/delivery.js';
import { locationOf } from '../core/location.js';
import type { ByteSink, FileSource } from '../core/ports/bytes.js';
import { quarantineReport, type Problem, type Report } from '../core/report.js';
import type { Context } from '../ledger/context.js';
import type { Dataset } from '../ledger/datasets.js';
import { writeStaged, type InboxRow } from '../ledger/inbox.js';
import { positionOf } from '../ledger/order.js';
import { evidenceAddress, quarantineFile, storeReport, locate } from '../ledger/quarantine.js';
import { contractInForce, readContractVersion } from '../table/contract-versions.js';
import { openDataFile } from '../table/data-files.js';
import { convertFile } from './convert.js';
import type { Route } from './route.js';

export const OBJECT_GONE = 'object_gone';

/** What an attempt found. The caller stores it, unless another attempt or an operator got there first. */
export interface Verdict {
  /** The fields that the delivery gains. */
  found?: Partial<Delivery>;
  move: Move;
  /** For a file that is ready to be committed. */
  inbox?: InboxRow;
}

const VANISHED: Move = {
  state: 'superseded',
  reason: {
    code: OBJECT_GONE,
    message:
      'The object was overwritten or deleted before it could be read. A versioned raw bucket keeps every version.',
  },
};

interface Watch {
  signal?: AbortSignal;
  onProgress?: (bytesRead: number, rowsRead: number) => void;
}

/** Reads the file and writes everything that its verdict needs, none of it visible yet. */
export async function examine(ctx: Context, begun: Delivery, route: Route, watch: Watch): Promise<Verdict> {
  const file = await locate(ctx, begun);
  if (!file) return { move: VANISHED };
  const { source, lastModified } = file;
  const delivery = { ...begun, lastModified };
  if (route.kind === 'validate') return validate(ctx, delivery, route.dataset, source, watch);
  if (route.kind === 'ignore') throw new Error(`The ignored key ${begun.key} was given an attempt`);
  const { evidence, move } = await quarantineFile(ctx, delivery, quarantineReport(delivery.key, route.problem));
  return { found: { ...evidence, lastModified }, move };
}

async function validate(
  ctx: Context,
  delivery: Delivery,
  dataset: Dataset,
  source: FileSource,
  watch: Watch,
): Promise<Verdict> {
  const version = await readContractVersion(ctx, dataset.contract);
  const rejects = evidenceAddress(ctx, delivery, 'rejected.jsonl');
  const {
    report,
    sha256,
    newColumns,
    output: files,
  } = await convertFile(source, {
    ...watch,
    contract: contractInForce(version),
    layout: version.layout,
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
    const { evidence, move } = await quarantineFile(ctx, delivery, withLoadCommand(report, delivery));
    return { found: { ...facts, ...evidence }, move };
  }
  const remarks = report.problems.length + report.warnings.length > 0;
  const stored = { report: remarks ? await storeReport(ctx, delivery, report) : undefined };
  const staged = await writeStaged(ctx, dataset.name, { files, newColumns, report });
  return {
    found: { ...facts, ...stored },
    move: { state: 'staged' },
    inbox: { dataset: dataset.name, delivery: delivery.id, position: positionOf(delivery), staged },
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
