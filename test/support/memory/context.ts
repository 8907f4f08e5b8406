import { encodeArrival } from '../../../shared/core/events.js';
import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import type { Settings } from '../../../shared/core/settings.js';
import type { Context } from '../../../shared/ledger/context.js';
import { MemoryEvents } from './events.js';
import { MemoryItems } from './items.js';
import { MemoryObjects } from './objects.js';
import { MemoryQueues } from './queues.js';
import { memoryScratch } from './scratch.js';
import { memorySecrets } from './secrets.js';
import { ManualClock, seededIds } from './system.js';

/** A whole stack in memory. A put in the raw bucket sends its event to the ingest queue. */
export function memoryContext({
  seed = 1,
  versioned = true,
  clock = new ManualClock(),
  settings: overrides = {} as Partial<Settings>,
} = {}) {
  const settings: Settings = {
    buckets: { raw: 'raw', quarantine: 'quarantine', lake: 'lake' },
    queues: { ingest: 'ingest', deadLetter: 'dead-letter', wakeUp: 'wake-up', mirror: 'mirror' },
    limits: DEFAULT_LIMITS,
    retry: { maxReceives: 5, baseSeconds: 1 },
    graceMs: 24 * 3_600_000,
    ...overrides,
  };
  const objects = new MemoryObjects(clock, versioned ? [settings.buckets.raw] : []);
  const redrive = { to: settings.queues.deadLetter, maxReceives: settings.retry.maxReceives };
  const queues = new MemoryQueues(clock, { [settings.queues.ingest]: redrive });
  objects.onCreated = ({ bucket, key, versionId, etag, size }) => {
    if (bucket !== settings.buckets.raw) return;
    const arrival = { bucket, key, versionId, etag, size, eventTime: clock.now() };
    void queues.send(settings.queues.ingest, [encodeArrival(arrival)]);
  };
  const log = { info() {}, warn() {}, error() {} };
  const items = new MemoryItems(clock);
  const ids = seededIds(seed);
  return {
    objects,
    queues,
    items,
    events: new MemoryEvents(),
    secrets: memorySecrets(),
    scratch: memoryScratch(),
    clock,
    ids,
    log,
    settings,
  } satisfies Context;
}
