import type { Changes, Dropped, Input, Reads, Refusal } from '../../api.js';
import type { KeptSample } from '../../table-api.js';
import { withQuery } from './location.js';

const UNREACHABLE = 'The console does not answer. Is "lakegate dev" or "lakegate console" still running?';

/** These cost the same however large the lake is. Any other read may go through a file, a table or a queue. */
const QUICK_READS: (keyof Reads)[] = ['session', 'status', 'deliveries', 'deliveriesById', 'delivery'];
const TIMEOUT_SECONDS = { quick: 15, slow: 120 };

/** Fires `change` after each change, so that all that is on show is read again. */
export const changes = new EventTarget();

/** Only the first token is used: after a restart this port may serve another stack, which this page must not change. */
let token: string | undefined;

export async function read<Name extends keyof Reads>(
  name: Name,
  input: Input<Name>,
  signal?: AbortSignal,
): Promise<Reads[Name]> {
  signal?.throwIfAborted();
  const seconds = TIMEOUT_SECONDS[QUICK_READS.includes(name) ? 'quick' : 'slow'];
  const ended = new AbortController();
  const giveUp = (): void => ended.abort(new Error(`The console gave no answer in ${seconds} seconds.`));
  const timer = setTimeout(giveUp, seconds * 1000);
  signal?.addEventListener('abort', () => ended.abort(), { signal: ended.signal });
  try {
    const answer = await request<Reads[Name]>(withQuery(`/api/${name}`, input), { signal: ended.signal });
    if (name === 'session') token ??= (answer as Reads['session']).token;
    return answer;
  } catch (error) {
    ended.signal.throwIfAborted();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

export async function change<Name extends keyof Changes>(name: Name, input: Input<Name>): Promise<Changes[Name]> {
  try {
    return await ask(name, input);
  } finally {
    changes.dispatchEvent(new Event('change'));
  }
}

/** For a dry run or a check. It needs a body as a change does, but nothing need be read again after it. */
export function ask<Name extends keyof Changes>(name: Name, input: Input<Name>): Promise<Changes[Name]> {
  const headers = { 'content-type': 'application/json', 'x-lakegate-token': token ?? '' };
  return request(`/api/${name}`, { method: 'POST', headers, body: JSON.stringify(input) });
}

export function sendSample(file: File): Promise<KeptSample> {
  const url = withQuery('/api/sample', { name: file.name } satisfies Input<'sample'>);
  return request(url, { method: 'POST', headers: { 'x-lakegate-token': token ?? '' }, body: file });
}

/** Uses XMLHttpRequest, because `fetch` does not report an upload's progress. */
export async function upload(dataset: string, file: File, onProgress: (bytes: number) => void): Promise<Dropped> {
  const call = new XMLHttpRequest();
  await new Promise((resolve, reject) => {
    call.open('POST', withQuery('/api/drop', { dataset, name: file.name } satisfies Input<'drop'>));
    call.setRequestHeader('x-lakegate-token', token ?? '');
    call.upload.onprogress = ({ loaded }) => onProgress(loaded);
    call.onload = resolve;
    call.onerror = () => reject(new Error(`The file could not be read or sent. ${UNREACHABLE}`));
    call.send(file);
  });
  return answerOf(new Response(call.responseText, { status: call.status }));
}

async function request<T>(url: string, options?: RequestInit): Promise<T> {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(UNREACHABLE)));
  return answerOf(response);
}

async function answerOf<T>(response: Response): Promise<T> {
  if (response.ok) return (await response.json()) as T;
  const refusal = (await response.json().catch(() => undefined)) as Refusal | undefined;
  throw new Error(refusal?.error.message ?? `The console answered with status ${response.status}.`);
}
