import { createHash } from 'node:crypto';
import { MAX_TRANSACTION_ITEMS } from '../../../shared/core/ports/items.js';
import { ServiceError, type Change, type Dynalite, type Json } from './dynalite.js';

const TOKEN_LIFE_MS = 10 * 60 * 1000;
const MAX_TOKEN_LENGTH = 36;
const TOKEN_KEYS = { gte: 'token~', lt: 'token\x7f' };

/** A check is planned as a conditional delete whose changes are then dropped. */
const OPERATIONS: Record<string, string> = {
  Put: 'PutItem',
  Update: 'UpdateItem',
  Delete: 'DeleteItem',
  ConditionCheck: 'DeleteItem',
};

interface TokenUse {
  requestHash: string;
  expiresAt: number;
}

/** The changes of a TransactWriteItems request, with the record of its token among them. */
export async function planTransaction(dynalite: Dynalite, request: Json): Promise<Change[]> {
  const { TransactItems: items = [], ClientRequestToken: token } = request as {
    TransactItems?: Record<string, Json>[];
    ClientRequestToken?: string;
  };
  if (items.length < 1 || items.length > MAX_TRANSACTION_ITEMS) {
    throw invalid(`TransactItems must have from 1 to ${MAX_TRANSACTION_ITEMS} members`);
  }
  if (token === undefined) return planItems(dynalite, items);
  if (token.length > MAX_TOKEN_LENGTH) throw invalid(`ClientRequestToken is over ${MAX_TOKEN_LENGTH} characters`);

  const key = TOKEN_KEYS.gte + token;
  const requestHash = createHash('sha256').update(JSON.stringify(items)).digest('hex');
  const earlier = (await dynalite.level.get(key)) as TokenUse | undefined;
  if (earlier && earlier.expiresAt > Date.now()) {
    if (earlier.requestHash === requestHash) return [];
    throw new ServiceError('IdempotentParameterMismatchException', 'The token was used for another request');
  }
  const value: TokenUse = { requestHash, expiresAt: Date.now() + TOKEN_LIFE_MS };
  return [...(await planItems(dynalite, items)), { type: 'put', key, value }];
}

export async function removeExpiredTokens({ level }: Dynalite): Promise<void> {
  const expired: Change[] = [];
  for await (const [key, use] of level.iterator(TOKEN_KEYS)) {
    if ((use as TokenUse).expiresAt <= Date.now()) expired.push({ type: 'del', key });
  }
  await level.batch(expired);
}

/** No item appears twice, so each can be planned against the table as it stood before the transaction. */
async function planItems(dynalite: Dynalite, items: Record<string, Json>[]): Promise<Change[]> {
  const changes: Change[] = [];
  const touched = new Set<string>();
  const codes: string[] = [];
  for (const item of items) {
    const [kind, request] = Object.entries(item)[0] ?? [];
    const planned = await dynalite.plan(OPERATIONS[kind] ?? kind, request).catch(ignoreFailedCondition);
    codes.push(planned ? 'None' : 'ConditionalCheckFailed');
    const key = planned?.changes.find((change) => change.key.startsWith('item-'))?.key;
    if (key && touched.has(key)) throw invalid('Transaction request cannot include multiple operations on one item');
    if (key) touched.add(key);
    if (planned && kind !== 'ConditionCheck') changes.push(...planned.changes);
  }
  if (codes.every((code) => code === 'None')) return changes;
  throw new ServiceError('TransactionCanceledException', `Transaction cancelled [${codes.join(', ')}]`, {
    CancellationReasons: codes.map((Code) => ({ Code })),
  });
}

function ignoreFailedCondition(error: Partial<ServiceError> & Error): undefined {
  if (!String(error.body?.__type).endsWith('#ConditionalCheckFailedException')) throw error;
}

function invalid(message: string): ServiceError {
  return new ServiceError('ValidationException', message);
}
