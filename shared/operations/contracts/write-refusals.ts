// The changes of `write` and `source` that a table with data cannot take. Its shape is judged in iceberg/evolution.
import { isDeepStrictEqual } from 'node:util';
import { currentFacts } from '../../commit/modes/decision.js';
import { businessDateOf, sourceOfKey, factsOf } from '../../contract/keys.js';
import { sourcesOf, type Contract } from '../../contract/model.js';
import { fieldNamesOf } from '../../contract/sources.js';
import type { KeyFacts } from '../../core/delivery.js';
import type { LoadedDeliveries } from '../../ledger/loaded-deliveries.js';
import type { ContractVersion } from '../../table/contract-versions.js';

/** For a table that has held data: the changes after which a new delivery could not find the rows that it replaces. */
export async function writeRuleRefusals(
  before: ContractVersion,
  after: ContractVersion,
  loaded: LoadedDeliveries,
): Promise<string[]> {
  const [from, to] = [before.contract.write.mode, after.contract.write.mode];
  const datesOf = ({ contract }: ContractVersion): string =>
    JSON.stringify(sourcesOf(contract).map(({ businessDate }) => businessDate));
  const sameDates = datesOf(before) === datesOf(after);
  const misdated = sameDates ? undefined : await datingRefusal(before.contract, after.contract, loaded);
  const refusal = misdated ?? (await scopeRefusal(before.contract, after.contract, loaded));
  if (refusal !== undefined) return [refusal];
  if (from !== to) {
    const allDated = sameDates && !(await loaded.hasUndated());
    const safe =
      (from !== 'upsert' && to === 'replace_table') || (from === 'append' && to === 'replace_date' && allDated);
    if (safe) return [];
    return [
      `write.mode cannot change from ${from} to ${to} once the table has held data: new deliveries could not find the ` +
        `rows that they replace.`,
    ];
  }
  if (to === 'upsert' && keyIds(before) !== keyIds(after)) {
    return [`write.key cannot change once the table has held data: its rows are unique by the old key.`];
  }
  if (to === 'replace_partitions' && before.layout.specId !== after.layout.specId) {
    return [
      'write.partition_by cannot change in replace_partitions mode once the table has held data: a new delivery would ' +
        `not replace the rows in the old partitions.`,
    ];
  }
  return [];
}

async function datingRefusal(before: Contract, after: Contract, loaded: LoadedDeliveries): Promise<string | undefined> {
  const isDated = (contract: Contract): boolean =>
    sourcesOf(contract).some(({ businessDate }) => businessDate !== undefined);
  if (isDated(before) && !isDated(after)) {
    return (
      'source.business_date cannot be removed once the table has held data: a file with no date counts as older than ' +
      `every dated one, so it could never replace their rows.`
    );
  }
  for (const { key, businessDate, source: name } of await loaded.list()) {
    const source = sourceOfKey(after, key) ?? sourcesOf(after).find((each) => each.name === name);
    const date = source && businessDateOf(source, key);
    if (businessDate === undefined || date === undefined || date === businessDate) continue;
    return (
      `source.business_date would date ${key} ${date}, and it was loaded as ${businessDate}, so a correction might ` +
      'not replace it.'
    );
  }
  return undefined;
}

/** A delivery finds what it replaces by the values of write.scope, so every loaded one must have them and keep them. */
async function scopeRefusal(before: Contract, after: Contract, loaded: LoadedDeliveries): Promise<string | undefined> {
  const { mode, scope = [] } = after.write;
  const isSame = scope.join() === (before.write.scope ?? []).join();
  if (!isSame && before.write.mode === 'replace_partitions' && mode === 'replace_partitions') {
    return `write.scope cannot change in replace_partitions mode once the table has held data: a new delivery would not replace the rows that are there.`;
  }
  if (scope.length === 0 || (isSame && isDeepStrictEqual(sourcesOf(before), sourcesOf(after)))) return undefined;
  for (const entry of await loaded.list()) {
    const facts = currentFacts(after, entry);
    const source = sourceOfKey(after, entry.key);
    const found = source && factsOf(source, entry.key);
    const valueIn = (each: KeyFacts | undefined, name: string): string | undefined =>
      name === 'source' ? each?.source : each?.fields?.[name];
    for (const name of scope) {
      const [value, now] = [valueIn(facts, name), valueIn(found, name)];
      const isOwed = name === 'source' ? after.sources !== undefined : !source || fieldNamesOf(source).includes(name);
      if (value === undefined ? !isOwed : (now ?? value) === value) continue;
      const change =
        value === undefined
          ? `gives no ${name} for ${entry.key}`
          : `gives ${entry.key} the ${name} ${now}, and it was loaded as ${value}`;
      return (
        `The contract ${change}, so a later delivery would not replace its rows. ` +
        'Keep that source and its name, or roll the table back to before such files.'
      );
    }
  }
  return undefined;
}

function keyIds({ contract, layout }: ContractVersion): string {
  return contract.write.key.map((name) => layout.fields.find((field) => field.name === name)?.id).join();
}
