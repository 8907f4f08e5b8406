// What the parts of the history share: one recorded stack, and the ways to act on it as each identity.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DeleteObjectCommand } from '@aws-sdk/client-s3';
import { vi } from 'vitest';
import { createProgram } from '../../../apps/cli/program.js';
import { connect } from '../../../apps/library/context.js';
import { getDelivery } from '../../../shared/ledger/deliveries.js';
import { awaitDrop, dropFile } from '../../../shared/operations/deliveries/drop.js';
import { WAIT } from '../../e2e/harness.js';
import { chunksOf } from '../../support/bytes.js';
import { temporaryFolder } from '../../support/stack.js';
import { startRecordedStack } from '../recorded-stack.js';

export const HOUR = 3_600_000;
export const COLUMNS = 'columns: [{ name: id, type: int, required: true }, { name: name, type: string }]';

export let aws: Awaited<ReturnType<typeof startRecordedStack>>;
export let folder: string;
/** Every command line that has been run. */
export const commandLines: string[] = [];

export async function startSession() {
  folder = temporaryFolder();
  aws = await startRecordedStack();
}

export async function endSession() {
  await aws?.dispose();
  rmSync(folder, { recursive: true });
}

/** The functions run whenever this context waits. */
export function inTurn(who: string) {
  const ctx = aws.as(who);
  return { ...ctx, clock: { ...ctx.clock, sleep: aws.settle } };
}

/** Runs a command in this process, and gives its JSON. */
export async function lakegate(who: string, ...args: (string | string[])[]) {
  vi.mocked(connect).mockResolvedValue(inTurn(who));
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  try {
    const words = args.flatMap((arg) => (Array.isArray(arg) ? arg : arg.split(' ')));
    commandLines.push(words.join(' '));
    await createProgram().parseAsync([...words, '--json'], { from: 'user' });
    return write.mock.calls.map(([text]) => text).join('');
  } finally {
    write.mockRestore();
    process.exitCode = undefined;
  }
}

export const operate = (...args: (string | string[])[]) => lakegate('operator', ...args);

export function fileOf(name: string, content: string) {
  writeFileSync(join(folder, name), content);
  return [join(folder, name)];
}

export const apply = (dataset: string, ...settings: string[]) =>
  operate('contract apply', fileOf('contract.yaml', [`dataset: ${dataset}`, COLUMNS, ...settings].join('\n')));

export async function deliver(key: string, content: string) {
  const drop = await dropFile(aws.admin, key, chunksOf(content));
  return awaitDrop(inTurn('admin'), drop, WAIT);
}

export const stateOf = async ({ id }) => (await getDelivery(aws.admin, id)).state;

export function destroy({ bucket, key, versionId }) {
  return aws.admin.objects.client.send(new DeleteObjectCommand({ Bucket: bucket, Key: key, VersionId: versionId }));
}
