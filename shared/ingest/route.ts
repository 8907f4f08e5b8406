import { businessDateOf, isIgnoredKey, matchesSource } from '../contract/source.js';
import type { Problem } from '../core/report.js';
import type { Dataset } from '../ledger/datasets.js';

export type Route =
  | { kind: 'validate'; dataset: Dataset; businessDate?: string }
  | { kind: 'ignore'; dataset?: Dataset }
  | { kind: 'quarantine'; dataset?: Dataset; problem: Problem };

/** Finds a key's dataset and business date. */
export function routeKey(datasets: readonly Dataset[], key: string): Route {
  const matching = datasets.filter(({ source }) => matchesSource(source, key));
  const takers = matching.filter(({ source }) => !isIgnoredKey(key, source));
  if (isIgnoredKey(key) || (matching.length > 0 && takers.length === 0))
    return { kind: 'ignore', dataset: matching[0] };
  if (takers.length !== 1)
    return { kind: 'quarantine', problem: takers.length === 0 ? noContract(key) : rivals(key, takers) };
  const [dataset] = takers;
  const businessDate = businessDateOf(dataset.source, key);
  if (businessDate !== undefined || dataset.source.businessDate === undefined) {
    return { kind: 'validate', dataset, businessDate };
  }
  const message =
    `The key ${key} holds no valid date of the form ${dataset.source.businessDate}. Send the file again under a ` +
    'dated name, or change source.business_date and retry.';
  return { kind: 'quarantine', dataset, problem: { code: 'no_business_date', message } };
}

function noContract(key: string): Problem {
  const message = `No contract matches the key ${key}. Apply a contract whose source.match covers it, then retry.`;
  return { code: 'no_contract', message };
}

function rivals(key: string, datasets: Dataset[]): Problem {
  const names = datasets.map(({ name }) => name).join(' and ');
  const message = `The key ${key} matches the contracts of ${names}. Narrow source.match in one of them, then retry.`;
  return { code: 'ambiguous_contract', message };
}
