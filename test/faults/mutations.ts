// Each takes one safety rule out of the product, at its ports. A simulation that still passes is not testing that rule.
import type { Item, ItemStore, Write } from '../../shared/core/ports/items.js';
import type { ObjectInfo, ObjectStore } from '../../shared/core/ports/objects.js';
import { MANIFEST_LIST_SCHEMA } from '../../shared/iceberg/manifests/avro-schemas.js';
import { decodeAvro, encodeAvro } from '../../shared/iceberg/manifests/avro.js';
import type { Context } from '../../shared/ledger/context.js';
import { listDeliveries } from '../../shared/ledger/delivery-lists.js';
import { blindToLaterFiles } from './actors/rebuilder.js';

export type Mutation = (ctx: Context, role: string) => Context;

export const MUTATIONS = {
  'pointer-condition': withoutConditionOn('v'),
  'delivery-condition': withoutConditionOn('revision'),
  'pointer-before-inbox': (ctx, role) =>
    ['collect', 'purge', 'maintain'].includes(role) ? { ...ctx, items: readingPointerFirst(ctx.items) } : ctx,
  'mirror-condition': withoutConditionOn('stamp'),
  'mirror-roots': (ctx, role) =>
    ['collect', 'purge', 'maintain'].includes(role) ? { ...ctx, items: blindToMirrors(ctx.items) } : ctx,
  witnesses: ({ items, ...ctx }) => ({ ...ctx, items: withoutWitnesses(items) }),
  'listing-after-404': ({ objects, ...ctx }, role) => ({
    ...ctx,
    objects: role === 'validate' ? { ...objects, listVersions: async () => ({ objects: [] }) } : objects,
  }),
  'remembered-erasures': (ctx, role) =>
    role === 'validate' ? { ...ctx, items: forgettingErasedValues(ctx.items) } : ctx,
  'notice-with-verdict': withoutNotices,
  'events-after-mirrors': sendingEventsAtOnce,
  'whole-batch': (ctx, role) => (role === 'commit' ? loadingWhatIsReady(ctx) : ctx),
  'waiting-roots': (ctx, role) =>
    ['collect', 'purge', 'maintain'].includes(role) ? { ...ctx, items: blindToWaitingParts(ctx.items) } : ctx,
  'settle-first': (ctx, role) => (role === 'operator' ? blindToPauses(ctx) : ctx),
  'delete-manifests': (ctx, role) =>
    ['collect', 'compact', 'purge', 'maintain'].includes(role) ? blindToDeletes(ctx) : ctx,
  'catch-up': (ctx, role) => (role === 'rebuild' ? blindToLaterFiles(ctx) : ctx),
} satisfies Record<string, Mutation>;

export type MutationName = keyof typeof MUTATIONS;

/** An operator's commands do not wait for a large commit to be settled. */
function blindToPauses({ items, ...ctx }: Context): Context {
  const get: ItemStore['get'] = async (table, key) => (key.sk === 'unfinished' ? undefined : items.get(table, key));
  return { ...ctx, items: { ...items, get } };
}

/** Upkeep finds only data manifests in a manifest list. */
function blindToDeletes({ objects, ...ctx }: Context): Context {
  const get: ObjectStore['get'] = async (ref, range) => {
    const bytes = await objects.get(ref, range);
    if (!ref.key.includes('/snap-')) return bytes;
    return encodeAvro(
      MANIFEST_LIST_SCHEMA,
      {},
      decodeAvro<{ content: number }>(bytes).filter(({ content }) => content === 0),
    );
  };
  return { ...ctx, objects: { ...objects, get } };
}

/** A notice is written just after its verdict instead of with it. */
function withoutNotices({ items, ...ctx }: Context): Context {
  const isNotice = (write: Write) => write.kind === 'put' && write.item.pk === 'notices';
  const transact: ItemStore['transact'] = async (writes, token) => {
    const outcome = await items.transact(
      writes.filter((write) => !isNotice(write)),
      token,
    );
    for (const write of writes)
      if (outcome === 'written' && write.kind === 'put' && isNotice(write)) await items.write(write);
    return outcome;
  };
  return { ...ctx, items: { ...items, transact } };
}

