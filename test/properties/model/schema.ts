// A contract that changes at random, and vendor files that fit it.
import { seededIds } from '../../support/memory/system.js';
import type { Cells, Rules } from './table.js';

export function diceOf(seed: number) {
  const { random } = seededIds(seed);
  const below = (count: number) => Math.floor(random() * count);
  return {
    below,
    chance: (share: number) => random() < share,
    pick: <T>(items: readonly T[]) => items[below(items.length)],
  };
}

export type Dice = ReturnType<typeof diceOf>;

interface Column {
  identity: string;
  /** The present one first. */
  names: string[];
  type: 'int' | 'long' | 'string';
}

const FIXED = ['id', 'shop', 'version', 'op'];
const PARTITIONINGS = [[], ['shop'], ['bucket(2, id)'], ['truncate(4, id)'], ['shop', 'op']];

export class ModelSchema {
  columns: Column[] = [...FIXED, 'qty'].map((name) => ({
    identity: name,
    names: [name],
    type: name === 'op' ? 'string' : 'int',
  }));
  private partitioning: string[];
  private serial = 0;
  /** The contract's versions, oldest first. */
  private versions: { columns: Column[]; partitioning: string[]; mergesOnRead: boolean }[] = [];

  constructor(
    private rules: Rules,
    private dice: Dice,
    /** Whether the columns that come and go hold their value in a list of lists. A row prints the same either way. */
    private nests = false,
    private mergesOnRead = false,
  ) {
    this.partitioning = rules.mode === 'replace_partitions' ? ['shop'] : dice.pick(PARTITIONINGS);
    this.recordVersion();
  }

  recordVersion() {
    const { columns, partitioning, mergesOnRead } = this;
    return this.versions.push(structuredClone({ columns, partitioning, mergesOnRead }));
  }

  /** Goes back to an earlier version, if possible one with a dropped column. A column that was widened stays wide. */
  revert() {
    const isShown = ({ identity }: Column) => this.columns.some((column) => column.identity === identity);
    const restoring = this.versions.filter(({ columns }) => !columns.every(isShown));
    const version = this.dice.pick(restoring.length > 0 ? restoring : this.versions);
    const restored = version.columns.filter((column) => !isShown(column)).map(({ identity }) => identity);
    const all = this.versions.flatMap(({ columns }) => columns);
    const typeOf = (column: Column) =>
      all.find(({ identity, type }) => identity === column.identity && type === 'long')?.type ?? column.type;
    this.columns = version.columns.map((column) => ({ ...structuredClone(column), type: typeOf(column) }));
    this.partitioning = version.partitioning;
    this.mergesOnRead = version.mergesOnRead;
    const isEdited = version.columns.some((column) => typeOf(column) !== column.type);
    return { to: this.versions.indexOf(version) + 1, isEdited, restored };
  }

  contract() {
    const { mode, dated, resend, orderBy } = this.rules;
    const upsert = {
      key: ['id'],
      order_by: orderBy ? 'version' : undefined,
      delete_when: { column: 'op', equals: 'D' },
    };
    const columns = this.columns.map(({ identity, names: [name, ...former], type }) => ({
      name,
      type: this.nests && !FIXED.includes(identity) ? `list<list<${type}>>` : type,
      ...(FIXED.includes(identity) ? { required: identity === 'version' } : { may_be_absent: true }),
      ...(former.length > 0 && { renamed_from: former[0], aliases: former }),
    }));
    return JSON.stringify({
      dataset: 'sales',
      source: dated ? { business_date: '{yyyy}-{MM}-{dd}' } : undefined,
      columns,
      new_columns: 'ignore',
      write: {
        mode,
        resend,
        deletes: this.mergesOnRead ? 'merge_on_read' : undefined,
        partition_by: this.partitioning,
        ...(mode === 'upsert' && upsert),
      },
      retention: { snapshots: '3d' },
    });
  }

  /** Says what it changed. An added column may take the name of a dropped one, and must not show its values. */
  change() {
    const { dice, columns } = this;
    const kind = dice.pick(['add', 'rename', 'drop', 'drop', 'widen', 'repartition', 'switch deletes']);
    const free = dice.pick(columns.filter(({ identity }) => !FIXED.includes(identity))) as Column | undefined;
    const narrow = dice.pick(columns.filter(({ type }) => type === 'int')) as Column | undefined;
    const unused = ['qty', 'note', 'size'].filter((name) => !columns.some(({ names }) => names.includes(name)));
    if (kind === 'add' && unused.length > 0) {
      columns.push({ identity: `c${++this.serial}`, names: [dice.pick(unused)], type: dice.pick(['int', 'string']) });
    }
    if (kind === 'rename') free?.names.unshift(`name${++this.serial}`);
    if (kind === 'drop') this.columns = columns.filter((column) => column !== free);
    if (kind === 'widen' && narrow) narrow.type = 'long';
    if (kind === 'repartition' && this.rules.mode !== 'replace_partitions')
      this.partitioning = dice.pick(PARTITIONINGS);
    if (kind === 'switch deletes') this.mergesOnRead = !this.mergesOnRead;
    return kind;
  }

  /** Few ids and shops, so that deliveries collide. An id comes twice only where order_by can decide. */
  file() {
    const { dice } = this;
    const ids = Array.from({ length: 1 + dice.below(5) }, () => dice.below(10));
    const rows = (this.rules.orderBy ? ids : [...new Set(ids)]).map((id) => {
      const fixed = [id, dice.pick([0, 1, 2, '']), dice.below(4), dice.pick(['U', 'U', 'D', ''])];
      const free = () => (this.nests ? `[[${dice.below(1000)}]]` : dice.below(1000));
      return this.columns.map((_, at) => fixed[at] ?? (dice.chance(0.2) ? '' : free())).join();
    });
    return [this.columns.map(({ names }) => names[0]).join(), ...rows].join('\n');
  }

  /** The file may have been written under an earlier contract. */
  read(file: string): Cells[] {
    const [header, ...rows] = file.split('\n').map((line) => line.replace(/[[\]]/g, '').split(','));
    const cell = (row: string[], { names }: Column) => row[header.findIndex((name) => names.includes(name))] ?? '';
    return rows.map((row) => Object.fromEntries(this.columns.map((column) => [column.identity, cell(row, column)])));
  }
}
