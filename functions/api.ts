import middy from '@middy/core';
import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { restCatalog } from '../shared/api/rest-catalog.js';
import { gatewayHandler } from '../shared/runtime/api-gateway.js';
import { connectionFromEnvironment } from '../shared/runtime/environment.js';
import { deployedContext } from '../shared/runtime/lambda.js';

export const handler = middy<APIGatewayProxyEventV2>({ timeoutEarlyInMillis: 0 }).handler(
  gatewayHandler(() => restCatalog(deployedContext(), connectionFromEnvironment())),
);
