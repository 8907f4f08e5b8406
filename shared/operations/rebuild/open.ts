// Opens a rebuild: it makes the shadow, an empty table with the new contract whose field ids continue the real one's.
import { sourcesOf, type Contract } from '../../contract/model.js';
import { hasHashedColumns, storedColumns } from '../../contract/protection.js';
import { formatColumnType } from '../../core/column-type.js';
import type { Operator } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import { storedType } from '../../core/nested-type.js';
import { evolveTable } from '../../iceberg/evolution/evolve.js';
import { withoutNameClashes } from '../../iceberg/evolution/partitioning.js';
import { schemaById, tableFields, type TableMetadata } from '../../iceberg/metadata.js';
import { withoutUnbrokenHistory, addedColumnIds, erasureState } from '../../iceberg/properties.js';
import { nextVersion } from '../../iceberg/version.js';
import type { Context } from '../../ledger/context.js';
import { unfinishedErasure } from '../../ledger/erasures.js';
import { ensureHashKey } from '../../ledger/hash-key.js';
import { lakeLocation, writeLakeObjects } from '../../ledger/lake-objects.js';
import { wakeRebuild } from '../../ledger/rebuild/messages.js';
import {
  cancelCommand,
  openRebuildWrite,
  readOpenRebuild,
  type DateRange,
  type Rebuild,
} from '../../ledger/rebuild/records.js';
import { stateOf } from '../../ledger/rebuild/state.js';
import { shadowWrite } from '../../ledger/rebuild/shadow.js';
import { catalogFindings } from '../../mirrors/common/names.js';
import { nameRefusals } from '../../mirrors/refusals.js';
import { pointerCreation, type Table } from '../../table/catalog.js';
import { changeTable } from '../../table/change-table.js';
import { activate, contractHashOf, readContractVersion, type ContractVersion } from '../../table/contract-versions.js';
import { erasureRefusals } from '../../table/erased-columns.js';
import { closeRebuild } from '../../table/rebuilds.js';
import { retirementOf } from '../../table/retirement.js';
import type { TableTransaction } from '../../table/transaction.js';
import { refusalsOf, sourceOf, type ContractFile } from '../contracts/apply.js';

export interface RebuildRequest extends Operator, DateRange {
  /** By default that of the open rebuild or, with none, the one in force. */
  contract?: ContractFile;
  dryRun?: boolean;
}

type Source = Pick<ContractVersion, 'text' | 'contract'>;

/** Gives the table's open rebuild if that is what is asked for. Another is replaced, unless it is still at work. */
export async function openRebuild(ctx: Context, dataset: string, request: RebuildRequest): Promise<Rebuild> {
  const { contract: file, from, to, dryRun, actor, note } = request;
  if (from !== undefined && to !== undefined && from > to) {
    throw new UsageError('wrong_usage', `--from ${from} is after --to ${to}. Give the earlier date first.`);
  }
  const given = file && sourceOf(file);
  if (given && given.contract.dataset !== dataset) {
    const message = `${file.name} is the contract of ${given.contract.dataset}. Name one that says "dataset: ${dataset}".`;
    throw new UsageError('other_dataset', message);
  }
  if (given && hasHashedColumns(given.contract)) await ensureHashKey(ctx);
  const range = (from ?? to) === undefined ? undefined : { from, to };
  const plan = async (tx: TableTransaction): Promise<Rebuild> => {
    await assertRebuildable(ctx, tx.table);
    const open = await readOpenRebuild(ctx, dataset);
    const standing = await readContractVersion(ctx, open?.contract ?? contractHashOf(tx.metadata));
    const source = given ?? standing;
    const isSameRange = range ? JSON.stringify(range) === JSON.stringify(open?.range) : !given || !open?.range;
    if (open && source.text === standing.text && isSameRange) {
      const resumed = { ...open, isDryRun: open.isDryRun && dryRun };
      if (open.isDryRun && !dryRun) tx.witnessed(openRebuildWrite(dataset, resumed));
      return resumed;
    }
    if (open && !open.isDryRun && (await stateOf(ctx, open)).state === 'reading') {
      throw new UsageError(
        'rebuild_open',
        `${open.actor} has begun another rebuild of ${dataset}. Follow it with "lakegate table rebuild ${dataset}", or ` +
          `give it up with "lakegate ${cancelCommand(dataset)}".`,
      );
    }
    return makeShadow(tx, source, { range, isDryRun: dryRun, actor, note, startedAt: ctx.clock.now() }, open);
  };
  return (await changeTable(ctx, dataset, plan)).result;
}

