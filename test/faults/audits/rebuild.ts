// The audits of a rebuild seed. The ordinary ones know only the scenario's contract, so they wait until the table has it.
// From that swap on they demand all that they would of a table that had it from the start.
import { memoryLake } from '../../support/memory/lake.js';
import { isMended } from '../actors/rebuilder.js';
import type { World } from '../engine/world.js';
import { atRest } from './at-rest.js';
import { demand, type Audit } from './audit.js';
import { batches } from './batches.js';
import { files } from './files.js';
import { mirrorViews } from './mirrors.js';
import { describe, type Observer, type Sighting, type Step } from './observer.js';
import { rows } from './rows.js';

export function rebuildAudits(): Audit[] {
  return [rebuilt(), files(), mirrorViews(), ...[rows, batches(), atRest].map(onceMended)];
}

function onceMended(audit: Audit): Audit {
  const applies = (seen: Observer, { scenario }: World) => {
    const [{ name }] = scenario.datasets;
    return seen.tables.has(name) && isMended(seen, name) && !seen.isPaused(name);
  };
  return {
    afterStep: (seen, step, world) =>
      applies(seen, world) ? audit.afterStep?.(sinceRebuild(seen, world), step, world) : undefined,
    atRest: (seen, world) => audit.atRest?.(sinceRebuild(seen, world), world),
  };
}

/** That a file was loaded under the wrong contract says nothing, if the rebuild refused it or found it gone. */
function sinceRebuild(seen: Observer, { scenario, uploads }: World): Observer {
  const isOverwritten = ({ key, upload }: Sighting) =>
    !scenario.versioned && uploads.findLast((other) => other.key === key) !== upload;
  const cut = (delivery: Sighting): Sighting => {
    if (
      ['superseded', 'duplicate'].includes(delivery.state) &&
      !delivery.timeline.at(-1)!.byRebuild &&
      isOverwritten(delivery)
    )
      delivery = { ...delivery, isBeyondRebuild: true };
    const at = delivery.timeline.findLastIndex(({ byRebuild }) => byRebuild);
    const { state, reason } = delivery.timeline[at] ?? {};
    if (state !== 'quarantined' && state !== 'validating' && reason?.code !== 'object_gone') return delivery;
    const holds = ({ state, actor, byRebuild }, position: number) =>
      position >= at || (actor && !byRebuild) || !['loaded', 'duplicate'].includes(state);
    return { ...delivery, timeline: delivery.timeline.filter(holds) };
  };
  const deliveries = new Map([...seen.deliveries].map(([id, delivery]) => [id, cut(delivery)]));
  return Object.create(seen, { deliveries: { value: deliveries } });
}

function rebuilt(): Audit {
  let isUnjudged = false;
  return {
    async afterStep(seen, step, world) {
      const [plan] = world.scenario.datasets;
      checkOperators(step);
      for (const { before, after } of step.swaps.filter(({ before }) => before)) {
        if (after.snapshot?.['snapshot-id'] === before!.snapshot?.['snapshot-id']) continue;
        const { summary } = after.snapshot!;
        const isNewShape = after.metadata['current-schema-id'] !== before!.metadata['current-schema-id'];
        if (summary['lakegate.rollback-to'] && isNewShape) world.count('rebuild rolled back');
        if (summary['lakegate.rebuild']) isUnjudged = true;
      }
      if (!isUnjudged || seen.isPaused(plan.name)) return;
      isUnjudged = false;
      world.count(`rebuilt in ${plan.mode}`);
      if (plan.feed) world.count('batches rebuilt');
      else await checkTwin(seen, world);
    },
    atRest(seen, world) {
      const [{ name }] = world.scenario.datasets;
      demand(isMended(seen, name) && !seen.body('rebuilds', name), 'a rebuild comes to an end', () => name);
      for (const delivery of seen.deliveriesOf(name)) {
        const isData = delivery.upload.file.rows.size > 0;
        demand(!isData || delivery.state !== 'ignored', 'wrongly ignored files are taken in', () => describe(delivery));
      }
    },
  };
}

function checkOperators({ moves }: Step) {
  for (const { before, after } of moves) {
    const last = after.timeline.at(-1)!;
    if (!before || !last.byRebuild || last.reason?.code === 'rollback' || after.state !== 'loaded') continue;
    const wasOut = ['discarded', 'unloaded', 'rolled_back'].includes(before.state) || before.reason?.code === 'held';
    demand(!wasOut, "a rebuild keeps operators' decisions", () => `${describe(before)} is loaded again.`);
  }
}

/** Where no operator has stepped in, the rows are those of a table that gets the same files in order, with no faults. */
async function checkTwin(seen: Observer, world: World) {
  const [{ name }] = world.scenario.datasets;
  const { metadata, snapshot } = seen.table(name);
  const hash = metadata.properties['lakegate.contract'];
  const all = seen.deliveriesOf(name).sort((a, b) => world.uploads.indexOf(a.upload) - world.uploads.indexOf(b.upload));
  const isTouched = all.some(({ timeline }) =>
    timeline.some(({ actor, byRebuild, reason }) => actor && (!byRebuild || reason?.code === 'rollback')),
  );
  // One that was still being checked, or was judged while the swap was planned, is loaded after it.
  const isAdopted = ({ state, timeline }: Sighting) =>
    ['duplicate', 'superseded'].includes(state) || (timeline.at(-1)!.byRebuild && state !== 'validating');
  const adopted = all.filter(isAdopted);
  const isInOrder = adopted.every((each, at) => at === 0 || adopted[at - 1].eventTime < each.eventTime);
  if (isTouched || !isInOrder || !world.scenario.versioned) return;
  // These two rules judge a file by those that were loaded before it, so one that was held up changes their verdicts.
  const settledAt = ({ timeline }: Sighting) =>
    timeline.find(({ state }) => state !== 'validating' && state !== 'staged')?.at ?? Infinity;
  const wasOvertaken = adopted.some((each, at) => at > 0 && settledAt(adopted[at - 1]) > settledAt(each));
  const { checksRowCount, mode, resend, dated } = world.scenario.datasets[0];
  const refusesResend = resend === undefined && (mode === 'replace_partitions' || (mode === 'append' && !dated));
  if (wasOvertaken && (checksRowCount || refusesResend)) return;
  const { text } = seen.lake.json<{ text: string }>(`s3://lake/_contracts/${hash}.json`, name);
  const twin = await memoryLake(text);
  for (const { key, upload } of adopted) {
    const afterMs = Math.max(0, upload.at - twin.ctx.clock.now());
    await twin.announce(await twin.upload(key, upload.file.bytes, { afterMs }));
    for (let round = 0; round < 3; round++) await twin.validate().then(() => twin.commit());
  }
  const expected = await twin.rows({ columns: ['id', 'region', 'amount'] });
  const found = (await seen.lake.rows(snapshot)).map(({ id, region, amount }) => [id, region, amount].join()).sort();
  world.count('rebuild compared with its twin');
  demand(
    found.join(' ') === expected.join(' '),
    'a rebuilt table equals one that had its contract from the start',
    () => `[${found.join(' ')}] should be [${expected.join(' ')}].`,
  );
}
