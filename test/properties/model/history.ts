// One random history, played on the real use cases and on the model side by side.
import { expect } from 'vitest';
import { isIntermediate } from '../../../shared/iceberg/intermediate.js';
import type { Snapshot } from '../../../shared/iceberg/metadata.js';
import { revertContract } from '../../../shared/operations/contracts/apply.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { tagVersion, untagVersion } from '../../../shared/operations/history/tags.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { collectGarbage } from '../../../shared/operations/upkeep/collect.js';
import { compactTable } from '../../../shared/operations/upkeep/compact.js';
import { expireTable } from '../../../shared/operations/upkeep/expire.js';
import { maintain } from '../../../shared/operations/upkeep/maintain.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { describeTable } from '../../../shared/table/read/describe.js';
import type { ScanOptions } from '../../../shared/table/read/scan.js';
import { memoryLake, OPERATOR, tableRows, type MemoryLake } from '../../support/memory/lake.js';
import { LakeReader } from '../../faults/audits/lake-reader.js';
import { diceOf, ModelSchema, type Dice } from './schema.js';
import { ModelTable, type Rules } from './table.js';

const TABLE = 'sales';
const STEPS = 40;

type Upload = Awaited<ReturnType<MemoryLake['upload']>> & { name: string; date: string; bytes: string };
/** A read, and what it must give. */
type Reading = { columns: string[]; rows: string[] };

/** Gives what was done that had an effect, so that the caller can tell that the histories are not idle. */
export async function playHistory(rules: Rules, versioned: boolean, seed: number, mergesOnRead: boolean) {
  const dice = diceOf(-seed);
  const schema = new ModelSchema(rules, dice, seed % 3 === 1, mergesOnRead);
  // Two files then make a large commit, which is settled after its swap. The cases take turns, in both kinds of bucket.
  const settings = seed % 5 < 3 ? { commit: { transactionItems: 7 } } : {};
  const lake = await memoryLake(schema.contract(), { seed, versioned, settings });
  const history = new History(rules, versioned, dice, schema, lake);
  try {
    await history.play();
  } catch (error) {
    const replay = `Replay with MODEL_SEED=${seed}. Steps:\n  ${history.steps.join('\n  ')}`;
    throw Object.assign(error as Error, { message: `${(error as Error).message}\n${replay}` });
  }
  return history.effects;
}

class History {
  steps: string[] = [];
  effects = new Set<string>();
  private model: ModelTable;
  private uploads: Upload[] = [];
  private waiting: Upload[] = [];
  private readings = new Map<number, Reading>();
  private tags = new Map<string, number>();

  constructor(
    private rules: Rules,
    private versioned: boolean,
    private dice: Dice,
    private schema: ModelSchema,
    private lake: MemoryLake,
  ) {
    this.model = new ModelTable(rules);
    lake.ctx.items.onChanged = (changes) => {
      const isStep = changes.some(({ before }) => before?.sk === 'unfinished');
      if (isStep && changes.some(({ before }) => before?.state === 'staged')) this.effects.add('large commit');
    };
  }

  async play() {
    for (let step = 0; step < STEPS; step++) await (this.dice.chance(0.55) ? this.deliver() : this.intervene());
    await this.checkVersions();
  }

  /** Uploads pile up and are taken in any order. Those taken together share a commit. */
  private async deliver() {
    const { dice, lake, waiting } = this;
    for (let count = 1 + dice.below(2); count > 0; count--) await this.upload();
    const size = Math.min(waiting.length, dice.pick([1, 1, 1, 2, 3]));
    const group = Array.from({ length: size }, () => waiting.splice(dice.below(waiting.length), 1)[0]);
    const repeated = this.uploads.filter((upload) => !waiting.includes(upload) && dice.chance(0.03));
    await lake.stage(...group, ...repeated);
    // Operators, contracts and upkeep also meet deliveries that are staged and not yet committed.
    if (dice.chance(0.2)) await this.intervene();
    await this.step(`commit ${group.map(({ id }) => id.slice(0, 6)).join()}`, async () => {
      await lake.settle();
      const deliveries = this.uploads.filter((one) => group.includes(one)).flatMap((one) => this.deliveryOf(one));
      deliveries.sort((a, b) => Number(a.order > b.order) - Number(a.order < b.order));
      for (const delivery of deliveries) this.model.deliver(delivery);
      for (const state of await lake.states(...group)) this.effects.add(state);
    });
  }

