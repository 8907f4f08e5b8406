import { DEFAULT_LIMITS } from '../../../shared/core/limits.js';
import type { Alert } from '../../../shared/core/ports/alerts.js';
import type { TableEvent } from '../../../shared/core/ports/event-bus.js';
import type { Item, Write } from '../../../shared/core/ports/items.js';
import type { ObjectAddress, ObjectInfo } from '../../../shared/core/ports/objects.js';
import type { Settings } from '../../../shared/core/settings.js';
import { MemoryGlue } from '../../support/memory/glue.js';
import { MemoryItems, type ItemChange } from '../../support/memory/items.js';
import { isWarehouse, MemoryObjects } from '../../support/memory/objects.js';
import { MemoryQueues } from '../../support/memory/queues.js';
import { memorySecrets } from '../../support/memory/secrets.js';
import { MemoryTableBucket } from '../../support/memory/table-bucket.js';
import type { Mutation } from '../mutations.js';
import { GRACE_MS, momentIn, planScenario, type Scenario, type Wave } from '../scenario.js';
import type { Upload } from '../vendor-files.js';
import { Random } from './random.js';
import { MINUTE, Scheduler, SECOND } from './scheduler.js';
import { planTrouble, type Trouble } from './troubles.js';

interface RunOptions {
  /** Is given every call, fault and log line, in order. */
  trace?: (line: string) => void;
  mutation?: Mutation;
}

/** What one request did to the services. */
export interface Effects {
  items: ItemChange[];
  deleted: ObjectAddress[];
}

const SETTINGS: Settings = {
  buckets: { raw: 'raw', quarantine: 'quarantine', lake: 'lake' },
  queues: { ingest: 'ingest', deadLetter: 'dead-letter', wakeUp: 'wake-up', mirror: 'mirror' },
  limits: DEFAULT_LIMITS,
  retry: { maxReceives: 3, baseSeconds: 1 },
  graceMs: GRACE_MS,
};

/** The services as they truly are, and all else that one run shares. Processes see it only through their ports. */
export class World {
  readonly settings: Settings;
  readonly scheduler = new Scheduler(Date.UTC(2026, 9, 8, 6));
  readonly random: Random;
  readonly scenario: Scenario;
  readonly trouble: Trouble | undefined;
  readonly objects: MemoryObjects;
  readonly items: MemoryItems;
  /** The same items, a little later: it answers queries of an index. */
  readonly indexes: MemoryItems;
  readonly queues: MemoryQueues;
  readonly glue = new MemoryGlue();
  readonly tableBucket: MemoryTableBucket;
  readonly secrets = memorySecrets();
  /** Counts the writes that can change what a mirror shows. */
  mirrorWrites = 0;
  /** Everything that vendors have sent, oldest first. */
  readonly uploads: Upload[] = [];
  /** The locations of staged files that were written, and are not there. */
  readonly missing = new Set<string>();
  /** Every alert that has gone out. */
  readonly alerts: Alert[] = [];
  /** Every event that has gone out, repeats included. */
  readonly events: TableEvent[] = [];
  /** How often each thing happened, by name. */
  readonly counts: Record<string, number> = {};
  /** Called after a queue has changed. */
  readonly queueWatchers: (() => void)[] = [];
  /** While false, nothing is injected. */
  stormy = false;
  /** An erasure has been told to give no grace period, so whoever was reading the lake may find a file gone. */
  skipsGrace = false;
  /** The first sign of a bug that a process gave. */
  failure: Error | undefined;
  onUpload: (info: ObjectInfo) => void = () => {};
  /** Called when somebody is about to commit to S3 Tables. */
  onTableBucketMetadata = () => {};
  private readonly ambushes: (() => void)[] = [];
  private effects: Effects | undefined;
  private readonly indexedAt = new Map<string, number>();

