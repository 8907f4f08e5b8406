// Who has delivered on which date, for a dataset whose contract has `expect.each`: its stores, say, or its sources.
import type { Delivery } from '../../core/delivery.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets } from '../../ledger/datasets.js';
import { listDeliveries } from '../../ledger/delivery-lists.js';
import { dateOf, type DayStatus } from './days.js';
import { readFeed } from './feed.js';
import { readStoredDates } from './stored-dates.js';

export interface SenderDay {
  /** `absent`: the date is not complete without it. `none`: it has no file, and the date does not wait for one. */
  state: 'loaded' | 'quarantined' | 'failed' | 'absent' | 'none';
  /** The file that is quarantined or has failed. */
  delivery?: string;
}

export interface Sender {
  /** A field, or `source`. */
  fact: string;
  value: string;
  /** One for each of the days that were given. */
  days: SenderDay[];
}

/** The latest files that are looked at for one that explains a gap. */
const STOPPED_FILES = 1000;

/** In the contract's order. Empty if it has no `expect.each`. */
export async function readSenders(ctx: Context, name: string, days: DayStatus[]): Promise<Sender[]> {
  const dataset = (await listDatasets(ctx)).find((each) => each.name === name);
  if (!dataset) return [];
  const feed = await readFeed(ctx, dataset);
  const each = Object.entries(feed.contract.expect?.each ?? {});
  if (each.length === 0) return [];
  const dates = days.map(({ date }) => date);
  const [stored, stopped] = await Promise.all([
    readStoredDates(ctx, name, dates),
    listDeliveries(ctx, { dataset: name, states: ['quarantined', 'failed'], limit: STOPPED_FILES }),
  ]);
  return each.flatMap(([fact, values]) => {
    const valueOf = ({ source, fields }: Delivery): string | undefined => (fact === 'source' ? source : fields?.[fact]);
    const stoppedOn = new Map(stopped.map((file) => [`${dateOf(feed, file)} ${valueOf(file)}`, file]));
    const absentOn = days.map(({ absent }) => new Set(absent?.each?.[fact]));
    const dayOf = (value: string, date: string, at: number): SenderDay => {
      const file = stoppedOn.get(`${date} ${value}`);
      if (file) return { state: file.state === 'failed' ? 'failed' : 'quarantined', delivery: file.id };
      if (stored.get(date)?.record?.values[`${fact}=${value}`]) return { state: 'loaded' };
      return { state: absentOn[at].has(value) ? 'absent' : 'none' };
    };
    return values.map((value) => ({ fact, value, days: dates.map((date, at) => dayOf(value, date, at)) }));
  });
}
