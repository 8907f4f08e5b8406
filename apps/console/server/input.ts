import type { IncomingMessage } from 'node:http';
import { UsageError } from '../../../shared/core/errors.js';
import { MB } from '../../../shared/core/limits.js';
import { INPUTS, type Input } from '../api.js';

const MAX_JSON_BYTES = MB;

export function parseInput<Name extends keyof typeof INPUTS>(name: Name, given: unknown): Input<Name> {
  const { data, error } = INPUTS[name].safeParse(given);
  if (!error) return data as Input<Name>;
  const faults = error.issues.map(({ path, message }) => `${path.join('.') || 'The input'}: ${message}.`);
  throw new UsageError('bad_input', faults.join(' '));
}

export async function readJson(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  // It is read to its end in any case: breaking off would close the connection before the refusal is sent.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_JSON_BYTES) chunks.push(chunk);
  }
  if (size > MAX_JSON_BYTES) throw new UsageError('bad_input', 'The request is larger than 1 MB.');
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch (cause) {
    throw new UsageError('bad_input', 'The request is not JSON.', { cause });
  }
}
