import { messageOf } from '../../../shared/core/errors.js';
import type { MirrorRecord } from '../../../shared/mirrors/common/records.js';
import { hudiSlicesView, icebergView, isSameView, MIRROR_VIEWS, type View } from '../../support/mirror-views.js';
import type { World } from '../engine/world.js';
import { demand, type Audit } from './audit.js';
import type { Observer } from './observer.js';

const MIRRORS = Object.keys(MIRROR_VIEWS);

/** At every moment each mirror can be read and shows a state that its table had, never an older one than before. */
export function mirrorViews(): Audit {
  const states = new Map<string, View[]>();
  const reached = new Map<string, number>();
  let writesSeen = 0;

  async function check(world: World, table: string, mirror: string) {
    const [shown, from] = [await viewOf(world, table, mirror), reached.get(`${table} ${mirror}`)];
    if (!shown && from === undefined) return;
    const index = states.get(table).findIndex((state, at) => at >= (from ?? 0) && shown && isSameView(shown, state));
    demand(
      index >= 0,
      'a mirror moves forward through the states of its table',
      () => `${mirror} of ${table} shows ${JSON.stringify(shown)}.`,
    );
    if (index !== from) world.count(`${mirror} moved`);
    if (index !== from && shown.files.includes(':')) world.count(`${mirror} showed deletes`);
    reached.set(`${table} ${mirror}`, index);
  }

  return {
    async afterStep(seen, { swaps, deleted }, world) {
      if (!world.scenario.mirrored) return;
      for (const { after } of swaps) {
        states.set(after.plan.name, [
          ...(states.get(after.plan.name) ?? []),
          await icebergView(world.objects, after.location),
        ]);
      }
      for (const { mirror, stopped } of mirrorRecords(seen)) {
        demand(!stopped, 'only another writer stops a mirror', () => `${mirror}: ${stopped}`);
      }
      if (deleted.some((location) => location.includes('/_hudi/'))) world.count('hudi cleaned');
      if (deleted.length === 0 && writesSeen === world.mirrorWrites) return;
      writesSeen = world.mirrorWrites;
      for (const table of seen.tables.keys()) for (const mirror of MIRRORS) await check(world, table, mirror);
    },
    async atRest(seen, world) {
      if (!world.scenario.mirrored) return;
      for (const [table, { metadata }] of seen.tables) {
        const edition = `s3://lake/_contracts/${metadata.properties['lakegate.contract']}.json`;
        const { publish } = seen.lake.json<{ contract: { publish: string[] } }>(edition, 'A table').contract;
        if (publish.length === 0) world.count('mirrors retired');
        const slices = publish.includes('hudi') && (await hudiSlicesView(world.objects, table));
        demand(
          !slices || isSameView(slices, states.get(table).at(-1)),
          'mirrors converge',
          () => `Hudi's newest slices of ${table} have not.`,
        );
        for (const mirror of ['hint', ...publish]) {
          const shown = await viewOf(world, table, mirror);
          demand(
            shown && isSameView(shown, states.get(table).at(-1)),
            'mirrors converge',
            () => `${mirror} of ${table} has not.`,
          );
        }
      }
    },
  };
}

function viewOf(world: World, table: string, mirror: string): Promise<View | undefined> {
  return MIRROR_VIEWS[mirror](world, table).catch((error: unknown) =>
    demand(false, 'a mirror can be read', () => `${mirror} of ${table}: ${messageOf(error)}`),
  );
}

export function mirrorRecords(seen: Observer) {
  return [...seen.tables.keys()].flatMap((table) =>
    MIRRORS.flatMap((mirror) => seen.body<MirrorRecord>(`table#${table}`, `mirror#${mirror}`) ?? []),
  );
}
