// The ports of one process. To add a port or a method, wrap it in `read` or `write`: it then meets every fault.
import { ObjectGoneError } from '../../../shared/core/errors.js';
import { locationOf } from '../../../shared/core/location.js';
import type { Alert, Alerting } from '../../../shared/core/ports/alerts.js';
import type { EventBus } from '../../../shared/core/ports/event-bus.js';
import type { GlueCatalog, GlueName } from '../../../shared/core/ports/glue.js';
import type { Item, ItemStore, Write } from '../../../shared/core/ports/items.js';
import type { ObjectAddress, ObjectStore } from '../../../shared/core/ports/objects.js';
import type { Queues } from '../../../shared/core/ports/queues.js';
import type { TableBucket } from '../../../shared/core/ports/table-bucket.js';
import { chunksOf } from '../../support/bytes.js';
import { call, serviceError, type Call } from './call.js';
import type { Process } from './process.js';
import type { World } from './world.js';

type Request = <T>(describe: () => string, run: () => Promise<T>, faults?: Call<T>['faults']) => Promise<T>;

/** The share of transactions whose items show one after another, and the longest that takes. */
const HALF_VISIBLE_SHARE = 0.25;
const MAX_HALF_VISIBLE_MS = 3000;
/** Of the transactions that leave a table paused. Other crashes seldom fall in so short a time. */
const CRASH_IN_PAUSE_SHARE = 0.04;
/** Long enough for a commit to come between a collector's reads. */
const SLOW_INBOX_MS = 15_000;

const NOWHERE = { bucket: 'nowhere', key: 'lost' };

interface Line {
  process: Process;
  world: World;
  read: Request;
  write: Request;
}

export function simulatedPorts(process: Process) {
  const line: Line = {
    process,
    world: process.world,
    read: (describe, run, faults) => call(process, { describe, run, faults }),
    write: (describe, run, faults) => call(process, { describe, run, faults, writes: true }),
  };
  return {
    objects: objectsOver(line),
    items: itemsOver(line),
    queues: queuesOver(line),
    glue: glueOver(line),
    tableBucket: tableBucketOver(line),
    alerting: alertingOver(line),
    events: eventsOver(line),
  };
}

function alertingOver({ world, write }: Line): Alerting {
  const send = (alert: Alert) =>
    write(
      () => `sns publish ${alert.subject}`,
      async () => void world.alerts.push(alert),
    );
  return { channels: [{ name: 'sns', send }] };
}

function eventsOver({ world, write }: Line): EventBus {
  return {
    send: (events) =>
      write(
        () => `eventbridge put ${events.length}`,
        async () => world.announce(events),
        { 'partly failed batch': () => partly(world, events, (some) => world.announce(some)) },
      ),
  };
}

function glueOver({ world: { glue }, read, write }: Line): GlueCatalog {
  const on = (verb: string, name: GlueName) => () => `glue ${verb} ${name.format}.${name.table}`;
  return {
    get: (name) => read(on('get', name), () => glue.get(name)),
    put: (name, entry, versionId) => write(on('put', name), () => glue.put(name, entry, versionId)),
    delete: (name) => write(on('delete', name), () => glue.delete(name)),
  };
}

function tableBucketOver({ world, read, write }: Line): TableBucket {
  const { tableBucket: bucket } = world;
  const on = (verb: string, name: string) => () => `s3tables ${verb} ${name}`;
  return {
    get: (name) => read(on('get', name), () => bucket.get(name)),
    create: (name) => write(on('create', name), () => bucket.create(name)),
    turnOffCompaction: (name) => write(on('turn off compaction', name), () => bucket.turnOffCompaction(name)),
    commit: (name, location, token) =>
      write(on('commit', name), async () => {
        const outcome = await bucket.commit(name, location, token);
        if (outcome === 'conflict') world.count('s3tables commit lost');
        return outcome;
      }),
    delete: (name) => write(on('delete', name), () => bucket.delete(name)),
  };
}