  constructor(
    seed: number,
    readonly options: RunOptions,
  ) {
    this.random = new Random(seed);
    this.scenario = planScenario(seed, this.random, this.now());
    this.settings = { ...SETTINGS, commit: this.scenario.commitLimits };
    this.trouble = planTrouble(this.random, this.scenario);
    const { buckets, queues, retry } = this.settings;
    const clock = { now: () => this.now(), sleep: () => Promise.reject(new Error('Services do not sleep')) };
    this.objects = new MemoryObjects(clock, this.scenario.versioned ? [buckets.raw] : []);
    this.items = new MemoryItems(clock);
    this.indexes = new MemoryItems(clock);
    this.queues = new MemoryQueues(clock, {
      [queues.ingest]: { to: queues.deadLetter, maxReceives: retry.maxReceives },
    });
    const mirrorChanged = () => void (this.mirrorWrites++, this.pendingEffects());
    this.glue.onChanged = mirrorChanged;
    this.tableBucket = new MemoryTableBucket(this.objects, clock);
    this.tableBucket.onChanged = mirrorChanged;
    this.objects.onCreated = (info) => {
      if (isWarehouse(info.bucket)) return info.key.endsWith('.json') ? this.onTableBucketMetadata() : undefined;
      if (/_delta_log|_hudi|version-hint/.test(info.key)) mirrorChanged();
      if (info.key.includes('/upkeep/')) this.pendingEffects();
      if (info.bucket === buckets.raw) this.onUpload(info);
      if (info.key.endsWith('.metadata.json')) for (const act of this.ambushes.splice(0)) act();
    };
    this.objects.onDeleted = (address) => void this.pendingEffects().deleted.push(address);
    this.items.onChanged = (changes) => {
      this.pendingEffects().items.push(...changes);
      for (const change of changes) this.index(change);
    };
  }

  now() {
    return this.scheduler.now();
  }

  count(name: string, times = 1) {
    this.counts[name] = (this.counts[name] ?? 0) + times;
  }

  /** Whether a fault strikes now. One that does is counted. */
  strikes(fault: string, share: number) {
    if (!this.stormy || !this.random.chance(share)) return false;
    this.count(`fault ${fault}`);
    return true;
  }

  /** The lasting fault that a write of this object in the lake meets now. */
  troubleAt(key: string) {
    const { trouble } = this;
    if (!this.stormy || !trouble || this.now() < trouble.from || this.now() >= trouble.to) return undefined;
    return key.startsWith(`${trouble.table}/`) ? trouble : undefined;
  }

  trace(who: string, describe: () => string) {
    this.options.trace?.(`${new Date(this.now()).toISOString().slice(8, 23)} ${who} ${describe()}`);
  }

  /** Acts when a writer is next about to swap a pointer, if that is soon. Chance alone seldom finds that moment. */
  ambush(from: number, act: () => void) {
    this.scheduler.at(from, () => void this.ambushes.push(act));
    this.scheduler.at(from + 10 * SECOND, () => {
      if (this.ambushes.includes(act)) this.ambushes.splice(this.ambushes.indexOf(act), 1)[0]();
    });
  }

  /** Acts at some moment of a wave or just after it. */
  during(wave: Wave, act: () => void) {
    const time = momentIn(this.random, wave);
    if (this.random.chance(0.3)) this.ambush(time, act);
    else this.scheduler.at(time + this.random.spread(3 * SECOND), act);
  }

  fail(error: Error) {
    if (this.skipsGrace && /s3:\/\/lake\/\S+ is gone/.test(error.message))
      return this.count('read cut short by an erasure');
    this.failure ??= error;
  }

  /** As SQS delivers: at least once, and in any order. */
  enqueue(queue: string, bodies: string[]) {
    const { messageFaultShare } = this.scenario;
    for (const body of bodies) {
      for (let copies = this.strikes('repeated message', messageFaultShare) ? 2 : 1; copies > 0; copies--) {
        void this.queues.send(queue, [body]);
        if (!this.strikes('reordered message', messageFaultShare)) continue;
        this.queues.messages(queue).at(-1)!.visibleAt = this.now() + this.random.spread(5 * MINUTE);
      }
    }
    this.queuesChanged();
  }

  /** The audits look as soon as it is sent. */
  announce(events: TableEvent[]) {
    this.events.push(...events);
    this.pendingEffects();
  }

  queuesChanged() {
    for (const watcher of this.queueWatchers) watcher();
  }

  takeEffects() {
    const { effects } = this;
    this.effects = undefined;
    return effects;
  }

  private pendingEffects() {
    return (this.effects ??= { items: [], deleted: [] });
  }

  /** One item's changes reach an index in order, and different items' in any. */
  private index({ table, before, after }: ItemChange) {
    const item = (after ?? before) as Item | undefined;
    if (!item || (table === 'ledger' && (before ?? item).state === undefined && item.state === undefined)) return;
    const write = (after ? { kind: 'put', table, item } : { kind: 'delete', table, key: item }) as Write;
    const id = `${item.pk ?? item.identifier} ${item.sk}`;
    const lag = this.strikes('lagging index', 0.3) ? this.random.spread(30 * SECOND) : 0;
    const at = Math.max(this.indexedAt.get(id) ?? 0, this.now() + lag);
    this.indexedAt.set(id, at);
    this.scheduler.at(at, () => void this.indexes.write(write));
  }
}
