// Files are judged one after another, so a request for each would cost a large commit its whole time. This reads the
// table state that their write mode will ask for, side by side. It decides nothing: whatever it misses is read later.
import type { Contract } from '../contract/model.js';
import { mapConcurrent } from '../core/concurrent.js';
import { partitionName } from '../core/data-file.js';
import type { LedgerKey } from '../ledger/items.js';
import { REQUEST_CONCURRENCY } from '../ledger/lake-objects.js';
import { contentKey, latestKey, originOf, type LoadedRef, type ReplaceScope } from '../ledger/loaded-deliveries.js';
import type { TableTransaction } from '../table/transaction.js';
import { fullLoadKeyOf } from './modes/by-key.js';
import { partitionKeyOf } from './modes/by-partition.js';
import { scopeKeyOf } from './modes/by-scope.js';
import type { Candidate } from './modes/decision.js';

export async function readAhead(
  { state, loaded }: TableTransaction,
  { dataset, write: { mode }, checks }: Contract,
  candidates: Candidate[],
): Promise<void> {
  if (candidates.length === 0) return;
  const scopes = candidates.flatMap(scopeKeysOf);
  const latest = candidates.map((candidate) => latestKey(dataset, originOf(candidate)));
  await state.fetch([...scopes, ...latest, ...candidates.map((candidate) => contentKey(dataset, candidate))]);

  const checksRowCount = checks.maxRowCountChange !== undefined;
  const refs = await Promise.all([
    ...scopes.map(async (key) => (await state.get<ReplaceScope>(key))?.live),
    ...(checksRowCount ? latest.map((key) => state.get<LoadedRef>(key)) : []),
  ]);
  await state.fetch(refs.flatMap((ref) => (ref ? contentKey(dataset, ref) : [])));

  const dates = [...new Set(candidates.flatMap(({ businessDate }) => businessDate ?? []))];
  const seeksTwins = mode === 'append' || mode === 'upsert';
  const reads: (() => Promise<unknown>)[] = [
    ...(seeksTwins ? candidates.map((candidate) => () => loaded.withContent(candidate)) : []),
    ...(mode === 'replace_date' ? dates.map((date) => () => loaded.list(date)) : []),
    ...(checksRowCount ? dates.map((date) => () => loaded.before(date)) : []),
  ];
  await mapConcurrent(reads, REQUEST_CONCURRENCY, (read) => read());
}

function scopeKeysOf(candidate: Candidate): LedgerKey[] {
  const { mode } = candidate.contract.write;
  const files = mode === 'replace_partitions' ? candidate.files.flat() : [];
  return [
    scopeKeyOf(candidate),
    ...(mode === 'upsert' ? [fullLoadKeyOf(candidate)] : []),
    ...files.map((file) => partitionKeyOf(candidate, partitionName(file))),
  ];
}
