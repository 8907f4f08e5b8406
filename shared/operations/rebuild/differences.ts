// What a swap would change, worked out from the ledger and the metadata. It does no I/O.
import { isInFlight, OBJECT_GONE, type Delivery, type DeliveryState, type Reason } from '../../core/delivery.js';
import { groupBy } from '../../core/group-by.js';
import { plural } from '../../core/wording.js';
import { isBound } from '../../iceberg/evolution/partitioning.js';
import { currentSnapshot } from '../../iceberg/metadata.js';
import { liveRowsIn } from '../../iceberg/snapshot.js';
import { utcDateOf } from '../../ledger/dates/calendar.js';
import type { LoadedDelivery } from '../../ledger/loaded-deliveries.js';
import { isInRange, type DateRange } from '../../ledger/rebuild/records.js';
import { mirrorWarnings } from '../../mirrors/refusals.js';
import { contractChanges, readingKeys, type ContractChange } from '../contracts/changes.js';
import { columnChanges } from '../contracts/history.js';
import { contractWarnings } from '../contracts/warnings.js';
import type { Side, Survey } from './survey.js';

interface Counts {
  before: number;
  after: number;
}

export interface ChangedFile {
  delivery: string;
  key: string;
  /** Its state in the table now. Undefined if the ledger has not heard of it. */
  was?: DeliveryState;
  /** What the new contract says of it. It may quote the file. */
  reason?: Reason;
  /** Where its report is, in the quarantine bucket. */
  report?: string;
}

export interface Differences {
  /** Of the contract and the columns. */
  changes: ContractChange[];
  /** Set if only these dates are rebuilt. */
  range?: DateRange;
  /** In the whole table. */
  rows: Counts;
  /** The rows that each date's files have in the table, oldest first. Upserts count those that the files brought. */
  dates: ({ date: string } & Counts)[];
  /** How many object versions were read again, and how many stay out because operators took them out. */
  files: { read: number; leftOut: number };
  /** Not in the table now, and loaded by the rebuild. */
  gained: ChangedFile[];
  /** In the table now, and not taken by the new contract's sources. Unless it ignores them, they are in `quarantined` too. */
  dropped: ChangedFile[];
  /** They would be quarantined or fail, or are loaded parts whose batch would be incomplete. These stop the swap. */
  quarantined: ChangedFile[];
  /** The raw zone no longer has them. These stop the swap. */
  gone: ChangedFile[];
  warnings: string[];
}

/** States in which a file's rows were wanted, even if another's have taken their place. */
const ACCEPTED: DeliveryState[] = ['loaded', 'duplicate', 'superseded'];

export function differencesOf(survey: Survey): Differences {
  const { real, shadow, script, history } = survey;
  const { range } = survey.rebuild;
  const fileOf = ({ id, key, reason, report }: Delivery): ChangedFile => {
    return { delivery: id, key, was: real.deliveries.get(id)?.state, reason, report };
  };
  const where = (test: (after: Delivery, before?: Delivery) => boolean | undefined): ChangedFile[] =>
    script.versions
      .flatMap(({ id, role }) => (role === 'read' || role === 'gone' ? (shadow.deliveries.get(id) ?? []) : []))
      .filter((after) => test(after, real.deliveries.get(after.id)))
      .map(fileOf);
  const isHeld = ({ state }: Delivery): boolean => state === 'quarantined' || state === 'failed';
  const before = rowsByDate(real.entries.filter(({ businessDate }) => !range || isInRange(range, businessDate)));
  const after = rowsByDate(shadow.entries);
  const dates = [...new Set([...before.keys(), ...after.keys()])].sort();
  const replaced = range ? [...before.values()].reduce((sum, rows) => sum + rows, 0) : totalOf(real);
  const count = (role: string): number => script.versions.filter((version) => version.role === role).length;
  const dropped = history.dropped
    .filter(({ state }) => state === 'loaded')
    .map((each) => fileOf({ ...each, reason: history.unroutable.get(each.key), report: undefined }));
  return {
    range,
    changes: contractChanges(real.version, shadow.version, columnChanges(real.version, shadow.version)),
    rows: { before: totalOf(real), after: totalOf(real) - replaced + totalOf(shadow) },
    dates: dates.map((date) => ({ date, before: before.get(date) ?? 0, after: after.get(date) ?? 0 })),
    files: { read: count('read'), leftOut: count('left_out') },
    gained: where(({ state }, was) => state === 'loaded' && was?.state !== 'loaded'),
    dropped,
    quarantined: where((now, was) =>
      isHeld(now)
        ? !was || !(isHeld(was) || isInFlight(was.state))
        : now.state === 'waiting' && was?.state === 'loaded',
    ).concat(dropped.filter(({ reason }) => reason)),
    gone: where(
      ({ reason }, was) =>
        reason?.code === OBJECT_GONE &&
        was &&
        (was.reason?.code === 'ignored' || (ACCEPTED.includes(was.state) && !isNeverUsed(was))),
    ),
    warnings: [
      ...(history.rivalry ? [rivalryWarning(history.rivalry)] : []),
      ...rereadWarnings(survey),
      ...warningsOf(real, shadow),
    ],
  };
}

