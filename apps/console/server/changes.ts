import { parseContract } from '../../../shared/contract/parse.js';
import type { Operator } from '../../../shared/core/delivery.js';
import { UsageError } from '../../../shared/core/errors.js';
import type { Context } from '../../../shared/ledger/context.js';
import { applyContract, diffContract, type ContractFile } from '../../../shared/operations/contracts/apply.js';
import { discardDeadLetters, replayDeadLetters } from '../../../shared/operations/deliveries/dead-letters.js';
import { resolveQuarantined, type ActionResult } from '../../../shared/operations/deliveries/quarantine.js';
import type { Changes, Input, Session } from '../api.js';
import { inTurn } from './dead-letter-turns.js';

type Changers = {
  [Name in keyof Changes]: (ctx: Context, input: Input<Name>, session: Session) => Promise<Changes[Name]>;
};

export const CHANGES: Changers = {
  resolveQuarantined: async (ctx, input, session) => {
    const { action, ids } = input;
    const operator = operatorFor(input, session);
    // The rehearsal finds a file that someone else has dealt with, before anything has been changed.
    for (const id of ids) await resolveQuarantined(ctx, action, id, { ...operator, dryRun: true });
    const results: ActionResult[] = [];
    for (const id of ids) results.push(await resolveQuarantined(ctx, action, id, operator));
    return results;
  },
  resolveDeadLetters: (ctx, input, session) => {
    const resolve = input.action === 'replay' ? replayDeadLetters : discardDeadLetters;
    const operator = operatorFor(input, session);
    return inTurn(() => resolve(ctx, input.ids, operator));
  },
  diffContract: (ctx, input) => diffContract(ctx, contractFileOf(input)),
  applyContract: (ctx, input) => applyContract(ctx, contractFileOf(input)),
};

function operatorFor({ action, reason }: { action: string; reason?: string }, { actor }: Session): Operator {
  if (!reason && (action === 'discard' || action === 'release')) {
    throw new UsageError('reason_needed', `Give a reason to ${action} it. The delivery's timeline keeps it.`);
  }
  return { actor, note: reason || undefined };
}

/** A slip in the `dataset` line would otherwise create a table, or overwrite another table's contract. */
function contractFileOf({ name, text }: Input<'applyContract'>): ContractFile {
  const file = { name: `${name}.yaml`, text };
  const { dataset } = parseContract(text, file.name);
  if (dataset === name) return file;
  throw new UsageError(
    'other_dataset',
    `This is the contract of ${name}, but its text says "dataset: ${dataset}". For another, use: lakegate contract apply`,
  );
}
