import { GetAccountSettingsCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { caller, clientConfig, serviceFault, type ClientOptions } from './client.js';

const TIMEOUT_MS = 10_000;
const ACTION = "read the account's concurrency quota";

/** How many invocations the region allows at once, less those that functions have reserved. */
export async function unreservedConcurrency(options: ClientOptions): Promise<number> {
  const client = new LambdaClient(clientConfig(options, TIMEOUT_MS));
  const call = caller('Lambda', options, TIMEOUT_MS);
  const { AccountLimit } = await call(ACTION, (request) => client.send(new GetAccountSettingsCommand(), request));
  const quota = AccountLimit?.UnreservedConcurrentExecutions ?? AccountLimit?.ConcurrentExecutions;
  if (quota === undefined) throw serviceFault('Lambda', ACTION, new Error('the answer has none'));
  return quota;
}
