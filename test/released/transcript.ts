// A transcript is a list of requests, each with the answer that a release gave. A later build must answer alike.
import type { Dev } from './build.js';

export type Request =
  | { run: string[] }
  | { console: string; post?: object | string }
  | { catalog: string; method?: string }
  | { deltaLog: string }
  | { clock: string };

export interface Step {
  request: Request;
  /** Whether every value must be the same. If not, only the shape and the outcome must. */
  exact: boolean;
  answer: unknown;
}

export interface Transcript {
  now: string;
  chapters: Record<string, Step[]>;
}

/** Sentences for people, which may be reworded. */
const PROSE = /^(message|description|summary|text|command|warnings?|advice|remedy)$/;
/** What a script would branch on. Other values, such as new ids, times and sizes, differ from run to run. */
const OUTCOME = /^(exit|http|state|code|verdict|action|key|dataset|operation|mode|kind|rows|rows_\w+)$/;

/** An exact step changes nothing, so only the others leave work to wait for. */
export async function answerOf(dev: Dev, request: Request, exact: boolean) {
  const answer = await send(dev, request);
  if (!exact) await dev.settle();
  return answer;
}

async function send(dev: Dev, request: Request) {
  const { api, catalog } = dev.info.endpoints;
  if ('clock' in request) return dev.setClock(request.clock).then(() => null);
  if ('deltaLog' in request) return readDeltaLog(dev, request.deltaLog);
  if ('catalog' in request) return http(catalog + request.catalog, { method: request.method });
  if ('run' in request) return command(dev, request.run);
  if (request.post === undefined) return http(api + request.console);
  const { token } = (await http(`${api}/api/session`)).body;
  const body = typeof request.post === 'string' ? request.post : JSON.stringify(request.post);
  return http(api + request.console, { method: 'POST', body, headers: { 'x-lakegate-token': token } });
}

/** Lines are sorted, because a table's rows have no order. */
export async function command({ run }: Pick<Dev, 'run'>, args: string[]) {
  const { status, stdout } = await run(...args, '--json');
  const lines = stdout.split('\n').filter(Boolean).sort();
  return { exit: status, lines: lines.map((line) => JSON.parse(line)) };
}

async function http(url: string, init: RequestInit = {}) {
  const response = await fetch(url, init);
  const kind = response.headers.get('content-type')?.split(';')[0] ?? null;
  const text = await response.text();
  return { http: response.status, kind, body: kind === 'application/json' && text ? JSON.parse(text) : null };
}

/** Plays the log from its first version, as a Delta reader would, and counts the rows of the files that are left. */
async function readDeltaLog({ info }: Dev, dataset: string) {
  const files = new Map<string, number>();
  const ids = new Set<string>();
  for (let version = 0; ; version++) {
    const key = `${dataset}/_delta_log/${String(version).padStart(20, '0')}.json`;
    const response = await fetch(`${info.endpoints.s3}/${info.buckets.lake}/${key}`);
    const text = await response.text();
    if (response.status === 404) return { ids: [...ids], rows: [...files.values()].reduce((a, b) => a + b, 0) };
    for (const line of text.trim().split('\n')) {
      const { add, remove, metaData } = JSON.parse(line);
      if (metaData) ids.add(metaData.id);
      if (remove) files.delete(remove.path);
      if (add) files.set(add.path, JSON.parse(add.stats).numRecords);
    }
  }
}

const kindOf = (value: unknown) => (value === null ? 'null' : Array.isArray(value) ? 'list' : typeof value);

/** What `today` lacks or has changed. It may add keys and, unless `exact`, items to lists. */
export function differences(released, today, exact: boolean, path = '', key = ''): string[] {
  const changed = [`${path} was ${JSON.stringify(released)}, and is ${JSON.stringify(today)}`];
  if (kindOf(released) !== kindOf(today)) return changed;
  if (Array.isArray(released)) {
    const compare = (at: number, other) => differences(released[at], other, exact, `${path}[${at}]`, key);
    if (exact && !PROSE.test(key)) {
      return released.length === today.length ? today.flatMap((item, at) => compare(at, item)) : changed;
    }
    if (released.length > 0 && today.length === 0) return changed;
    const closest = (at: number) => today.map((item) => compare(at, item)).sort((a, b) => a.length - b.length)[0];
    return released.flatMap((_, at) => closest(at));
  }
  if (kindOf(released) === 'object') {
    return Object.keys(released).flatMap((name) =>
      differences(released[name], today[name], exact, `${path}.${name}`, name),
    );
  }
  const mustBeEqual = exact ? !PROSE.test(key) : typeof released === 'boolean' || OUTCOME.test(key);
  return mustBeEqual && released !== today ? changed : [];
}
