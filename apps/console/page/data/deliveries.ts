// Each request reads a bounded part of the ledger. The page asks again from where the last one ended.
import type { Delivery } from '../../../../shared/core/delivery.js';
import { formatCount } from '../../../../shared/core/wording.js';
import type { RuleTally } from '../../../../shared/operations/deliveries/quarantine.js';
import type { Input } from '../../api.js';
import { read } from './client.js';
import { PAUSE_MS, useLive, type Reading } from './hooks.js';

export type Filter = Omit<Input<'deliveries'>, 'cursor' | 'limit'>;

export interface DeliveryList {
  deliveries: Delivery[];
  /** Leads to older ones. */
  cursor?: string;
  /** The page is not full, and the ledger has not been read to its end. */
  isSearching: boolean;
  /** How many deliveries the filter has turned away, if it took more than one request. */
  passedOver: number;
}

export const PAGE_SIZE = 50;
const PER_REQUEST = 200;
const MAX_SELECTED = 5000;
const RECOUNT_MS = 30_000;

/** So that Back shows the list at once, and does not repeat a long search. */
let latest: { key: string; list: DeliveryList } | undefined;

/** One page. After a long search its rows are kept fresh, but it is searched again only by `searchAgain`. */
export function useDeliveryList(filter: Filter, from?: string): Reading<DeliveryList> & { searchAgain: () => void } {
  const key = JSON.stringify([filter, from]);

  async function advance(signal: AbortSignal, last?: DeliveryList): Promise<DeliveryList> {
    if (last && !last.isSearching && last.passedOver > 0) {
      const ids = last.deliveries.map(({ id }) => id);
      return { ...last, deliveries: await readDeliveries(ids, signal) };
    }
    const sofar = last?.isSearching ? last : { deliveries: [], cursor: from, passedOver: 0 };
    const limit = PAGE_SIZE - sofar.deliveries.length;
    const page = await read('deliveries', { ...filter, cursor: sofar.cursor, limit }, signal);
    return {
      deliveries: [...sofar.deliveries, ...page.deliveries],
      cursor: page.cursor,
      isSearching: page.cursor !== undefined && page.deliveries.length < limit,
      passedOver: sofar.passedOver + (page.passedOver ?? 0),
    };
  }

  const known = (): DeliveryList | undefined => (latest?.key === key ? latest.list : undefined);
  const reading = useLive<DeliveryList>(
    key,
    async (signal) => {
      const list = await advance(signal, known());
      latest = { key, list };
      return list;
    },
    { pause: (list) => (list?.isSearching ? 0 : PAUSE_MS.idle) },
  );
  function searchAgain(): void {
    latest = undefined;
    reading.reload();
  }
  return { ...reading, data: reading.data ?? known(), searchAgain };
}

/** In the order of `ids`, leaving out any that the ledger does not have. */
export async function readDeliveries(ids: string[], signal: AbortSignal): Promise<Delivery[]> {
  return inRequests(ids, (some) => read('deliveriesById', { ids: some }, signal));
}

/** The warnings about those that a later file may have corrected, by id. */
export async function readCorrections(ids: string[], signal: AbortSignal): Promise<Map<string, string>> {
  const found = await inRequests(ids, (some) => read('corrections', { ids: some }, signal));
  return new Map(found.map(({ id, warning }) => [id, warning]));
}

async function inRequests<T>(ids: string[], request: (ids: string) => Promise<T[]>): Promise<T[]> {
  const found: T[] = [];
  for (let at = 0; at < ids.length; at += PER_REQUEST) {
    found.push(...(await request(ids.slice(at, at + PER_REQUEST).join())));
  }
  return found;
}

export async function readAllMatches(filter: Filter, signal: AbortSignal): Promise<Delivery[]> {
  const found: Delivery[] = [];
  let cursor: string | undefined;
  do {
    const page = await read('deliveries', { ...filter, cursor, limit: PER_REQUEST }, signal);
    if (found.push(...page.deliveries) > MAX_SELECTED) {
      throw new Error(
        `More than ${formatCount(MAX_SELECTED)} files match. Narrow the filters, or use the command line.`,
      );
    }
    cursor = page.cursor;
  } while (cursor !== undefined);
  return found;
}

/** Of the whole quarantine, within the filter. That is costly, so it is repeated slowly, or when `version` changes. */
export function useRuleTally(filter: Omit<Input<'rules'>, 'cursor'>, version: unknown): RuleTally | undefined {
  async function count(signal: AbortSignal): Promise<RuleTally> {
    const total: RuleTally = { files: 0, rules: {} };
    do {
      const { files, rules, cursor } = await read('rules', { ...filter, cursor: total.cursor }, signal);
      for (const [code, broken] of Object.entries(rules)) total.rules[code] = (total.rules[code] ?? 0) + broken;
      total.files += files;
      total.cursor = cursor;
    } while (total.cursor !== undefined);
    return total;
  }
  return useLive(JSON.stringify(filter), count, { version, pause: () => RECOUNT_MS }).data;
}