/** Begins again with an empty shadow, because the history that this one was built from has changed. */
export async function restartRebuild(ctx: Context, rebuild: Rebuild): Promise<Rebuild> {
  const plan = async (tx: TableTransaction): Promise<Rebuild> => {
    const open = await requireSameRebuild(ctx, rebuild);
    await assertRebuildable(ctx, tx.table);
    return open.id === rebuild.id ? makeShadow(tx, await readContractVersion(ctx, open.contract), open, open) : open;
  };
  const { result } = await changeTable(ctx, rebuild.dataset, plan);
  await wakeRebuild(ctx, rebuild, { resend: true });
  return result;
}

/** The rebuild as it now stands, which is under a new id if another command has had it begin again. */
export async function requireSameRebuild(ctx: Context, { dataset, startedAt }: Rebuild): Promise<Rebuild> {
  const open = await readOpenRebuild(ctx, dataset);
  if (open?.startedAt === startedAt) return open;
  const message = `Another command has swapped in or cancelled the rebuild of ${dataset}. See: lakegate table history ${dataset}`;
  throw new UsageError('rebuild_ended', message);
}

/** Gives up the table's open rebuild. Says whether there was one. */
export async function cancelRebuild(ctx: Context, dataset: string, { dryRun = false } = {}): Promise<boolean> {
  const plan = async (tx: TableTransaction): Promise<Rebuild | undefined> => {
    const open = await readOpenRebuild(ctx, dataset);
    if (open) closeRebuild(tx, open);
    return open;
  };
  const { result: open } = await changeTable(ctx, dataset, plan, { dryRun });
  if (open && !dryRun) await wakeRebuild(ctx, open, { resend: true });
  return open !== undefined;
}

async function makeShadow(
  tx: TableTransaction,
  source: Source,
  about: Omit<Rebuild, 'id' | 'dataset' | 'base' | 'contract'>,
  replaced: Rebuild | undefined,
): Promise<Rebuild> {
  const { ctx, table } = tx;
  const { contract } = source;
  const inForce = await readContractVersion(ctx, contractHashOf(tx.metadata));
  if (about.range) await assertDatesStandAlone(tx, source);
  const shaped = about.range ? evolveTable(tx.metadata, contract) : reshaped(tx.metadata, inForce.contract, contract);
  const refusals = [
    ...shaped.refusals,
    ...nameRefusals(tableFields(shaped.metadata), contract.publish),
    ...(await catalogFindings(ctx, contract)).refusals,
    ...erasureRefusals(shaped.metadata, contract),
  ];
  if (refusals.length > 0) throw refused(`${table.name} cannot be rebuilt`, refusals);
  // Some engines take the highest number in metadata/ for the current version, so the shadow's must lie elsewhere.
  const empty = { ...withoutHistory(shaped.metadata), location: lakeLocation(ctx, `${table.name}/staged/rebuild`) };
  const { metadata, objects, write } = activate(ctx, empty, source);
  const version = nextVersion(undefined, metadata, { now: ctx.clock.now(), ids: ctx.ids });
  const hashes = { base: contractHashOf(tx.metadata), contract: contractHashOf(metadata) };
  const rebuild: Rebuild = { ...about, ...hashes, dataset: table.name, id: ctx.ids.uuid() };
  // Writing a contract of release 1 again would change its place in the history.
  await writeLakeObjects(ctx, [...(hashes.contract === hashes.base ? [] : objects), version]);
  const [pointer] = pointerCreation(ctx, table.name, version.location);
  for (const each of [pointer as typeof write, write]) tx.alongside(shadowWrite(rebuild, each));
  if (replaced) closeRebuild(tx, replaced, { next: rebuild });
  else tx.witnessed(openRebuildWrite(table.name, rebuild));
  return rebuild;
}

function refused(outcome: string, refusals: string[]): UsageError {
  return new UsageError('unsafe_change', `${outcome}:${refusals.map((refusal) => `\n  ${refusal}`).join('')}`);
}

function withoutHistory(metadata: TableMetadata): TableMetadata {
  const history = { snapshots: [], refs: {}, 'snapshot-log': [], 'metadata-log': [] };
  const properties = withoutUnbrokenHistory(metadata.properties);
  return { ...metadata, ...history, properties, 'last-sequence-number': 0, 'current-snapshot-id': undefined };
}

/**
 * The table's shape under the contract, as if it had no rows. A column whose type changes in any way gets a new field
 * id, so that old snapshots keep theirs and a rollback never narrows a type. Columns that files brought stay only if the
 * contract would add them again.
 */
