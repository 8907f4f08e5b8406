// One history that takes every function and command down its rare paths too, and then the policies against its calls.
import { createHash } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DeleteObjectCommand } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { createProgram } from '../../apps/cli/program.js';
import { connect } from '../../apps/library/context.js';
import { restCatalog } from '../../shared/api/rest-catalog.js';
import { addressOf } from '../../shared/core/location.js';
import { getDelivery } from '../../shared/ledger/deliveries.js';
import { listDeliveries } from '../../shared/ledger/delivery-lists.js';
import { writeLakeObjects } from '../../shared/ledger/lake-objects.js';
import { enqueue } from '../../shared/ledger/messages.js';
import { undoLogObject, readUnfinished, unfinishedWrite } from '../../shared/ledger/undo-log.js';
import { awaitDrop, dropFile } from '../../shared/operations/deliveries/drop.js';
import { csvOf, idsIn, range, stageAnHourAgo, uploadUnannounced, WAIT } from '../e2e/harness.js';
import { chunksOf } from '../support/bytes.js';
import { forgetContractHistory } from '../support/contract-history.js';
import { copyProject, packageProject } from '../support/package.js';
import { resolveTemplate } from '../support/template.js';
import { grantsOf, isAllowed, matches } from './iam.js';
import { loadOpenPgp } from '../../shared/readers/containers/pgp-keys.js';
import { startRecordedStack } from './recorded-stack.js';

vi.mock('../../apps/library/context.js');

const HOUR = 3_600_000;
const COLUMNS = 'columns: [{ name: id, type: int, required: true }, { name: name, type: string }]';
const project = copyProject();
let aws: Awaited<ReturnType<typeof startRecordedStack>>;
let stack;

beforeAll(async () => {
  let template;
  [aws, template] = await Promise.all([startRecordedStack(), packageProject(project)]);
  stack = resolveTemplate(template, { local: aws.info });
});
afterAll(async () => {
  await aws?.dispose();
  rmSync(project, { recursive: true });
});

/** The functions run whenever this context waits. */
function inTurn(who: string) {
  const ctx = aws.as(who);
  return { ...ctx, clock: { ...ctx.clock, sleep: aws.settle } };
}

/** Runs a command in this process, and gives its JSON. */
async function lakegate(who: string, ...args: (string | string[])[]) {
  vi.mocked(connect).mockResolvedValue(inTurn(who));
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  try {
    const words = args.flatMap((arg) => (Array.isArray(arg) ? arg : arg.split(' ')));
    await createProgram().parseAsync([...words, '--json'], { from: 'user' });
    return write.mock.calls.map(([text]) => text).join('');
  } finally {
    write.mockRestore();
    process.exitCode = undefined;
  }
}

const operate = (...args: (string | string[])[]) => lakegate('operator', ...args);

function fileOf(name: string, content: string) {
  writeFileSync(join(project, name), content);
  return [join(project, name)];
}

const apply = (dataset: string, ...settings: string[]) =>
  operate('contract apply', fileOf('contract.yaml', [`dataset: ${dataset}`, COLUMNS, ...settings].join('\n')));

async function deliver(key: string, content: string) {
  const drop = await dropFile(aws.admin, key, chunksOf(content));
  return awaitDrop(inTurn('admin'), drop, WAIT);
}

const stateOf = async ({ id }) => (await getDelivery(aws.admin, id)).state;

function destroy({ bucket, key, versionId }) {
  return aws.admin.objects.client.send(new DeleteObjectCommand({ Bucket: bucket, Key: key, VersionId: versionId }));
}

/** As a process leaves it that dies in the middle of a large change. */
async function pauseTable(dataset: string, { id, state }) {
  const journal = undoLogObject(aws.admin, dataset, { edits: [], moves: [{ id, state }] });
  await writeLakeObjects(aws.admin, [journal]);
  await aws.admin.items.write(unfinishedWrite(dataset, { location: journal.location, done: 0 }));
}

