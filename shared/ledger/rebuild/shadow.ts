// A rebuild runs the ordinary validators and committers against a shadow of its table. The shadow is a context in which
// the table's pointer, table state and deliveries are other items, all in one partition of the ledger. Its files go to
// the table's own folders, so that the swap has none to move.
import {
  MAX_TRANSACTION_ITEMS,
  type Item,
  type ItemKey,
  type ItemStore,
  type Query,
  type TableName,
  type Write,
} from '../../core/ports/items.js';
import type { Queues } from '../../core/ports/queues.js';
import type { Context } from '../context.js';
import type { LedgerKey, LedgerWrite } from '../items.js';
import { shareLakeCache } from '../lake-objects.js';
import { sendRebuildEvents } from './messages.js';
import type { RebuildRef } from './records.js';

/** The partitions that a shadow has its own of. It shares any other with the real ledger. */
const OWN = /^(datasets$|(delivery|table|inbox|waiting|holdings|slot|batch|dates|journal)#)/;
/** Nobody is told of what happens to a shadow. */
const UNSAID = /^(notices$|outbox#)/;
/** These would put a shadow's deliveries in the ledger's indexes. */
const INDEXED = ['state', 'arrival', 'object', 'dataset', 'dated_arrival'];
const POINTER = 'pointer';
/**
 * A seed starts a shadow's delivery afresh without the pointer, so only a condition in the swap keeps a commit from
 * loading it. So many always fit there.
 */
const COMMIT_LIMITS = { files: 24, transactionItems: MAX_TRANSACTION_ITEMS };

export function shadowPartition({ id }: RebuildRef): string {
  return `rebuild#${id}`;
}

export function shadowOf(real: Context, rebuild: RebuildRef): Context {
  const items = new ShadowItems(real.items, rebuild);
  const settings = { ...real.settings, commit: { ...real.settings.commit, ...COMMIT_LIMITS } };
  const shadow = {
    ...real,
    items,
    settings,
    queues: shadowQueues(real, rebuild),
    metrics: undefined,
    events: undefined,
  };
  shareLakeCache(real, shadow);
  return shadow;
}

/** Ends the shadow, provided that its pointer still has this version. For a transaction on the real ledger. */
export function shadowPointerDelete(rebuild: RebuildRef, version: string): LedgerWrite {
  return { kind: 'delete', table: 'ledger', key: pointerKey(rebuild), condition: { v: version } };
}

/** A write to the shadow, for a transaction on the real ledger. */
export function shadowWrite<W extends Write>(rebuild: RebuildRef, write: W): W {
  if (write.kind !== 'put') return { ...write, table: 'ledger', key: storedKey(rebuild, write.table, write.key) };
  const item = { ...write.item, ...storedKey(rebuild, write.table, write.item as ItemKey) };
  if (item.pk === shadowPartition(rebuild)) for (const name of INDEXED) delete (item as Item)[name];
  return { ...write, table: 'ledger', item };
}

function pointerKey(rebuild: RebuildRef): LedgerKey {
  return { pk: shadowPartition(rebuild), sk: POINTER };
}

function storedKey(rebuild: RebuildRef, table: TableName, { pk, sk }: ItemKey): LedgerKey {
  if (table === 'catalog') return pointerKey(rebuild);
  return OWN.test(pk) ? { pk: shadowPartition(rebuild), sk: `${pk} ${sk}` } : { pk, sk };
}

class ShadowItems implements ItemStore {
  constructor(
    private readonly real: ItemStore,
    private readonly rebuild: RebuildRef,
  ) {}

  async get(table: TableName, key: ItemKey): Promise<Item | undefined> {
    const item = await this.real.get('ledger', storedKey(this.rebuild, table, key));
    return item && this.shown(item);
  }

  async getMany(table: TableName, keys: ItemKey[]): Promise<Item[]> {
    const stored = keys.map((key) => storedKey(this.rebuild, table, key));
    return (await this.real.getMany('ledger', stored)).map((item) => this.shown(item));
  }

  async query(query: Query): ReturnType<ItemStore['query']> {
    const { index, hash, range = { prefix: '' } } = query;
    if (index !== undefined) return { items: [] };
    if (!OWN.test(hash)) return this.real.query(query);
    const within =
      'prefix' in range
        ? { prefix: `${hash} ${range.prefix}` }
        : { from: `${hash} ${range.from}`, to: `${hash} ${range.to}` };
    const page = await this.real.query({ ...query, hash: shadowPartition(this.rebuild), range: within });
    return { ...page, items: page.items.map((item) => this.shown(item)) };
  }

  write(write: LedgerWrite): ReturnType<ItemStore['write']> {
    return isSaid(write) ? this.real.write(shadowWrite(this.rebuild, write)) : Promise.resolve('written');
  }

  async transact(writes: Write[], token: string): ReturnType<ItemStore['transact']> {
    const stored: Write[] = [];
    for (const write of writes.filter(isSaid).map((each) => shadowWrite(this.rebuild, each))) {
      // No role may check a condition in the ledger, so the item is put back as it is, under that condition.
      const item = write.kind === 'check' ? await this.real.get('ledger', write.key) : undefined;
      if (write.kind !== 'check') stored.push(write);
      else if (item && item.v === (write.condition as Item).v) stored.push({ ...write, kind: 'put', item });
      else return 'conflict';
    }
    return this.real.transact(stored, token);
  }

  private shown(item: Item): Item {
    if (item.pk !== shadowPartition(this.rebuild) || item.sk === POINTER) return item;
    const sk = String(item.sk);
    return { ...item, pk: sk.slice(0, sk.indexOf(' ')), sk: sk.slice(sk.indexOf(' ') + 1) };
  }
}

function isSaid(write: Write): boolean {
  return !UNSAID.test(String((write.kind === 'put' ? write.item : write.key).pk));
}

/** A file that is sent back to the validators stays in the shadow. A shadow has no mirrors, and its own wake-ups. */
function shadowQueues(real: Context, rebuild: RebuildRef): Queues {
  const { queues, settings } = real;
  return {
    async send(queue, bodies) {
      const events = queue === settings.queues.ingest ? bodies.map((event) => ({ event })) : [];
      await sendRebuildEvents(real, rebuild, events);
    },
    receive: (...args) => queues.receive(...args),
    delete: (...args) => queues.delete(...args),
    setVisibility: (...args) => queues.setVisibility(...args),
    depth: (queue) => queues.depth(queue),
  };
}
