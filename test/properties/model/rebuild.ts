// One random history, played on two tables: one has the contract from the start, and the other is rebuilt under it.
import { expect } from 'vitest';
import { listDeliveries } from '../../../shared/ledger/delivery-lists.js';
import { rollBack } from '../../../shared/operations/history/rollback.js';
import { unloadDelivery } from '../../../shared/operations/history/unload.js';
import { maintain } from '../../../shared/operations/upkeep/maintain.js';
import { verify } from '../../../shared/operations/verify/verify.js';
import { loadTable } from '../../../shared/table/catalog.js';
import { memoryLake, OPERATOR, type MemoryLake } from '../../support/memory/lake.js';
import { rebuild } from '../../support/memory/rebuild.js';
import { diceOf, ModelSchema, type Dice } from './schema.js';
import { ModelTable, type Rules } from './table.js';

export const BATCHES = {
  marker: { complete: '_SUCCESS', settle: '10s', earlier_parts: 'drop' },
  manifest: { manifest: 'MANIFEST' },
  count: { count: '{n}of{total}' },
  quiet: { settle: '30s', earlier_parts: 'drop' },
};

type Batch = keyof typeof BATCHES;

const TABLE = 'sales';
const [BEFORE, DURING, AFTER] = [9, 3, 2];
const SLOT_MS = 20 * 60_000;

/** `other` are the rules that the rebuilt table starts with. Gives what happened, to show that the history was not idle. */
export async function playRebuild(seed: number, rules: Rules, other: Rules, versioned: boolean, batch?: Batch) {
  const dice = diceOf(seed);
  const schema = new ModelSchema(rules, dice, false, seed % 2 === 1);
  const edited = (text: string, edit = (contract) => contract) => {
    const contract = JSON.parse(text);
    return JSON.stringify(edit({ ...contract, source: { ...contract.source, batch: batch && BATCHES[batch] } }));
  };
  const right = edited(schema.contract());
  const wrong = edited(
    new ModelSchema({ ...other, dated: rules.dated || other.dated }, dice, false, seed % 3 !== 1).contract(),
    (contract) => {
      contract.columns.at(-1).type = 'string';
      return other === rules || batch ? contract : { ...contract, source: { ...contract.source, ignore: ['b*'] } };
    },
  );
  const lakes = [await memoryLake(right, { seed, versioned }), await memoryLake(wrong, { seed, versioned })];
  const twins = new Twins(lakes, dice, schema, rules, { versioned, batch, hasOperator: other === rules });
  const [, rebuilt] = lakes;
  try {
    for (let step = 0; step < BEFORE; step++) await twins.step();
    let [waits, arrivals] = [0, DURING];
    const killAt = 1 + dice.below(3);
    const meanwhile = async () => {
      if (++waits === killAt) throw new Error('Killed');
      if (arrivals > 0 && dice.chance(0.5)) await twins.step(--arrivals === 0);
    };
    const options = { meanwhile, allowQuarantined: true, concurrency: dice.pick([1, 3, 48]) };
    await rebuild(rebuilt, TABLE, right, options).catch(async (error: Error) => {
      if (error.message !== 'Killed') throw error;
      twins.effects.add('killed');
      await maintain(rebuilt.ctx, rebuilt.deadline());
      await rebuild(rebuilt, TABLE, right, options);
    });
    if (arrivals < DURING) twins.effects.add('arrival');
    twins.options.hasOperator = false;
    await twins.check();
    // The table state must be the same too, which shows in what later files replace.
    for (let step = 0; step < AFTER; step++) await twins.step().then(() => twins.check());
  } catch (error) {
    throw Object.assign(error as Error, {
      message: `${(error as Error).message}\nSteps:\n  ${twins.steps.join('\n  ')}`,
    });
  }
  return twins.effects;
}

class Twins {
  steps: string[] = [];
  effects = new Set<string>();
  private model: ModelTable | undefined;
  private sent: { key: string; date: string; bytes: string }[] = [];
  private folders = new Map<string, string[]>();

  constructor(
    private lakes: MemoryLake[],
    private dice: Dice,
    private schema: ModelSchema,
    private rules: Rules,
    public options: { versioned: boolean; batch?: Batch; hasOperator: boolean },
  ) {
    this.model = options.batch ? undefined : new ModelTable(rules);
  }