describe('the history', () => {
  it('uploads and loads a file of several parts, and aborts uploads that break', async () => {
    await apply('large');
    const noise = (id: number) => createHash('shake256', { outputLength: 7500 }).update(`${id}`).digest('base64');
    const large = fileOf(
      'a.csv',
      `id,name\n${range(0, 900)
        .map((id) => `${id},${noise(id)}\n`)
        .join('')}`,
    );
    await aws.breakingUpload(/^large/, () => expect(operate('drop --dataset large', large)).rejects.toThrow('lost'));
    expect(await operate('drop --dataset large --wait', large)).toContain('"loaded"');
    await aws.breakingUpload(/data/, () => deliver('large/b.csv', csvOf([-1])));
    await aws.breakingUpload(/rejected/, () => deliver('large/c.csv', 'id,name\nx,y\n'));
    expect(await idsIn(aws.admin, 'large')).toHaveLength(901);
  });

  it('reads an event without a version, an object that is gone, and the copy of a held file', async () => {
    await apply('held');
    const unversioned = await uploadUnannounced(aws.admin, 'held/a.csv', csvOf([1]));
    const gone = await uploadUnannounced(aws.admin, 'held/gone.csv', csvOf([2]));
    await destroy(gone);
    await enqueue(aws.admin, [{ ...unversioned, versionId: undefined }, gone]);
    const held = [await deliver('held/b.csv', 'id,name,a\n3,x,y\n'), await deliver('held/c.csv', 'id,name,a\n4,x,y\n')];
    for (const delivery of held) await destroy(delivery);
    await destroy(addressOf(held[1].copy));
    await apply('held', 'new_columns: add');
    await operate('quarantine retry --all --dataset held --wait --yes');
    expect(await Promise.all(held.map(stateOf))).toEqual(['loaded', 'superseded']);
    expect(await idsIn(aws.admin, 'held')).toEqual([1, 3]);
  });

  it('quarantines at commit, validates again under a new contract, and settles a tie', async () => {
    await apply('checked', 'checks: { max_row_count_change: 0.5 }');
    await deliver('checked/a.csv', csvOf([1]));
    const swollen = await deliver('checked/b.csv', csvOf(range(10, 9)));
    expect(swollen.reason.code).toBe('max_row_count_change');
    await operate('quarantine release --wait --yes --reason expected', swollen.id);
    const stale = await stageAnHourAgo(aws.admin, 'checked/c.csv', csvOf([2]));
    await apply('checked', 'write: { resend: replace }');
    await aws.invoke('sweep');
    await aws.settle();
    expect(await getDelivery(aws.admin, stale.id)).toMatchObject({ state: 'loaded', attempts: 2 });

    const upload = (id: number) => uploadUnannounced(aws.admin, 'checked/tie.csv', csvOf([id]));
    const versions = [await upload(20), await upload(21)];
    const second = async (version) => (await aws.admin.objects.head(version)).lastModified;
    while ((await second(versions.at(-1))) !== (await second(versions.at(-2)))) {
      versions.push(await upload(20 + versions.length));
    }
    await aws.admin.objects.delete(versions[0].bucket, [versions[0].key]);
    await enqueue(aws.admin, versions);
    await aws.settle();
    expect((await idsIn(aws.admin, 'checked')).filter((id) => id >= 20)).toHaveLength(1);
  });

  it('upserts and deletes, and aborts rewrites that break', async () => {
    await apply('keyed', 'write: { mode: upsert, key: [id], delete_when: { column: name, equals: D } }');
    await deliver('keyed/a.csv', csvOf([1, 2, 3, 4]));
    await aws.breakingUpload(/tombstones/, () => deliver('keyed/b.csv', 'id,name\n1,D\n'));
    await stageAnHourAgo(aws.admin, 'keyed/c.csv', 'id,name\n2,D\n3,new\n');
    await aws.invoke('sweep');
    await aws.breakingUpload(/data/, aws.settle);
    await deliver('keyed/d.csv', 'id,name\n2,D\n4,D\n');
    expect(await idsIn(aws.admin, 'keyed')).toEqual([3]);
  });

  it('sweeps twice over a file that waits, and validates it again when its Parquet file has gone', async () => {
    await apply('lost');
    const staged = await stageAnHourAgo(aws.admin, 'lost/a.csv', csvOf([1]));
    const { lake } = aws.admin.settings.buckets;
    const { objects } = await aws.admin.objects.list(lake, 'lost/data/');
    await aws.admin.objects.delete(lake, [objects[0].key]);
    await aws.invoke('sweep');
    await aws.invoke('sweep');
    await aws.settle();
    expect(await getDelivery(aws.admin, staged.id)).toMatchObject({ state: 'loaded', attempts: 2 });
  });

  it('sweeps up a lost event and a paused table', async () => {
    await apply('swept');
    await uploadUnannounced(aws.admin, 'swept/a.csv', csvOf([1]));
    aws.advance(HOUR);
    await aws.invoke('sweep');
    await aws.settle();
    const [found] = await listDeliveries(aws.admin, { dataset: 'swept' });
    expect(found.state).toBe('loaded');
    for (const name of ['sweep', 'maintain']) {
      // It is paused by hand, which the witnesses of the last commit would take for half a transaction.
      aws.advance(HOUR);
      await pauseTable('swept', found);
      await aws.invoke(name);
      expect(await readUnfinished(aws.admin, 'swept')).toBeUndefined();
    }
  });

  it('alerts on held files, one of them without its report, and on a late feed', async () => {
    const days = '[mon, tue, wed, thu, fri, sat, sun]';
    await apply('late', `expect: { days: ${days}, by: "06:00" }`, 'publish: [delta]');
    await destroy(addressOf((await deliver('late/a.csv', 'id,name\nx,y\n')).report));
    aws.advance(48 * HOUR);
    await aws.invoke('alert');
    expect(aws.calls.alert.filter(({ action }) => action === 'sns:Publish').length).toBeGreaterThan(1);
  });

  it('alerts on an overdue batch, and waits for a date as a reader', async () => {
    await apply('listed', 'source: { batch: { manifest: "*.list", overdue: 1h } }');
    await enqueue(aws.admin, [await uploadUnannounced(aws.admin, 'listed/all.list', 'never.csv\n')]);
    await aws.settle();
    aws.advance(2 * HOUR);
    await aws.invoke('alert');
    expect(await operate('status --dataset listed')).toContain('batch_overdue');
    await operate('batch discard listed/all.list --yes --reason never');
    const [{ days }] = JSON.parse(await operate('status --dataset swept')).datasets;
    const { date } = days.find(({ complete }) => complete);
    expect(await lakegate('reader', `wait swept --date ${date} --timeout 0`)).toContain('"complete":true');
  });

  it('gives the parts of a batch to two datasets, one of which an operator closes', async () => {
    for (const dataset of ['left', 'right']) {
      await apply(dataset, "source: { match: 'both/**', shared: true, batch: { complete: _SUCCESS, settle: 0s } }");
    }
    await deliver('both/a.csv', csvOf([1]));
    expect(await operate('batch list --dataset left')).toContain('both/_SUCCESS');
    await operate('batch close both/ --dataset left --reason early');
    await deliver('both/_SUCCESS', '');
    expect([await idsIn(aws.admin, 'left'), await idsIn(aws.admin, 'right')]).toEqual([[1], [1]]);
  });

  it('mirrors, compacts, expires, collects and trims', async () => {
    await apply('mirrored', 'publish: [glue, delta, hudi]', 'retention: { snapshots: 1d }', 'new_columns: add');
    aws.failNext('GetTable');
    for (const id of range(0, 12)) await deliver(`mirrored/${id}.csv`, csvOf([id]));
    await aws.breakingUpload(/^mirrored.data/, () => expect(aws.invoke('maintain')).rejects.toThrow('lost'));
    for (const id of range(12, 9)) {
      aws.advance(5 * 24 * HOUR);
      if (id < 16) await aws.invoke('maintain');
      await deliver(`mirrored/${id}.csv`, csvOf([id]));
    }
    await deliver('mirrored/wider.csv', 'id,name,extra\n21,x,y\n');
    await aws.invoke('alert');
    expect(await idsIn(aws.admin, 'mirrored')).toEqual(range(0, 22));
  });

  it("stores a key, decrypts with it, and shows a bad file's lines", async () => {
    await apply('sealed', 'source: { decrypt: { pgp_key: ours } }');
    const pgp = await loadOpenPgp();
    const encryptionKeys = await pgp.readKeys({ armoredKeys: readFileSync('test/fixtures/pgp/lake.key', 'utf8') });
    const sealed = async (text: string) => pgp.encrypt({ message: await pgp.createMessage({ text }), encryptionKeys });
    expect((await deliver('sealed/a.asc', await sealed(csvOf([1])))).reason.code).toBe('missing_secret');
    for (const key of ['vendor.pub', 'lake.key'])
      await operate(`secret set ours --stage dev --file test/fixtures/pgp/${key}`);
    expect((await deliver('sealed/b.asc', await sealed(csvOf([2])))).state).toBe('loaded');
    const bad = await deliver('sealed/c.asc', await sealed('id,name\nx,neighbour\n'));
    expect(await operate('quarantine show', bad.id)).toContain('neighbour');
    await operate('quarantine discard --dataset sealed --yes');
  });

  it('hashes a column, erases rows from all that holds them, and retires the table', async () => {
    const settings = [
      'publish: [glue, delta, hudi]',
      'write: { mode: upsert, key: [id], delete_when: { column: name, equals: D } }',
    ];
    await apply('erased', ...settings);
    await deliver('erased/a.csv', csvOf([1, 2, 3]));
    await deliver('erased/b.csv', 'id,name\n2,D\n3,D\n');
    await deliver('erased/bad.csv', 'id,name\n1,x\nx,y\n2,x,y\n');
    await stageAnHourAgo(aws.admin, 'erased/c.csv', csvOf([1, 4]));
    const erased = await operate('table erase erased --now --yes --stage dev --where', ['id in (1, 2)']);
    expect(JSON.parse(erased)).toMatchObject({ rows: 1, uncommitted_rows: 1, quarantine_copies: 1 });
    await aws.settle();
    await aws.invoke('maintain');
    await aws.invoke('alert');
    expect(await idsIn(aws.admin, 'erased')).toEqual([4]);
    expect(await lakegate('reader', 'table erasures erased')).toContain('"finished":true');
    await operate('quarantine discard --dataset erased --yes');
    await operate('table retire erased --yes');

    await operate(
      'contract apply',
      fileOf('contract.yaml', `dataset: hashed\n${COLUMNS.replace('string', 'string, protect: hash')}`),
    );
    expect((await deliver('hashed/a.csv', csvOf([1]))).state).toBe('loaded');
  });

  it('rebuilds a table, with upkeep and alerts running meanwhile, and rolls that back', async () => {
    await apply('rebuilt');
    await deliver('rebuilt/a.csv', csvOf([1]));
    await deliver('rebuilt/bad.csv', 'id,name\nx,y\n');
    await operate('table tag rebuilt before');
    const text = 'dataset: rebuilt\ncolumns: [{ name: id, type: string }, { name: name, type: string }]';
    const contract = fileOf('contract.yaml', text);
    await operate('table rebuild rebuilt --dry-run --contract', contract);
    await operate('table rebuild rebuilt --cancel');
    await operate('table rebuild rebuilt --dry-run --contract', contract);
    expect(await operate('table rebuild rebuilt --show')).toContain('"state":"ready"');
    for (const name of ['sweep', 'maintain', 'alert']) await aws.invoke(name);
    await deliver('rebuilt/b.csv', csvOf([2]));
    expect(await operate('table rebuild rebuilt --yes')).toContain('"outcome":"swapped"');
    await aws.settle();
    expect(await idsIn(aws.admin, 'rebuilt')).toHaveLength(3);
    await operate('table rollback rebuilt --tag before --yes');
    await operate('quarantine discard --dataset rebuilt --yes');
    await aws.settle();
    expect(await idsIn(aws.admin, 'rebuilt')).toEqual([1]);
  });

  it('serves the REST catalog', async () => {
    for (const path of ['/v1/namespaces/lake/tables', '/v1/namespaces/lake/tables/mirrored']) {
      const request = { method: 'GET', path, query: new URLSearchParams(), headers: {} };
      expect((await restCatalog(aws.as('api'), aws.info)(request)).status).toBe(200);
    }
  });

  it("runs a reader's commands", async () => {
    await operate('table tag mirrored audit');
    const commands = ['list', 'show mirrored', 'history mirrored', 'read mirrored'];
    await operate('table tag swept audit');
    for (const command of commands) expect(await lakegate('reader', 'table', command)).not.toBe('');
    await deliver('mirrored/new.csv', csvOf([99]));
    expect(await lakegate('reader', 'table diff mirrored audit')).toContain('99');
    expect(await lakegate('reader', 'sql', ['SELECT max(id) FROM mirrored'])).toContain('99');
  });

  it("runs an operator's commands", async () => {
    const bad = await deliver('swept/bad.csv', 'id,name\nx,y\n');
    const good = await deliver('swept/good.csv', csvOf([7]));
    await aws.admin.queues.send(aws.info.queues.ingest, ['poison', 'more poison']);
    await aws.settle();
    const [letter] = JSON.parse(await operate('dlq list'));
    await uploadUnannounced(aws.admin, 'swept/by-hand.csv', csvOf([8]));
    await uploadUnannounced(aws.admin, 'swept/bad-by-hand.csv', 'id,name\nz,y\n');
    await uploadUnannounced(aws.admin, 'swept/old/a.csv', csvOf([9]));
    await aws.breakingUpload(/data/, () => expect(operate('load swept/by-hand.csv')).rejects.toThrow('lost'));
    await aws.breakingUpload(/rejected/, () => expect(operate('load swept/bad-by-hand.csv')).rejects.toThrow('lost'));
    for (const command of [
      'load swept/by-hand.csv',
      'load swept/bad-by-hand.csv',
      'backfill swept/old/',
      'status',
      'deliveries list',
      `deliveries show ${good.id}`,
      'trace swept --where id=7',
      `quarantine show ${bad.id}`,
      `quarantine export ${bad.id} --out ${join(project, 'rejected.csv')}`,
      `load ${bad.id}`,
      `quarantine discard ${bad.id} --yes --reason junk`,
      `dlq replay ${letter.id} --yes`,
      'dlq discard --all --yes --reason junk',
      `table unload swept ${good.id} --yes`,
      'table compact swept',
      'table rollback swept --tag audit --yes',
      'table expire swept --older-than 1h --yes',
      'table gc swept --dry-run',
      'verify',
    ]) {
      await operate(command);
    }
    const [unexplained] = await listDeliveries(aws.admin, { dataset: 'late' });
    await expect(operate('quarantine show', unexplained.id)).rejects.toThrow('does not exist');
    await aws.settle();
    await stageAnHourAgo(aws.admin, 'swept/waiting.csv', csvOf([10]));
    await operate('reconcile');
    await aws.settle();
    expect(await idsIn(aws.admin, 'swept')).toEqual([1, 10]);
  });

  it('shows, lists and reverts contracts, also where release 1 kept no history', async () => {
    await apply('reverted', 'publish: [glue, delta]');
    await deliver('reverted/a.csv', csvOf([1]));
    await forgetContractHistory(aws.admin, 'reverted');
    expect(await lakegate('reader', 'contract history reverted')).toContain('"version":1');
    const narrow = fileOf('contract.yaml', 'dataset: reverted\ncolumns: [{ name: id, type: int, required: true }]');
    expect(await operate('contract apply --if-version 1 --yes', narrow)).toContain('hides 1 stored value');
    expect(await lakegate('reader', 'contract show reverted --at 1')).toContain('publish');
    expect(await operate('contract history reverted')).toContain('Drop column name');
    expect(await operate('contract revert reverted --yes')).toContain('brings back 1 stored value');
    await aws.settle();
  });

  it('has an operator publish, update and remove mirrors', async () => {
    await apply('shown', 'publish: [glue, delta, hudi]', 'new_columns: add');
    await operate('table mirror shown');
    await uploadUnannounced(aws.admin, 'shown/a.csv', 'id,name,extra\n1,x,y\n');
    await operate('load shown/a.csv');
    await operate('table mirror shown');
    await apply('shown');
    await operate('table mirror shown');
    for (const mirror of ['glue', 'delta', 'hudi']) await operate(`table mirror shown --remove ${mirror} --yes`);
    expect(await aws.admin.glue.get({ format: 'iceberg', table: 'shown' })).toBeUndefined();
  });
});