/** It was gone before it could be read, or was no part of any batch. */
function isNeverUsed({ reason }: Delivery): boolean {
  return [OBJECT_GONE, 'not_in_batch', 'corrected'].includes(reason?.code ?? '');
}

function totalOf({ table }: Side): number {
  return liveRowsIn(currentSnapshot(table.metadata));
}

function rowsByDate(entries: LoadedDelivery[]): Map<string, number> {
  const rows = new Map<string, number>();
  for (const { businessDate, order, liveRows } of entries) {
    const date = businessDate ?? utcDateOf(order.eventTime);
    rows.set(date, (rows.get(date) ?? 0) + liveRows);
  }
  return rows;
}

/**
 * The list of changes is against the contract in force. An earlier one may have been right for its files, if the vendor
 * changed them since, and no count of rows would show that they are now misread.
 */
function rereadWarnings({ real, shadow, script, loadedUnder }: Survey): string[] {
  const keysOf = (version: Side['version']): string =>
    readingKeys(contractChanges(version, shadow.version, [])).join(', ');
  const listed = keysOf(real.version);
  const keysByHash = new Map([...loadedUnder].map(([hash, version]) => [hash, keysOf(version)]));
  const loaded = script.versions
    .flatMap(({ id }) => real.deliveries.get(id) ?? [])
    .filter(({ state }) => state === 'loaded');
  return [...groupBy(loaded, ({ contract = '' }) => keysByHash.get(contract))].flatMap(([keys, files]) =>
    !keys || keys === listed
      ? []
      : `${plural(files.length, 'file was', 'files were')} loaded under an earlier ${keys}, up to ${files.at(-1)!.key}. If that ` +
        'was right for them, they are now misread: give them a source with a format of its own, or leave them out with --from.',
  );
}

function rivalryWarning({ message }: Reason): string {
  return `Files that two contracts match are not read, and new ones will be quarantined. ${message}`;
}

function warningsOf(real: Side, shadow: Side): string[] {
  const { contract, layout } = shadow.version;
  const losesSource = real.table.metadata['partition-specs'].some(
    (spec) => isBound(spec, real.version.layout.fields) && !isBound(spec, layout.fields),
  );
  const unbound =
    'A column that the table was partitioned by is dropped or changes its type. Some engines fail on a table that has ' +
    'such a partition spec, which stays until the snapshots from before the rebuild have expired.';
  const isPlain = (name: string): boolean =>
    real.version.layout.fields.some((field) => field.name === name) &&
    !real.version.contract.columns.some((column) => column.name === name && column.protect);
  const exposed = contract.columns.filter(
    ({ name, renamedFrom = name, protect }) => protect && (isPlain(name) || isPlain(renamedFrom)),
  );
  const isCopied = exposed.length > 0 && real.version.contract.publish.includes('s3tables');
  const copied =
    'The S3 Tables mirror has them too. Only that service can delete its files, which by default takes up to 14 days more.';
  return [
    ...(losesSource ? [unbound] : []),
    ...exposed.map(
      ({ name }) =>
        `The versions from before the rebuild keep the plain values of ${name} until they expire. ` +
        `To bring that forward: lakegate table expire ${contract.dataset} --older-than 1s`,
    ),
    ...(isCopied ? [copied] : []),
    ...contractWarnings(contract),
    ...mirrorWarnings(real.version.contract.publish, contract.publish, contract.dataset),
  ];
}
