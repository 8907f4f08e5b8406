import { groupBy } from '../../shared/core/group-by.js';
import { groupOfEvent } from '../../shared/ingest/backlog.js';
import type { Context } from '../../shared/ledger/context.js';
import { listDatasets, type Dataset } from '../../shared/ledger/datasets.js';
import type { SqsMessage, SqsQueue } from './emulators/fauxqs.js';

export interface Fairness {
  /** Gives a function from a message's body to its group. */
  grouping(): Promise<(body: string) => string>;
  /** The most invocations that one group may have at once. */
  perGroup: number;
}

const NO_GROUP = '';

/** How long the list of datasets is used again. An event in the wrong group only waits for another turn. */
const DATASETS_FRESH_MS = 1000;

/** The ledger may be the very thing that fails, and the function must still be invoked to find that out. */
export function eventsByDataset(ctx: Context): Fairness {
  let known: { at: number; datasets: Promise<Dataset[]> } | undefined;
  const grouping = async (): Promise<(body: string) => string> => {
    if (!known || Date.now() - known.at > DATASETS_FRESH_MS) {
      known = { at: Date.now(), datasets: listDatasets(ctx).catch(() => []) };
    }
    const datasets = await known.datasets;
    return (body) => groupOfEvent(datasets, body);
  };
  return { grouping, perGroup: Infinity };
}

/** For wake-ups and mirror requests. A second invocation for one table would only find it busy. */
export const ONE_PER_TABLE: Fairness = {
  grouping: () => Promise.resolve((body) => /"dataset":"([^"]*)"/.exec(body)?.[1] ?? NO_GROUP),
  perGroup: 1,
};

/** Stands in for SQS's fair queues: the message groups that have something waiting take turns. */
export class FairQueue {
  private readonly groups = new WeakMap<SqsMessage, string>();
  private readonly running = new Map<string, number>();
  private readonly lastTurns = new Map<string, number>();
  private turns = 0;

  constructor(
    private readonly queue: SqsQueue,
    private readonly fairness: Fairness,
  ) {}

  /** Calls `receive` while the queue shows only the next group's messages. Undefined when no group may go. */
  async takeTurn<T>(receive: (group: string) => T): Promise<{ received: T; end(): void } | undefined> {
    const { queue, groups, running } = this;
    // An empty receive brings back the messages whose time in hiding is over.
    queue.dequeue(0);
    if (queue.messages.length === 0) return undefined;
    const groupOfBody = await this.fairness.grouping();
    const waiting = groupBy(queue.messages, (message) => {
      if (!groups.has(message)) groups.set(message, groupOfBody(message.body));
      return groups.get(message)!;
    });
    const [group] = [...waiting.keys()]
      .filter((name) => name === NO_GROUP || (running.get(name) ?? 0) < this.fairness.perGroup)
      .sort((a, b) => (this.lastTurns.get(a) ?? 0) - (this.lastTurns.get(b) ?? 0));
    if (group === undefined) return undefined;
    const others = queue.messages.filter((message) => groups.get(message) !== group);
    queue.messages = waiting.get(group)!;
    let received: T;
    try {
      received = receive(group);
    } finally {
      queue.messages = [...others, ...queue.messages];
    }
    const count = (change: number): void => void running.set(group, (running.get(group) ?? 0) + change);
    count(1);
    this.lastTurns.set(group, ++this.turns);
    return { received, end: () => count(-1) };
  }
}
