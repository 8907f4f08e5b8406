// The fault simulation reaches paths that no written history does: crashes in large commits, rebuilds of batches,
// erasures under faults. Each call that a function makes there must be allowed to its role too.
import { rmSync } from 'node:fs';
import { beforeAll, expect, it, vi } from 'vitest';
import { describeStack } from '../../apps/local/resources.js';
import { simulate } from '../faults/simulation.js';
import { copyProject, packageProject } from '../support/package.js';
import { resolveTemplate } from '../support/template.js';
import { isAllowed, type Access } from './iam.js';
import { needsOf } from './recorder.js';

const SEEDS = 30;
const PERSONAL_SEEDS = 8;

/** By the name that the simulation gives a process. */
const IDENTITIES = {
  validate: 'ValidateRole',
  commit: 'CommitRole',
  mirror: 'MirrorRole',
  sweep: 'SweepRole',
  alert: 'AlertRole',
  maintain: 'MaintainRole',
  collect: 'MaintainRole',
  compact: 'OperatorPolicy',
  expire: 'OperatorPolicy',
  operator: 'OperatorPolicy',
  rebuild: 'OperatorPolicy',
  verify: 'OperatorPolicy',
};

const local = describeStack(4600, 'run');
const QUEUES = { ingest: 'ingest', 'dead-letter': 'deadLetter', 'wake-up': 'wakeUp', mirror: 'mirror' };
const KINDS = { put: 'Put', delete: 'Delete', check: 'ConditionCheck' };

const object = ({ bucket, key, versionId }) => ({
  Bucket: local.buckets[bucket] ?? bucket,
  Key: key,
  VersionId: versionId,
});
const table = (name: string) => ({ TableName: local.tables[name] });
const queue = (name: string) => ({ QueueUrl: local.queues[QUEUES[name]] });
const get = (ref) => needsOf('GetObject', object(ref));
const put = (address) => needsOf('PutObject', object(address));

/** The requests that each method of a port makes. The other ports have a single caller, which the history on moto covers. */
const REQUESTS = {
  objects: {
    head: get,
    get,
    stream: get,
    put,
    upload: put,
    putIf: (address, _, { etag }) => needsOf('PutObject', { ...object(address), IfMatch: etag }),
    copy: (from, to) => [...get(from), ...put(to)],
    list: (bucket) => needsOf('ListObjectsV2', object({ bucket })),
    listVersions: (bucket) => needsOf('ListObjectVersions', object({ bucket })),
    delete: (bucket, keys) =>
      needsOf('DeleteObjects', { ...object({ bucket }), Delete: { Objects: keys.map((Key) => ({ Key })) } }),
  },
  items: {
    get: (name) => needsOf('GetItem', table(name)),
    getMany: (name) => needsOf('BatchGetItem', { RequestItems: { [local.tables[name]]: {} } }),
    query: (query) => needsOf('Query', { ...table(query.table), IndexName: query.index }),
    write: (write) => needsOf(`${KINDS[write.kind]}Item`, { ...table(write.table), Key: { pk: { S: write.key?.pk } } }),
    transact: (writes) =>
      needsOf('TransactWriteItems', { TransactItems: writes.map((one) => ({ [KINDS[one.kind]]: table(one.table) })) }),
  },
  queues: {
    send: (name, bodies) => (bodies.length > 0 ? needsOf('SendMessageBatch', queue(name)) : []),
    receive: (name) => needsOf('ReceiveMessage', queue(name)),
    delete: (name) => needsOf('DeleteMessage', queue(name)),
    setVisibility: (name) => needsOf('ChangeMessageVisibility', queue(name)),
    depth: (name) => needsOf('GetQueueAttributes', queue(name)),
  },
};

/** One of each kind, by caller. Names that differ only in an id are alike to a policy. */
const calls: Record<string, Map<string, Access>> = {};

function recording(ports, who: string) {
  const noted = (calls[who] ??= new Map());
  for (const [port, methods] of Object.entries(REQUESTS)) {
    const real = ports[port];
    const wrap =
      (name: string) =>
      (...args) => {
        for (const access of methods[name](...args))
          noted.set(JSON.stringify(access).replace(/[\da-f-]{4,}/g, ''), access);
        return real[name](...args);
      };
    ports[port] = Object.fromEntries(Object.keys(real).map((name) => [name, wrap(name)]));
  }
  return ports;
}

vi.mock('../faults/engine/ports.js', async (original) => {
  const real = await original<typeof import('../faults/engine/ports.js')>();
  return {
    ...real,
    simulatedPorts: (process) => recording(real.simulatedPorts(process), process.name.replace(/-\d+$/, '')),
  };
});

let stack;

beforeAll(async () => {
  const project = copyProject('dev', { tableBucket: 'create' });
  stack = resolveTemplate(await packageProject(project).finally(() => rmSync(project, { recursive: true })), { local });
  for (let seed = 1; seed <= SEEDS + PERSONAL_SEEDS; seed++) {
    expect((await simulate(seed, { personal: seed > SEEDS })).failure).toBeUndefined();
  }
});

it.each(Object.entries(IDENTITIES))('allows every simulated call of %s', (who, id) => {
  // Its erasures are those of a local stack. With --stage, "erase --now" leaves the table's files to maintain.
  const isLocalOnly = ({ action, resource }: Access) =>
    who === 'operator' &&
    action === 's3:DeleteObject' &&
    /-lake\/\w+\/(data|metadata|staged|journal|tombstones)\//.test(resource);
  const made = [...calls[who].values()].filter((access) => !isLocalOnly(access));
  expect(made.length).toBeGreaterThan(3);
  const refused = made.filter((access) => !isAllowed(stack, id, access));
  expect(refused.map(({ action, resource }) => `${action} ${resource}`)).toEqual([]);
});
