// Finds the rows that lose to any of a commit's upserts, in one reading of the table's deciding columns.
import type { Vector } from '../../core/batch.js';
import { compareText, type Field, type Value } from '../../core/column-type.js';
import { rowCountOf, statsFor, type DataFile } from '../../core/data-file.js';
import { repeatedText, valueAt } from '../../core/vectors.js';
import { and, between, isIn, or, ALWAYS, type Literal, type Predicate } from '../../iceberg/predicate.js';
import { mightMatchStats } from '../../iceberg/pruning.js';
import { typesOf } from '../../iceberg/schema.js';
import type { StoredBatch } from '../../table/read/lake-file.js';
import type { TableTransaction } from '../../table/transaction.js';
import type { RowRemovals } from '../rewrite/row-removals.js';
import { beats, runContest, runSpilledContest, type Contender, type ContestOptions } from './contest.js';
import { KeyFilter } from './key-filter.js';

/** The columns that decide an upsert. */
export interface UpsertFields {
  key: Field[];
  orderBy: Field | undefined;
  line: Field;
  deliveryId: Field;
  deliveryOrder: Field;
}

/**
 * Keys that only one side has. A full load drops the `older` rows and tombstones whose keys it lacks, apart from those
 * of other scopes and of its own earlier parts. A delivery that is older than a full load drops its `incoming` ones.
 */
export type Unmatched = { drop: 'incoming' } | { drop: 'older'; spared: { ids: Set<string>; orders: Set<string> } };

/** One delivery, or one batch. */
export interface Upsert {
  /** The staged files of each part. */
  parts: DataFile[][];
  order: string;
  unmatched?: Unmatched;
  /** Its place among the commit's changes. */
  turn: number;
}

/** Where some rows came from. */
interface Origin {
  order: string;
  /** The turns of the full loads that drop such a row if they lack its key. */
  droppers: number[];
}

/** More lines than any part has. */
const PART_STRIDE = 2 ** 36;

export class LoserSearch {
  /** The incoming files, and then the table's. A contender's source is a place in it. */
  private readonly sources: DataFile[];
  private readonly incoming: { upsert: Upsert; part: number; origin: number }[];
  private readonly fullLoads: Upsert[];
  private readonly origins: Origin[] = [];
  private readonly originNames = new Map<string, number>();
  private readonly filter: KeyFilter;
  /** For each key column, the incoming values. Undefined when there are too many to list. */
  private keyValues: Set<Literal>[] | undefined;

  constructor(
    private readonly tx: TableTransaction,
    private readonly fields: UpsertFields,
    private readonly removals: RowRemovals,
    upserts: Upsert[],
  ) {
    this.fullLoads = upserts.filter(({ unmatched }) => unmatched?.drop === 'older');
    this.sources = upserts.flatMap(({ parts }) => parts.flat());
    this.incoming = upserts.flatMap((upsert) => {
      const origin = this.originOf(upsert.order, '');
      return upsert.parts.flatMap((files, part) => files.map(() => ({ upsert, part, origin })));
    });
    this.filter = new KeyFilter(rowCountOf(this.sources));
  }

  /** Removes the losers of both sides. At most `memoryRows` incoming keys are held in memory. */
  async run(tombstones: DataFile[], memoryRows: number): Promise<void> {
    const shares = Math.ceil(rowCountOf(this.sources) / memoryRows);
    if (shares <= 1) this.keyValues = this.fields.key.map(() => new Set());
    const contest: ContestOptions = {
      incoming: this.incomingRows(),
      standing: () => this.standingRows(tombstones),
      turnOf: (source) => this.incoming[source].upsert.turn,
      lose: (source, row) => this.removals.remove(this.sources[source], row, this.incoming[source].upsert.turn),
      meet: (holder, challengers) => this.meet(holder, challengers),
    };
    await (shares > 1 ? runSpilledContest(contest, this.tx.ctx.scratch, shares) : runContest(contest));
  }

  /** Plays one key's upserts in turn, exactly as if each had a commit of its own. On a tie, the later delivery wins. */
  private meet(standing: Contender | undefined, challengers: Contender[]): void {
    let holder = standing;
    let lastTurn = -1;
    for (const challenger of challengers) {
      const { order, unmatched, turn } = this.incoming[challenger[3]].upsert;
      holder = this.afterFullLoads(holder, lastTurn, turn);
      const wins = holder
        ? beats(challenger, holder, compareText(this.origins[holder[5]!].order, order) <= 0)
        : unmatched?.drop !== 'incoming';
      const loser = wins ? holder : challenger;
      if (loser) this.removals.remove(this.sources[loser[3]], loser[4], turn);
      if (wins) holder = challenger;
      lastTurn = turn;
    }
    this.afterFullLoads(holder, lastTurn, Infinity);
  }

  /** The full loads between these turns lack the holder's key. Gives it back unless one of them drops it. */
  private afterFullLoads(holder: Contender | undefined, after: number, before: number): Contender | undefined {
    const turn = holder && this.origins[holder[5]!].droppers.find((each) => each > after && each < before);
    if (!holder || turn === undefined) return holder;
    this.removals.remove(this.sources[holder[3]], holder[4], turn);
    return undefined;
  }