  private async upload() {
    const { dice, uploads } = this;
    const model = uploads.length > 0 && dice.chance(0.25) ? dice.pick(uploads.slice(-6)) : undefined;
    const date = model?.date ?? (this.rules.dated ? `2026-10-0${1 + dice.below(3)}` : '');
    const name = model && dice.chance(0.5) ? model.name : `${TABLE}/${dice.pick(['a', 'b', 'c'])}${date}.csv`;
    const bytes = model?.bytes ?? this.schema.file();
    const upload = { ...(await this.lake.upload(name, bytes)), name, date, bytes };
    this.steps.push(`upload ${upload.id.slice(0, 6)} ${name} ${JSON.stringify(bytes)}`);
    uploads.push(upload);
    this.waiting.push(upload);
  }

  /** An unversioned bucket has only a key's last upload, which stands in for an earlier one with the same bytes. */
  private deliveryOf(upload: Upload) {
    const { id, name, date, bytes } = upload;
    const stored = this.versioned ? upload : this.uploads.findLast((other) => other.name === name)!;
    const order = `${date} ${stored.arrival.eventTime}`;
    return stored.bytes === bytes ? [{ id, key: name, date, bytes, order, rows: this.schema.read(bytes) }] : [];
  }

  private intervene() {
    const acts = [
      this.rollBack,
      this.unload,
      this.tag,
      this.evolve,
      this.evolve,
      this.revert,
      this.compact,
      this.expire,
      this.collect,
    ];
    const act = this.dice.pick(acts);
    return this.step(act.name, () => act.call(this));
  }

  private async rollBack() {
    const snapshots = await this.versions();
    if (snapshots.length === 0) return;
    const { 'snapshot-id': id, 'sequence-number': sequence } = this.dice.pick(snapshots);
    const toEmpty = sequence === 1 && this.dice.chance(0.5);
    this.steps.push(`  to ${toEmpty ? 0 : sequence}`);
    const { changed } = await rollBack(this.lake.ctx, TABLE, toEmpty ? { before: id } : { snapshot: id }, OPERATOR);
    this.model.rollBack(toEmpty ? 0 : sequence);
    if (changed) this.effects.add('rollback');
  }

  private async unload() {
    const delivery = this.dice.pick(this.model.state.loaded);
    if (!delivery) return;
    const unloading = unloadDelivery(this.lake.ctx, TABLE, delivery.id, OPERATOR);
    if (this.rules.mode !== 'append') return expect(unloading).rejects.toMatchObject({ code: 'unload_needs_append' });
    await unloading;
    this.model.unload(delivery);
  }

  private async tag() {
    const name = this.dice.pick(['audit', 'training']);
    const snapshot = this.dice.pick(await this.versions())?.['snapshot-id'];
    if (this.tags.delete(name)) await untagVersion(this.lake.ctx, TABLE, name);
    else if (snapshot) this.tags.set(name, (await tagVersion(this.lake.ctx, TABLE, name, { snapshot })).snapshotId);
  }

  private async evolve() {
    const kind = this.schema.change();
    this.steps.push(`  ${kind}`);
    const { action, version } = await this.lake.apply(this.schema.contract());
    if (action === 'unchanged') return;
    this.effects.add(kind);
    expect(version).toBe(this.schema.recordVersion());
  }

  /** The model keeps a dropped column's cells, so the table must too, through every rewrite since the drop. */
  private async revert() {
    const { to, isEdited, restored } = this.schema.revert();
    this.steps.push(`  to version ${to}`);
    const edited = isEdited ? { name: 'edited.yml', text: this.schema.contract() } : undefined;
    const { action, version, changes } = await revertContract(this.lake.ctx, TABLE, { to, edited });
    if (action === 'update') expect(version).toBe(this.schema.recordVersion());
    const counts = restored.map((identity) => this.model.rows.filter(({ cells }) => cells[identity]).length);
    expect(changes.filter(({ kind }) => kind === 'restore_column').map(({ values }) => values)).toEqual(counts);
    if (counts.some(Boolean)) this.effects.add('revert');
  }

  private async compact() {
    const targetBytes = this.dice.pick([5000, 20_000, undefined]);
    const { filesRewritten } = await compactTable(this.lake.ctx, TABLE, this.lake.deadline(), { targetBytes });
    if (filesRewritten > 0) this.effects.add('compaction');
  }

  private async expire() {
    const { ctx, deadline } = this.lake;
    const options = { olderThan: ctx.clock.now() + 1000, keepLast: 1 + this.dice.below(5) };
    if ((await expireTable(ctx, TABLE, deadline(), options)).expired.length > 0) this.effects.add('expiry');
  }

  private async collect() {
    const { ctx, deadline } = this.lake;
    for (let scans = 1 + this.dice.below(3); scans > 0; scans--) {
      ctx.clock.advance(ctx.settings.graceMs * this.dice.pick([0.1, 0.6, 1, 1]));
      if (this.dice.chance(0.2))
        expect((await maintain(ctx, deadline())).map(({ state }) => state)).toEqual(['done', 'done', 'done']);
      else if ((await collectGarbage(ctx, TABLE, deadline())).filesDeleted > 0) this.effects.add('collection');
    }
  }