const LOGS = { 'logs:CreateLogStream': "Lambda opens the function's log", 'logs:PutLogEvents': 'and writes to it' };
const RECEIVING = {
  ...LOGS,
  'sqs:ReceiveMessage': "Lambda polls the function's queue",
  'sqs:DeleteMessage': 'and acknowledges messages',
};
const POLLING = { ...RECEIVING, 'sqs:GetQueueAttributes': 'and watches its depth' };
const FINDING = { 'cloudformation:DescribeStacks': '--stage reads the outputs; this history skips that step' };
const ENGINES = {
  'execute-api:Invoke': 'an engine calls the REST catalog',
  'dynamodb:DescribeTable': "Iceberg's DynamoDB catalog makes sure that its table exists",
  'dynamodb:Query': 'and lists namespaces from it, and tables from its index',
  ...Object.fromEntries(
    ['GetDatabase', 'GetDatabases', 'GetTable', 'GetTables', 'GetPartitions'].map((action) => [
      `glue:${action}`,
      'an engine finds tables in Glue',
    ]),
  ),
};

/** Who calls, under which role or policy, and the only actions that may be granted without a call here, with why. */
describe.each([
  ['validate', 'ValidateRole', RECEIVING],
  ['commit', 'CommitRole', POLLING],
  ['mirror', 'MirrorRole', POLLING],
  ['maintain', 'MaintainRole', LOGS],
  ['sweep', 'SweepRole', LOGS],
  ['alert', 'AlertRole', LOGS],
  ['api', 'ApiRole', LOGS],
  ['operator', 'OperatorPolicy', FINDING],
  ['reader', 'ReaderPolicy', { ...FINDING, ...ENGINES }],
])('%s', (who, id, usedByOthers) => {
  const inWords = (accesses) => [...new Set(accesses.map(({ action, resource }) => `${action} ${resource}`))];

  it('is allowed every call that it made', () => {
    expect(aws.calls[who].length).toBeGreaterThan(0);
    expect(inWords(aws.calls[who].filter((call) => !isAllowed(stack, id, call)))).toEqual([]);
  });

  it('is allowed no action on any resource that it did not use', () => {
    const isUsed = ({ action, resource }) =>
      aws.calls[who].some((call) => call.action === action && matches(resource, call.resource));
    const unused = grantsOf(stack, id).filter((grant) => !isUsed(grant));
    expect(inWords(unused.filter(({ action }) => !(action in usedByOthers)))).toEqual([]);
    expect(new Set(unused.map(({ action }) => action))).toEqual(new Set(Object.keys(usedByOthers)));
  });
});
