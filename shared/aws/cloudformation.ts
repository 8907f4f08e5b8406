import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { messageOf, UsageError, type InfraError } from '../core/errors.js';
import { caller, clientConfig, faultName } from './client.js';

const TIMEOUT_MS = 10_000;

const SIGN_IN = 'Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; with SSO, run "aws sso login".';
const NO_CREDENTIALS = { code: 'no_credentials', cause: 'No usable AWS credentials were found', remedy: SIGN_IN };
const EXPIRED = { code: 'expired_credentials', cause: 'The AWS credentials have expired', remedy: SIGN_IN };
const REFUSED = { code: 'invalid_credentials', cause: 'AWS does not accept the credentials', remedy: SIGN_IN };
const DENIED = {
  code: 'access_denied',
  cause: 'These credentials may not look up the stack',
  remedy: "Use an identity that has the stack's reader or operator policy.",
};

/** The failures that the user must fix, by the name that the SDK or the service gives them. */
const MISTAKES: Record<string, typeof DENIED | undefined> = {
  CredentialsProviderError: NO_CREDENTIALS,
  TokenProviderError: EXPIRED,
  ExpiredToken: EXPIRED,
  ExpiredTokenException: EXPIRED,
  InvalidClientTokenId: REFUSED,
  SignatureDoesNotMatch: REFUSED,
  IncompleteSignature: REFUSED,
  AccessDenied: DENIED,
  AccessDeniedException: DENIED,
};

export interface StackDescription {
  status: string;
  outputs: Record<string, string | undefined>;
}

/** The region of the environment or of the AWS profile, if either names one. */
export function configuredRegion(): Promise<string | undefined> {
  return new CloudFormationClient().config.region().catch(() => undefined);
}

/** Undefined when there is no such stack. Credentials that do not work are a UsageError. */
export async function describeStack(name: string, region: string): Promise<StackDescription | undefined> {
  const client = new CloudFormationClient(clientConfig({ region }, TIMEOUT_MS));
  const call = caller('CloudFormation', { region }, TIMEOUT_MS);
  try {
    const command = new DescribeStacksCommand({ StackName: name });
    const { Stacks = [] } = await call(`look up the stack ${name}`, (options) => client.send(command, options));
    const [{ StackStatus, Outputs = [] }] = Stacks;
    const outputs = Object.fromEntries(Outputs.map(({ OutputKey, OutputValue }) => [OutputKey!, OutputValue]));
    return { status: StackStatus!, outputs };
  } catch (error) {
    // A missing stack has no error name of its own.
    if (faultName(error) === 'ValidationError' && messageOf(error).includes('does not exist')) return undefined;
    const mistake = MISTAKES[faultName(error) ?? ''];
    if (!mistake) throw error;
    const detail = messageOf((error as InfraError).cause).replace(/\.$/, '');
    throw new UsageError(mistake.code, `${mistake.cause} (${detail}). ${mistake.remedy}`);
  }
}