  private originOf(order: string, id: string): number {
    const name = `${id} ${order}`;
    const known = this.originNames.get(name);
    if (known !== undefined) return known;
    const drops = ({ unmatched, order: own }: Upsert): boolean =>
      unmatched?.drop === 'older' &&
      compareText(order, own) <= 0 &&
      !unmatched.spared.orders.has(order) &&
      !unmatched.spared.ids.has(id);
    this.originNames.set(name, this.origins.length);
    return this.origins.push({ order, droppers: this.fullLoads.filter(drops).map(({ turn }) => turn) }) - 1;
  }

  /** Among one upsert's rows, the later part and then the later line wins a tie. */
  private async *incomingRows(): AsyncIterable<Contender[]> {
    for await (const { batch, source, keys, orderByAt } of this.read(0, [this.fields.line])) {
      const { part, origin } = this.incoming[source];
      const found: Contender[] = [];
      for (let row = 0; row < batch.rowCount; row++) {
        const tiebreak = part * PART_STRIDE + Number(valueAt(batch.columns[0], row));
        found.push([keyOfRow(keys, row), orderByAt(row), tiebreak, source, batch.first + row, origin]);
        this.keyValues?.forEach((values, at) => values.add(valueAt(keys[at], row) as Literal));
      }
      this.filter.add(keys, batch.rowCount);
      yield found;
    }
  }

  /** Reads only the files and row groups whose bounds admit an incoming key, unless a full load concerns them all. */
  private async *standingRows(tombstones: DataFile[]): AsyncIterable<Contender[]> {
    const { fields, sources } = this;
    const isFull = this.fullLoads.length > 0;
    const wanted = isFull ? ALWAYS : this.incomingKeys();
    const mayHold = (file: DataFile): boolean =>
      mightMatchStats(wanted, typesOf(fields.key), file.columns, file.rowCount);
    for (const file of [...(await this.tx.draft.liveFiles(wanted)), ...tombstones.filter(mayHold)]) sources.push(file);
    const lineage = isFull ? [fields.deliveryOrder, fields.deliveryId] : [fields.deliveryOrder];
    for await (const { batch, source, keys, orderByAt } of this.read(this.incoming.length, lineage, wanted)) {
      const { file, first, rowCount, deleted } = batch;
      const rows = this.filter.candidates(keys, rowCount);
      if (rows.length === 0 && !isFull) continue;
      const originAt = this.originsIn(batch.columns);
      for (let row = 0, next = 0; isFull && row < rowCount; row++) {
        const turn = this.origins[originAt(row)].droppers.at(0);
        if (row === rows[next]) next++;
        else if (turn !== undefined && !deleted?.has(first + row)) this.removals.remove(file, first + row, turn);
      }
      yield rows
        .filter((row) => !deleted?.has(first + row))
        .map((row) => [keyOfRow(keys, row), orderByAt(row), 0, source, first + row, originAt(row)]);
    }
  }

  /** Only a full load needs the deliveries' ids, so they may not have been read. */
  private originsIn([orders, ids]: Vector[]): (row: number) => number {
    if (this.fullLoads.length === 0) return repeatedText(orders, (order) => this.originOf(order, ''));
    const originsAt = repeatedText(orders, (order) => repeatedText(ids, (id) => this.originOf(order, id)));
    return (row) => originsAt(row)(row);
  }

  /** Where the keys are too many to list, each incoming file's bounds stand for them. */
  private incomingKeys(): Predicate {
    const { keyValues, fields } = this;
    if (keyValues) return and(...fields.key.map((field, at) => isIn(field.id, keyValues[at])));
    const range = ({ columns }: DataFile, { id }: Field): Predicate => {
      const { lower, upper } = statsFor(columns, id) ?? {};
      return lower === undefined || upper === undefined ? ALWAYS : between(id, lower, upper);
    };
    return or(...this.sources.map((file) => and(...fields.key.map((field) => range(file, field)))));
  }

  /** The sources from `start` on. Each batch has the `extra` columns first. */
  private async *read(start: number, extra: Field[], skipUnless?: Predicate): AsyncIterable<KeyedRows> {
    const { key, orderBy } = this.fields;
    const fields = [...extra, ...key, ...(orderBy ? [orderBy] : [])];
    let source = start;
    for await (const batch of this.removals.search(this.sources.slice(start), fields, skipUnless)) {
      while (this.sources[source] !== batch.file) source++;
      const keys = batch.columns.slice(extra.length, extra.length + key.length);
      const values = batch.columns.at(extra.length + key.length);
      yield { batch, source, keys, orderByAt: (row) => (values ? valueAt(values, row) : null) };
    }
  }
}

interface KeyedRows {
  batch: StoredBatch;
  source: number;
  keys: Vector[];
  orderByAt: (row: number) => Value;
}

function keyOfRow(vectors: Vector[], row: number): string {
  if (vectors.length === 1) return String(valueAt(vectors[0], row));
  return JSON.stringify(vectors.map((vector) => String(valueAt(vector, row))));
}