  /** Both clocks move to the start of the next slot, so that an upload has the same time in each. */
  async step(isLast = false) {
    const next = (Math.floor(Math.max(...this.lakes.map(({ ctx }) => ctx.clock.now())) / SLOT_MS) + 1) * SLOT_MS;
    for (const { ctx } of this.lakes) ctx.clock.advance(next - ctx.clock.now());
    const date = this.rules.dated ? `2026-10-0${1 + this.dice.below(3)}` : '';
    const before = await Promise.all(this.lakes.map(({ ctx }) => loadTable(ctx, TABLE)));
    const ids = await (this.options.batch ? this.sendBatch(date) : this.sendFile(date));
    if (!this.options.hasOperator || !this.dice.chance(isLast ? 0.5 : 0.2)) return;
    const isLoaded = (await this.lakes[0].delivery({ id: ids[0] })).state === 'loaded';
    const snapshots = before.map(({ metadata }) => metadata['current-snapshot-id']);
    const unloads = this.rules.mode === 'append' && this.dice.chance(0.5);
    if (!isLoaded || (!unloads && snapshots.includes(undefined))) return;
    this.steps.push(unloads ? 'unload' : 'rollback');
    this.effects.add(this.steps.at(-1)!);
    this.model = undefined;
    for (const [at, { ctx }] of this.lakes.entries()) {
      await (unloads
        ? unloadDelivery(ctx, TABLE, ids[0], OPERATOR)
        : rollBack(ctx, TABLE, { snapshot: snapshots[at] }, OPERATOR));
    }
  }

  /** A bucket without versions would lose an overwritten file, so there each has a key of its own. */
  private async sendFile(day: string) {
    const { dice, sent, options } = this;
    const repeated = sent.length > 0 && dice.chance(0.25) ? dice.pick(sent) : undefined;
    const date = repeated?.date ?? day;
    const key = `${TABLE}/${dice.pick(['a', 'b', 'c'])}${date}${options.versioned ? '' : `x${sent.length}`}.csv`;
    const bytes = repeated?.bytes ?? this.schema.file();
    sent.push({ key, date, bytes });
    const [id] = await this.upload({ [key]: bytes });
    const order = `${date} ${String(sent.length).padStart(3, '0')}`;
    this.model?.deliver({ id, key, date, bytes, order, rows: this.schema.read(bytes) });
    return [id];
  }

  /** A run in a folder that has had one deletes, overwrites or leaves its parts. */
  private async sendBatch(date: string) {
    const { dice, folders, options } = this;
    const run = this.steps.length;
    const folder = `${TABLE}/${date}${options.versioned ? dice.pick(['a', 'b']) : `x${run}`}/`;
    const earlier = folders.get(folder) ?? [];
    const habit = earlier.length > 0 ? dice.pick(['delete', 'overwrite', 'leave']) : 'first';
    this.effects.add(habit);
    if (habit === 'delete') for (const { ctx } of this.lakes) await ctx.objects.delete('raw', earlier);
    const job = habit === 'overwrite' || options.batch === 'count' ? '' : run;
    const names = [1, 2].map((n) => `p${job}_${n}of2.csv`);
    const files = Object.fromEntries(names.map((name) => [folder + name, this.schema.file()]));
    if (options.batch === 'marker') files[`${folder}_SUCCESS`] = '';
    if (options.batch === 'manifest') files[`${folder}MANIFEST`] = names.join('\n');
    folders.set(folder, [...(habit === 'delete' ? [] : earlier), ...Object.keys(files)]);
    this.steps.push(`${habit} in ${folder}`);
    return this.upload(files);
  }

  private async upload(files: Record<string, string>) {
    const ids = [];
    for (const lake of this.lakes) {
      const uploads = [];
      for (const [key, bytes] of Object.entries(files)) uploads.push(await lake.upload(key, bytes));
      await lake.announce(...uploads);
      await lake.settle();
      ids.push(...uploads.map(({ id }) => id));
    }
    this.steps.push(`upload ${ids[0].slice(0, 6)} ${JSON.stringify(files)}`);
    return ids;
  }

  async check() {
    const [expected, found] = await Promise.all(
      this.lakes.map(async (lake) => ({
        rows: await lake.rows({ lineage: true }),
        states: (await listDeliveries(lake.ctx)).map(({ key, state }) => `${key} ${state}`),
        differences: (await verify(lake.ctx)).differences.map(({ code }) => code),
      })),
    );
    expect(found).toEqual(expected);
    for (const state of expected.states) this.effects.add(state.split(' ')[1]);
    if (!this.model) return;
    const columns = this.schema.columns.map(({ identity }) => identity);
    const rows = this.model.rows.map(({ cells, from }) =>
      [...columns.map((name) => cells[name] ?? ''), from.id].join(),
    );
    expect(await this.lakes[1].rows({ columns: [...columns, '_delivery_id'] })).toEqual(rows.sort());
  }
}