function reshaped(metadata: TableMetadata, before: Contract, contract: Contract): ReturnType<typeof evolveTable> {
  const added = contract.newColumns === 'add' ? [] : addedColumnIds(metadata);
  const ending = tableFields(metadata).filter(({ id, name, type }) => {
    const columns = storedColumns(contract);
    const heir =
      columns.find((column) => column.name === name) ?? columns.find(({ renamedFrom }) => renamedFrom === name);
    if (!heir) return added.includes(id);
    // A hashed column is text whatever its type, and its hashes change with that type.
    const [was, is] = [hashingOf(before, name), hashingOf(contract, heir.name)];
    return formatColumnType(storedType(heir.type)) !== formatColumnType(type) || was !== is;
  });
  const schema = schemaById(metadata);
  const between = {
    ...schema,
    'schema-id': -1,
    fields: schema.fields.filter(({ id }) => !ending.some((field) => field.id === id)),
  };
  const start = { ...withoutHistory(metadata), schemas: [between, ...metadata.schemas], 'current-schema-id': -1 };
  const { metadata: evolved, ...findings } = evolveTable(start, contract);
  if (findings.refusals.length > 0) return { ...findings, metadata };
  // The new schema may be the very one that it was worked out from.
  const newId = Math.max(...evolved.schemas.map((each) => each['schema-id'])) + 1;
  const isBetween = evolved['current-schema-id'] === -1;
  const same = isBetween && ending.length === 0 ? schema['schema-id'] : undefined;
  const own = isBetween && same === undefined ? [{ ...between, 'schema-id': newId }] : [];
  const kept = new Set(evolved['partition-specs'].map((spec) => spec['spec-id']));
  const specs = [
    ...metadata['partition-specs'].filter((spec) => !kept.has(spec['spec-id'])),
    ...evolved['partition-specs'],
  ];
  return {
    ...findings,
    metadata: {
      ...evolved,
      schemas: [...evolved.schemas.slice(1), ...own],
      'current-schema-id': same ?? (isBetween ? newId : evolved['current-schema-id']),
      'partition-specs': withoutNameClashes(specs, tableFields(evolved)).sort((a, b) => a['spec-id'] - b['spec-id']),
    },
  };
}

function hashingOf({ columns }: Contract, name: string): string | undefined {
  const column = columns.find((each) => each.name === name);
  return column?.protect && formatColumnType(column.type);
}

/** A retired table would refuse every file, and a shadow that was begun during an erasure could keep its rows. */
export async function assertRebuildable(ctx: Context, { name, metadata }: Table): Promise<void> {
  if (retirementOf(metadata).retired) {
    throw new UsageError(
      'retired',
      `${name} is retired. To rebuild it, first revive it with "lakegate contract apply".`,
    );
  }
  if (erasureState(metadata).count > 0 && (await unfinishedErasure(ctx, name))) {
    throw new UsageError(
      'erasure_open',
      `${name} has an unfinished erasure. Finish it first: lakegate table erase ${name}`,
    );
  }
}

/** Some dates can be rebuilt alone only if no date's rows depend on another's, and the other dates' rows can stay. */
async function assertDatesStandAlone(
  { ctx, table, metadata, loaded }: TableTransaction,
  source: Source,
): Promise<void> {
  const { write } = source.contract;
  const inForce = await readContractVersion(ctx, contractHashOf(metadata));
  const refusals: string[] = [];
  if (write.mode !== inForce.contract.write.mode) refusals.push('The write mode changes, which concerns every date.');
  else if (write.mode !== 'append' && write.mode !== 'replace_date') {
    refusals.push(`In ${write.mode} mode a file replaces the rows of other dates.`);
  }
  if (
    sourcesOf(source.contract).some(({ businessDate }) => businessDate === undefined) ||
    (await loaded.hasUndated())
  ) {
    refusals.push('Not all of its files have a business date.');
  }
  const widened = evolveTable(metadata, source.contract).changes.filter(({ kind }) => kind === 'widen_column');
  refusals.push(...widened.map(({ column }) => `The type of ${column} changes, which concerns every date.`));
  if (refusals.length === 0) refusals.push(...(await refusalsOf(ctx, { name: table.name, text: source.text })));
  if (refusals.length > 0) throw partialRefusal(table.name, refusals);
}

export function partialRefusal(dataset: string, refusals: string[]): UsageError {
  const remedy = 'Leave out --from and --to, to rebuild all of it.';
  return refused(`${dataset} cannot be rebuilt for some dates only`, [...refusals, remedy]);
}