function notFound(): Promise<never> {
  return Promise.reject(new ObjectGoneError('Injected: spurious 404'));
}

function objectsOver({ process, world, read, write }: Line): ObjectStore {
  const { objects, random, scenario } = world;
  const on = (verb: string, address: ObjectAddress) => () => `s3 ${verb} ${address.bucket}/${address.key}`;
  const paged = (options?: { limit?: number }) => ({
    ...options,
    limit: Math.min(options?.limit ?? Infinity, scenario.pageSize * 4),
  });
  const port: ObjectStore = {
    head: (ref) => read(on('head', ref), () => objects.head(ref), { 'spurious 404': async () => undefined }),
    get: (ref, range) => read(on('get', ref), () => objects.get(ref, range), { 'spurious 404': notFound }),
    // The port turns a short body into an error at its end, so both faults look alike but for where they fall.
    async *stream(ref) {
      const fetch = (kept: (size: number) => number) => async () => {
        const body = await objects.get(ref);
        return { body, end: kept(body.length) };
      };
      const [cut, chunkSize] = [random.next(), random.pick([16, 1 << 16])];
      const { body, end } = await read(
        on('stream', ref),
        fetch((size) => size),
        { 'broken stream': fetch((size) => Math.floor(size * cut)), 'spurious 404': notFound },
      );
      yield* chunksOf(body.subarray(0, end), chunkSize);
      if (end < body.length) await serviceError('broken stream');
    },
    async put(address, body) {
      const sent = Buffer.from(body);
      const trouble = world.troubleAt(address.key);
      const isRefused = trouble?.kind === 'lasting refusal' && address.key.includes('/metadata/');
      const isSlow = trouble?.kind === 'slow commit' && process.name.startsWith('commit');
      if (isRefused || isSlow) world.count(`fault ${trouble.kind}`);
      // Lost from the start: no committer could know of a file that goes between its last look and its swap.
      const isStaged = process.name.startsWith('validate') && address.key.includes('/data/');
      if (isStaged && world.strikes('missing staged file', scenario.faultShare)) world.missing.add(locationOf(address));
      const store = () => objects.put(world.missing.has(locationOf(address)) ? NOWHERE : address, sent);
      if (isSlow) await process.ctx.clock.sleep(trouble.delayMs);
      return write(on('put', address), () => (isRefused ? serviceError(trouble.kind) : store()));
    },
    putIf(address, body, condition) {
      const sent = Buffer.from(body);
      return write(on('put if', address), () => objects.putIf(address, sent, condition), {
        'racing put': async () => 'conflict' as const,
      });
    },
    upload(address) {
      const parts: Buffer[] = [];
      return {
        write: async (bytes) => void parts.push(Buffer.from(bytes)),
        close: async () => void (await port.put(address, Buffer.concat(parts))),
        abort: async () => void parts.splice(0),
      };
    },
    copy: (from, to) => write(on('copy to', to), () => objects.copy(from, to), { 'spurious 404': notFound }),
    list: (bucket, key, options) => read(on('list', { bucket, key }), () => objects.list(bucket, key, paged(options))),
    listVersions: (bucket, key, options) =>
      read(on('list versions', { bucket, key }), () => objects.listVersions(bucket, key, paged(options))),
    delete: (bucket, keys) =>
      write(on('delete', { bucket, key: keys.join(' ') }), () => objects.delete(bucket, keys), {
        'partly failed batch': () => partly(world, keys, (some) => void objects.delete(bucket, some)),
      }),
  };
  return port;
}

