import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { closeServer, listenOnLoopback } from '../../shared/runtime/loopback.js';
import { freePort } from '../support/stack.js';

const REFUSALS = { expired: 'ExpiredToken', revoked: 'InvalidClientTokenId', outsider: 'AccessDenied' };

/**
 * Answers DescribeStacks with the outputs that `outputsOf` gives, in the query protocol's XML. The access keys
 * "expired", "revoked" and "outsider" are refused. It also gives Lambda's concurrency quota: 1,000, or N to the access
 * key "quotaN". The key "unlisted" may not read that.
 */
export async function startCloudFormation(outputsOf: (name: string, region: string) => object | undefined) {
  const server = createServer(async (request, response) => {
    const name = new URLSearchParams(await text(request)).get('StackName');
    const [, key, region] = /Credential=(\w+)\/\d+\/([\w-]+)/.exec(request.headers.authorization);
    const refuse = (status: number, code: string, message: string) =>
      response
        .writeHead(status)
        .end(`<ErrorResponse><Error><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`);
    if (request.url.includes('account-settings')) return answerQuota(key, response);
    if (key in REFUSALS) return refuse(403, REFUSALS[key], 'Refused.');
    const outputs = outputsOf(name, region);
    if (!outputs) return refuse(400, 'ValidationError', `Stack with id ${name} does not exist`);
    const members = Object.entries(outputs).map(
      ([output, value]) => `<member><OutputKey>${output}</OutputKey><OutputValue>${value}</OutputValue></member>`,
    );
    const stack = `<StackStatus>UPDATE_COMPLETE</StackStatus><Outputs>${members.join('')}</Outputs>`;
    const result = `<DescribeStacksResult><Stacks><member>${stack}</member></Stacks></DescribeStacksResult>`;
    response.end(`<DescribeStacksResponse>${result}</DescribeStacksResponse>`);
  });
  const port = await freePort();
  await listenOnLoopback(server, port);
  return { endpoint: `http://127.0.0.1:${port}`, stop: () => closeServer(server) };
}

function answerQuota(key: string, response) {
  if (key === 'unlisted') {
    const message = 'User: deployer is not authorized to perform: lambda:GetAccountSettings';
    return response.writeHead(403, { 'x-amzn-errortype': 'AccessDeniedException' }).end(JSON.stringify({ message }));
  }
  const unreserved = Number(/^quota(\d+)$/.exec(key)?.[1] ?? 1000);
  const AccountLimit = { ConcurrentExecutions: unreserved + 500, UnreservedConcurrentExecutions: unreserved };
  return response.end(JSON.stringify({ AccountLimit }));
}
