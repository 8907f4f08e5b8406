// What a table should hold, worked out over plain lists. It shares no code with the product.

export interface Rules {
  mode: 'append' | 'replace_date' | 'replace_partitions' | 'replace_table' | 'upsert';
  dated: boolean;
  resend?: 'replace' | 'append';
  orderBy?: boolean;
}

/** Cells by column identity, which a rename keeps and a dropped column's namesake does not share. */
export type Cells = Record<string, string>;

interface Delivery {
  id: string;
  key: string;
  date: string;
  bytes: string;
  /** Sorts as deliveries do. */
  order: string;
  rows: Cells[];
}

interface Row {
  from: Delivery;
  cells: Cells;
}

interface Slot {
  /** The highest seen. */
  top: Delivery;
  live?: Delivery;
}

interface State {
  /** In an upsert table, the deletions too. */
  rows: Row[];
  loaded: Delivery[];
  slots: Record<string, Slot>;
}

const EMPTY: State = { rows: [], loaded: [], slots: {} };

export class ModelTable {
  /** Replaced, never changed in place. */
  state = EMPTY;
  /** In replace_partitions, the deliveries that took rows from another. */
  private replacers = new Set<Delivery>();
  private versions: { sequence: number; before: State; after: State }[] = [];

  constructor(private rules: Rules) {}

  get rows() {
    return this.state.rows.filter(({ cells }) => this.rules.mode !== 'upsert' || cells.op !== 'D');
  }

  /** Notes that the step which began at `before` made a snapshot. */
  recordVersion(sequence: number, before: State) {
    this.versions.push({ sequence, before, after: this.state });
  }

  /** A repeat that made no snapshot is not undone, so each slot goes back to just before a later snapshot changed it. */
  rollBack(sequence: number) {
    const slots = { ...this.state.slots };
    for (const { before, after } of this.versions.filter((version) => version.sequence > sequence).reverse()) {
      for (const name of Object.keys({ ...before.slots, ...after.slots })) {
        if (before.slots[name] !== after.slots[name]) slots[name] = before.slots[name];
      }
    }
    this.state = { ...(this.versions.find((version) => version.sequence === sequence)?.after ?? EMPTY), slots };
  }

  /** Whether it has come since `before`, and could have replaced nothing of that state, even through another file. */
  isNew(delivery: Delivery, before: State) {
    const { mode, resend } = this.rules;
    if (before.loaded.includes(delivery)) return false;
    if (mode === 'replace_table') return before.rows.length === 0;
    if (mode === 'replace_date') return before.rows.every(({ from }) => from.date !== delivery.date);
    if (mode === 'append') return resend === 'append' || before.rows.every(({ from }) => from.key !== delivery.key);
    return !this.replacers.has(delivery);
  }

  unload(gone: Delivery | undefined) {
    const { rows, loaded } = this.state;
    this.update({ rows: rows.filter(({ from }) => from !== gone), loaded: loaded.filter((one) => one !== gone) });
  }

  deliver(delivery: Delivery) {
    const { mode, resend } = this.rules;
    if (mode === 'replace_partitions') return this.replacePartitions(delivery);
    const slot = mode === 'replace_table' ? 'table' : mode === 'replace_date' ? delivery.date : delivery.key;
    const live = this.liveIn(slot);
    if (isRepeat(live, delivery)) return this.claim(slot, delivery);
    const accumulates = mode === 'upsert' || resend === 'append';
    // A late upsert counts, unless it falls between the live delivery and a repeat of that.
    const lateIsFine = resend === 'append' || (mode === 'upsert' && live && delivery.order < live.order);
    if (this.isLate(slot, delivery) && !lateIsFine) return;
    const twins = this.state.loaded.filter((other) => isRepeat(other, delivery));
    if (twins.some(({ key }) => mode !== 'upsert' || key !== delivery.key)) return;
    if (!accumulates) this.unload(live);
    this.load(delivery, delivery.rows);
    this.claim(slot, delivery, delivery);
    if (mode === 'upsert') this.update({ rows: this.state.rows.filter((row) => this.winnerOf(row.cells.id) === row) });
  }

  private replacePartitions(delivery: Delivery) {
    const { key } = delivery;
    const shops = [...new Set(delivery.rows.map(partitionOf))];
    if (shops.every((shop) => isRepeat(this.liveIn(shop), delivery))) {
      const elsewhere = shops.map((shop) => this.liveIn(shop)!).filter((original) => original.key !== key);
      return [key, ...shops, ...elsewhere.map(({ id }) => id)].forEach((slot) => this.claim(slot, delivery));
    }
    const late = this.isLate(key, delivery);
    if (late && this.rules.resend === 'replace') return;
    const won = shops.filter((shop) => !this.isLate(shop, delivery));
    const kept = this.state.rows.filter(({ cells }) => !won.includes(partitionOf(cells)));
    const predecessor = late || this.rules.resend === 'append' ? undefined : this.liveIn(key);
    // Rows that another key has repeated since are not this correction's to remove.
    const strands = kept.some(({ from }) => from === predecessor) && !this.isLate(predecessor!.id, delivery);
    if (strands ? this.rules.resend === undefined : won.length === 0) return;
    const displaced = this.state.rows.filter((row) => !kept.includes(row)).map(({ from }) => from);
    if (strands || displaced.length > 0) this.replacers.add(delivery);
    this.update({ rows: kept });
    for (const other of displaced) if (!kept.some(({ from }) => from === other)) this.unload(other);
    if (strands) this.unload(predecessor);
    const rows = delivery.rows.filter((cells) => won.includes(partitionOf(cells)));
    this.load(delivery, rows);
    for (const slot of [key, ...won]) this.claim(slot, delivery, delivery);
  }

  /** The sort is stable, so of two equals the one that was added later wins. */
  private winnerOf(id: string) {
    const rank = ({ cells, from }: Row) => `${this.rules.orderBy ? cells.version : ''} ${from.order}`;
    const rivals = this.state.rows.filter(({ cells }) => cells.id === id);
    return rivals.sort((a, b) => Number(rank(a) > rank(b)) - Number(rank(a) < rank(b))).at(-1);
  }

  private load(from: Delivery, rows: Cells[]) {
    const added = rows.map((cells) => ({ from, cells }));
    this.update({ rows: [...this.state.rows, ...added], loaded: [...this.state.loaded, from] });
  }

  private liveIn(slot: string) {
    return this.state.loaded.find((delivery) => delivery === this.state.slots[slot]?.live);
  }

  private isLate(slot: string, { order }: Delivery) {
    return order < (this.state.slots[slot]?.top.order ?? '');
  }

  private claim(slot: string, top: Delivery, live = this.state.slots[slot]?.live) {
    if (!this.isLate(slot, top)) this.update({ slots: { ...this.state.slots, [slot]: { top, live } } });
  }

  private update(change: Partial<State>) {
    this.state = { ...this.state, ...change };
  }
}

function isRepeat(original: Delivery | undefined, { bytes, date }: Delivery) {
  return original?.bytes === bytes && original.date === date;
}

function partitionOf(cells: Cells) {
  return `shop ${cells.shop}`;
}
