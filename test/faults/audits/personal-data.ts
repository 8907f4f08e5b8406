// Erased rows leave every version and never come back, no other row is touched, and no protected value is stored.
import { createHmac } from 'node:crypto';
import type { Snapshot } from '../../../shared/iceberg/metadata.js';
import type { Erasure } from '../../../shared/ledger/erasures.js';
import { placesWith } from '../../support/stored-text.js';
import { erasuresOf, REQUESTS } from '../actors/eraser.js';
import { isMended } from '../actors/rebuilder.js';
import type { World } from '../engine/world.js';
import type { Row } from '../vendor-files.js';
import { demand, type Audit } from './audit.js';
import { describe, type Observer, type TableVersion } from './observer.js';

const GONE = 'erased rows stay erased';
const ONLY = 'an erasure takes only its rows';

export function personalData(key: string): Audit {
  const hash = (text: string) => createHmac('sha256', key).update(text).digest('hex');
  /** By snapshot, its rows when they were last read. Their files may since have been deleted. */
  const known = new Map<number, Map<string, Row>>();
  /** By dataset and erasure, the rows that its table had when it began. */
  const earlier = new Map<string, Set<string>>();

  /** By the same, the keys of an upsert table whose last version it then named. All their versions are to go. */
  const keys = new Map<string, Set<number>>();

  /** What the vendors sent, by delivery and line. */
  async function rowsOf(seen: Observer, { plan }: TableVersion, snapshot: Snapshot) {
    const rows = new Map<string, Row>();
    for (const stored of await seen.lake.rows(snapshot)) {
      const name = `${stored._delivery_id}:${stored._source_line}`;
      // The contract that a rebuild mends takes the bad rows too, of which the vendors keep no record.
      const plain = ['north', 'south', 'east'].find((each) => [each, hash(each)].includes(String(stored.region)));
      const bad = stored.amount === 'twelve' ? { id: Number(stored.id), region: plain!, amount: 'twelve' } : undefined;
      const row = bad ?? seen.deliveries.get(stored._delivery_id)?.upload.file.rows.get(Number(stored._source_line));
      const region = row && (plan.protects ? hash(row.region) : row.region);
      const isSame = row && stored.region === region && `${stored.id} ${stored.amount}` === `${row.id} ${row.amount}`;
      demand(isSame, 'values are stored exactly', () => `${Object.values(stored)} is not ${JSON.stringify(row)}.`);
      demand(!rows.has(name), 'no row is doubled', () => name);
      rows.set(name, row);
    }
    return rows;
  }

  async function checkVersion(seen: Observer, version: TableVersion, isNewRound: boolean, world: World) {
    const { plan, metadata } = version;
    const erasures = erasuresOf(seen, plan.name);
    const names = ({ number, note }: Erasure, row: Row) =>
      REQUESTS[note!].names(row) || keys.get(`${plan.name} ${number}`)?.has(row.id);
    const isNamed = (row: Row) => erasures.some((erasure) => names(erasure, row));
    for (const snapshot of metadata.snapshots) {
      const before = known.get(snapshot['snapshot-id']);
      if (before && !isNewRound) continue;
      const rows = await rowsOf(seen, version, snapshot);
      known.set(snapshot['snapshot-id'], rows);
      if (before && snapshot.summary['total-delete-files'] !== '0') world.count('erasure met delete files');
      for (const name of before ? rows.keys() : [])
        demand(before!.has(name), ONLY, () => `${name} has joined an old snapshot.`);
      for (const [name, row] of before ?? []) {
        demand(rows.has(name) || isNamed(row), ONLY, () => `${name} has left an old snapshot.`);
        if (!rows.has(name)) world.count('erased from a snapshot');
      }
    }
    const retained = metadata.snapshots.flatMap((snapshot) => [...known.get(snapshot['snapshot-id'])!]);
    for (const erasure of erasures) {
      const { number, note, unfinished } = erasure;
      const id = `${plan.name} ${number}`;
      if (!earlier.has(id)) earlier.set(id, new Set(retained.map(([name]) => name)));
      if (plan.mode === 'upsert' && !keys.has(id)) {
        const last = new Map(retained.map(([, row]) => [row.id, row]));
        keys.set(id, new Set([...last.values()].filter(REQUESTS[note!].names).map((row) => row.id)));
      }
      for (const [name, row] of retained.filter(([, each]) => names(erasure, each))) {
        demand(
          unfinished && earlier.get(id)!.has(name),
          GONE,
          () => `${name} is ${JSON.stringify(row)}, after erasure ${number}.`,
        );
      }
    }
    if (['upsert', 'replace_partitions'].includes(plan.mode) || seen.isPaused(plan.name) || !isMended(seen, plan.name))
      return;
    const current = known.get(version.snapshot?.['snapshot-id'] ?? 0);
    for (const delivery of seen.deliveriesOf(plan.name).filter(({ state }) => state === 'loaded')) {
      for (const [line, row] of delivery.upload.file.rows) {
        demand(
          current?.has(`${delivery.id}:${line}`) || isNamed(row),
          'no row is lost',
          () => `Line ${line} of ${describe(delivery)}.`,
        );
      }
    }
  }

  return {
    async afterStep(seen, { swaps, moves }, world) {
      for (const { before, after } of swaps) {
        const [was, now] = [before, after].map((version) => version?.metadata.properties['lakegate.erasures']);
        await checkVersion(seen, after, was !== now, world);
      }
      for (const { before, after } of moves) {
        if (before?.state === 'validating' && after.state !== 'validating' && after.rows?.erased)
          world.count('erased at load');
      }
    },
    async atRest(seen, world) {
      const { datasets } = world.scenario;
      const all = datasets.map(({ name }) => erasuresOf(seen, name));
      demand(!all.flat().some(({ unfinished }) => unfinished), 'every erasure can be finished', () =>
        JSON.stringify(all),
      );
      const isNorthGone = all.every((erasures) => erasures.some(({ note }) => note === 'by region'));
      const values = [
        ...(datasets[0].protects ? ['north', 'south', 'east'] : []),
        ...(isNorthGone ? ['north', hash('north')] : []),
      ];
      const places = await placesWith(values, world, { alerts: world.alerts, events: world.events });
      demand(places.length === 0, 'no protected or erased value is stored', () => places.join(', '));
      if (isNorthGone) world.count('searched for erased values');
      if (datasets[0].protects) world.count('searched for protected values');
    },
  };
}