/** A batch does not wait for a part that is bad or not yet validated: the committer's listings leave such a part out. */
function loadingWhatIsReady({ objects, ...ctx }: Context): Context {
  const readyOnly =
    (list: ObjectStore['list']): ObjectStore['list'] =>
    async (bucket, prefix, options) => {
      const page = await list(bucket, prefix, options);
      if (bucket !== ctx.settings.buckets.raw) return page;
      const known = await listDeliveries({ ...ctx, objects });
      const isReady = ({ key, etag }: ObjectInfo) =>
        known.some(
          (each) => each.key === key && each.etag === etag && !['validating', 'quarantined'].includes(each.state),
        );
      return { ...page, objects: page.objects.filter(isReady) };
    };
  return {
    ...ctx,
    objects: { ...objects, list: readyOnly(objects.list), listVersions: readyOnly(objects.listVersions) },
  };
}

function blindToWaitingParts(items: ItemStore): ItemStore {
  return {
    ...items,
    query: (query) => items.query(query.hash.startsWith('waiting#') ? { ...query, hash: 'nothing' } : query),
  };
}

/** Whoever stores events also sends them. */
function sendingEventsAtOnce({ items, ...ctx }: Context): Context {
  const transact: ItemStore['transact'] = async (writes, token) => {
    const outcome = await items.transact(writes, token);
    for (const write of outcome === 'written' ? writes : []) {
      if (write.kind !== 'put' || !String(write.item.pk).startsWith('outbox#')) continue;
      await ctx.events.send(JSON.parse(String(write.item.body)).events);
    }
    return outcome;
  };
  return { ...ctx, items: { ...items, transact } };
}

function withoutConditionOn(attribute: string): Mutation {
  const strip = <W extends Write>(write: W): W =>
    typeof write.condition === 'object' && attribute in write.condition ? { ...write, condition: undefined } : write;
  return ({ items, ...ctx }) => ({
    ...ctx,
    items: {
      ...items,
      write: (write) => items.write(strip(write)),
      transact: (writes, token) => items.transact(writes.map(strip), token),
    },
  });
}

/** Planning starts as soon as a pointer can be seen. */
function withoutWitnesses(items: ItemStore): ItemStore {
  return {
    ...items,
    async get(table, key) {
      const item = await items.get(table, key);
      return item?.witnesses ? { ...item, witnesses: '[]' } : item;
    },
  };
}

function blindToMirrors(items: ItemStore): ItemStore {
  return {
    ...items,
    query: (query) => items.query(query.range?.prefix === 'mirror#' ? { ...query, hash: 'nothing' } : query),
  };
}

/** The read of a pointer that follows the read of an inbox is made ahead of it instead, and so is its check. */
function readingPointerFirst(items: ItemStore): ItemStore {
  const early = new Map<string, Item | undefined>();
  let isChecked = false;
  return {
    ...items,
    async query(query) {
      if (query.hash.startsWith('inbox#') && !query.cursor) {
        const identifier = query.hash.replace('inbox#', 'lake.');
        early.set(identifier, await items.get('catalog', { identifier, namespace: 'lake' }));
      }
      return items.query(query);
    },
    async get(table, key) {
      const pointer = early.get(key.identifier);
      early.delete(key.identifier);
      isChecked ||= pointer !== undefined;
      return pointer ? { ...pointer, witnesses: '[]' } : items.get(table, key);
    },
    async transact(writes, token) {
      const isSkipped = isChecked && writes.every(({ kind }) => kind === 'check');
      isChecked = false;
      return isSkipped ? 'written' : items.transact(writes, token);
    },
  };
}

/** A validator is told of each erasure, but not of its values. */
function forgettingErasedValues(items: ItemStore): ItemStore {
  const forget = (item: Item) => ({ ...item, body: JSON.stringify({ ...JSON.parse(String(item.body)), rules: [] }) });
  return {
    ...items,
    async query(query) {
      const page = await items.query(query);
      return query.hash.startsWith('erasures#') ? { ...page, items: page.items.map(forget) } : page;
    },
  };
}
