// Kept out of stage.ts, so that only `deploy` loads the Lambda SDK.
export { unreservedConcurrency } from '../aws/lambda.js';