function itemsOver({ process, world, read, write }: Line): ItemStore {
  const { items, indexes, scenario } = world;
  const held = { 'transaction conflict': async () => 'conflict' as const };
  const tallied = async (writes: Write[], outcome: ReturnType<ItemStore['write']>) => {
    const swaps = writes.some(({ table }) => table === 'catalog');
    if ((await outcome) === 'conflict') world.count(swaps ? 'lost swap' : 'lost item race');
    return outcome;
  };
  return {
    get: (table, key) =>
      read(
        () => `db get ${Object.values(key).join('/')}`,
        () => items.get(table, key),
      ),
    getMany: (table, keys) =>
      read(
        () => `db get ${keys.length} items`,
        () => items.getMany(table, keys),
      ),
    async query(query) {
      const dawdles = scenario.leaning === 'late commits' && process.name.startsWith('collect');
      if (dawdles && query.hash.startsWith('inbox#')) await process.ctx.clock.sleep(SLOW_INBOX_MS);
      return read(
        () => `db query ${query.index ?? query.table} ${query.hash}`,
        () =>
          (query.index ? indexes : items).query({
            ...query,
            limit: Math.min(query.limit ?? Infinity, scenario.pageSize),
          }),
      );
    },
    write: (one) =>
      write(
        () => `db ${describeWrite(one)}`,
        () => tallied([one], items.write(one)),
        held,
      ),
    async transact(writes, token) {
      const leans = scenario.leaning === 'half swaps' && writes.some(({ table }) => table === 'catalog');
      const isGradual = writes.length > 1 && world.strikes('half-visible transaction', leans ? 1 : HALF_VISIBLE_SHARE);
      const lengthMs = !isGradual ? 0 : leans ? MAX_HALF_VISIBLE_MS : world.random.spread(MAX_HALF_VISIBLE_MS);
      const schedule = (show: () => void, { identifier }: Item) =>
        world.scheduler.after(
          (leans ? !identifier && world.random.chance(0.8) : world.random.chance(0.5)) ? lengthMs : 0,
          show,
        );
      const outcome = await write(
        () => `db transact ${writes.map(describeWrite).join(', ')}${isGradual ? ` [over ${lengthMs} ms]` : ''}`,
        () =>
          tallied(writes, isGradual ? items.transactInSteps(writes, token, schedule) : items.transact(writes, token)),
        held,
      );
      const pauses = outcome === 'written' && writes.some((one) => one.kind === 'put' && one.item.sk === 'unfinished');
      if (pauses && world.strikes('crash in a large commit', CRASH_IN_PAUSE_SHARE)) {
        process.crash();
        await process.wait(() => {});
      }
      // DynamoDB answers only once every item shows.
      if (isGradual) await process.ctx.clock.sleep(lengthMs);
      return outcome;
    },
  };
}

function describeWrite(write: Write) {
  const { pk, sk, identifier, state = '' } = write.kind === 'put' ? write.item : write.key;
  return `${write.kind} ${identifier ?? `${pk}/${sk}`} ${state}`.trim();
}

function queuesOver({ world, read, write }: Line): Queues {
  const { queues } = world;
  const watched = <T>(outcome: Promise<T>) => {
    world.queuesChanged();
    return outcome;
  };
  return {
    send: (queue, bodies) =>
      write(
        () => `sqs send ${queue} ${bodies.length}`,
        async () => world.enqueue(queue, bodies),
        { 'partly failed batch': () => partly(world, bodies, (some) => world.enqueue(queue, some)) },
      ),
    receive: (queue, options) =>
      write(
        () => `sqs receive ${queue}`,
        () => watched(queues.receive(queue, options)),
        { 'empty receive': async () => [] },
      ),
    delete: (queue, receipt) =>
      write(
        () => `sqs delete ${queue} ${receipt}`,
        () => queues.delete(queue, receipt),
      ),
    setVisibility: (queue, receipt, seconds) =>
      write(
        () => `sqs show ${queue} ${receipt} in ${seconds} s`,
        () => watched(queues.setVisibility(queue, receipt, seconds)),
      ),
    depth: (queue) =>
      read(
        () => `sqs depth ${queue}`,
        () => queues.depth(queue),
      ),
  };
}

function partly<T>({ random }: World, entries: T[], apply: (some: T[]) => void) {
  apply(entries.filter(() => random.chance(0.5)));
  return serviceError('partly failed batch');
}
