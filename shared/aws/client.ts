import { clearTimeout, setTimeout } from 'node:timers';
import { withPermissions } from '../core/denials.js';
import { InfraError, messageOf } from '../core/errors.js';
import { permissionsOf } from './permissions.js';

export interface ClientOptions {
  region: string;
  /** Default: AWS's own for the region. */
  endpoint?: string;
  /** Default: the SDK's chain of providers. */
  credentials?: { accessKeyId: string; secretAccessKey: string };
  /** How long one attempt may wait for its answer, or a download for its next byte. */
  timeoutMs?: number;
  /** Fails every call, running or future, when it aborts. */
  signal?: AbortSignal;
}

const MAX_ATTEMPTS = 3;

const EXPIRED = ['ExpiredToken', 'ExpiredTokenException'];

/** The SDK's name for a failure with no body, such as that of a HEAD. Its status is all there is to go on. */
const NAMELESS = 'Unknown';
const HINTS: Record<number, string> = {
  301: '. The bucket may be in another region.',
  400: '. The AWS credentials may have expired.',
  403: '. The caller may lack the right to read the object, or to list its bucket.',
};

interface ClientConfig extends Pick<ClientOptions, 'region' | 'endpoint' | 'credentials'> {
  maxAttempts: number;
  requestHandler: { connectionTimeout: number; requestTimeout: number; throwOnRequestTimeout: true };
}

/** The SDK has no timeout by default, and one that is set only warns unless it is told to throw. */
export function clientConfig({ region, endpoint, credentials }: ClientOptions, timeoutMs: number): ClientConfig {
  return {
    region,
    endpoint,
    // The SDK writes its own notes into this object.
    credentials: credentials && { ...credentials },
    maxAttempts: MAX_ATTEMPTS,
    requestHandler: { connectionTimeout: timeoutMs, requestTimeout: timeoutMs, throwOnRequestTimeout: true },
  };
}

/** Runs one SDK call. `action` completes "could not ...". Every failure is an InfraError whose cause is the SDK's. */
export type Call = <T>(action: string, send: (options: { abortSignal: AbortSignal }) => Promise<T>) => Promise<T>;

/** The SDK's timeout ends when the headers arrive, so a second one, over all attempts, catches a stalled body. */
export function caller(service: string, { signal }: ClientOptions, timeoutMs: number): Call {
  return async (action, send) => {
    const controller = new AbortController();
    const cancel = (): void => controller.abort(signal?.reason);
    const allowedMs = timeoutMs * (MAX_ATTEMPTS + 1);
    const stopTimer = afterTimeout(allowedMs, () => controller.abort(new Error(`timed out after ${allowedMs} ms`)));
    signal?.addEventListener('abort', cancel);
    try {
      signal?.throwIfAborted();
      return await send({ abortSignal: controller.signal });
    } catch (error) {
      throw serviceFault(service, action, controller.signal.aborted ? controller.signal.reason : error);
    } finally {
      stopTimer();
      signal?.removeEventListener('abort', cancel);
    }
  };
}

export function serviceFault(service: string, action: string, cause: unknown): InfraError {
  const message = `${service} could not ${action}: ${withPermissions(describe(cause), permissionsOf(cause))}`;
  return new InfraError(`${service.toLowerCase()}_failed`, message, { cause });
}

/** The name that the service gave to the failure of a call. */
export function faultName(error: unknown): string | undefined {
  return error instanceof InfraError && error.cause instanceof Error ? error.cause.name : undefined;
}

export function faultStatus(error: unknown): number | undefined {
  return error instanceof InfraError ? statusOf(error.cause) : undefined;
}

export function faultHeader(error: unknown, name: string): string | undefined {
  if (!(error instanceof InfraError)) return undefined;
  return (error.cause as { $response?: { headers?: Record<string, string> } } | undefined)?.$response?.headers?.[name];
}

function statusOf(cause: unknown): number | undefined {
  return (cause as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode;
}

function describe(cause: unknown): string {
  if (!(cause instanceof Error) || cause.name === 'Error') return messageOf(cause);
  const status = statusOf(cause) ? ` (HTTP ${statusOf(cause)})` : '';
  if (cause.name === NAMELESS) return `the answer${status} gives no reason${HINTS[statusOf(cause) ?? 0] ?? ''}`;
  const remedy = EXPIRED.includes(cause.name) ? ' Renew the AWS credentials, and try again.' : '';
  return `${cause.name}${status}: ${cause.message || (cause as NodeJS.ErrnoException).code}${remedy}`;
}

// The adapters wait on real sockets, so they keep real time and do not use the Clock port.

/** Returns the function that cancels it. */
export function afterTimeout(milliseconds: number, action: () => void): () => void {
  const timer = setTimeout(action, milliseconds);
  return () => clearTimeout(timer);
}

/** Waits before resending what a service left undone: longer after each attempt, counted from 1. */
export function backOff(attempt: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, 20 * 2 ** attempt));
}

/** Splits `values` into lists of at most `size` values. */
export function batchesOf<T>(values: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(values.length / size) }, (_, at) => values.slice(at * size, (at + 1) * size));
}
