// Which dataset a key belongs to, and what it is there.
import { isMarkerKey, isDataKey, matchesSource, isIgnoredKey, factsOf, keyProblem } from '../contract/keys.js';
import { sourcesOf, type Source } from '../contract/model.js';
import type { Arrival } from '../core/arrival.js';
import { deliveryIdOf, type KeyFacts } from '../core/delivery.js';
import type { Problem } from '../core/report.js';
import type { Context } from '../ledger/context.js';
import type { Dataset } from '../ledger/datasets.js';
import { getDeliveries } from '../ledger/deliveries.js';

export type Route =
  | { kind: 'data' | 'marker'; dataset: Dataset; source: Source; facts: KeyFacts }
  | { kind: 'ignore'; dataset?: Dataset }
  | { kind: 'quarantine'; dataset?: Dataset; facts?: KeyFacts; problem: Problem };

interface Claim {
  dataset: Dataset;
  source: Source;
  isMarker: boolean;
}

/** One route for each dataset that the key feeds. A key that feeds none has one that says why. */
export function routesOf(datasets: readonly Dataset[], key: string): Route[] {
  const routes = routesAmong(
    datasets.filter(({ retired }) => !retired),
    key,
  );
  const [first] = routes;
  if (first.dataset || (first.kind === 'quarantine' && first.problem.code !== 'no_contract')) return routes;
  // A retired dataset gives up its keys to any other, and answers only for those that none takes.
  for (const dataset of datasets.filter(({ retired }) => retired)) {
    const [route] = routesAmong([dataset], key);
    if (route.dataset)
      return [
        route.kind === 'ignore'
          ? route
          : { kind: 'quarantine', dataset, facts: route.facts, problem: retired(dataset) },
      ];
  }
  return routes;
}

function routesAmong(datasets: readonly Dataset[], key: string): Route[] {
  const all = datasets.flatMap((dataset) =>
    sourcesOf(dataset).map((source) => ({ dataset, source, isMarker: isMarkerKey(source, key) })),
  );
  const claims = strongest(
    all.filter(({ source, isMarker }) => isMarker || isDataKey(source, key)),
    key,
  );
  if (claims.length === 0) {
    const dataset = all.find(({ source }) => matchesSource(source, key))?.dataset;
    return [
      dataset || isIgnoredKey(key) ? { kind: 'ignore', dataset } : { kind: 'quarantine', problem: noContract(key) },
    ];
  }
  const takers = [...new Set(claims.map(({ dataset }) => dataset))];
  const mayShare = claims.every(({ source }) => source.shared) || claims.every(({ isMarker }) => isMarker);
  if (takers.length > 1 && !mayShare) return [{ kind: 'quarantine', problem: rivalContracts(key, takers) }];
  return takers.map((dataset) =>
    routeWithin(
      claims.filter((claim) => claim.dataset === dataset),
      key,
    ),
  );
}

/** A key that only lies near a source's files is its marker too, but is not its manifest if another source matches it. */
function strongest(claims: Claim[], key: string): Claim[] {
  const matched = claims.filter(({ source }) => matchesSource(source, key));
  const areMarkers = claims.every(({ source, isMarker }) => isMarker && source.batch?.complete !== undefined);
  return areMarkers || matched.length === 0 ? claims : matched;
}

function routeWithin(claims: Claim[], key: string): Route {
  const [{ dataset, source, isMarker }] = claims;
  if (claims.length > 1) {
    const names = claims.map((claim) => claim.source.name).join(' and ');
    const message = `The key ${key} matches the sources ${names}. Narrow the match of one, or add to its ignore, then retry.`;
    return { kind: 'quarantine', dataset, problem: { code: 'ambiguous_source', message } };
  }
  const facts = factsOf(source, key);
  // The parts that a manifest lists may leave the date and the fields to its key, as S3 Inventory's do.
  const problem = isMarker || source.batch?.manifest !== undefined ? undefined : keyProblem(source, key);
  return problem
    ? { kind: 'quarantine', dataset, facts, problem }
    : { kind: isMarker ? 'marker' : 'data', dataset, source, facts };
}

function noContract(key: string): Problem {
  const message = `No contract matches the key ${key}. Apply a contract whose source.match covers it, then retry.`;
  return { code: 'no_contract', message };
}

function retired({ name }: Dataset): Problem {
  const message =
    `The table ${name} is retired, and takes no files. Ask the vendor to stop sending them, and discard this one. ` +
    'Or apply its contract to revive it, then retry.';
  return { code: 'retired', message };
}

function rivalContracts(key: string, datasets: Dataset[]): Problem {
  const names = datasets.map(({ name }) => name).join(' and ');
  const message =
    `The key ${key} matches the contracts of ${names}. Narrow source.match in one of them or, if it is to feed ` +
    'each, set source.shared in all. Then retry.';
  return { code: 'ambiguous_contract', message };
}

/**
 * The route of one delivery, and the further deliveries that its object still needs. The delivery whose id is made
 * from the object alone stays with the dataset that it first went to, so that no dataset is given the object twice.
 * While that one is not in the ledger, `unseenShares` are the others that are not either.
 */
export async function routeArrival(
  ctx: Context,
  datasets: readonly Dataset[],
  arrival: Arrival,
): Promise<{ route: Route; shares: Arrival[]; unseenShares?: Arrival[] }> {
  const { key, sharedWith } = arrival;
  const routes = routesOf(datasets, key);
  if (sharedWith !== undefined) {
    const dataset = datasets.find(({ name }) => name === sharedWith);
    const route = routes.find((each) => each.dataset === dataset) ?? routes.find((each) => !each.dataset);
    return { route: route ? ({ ...route, dataset } as Route) : { kind: 'ignore', dataset }, shares: [] };
  }
  if (routes.length === 1) return { route: routes[0], shares: [] };
  const shareOf = (route: Route): Arrival => ({ ...arrival, sharedWith: route.dataset?.name });
  const known = await getDeliveries(ctx, [arrival, ...routes.map(shareOf)].map(deliveryIdOf));
  const unshared = routes.filter((route) => !known.has(deliveryIdOf(shareOf(route))));
  const first = known.get(deliveryIdOf(arrival));
  const route = unshared.find(({ dataset }) => dataset?.name === first?.dataset) ?? unshared.at(0);
  const sharesOf = (all: Route[]): Arrival[] => all.filter((other) => other !== route).map(shareOf);
  return {
    route: route ?? { kind: 'ignore' },
    shares: sharesOf(routes),
    unseenShares: first ? undefined : sharesOf(unshared),
  };
}
