// The dataset that a smoke test loads. Every run revives the same one, so that runs leave no trail of retired tables.
import { isDataKey, isMarkerKey } from '../../contract/keys.js';
import { sourcesOf } from '../../contract/model.js';
import type { Arrival } from '../../core/arrival.js';
import { deliveryIdOf, newDelivery, type DeliveryState, type Operator } from '../../core/delivery.js';
import { UsageError } from '../../core/errors.js';
import type { Context } from '../../ledger/context.js';
import { listDatasets, type Dataset } from '../../ledger/datasets.js';
import { getDelivery } from '../../ledger/deliveries.js';
import { listDeliveries } from '../../ledger/delivery-lists.js';
import { SMOKE } from '../../ledger/notices.js';
import { outboxDelete, readOutbox } from '../../ledger/outbox.js';
import { applyContract } from '../contracts/apply.js';
import { holdDelivery } from '../deliveries/hold.js';
import { close, isIn } from '../deliveries/quarantine.js';
import { retireTable } from '../retire.js';

const MATCH = `${SMOKE.prefix}**`;
const UNFINISHED: DeliveryState[] = ['validating', 'staged', 'quarantined', 'failed'];
const OUTBOX_ITEMS = 100;

/** `closed` ignores every key, so an event that comes after the run is not quarantined as a retired table's. */
const RULES = {
  strict: { max: 100, ignore: [] },
  lenient: { max: 1000, ignore: [] },
  closed: { max: 1000, ignore: ['*'] },
};

export async function putRulesInForce(ctx: Context, rules: keyof typeof RULES, { actor }: Operator): Promise<void> {
  const { max, ignore } = RULES[rules];
  const text = `dataset: ${SMOKE.dataset}
description: The scratch table of lakegate smoke.
source: { match: '${MATCH}', ignore: ${JSON.stringify(ignore)} }
format: { type: csv }
columns:
  - { name: run, type: string, required: true }
  - { name: amount, type: int, required: true, max: ${max} }
write: { resend: replace }
`;
  await applyContract(ctx, { name: `${SMOKE.dataset}.yaml`, text }, { actor });
}

/** Gives the scratch dataset if an earlier run has made it. Refuses a stack on which a run would reach another. */
export async function findScratchDataset(ctx: Context, keys: string[]): Promise<Dataset | undefined> {
  const datasets = await listDatasets(ctx);
  const scratch = datasets.find(({ name }) => name === SMOKE.dataset);
  if (scratch && sourcesOf(scratch).some(({ match }) => match !== MATCH)) {
    const message =
      `This stack has a dataset of its own named ${SMOKE.dataset}, which is the name that smoke needs. ` +
      'Nothing was changed. Run it on another stage.';
    throw new UsageError('smoke_name_taken', message);
  }
  const takes = (dataset: Dataset): boolean =>
    sourcesOf(dataset).some((source) => keys.some((key) => isDataKey(source, key) || isMarkerKey(source, key)));
  const rival = datasets.find((dataset) => dataset !== scratch && takes(dataset));
  if (!rival) return scratch;
  const message = `The dataset ${rival.name} would take the test's files. Nothing was changed. Add "${MATCH}" to its source.ignore, and run smoke again.`;
  throw new UsageError('smoke_keys_taken', message);
}

/**
 * Closes whatever this run or a killed one has left unfinished, and retires the table. `unseen` is an upload that no
 * validator has taken. Gives the deliveries that had failed, each of which has a dead letter.
 */
export async function retireScratchDataset(
  ctx: Context,
  { ids, unseen }: { ids: string[]; unseen?: Arrival },
  operator: Operator,
): Promise<string[]> {
  const scratch = (await listDatasets(ctx)).find(({ name }) => name === SMOKE.dataset);
  if (!scratch || scratch.retired) return [];
  // The deliveries first, before their retries run out.
  if (unseen) {
    const delivery = { ...newDelivery(unseen, ctx.clock.now()), dataset: SMOKE.dataset };
    await close(ctx, delivery.id, isIn('validating'), operator, delivery);
  }
  const listed = await listDeliveries(ctx, { dataset: SMOKE.dataset, states: UNFINISHED });
  const failed: string[] = [];
  for (const id of new Set([...ids, ...(unseen ? [deliveryIdOf(unseen)] : []), ...listed.map((each) => each.id)])) {
    if ((await finish(ctx, id, operator)) === 'failed') failed.push(id);
  }
  await putRulesInForce(ctx, 'closed', operator);
  await retireTable(ctx, SMOKE.dataset, operator);
  // Events that could not be sent would need a person, and nobody waits for these.
  for (const item of await readOutbox(ctx, SMOKE.dataset, OUTBOX_ITEMS)) await ctx.items.write(outboxDelete(item));
  return failed;
}

/** The functions may move it meanwhile, so it is read again after each step. Gives the last unfinished state it had. */
async function finish(ctx: Context, id: string, operator: Operator): Promise<DeliveryState | undefined> {
  for (let last: DeliveryState | undefined; ;) {
    const { state } = (await getDelivery(ctx, id)) ?? {};
    if (!state || !UNFINISHED.includes(state)) return last;
    last = state;
    if (state !== 'staged') await close(ctx, id, isIn(state), operator);
    else {
      await holdDelivery(ctx, id, operator).catch((error: unknown) => {
        if (!(error instanceof UsageError && error.code === 'wrong_state')) throw error;
      });
    }
  }
}