  private async step(name: string, act: () => Promise<unknown>) {
    this.steps.push(name);
    const before = this.model.state;
    await act();
    const fresh = (await this.versions()).filter((snapshot) => !this.readings.has(snapshot['snapshot-id']));
    const firsts = (await this.metadata()).snapshots.filter(
      (snapshot) => isIntermediate(snapshot) && !this.readings.has(snapshot['snapshot-id']),
    );
    for (const first of firsts) this.readings.set(first['snapshot-id'], await this.readingOfFirst(first));
    if (name.startsWith('commit') && this.rules.mode !== 'upsert') await this.checkAppends(before, fresh);
    for (const [at, snapshot] of fresh.entries()) {
      this.model.recordVersion(snapshot['sequence-number'], at === 0 ? before : this.model.state);
      this.readings.set(snapshot['snapshot-id'], this.reading());
      if ([snapshot, ...firsts].some(({ summary }) => summary['added-delete-files']))
        this.effects.add(this.rules.mode === 'upsert' ? 'masked upsert' : 'masked correction');
      this.steps.push(`  = sequence ${snapshot['sequence-number']}`);
    }
    await this.checkCurrent();
    if (name === 'collect') await this.checkVersions();
  }

  private reading(keep: (id: string) => boolean = () => true): Reading {
    const { columns } = this.schema;
    const rows = this.model.rows
      .filter(({ cells }) => keep(cells.id))
      .map(({ cells, from }) => [...columns.map(({ identity }) => cells[identity] ?? ''), from.id].join());
    return { columns: [...columns.map(({ names }) => names[0]), '_delivery_id'], rows: rows.sort() };
  }

  /** An intermediate snapshot has the rows that its commit ended with, but for those of whole deliveries. */
  private async readingOfFirst({ 'snapshot-id': snapshot }: Snapshot): Promise<Reading> {
    this.effects.add('two snapshots');
    const shown = await tableRows(this.lake.ctx, TABLE, { snapshot, columns: ['_delivery_id'] });
    const { columns, rows } = this.reading();
    const reading = { columns, rows: rows.filter((row) => shown.includes(row.split(',').at(-1)!)) };
    await this.check(reading, { snapshot });
    return reading;
  }

  /** A delivery whose key, date and partitions are its own is in an `append`, whatever shared its commit. */
  private async checkAppends(before: ModelTable['state'], fresh: Snapshot[]) {
    const reader = new LakeReader(this.lake.ctx.objects);
    const appended = (await Promise.all(fresh.map((snapshot) => reader.appendedRows(snapshot)))).flat();
    for (const delivery of this.model.state.loaded.filter((one) => this.model.isNew(one, before))) {
      const rows = this.model.rows.filter(({ from }) => from === delivery);
      expect(appended.filter((row) => row._delivery_id === delivery.id)).toHaveLength(rows.length);
    }
  }

  private async checkCurrent() {
    const wanted = String(this.dice.below(10));
    await this.check(this.reading(), {});
    expect((await describeTable(this.lake.ctx, TABLE)).rows).toBe(this.model.rows.length);
    await this.check(
      this.reading((id) => id === wanted),
      { where: `id = ${wanted}` },
    );
    const taken = this.uploads.filter((upload) => !this.waiting.includes(upload));
    const states = await this.lake.states(...taken);
    const loaded = taken.filter((_, at) => states[at] === 'loaded').map(({ id }) => id);
    expect(loaded.sort()).toEqual(this.model.state.loaded.map(({ id }) => id).sort());
  }

  /** A new context has nothing cached, so it misses whatever the collector has deleted. */
  private async checkVersions() {
    const cold = { ...this.lake.ctx };
    for (const { 'snapshot-id': snapshot } of (await this.metadata()).snapshots) {
      await this.check(this.readings.get(snapshot)!, { snapshot }, cold);
    }
    for (const [tag, snapshot] of this.tags) await this.check(this.readings.get(snapshot)!, { tag }, cold);
  }

  private async check({ columns, rows }: Reading, options: ScanOptions, ctx = this.lake.ctx) {
    expect(await tableRows(ctx, TABLE, { ...options, columns }), JSON.stringify(options)).toEqual(rows);
  }

  private async versions() {
    return (await this.metadata()).snapshots.filter((snapshot) => !isIntermediate(snapshot));
  }

  private async metadata() {
    return (await loadTable(this.lake.ctx, TABLE)).metadata;
  }
}
