import { columnFacts, keyProblem } from '../contract/keys.js';
import { contractFor } from '../contract/model.js';
import { OBJECT_GONE, type Delivery, type Move } from '../core/delivery.js';
import { BadFileError } from '../core/errors.js';
import { limitSetting } from '../core/limits.js';
import { locationOf } from '../core/location.js';
import type { ByteSink, FileSource } from '../core/ports/bytes.js';
import { quarantineReport, emptyReport, type Problem, type Report } from '../core/report.js';
import type { Context } from '../ledger/context.js';
import { writeStaged, type InboxRow, type WaitingRow, type Staged } from '../ledger/inbox.js';
import { positionOf } from '../ledger/order.js';
import { evidenceAddress, quarantineFile, storeReport, locate } from '../ledger/quarantine.js';
import { decrypting } from '../readers/containers/pgp.js';
import { contractInForce, readContractVersion } from '../table/contract-versions.js';
import { openDataFile } from '../table/data-files.js';
import { partContract } from './batches/checks.js';
import { readManifest } from './batches/manifest.js';
import { convertFile, asPart } from './convert.js';
import { personalDataOf } from './personal-data.js';
import type { Route } from './route.js';

/** What an attempt found. The caller stores it, unless another attempt or an operator got there first. */
export interface Verdict {
  /** The fields that the delivery gains. */
  found?: Partial<Delivery>;
  move: Move;
  /** For a file that is ready to be committed. */
  inbox?: InboxRow;
  /** For a part, marker or manifest that is ready for its batch. */
  waiting?: WaitingRow;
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

const WAITING: Move = {
  state: 'waiting',
  reason: { code: 'batch_incomplete', message: 'None of its batch is loaded until all of it can be.' },
};

/** What reading an object gave. Without `staged` it is to be quarantined. */
interface Outcome {
  found?: Partial<Delivery>;
  report: Report;
  staged?: Staged;
}

type Routed = Route & { kind: 'data' | 'marker' };

/** Reads the file and writes everything that its verdict needs, none of it visible yet. */
export async function examine(ctx: Context, begun: Delivery, route: Route, watch: Watch): Promise<Verdict> {
  if (route.kind === 'ignore') throw new Error(`The ignored key ${begun.key} was given an attempt`);
  const file = await locate(ctx, begun);
  if (!file) return { move: VANISHED };
  const delivery = { ...begun, lastModified: file.lastModified };
  const { id, key, eventTime, dataset, businessDate, source, fields, lastModified } = delivery;
  const outcome: Outcome =
    route.kind === 'quarantine'
      ? { report: quarantineReport(key, route.problem) }
      : await (route.kind === 'data' ? validate : readMarker)(ctx, delivery, route, file.source, watch);
  // The route is stored again, since another attempt may have routed the key under another contract meanwhile.
  const found = { dataset, businessDate, source, fields, lastModified, ...outcome.found };
  if (!outcome.staged || route.kind === 'quarantine') {
    const { evidence, move } = await quarantineFile(ctx, delivery, outcome.report);
    return { found: { ...found, ...evidence }, move };
  }
  const { report } = outcome;
  const hasRemarks = report.problems.length + report.warnings.length > 0;
  const judged = { ...found, report: hasRemarks ? await storeReport(ctx, delivery, report) : undefined };
  const { name } = route.dataset;
  const row = { dataset: name, delivery: id, ...(await writeStaged(ctx, name, outcome.staged)) };
  return route.source.batch
    ? { found: judged, move: WAITING, waiting: { ...row, key, eventTime, generation: begun.generation } }
    : { found: judged, move: { state: 'staged' }, inbox: { ...row, position: positionOf(delivery) } };
}

async function validate(
  ctx: Context,
  delivery: Delivery,
  { dataset, source }: Routed,
  file: FileSource,
  watch: Watch,
): Promise<Outcome> {
  const version = await readContractVersion(ctx, dataset.contract);
  const contract = contractFor(contractInForce(version), source);
  // A part is converted before its manifest is known, so a column can take only what the part's own key says.
  const problem =
    contract.columns.some(({ from }) => /^(business_date|fields\.)/.test(from ?? '')) &&
    keyProblem(source, delivery.key);
  if (problem) return { report: quarantineReport(delivery.key, problem) };
  // Rejected rows could amount to a plain copy of an encrypted file.
  const rejects = source.decrypt ? undefined : evidenceAddress(ctx, delivery, 'rejected.jsonl');
  const conversion = await convertFile(file, {
    ...watch,
    ...(await personalDataOf(ctx, version)),
    contract: source.batch ? partContract(contract) : contract,
    facts: columnFacts(delivery, delivery.key, delivery.eventTime),
    layout: version.layout,
    deliveryId: delivery.id,
    limits: ctx.settings.limits,
    ...decrypting(source.decrypt, ctx),
    member: source.member,
    waiveQuality: delivery.released,
    openFile: () => openDataFile(ctx, { dataset: dataset.name }),
    openRejects: rejects && ((): ByteSink => ctx.objects.upload(rejects)),
    packsRejects: true,
  });
  const { report, sha256, newColumns, output } = source.batch ? asPart(conversion) : conversion;
  const found = {
    contract: dataset.contract,
    sha256: sha256 || undefined,
    rows: {
      read: report.rows_read,
      accepted: report.rows_accepted,
      rejected: report.rows_rejected,
      ...(report.rows_erased && { erased: report.rows_erased }),
      ...(report.rows_skipped && { skipped: report.rows_skipped }),
    },
    rejectedRows: rejects && report.rows_rejected > 0 ? locationOf(rejects) : undefined,
  };
  return { found, report: withLoadCommand(report, delivery), staged: output && { files: output, newColumns, report } };
}

/** A marker says all by being there. A manifest is read for the parts that it lists. */
async function readMarker(
  ctx: Context,
  { key }: Delivery,
  { dataset, source }: Routed,
  file: FileSource,
): Promise<Outcome> {
  const found = { contract: dataset.contract };
  try {
    const listed = source.batch?.manifest === undefined ? undefined : await readManifest(ctx, file, source);
    const report = emptyReport(key);
    return { found, report, staged: { files: [], newColumns: [], report, listed } };
  } catch (error) {
    if (!(error instanceof BadFileError)) throw error;
    return { found, report: quarantineReport(key, { code: error.code, ...error.where, message: error.message }) };
  }
}

/** `load` lifts one cap, and other refusals share its code. The reader does not know the delivery's id. */
function withLoadCommand(report: Report, { id }: Delivery): Report {
  const complete = (problem: Problem): Problem =>
    problem.code === 'file_too_large' && problem.message.includes(limitSetting('maxUncompressedBytes'))
      ? { ...problem, message: `${problem.message} To load it as it is, from any machine: lakegate load ${id}` }
      : problem;
  return { ...report, problems: report.problems.map(complete) };
}
