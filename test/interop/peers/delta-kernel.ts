import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Context } from '../../../shared/ledger/context.js';
import { listLakeObjects } from '../../../shared/ledger/lake-objects.js';
import { temporaryFolder } from '../../support/stack.js';
import { passes } from '../history/filters.js';
import type { Query, Reader } from '../history/readers.js';
import { peerJars } from './environments.js';
import { JAVA_FLAGS, startAnswering } from './process.js';

const JARS = ['api', 'defaults'].map((part) => `io.delta:delta-kernel-${part}:4.4.1`);

/** It reads a copy of a table's folder, since Hadoop's S3 client is larger than all the other peers. */
export async function startDeltaKernel(
  ctx: Context,
  versionOf: (table: string, query: Query) => Promise<number | undefined>,
) {
  const jars = await peerJars(JARS, { transitive: true });
  const source = fileURLToPath(new URL('DeltaKernel.java', import.meta.url));
  const args = [...JAVA_FLAGS, '-cp', jars.join(delimiter), source];
  const java = await startAnswering('trino', 'java', args);
  const root = temporaryFolder();
  const etags = new Map<string, string>();

  async function download(table: string) {
    const listed = new Set<string>();
    for await (const { bucket, key, etag } of listLakeObjects(ctx, `${table}/`)) {
      if (!/\/(data|_delta_log)\//.test(key) || (listed.add(key) && etags.get(key) === etag)) continue;
      mkdirSync(dirname(join(root, key)), { recursive: true });
      writeFileSync(join(root, key), await ctx.objects.get({ bucket, key }));
      etags.set(key, etag);
    }
    for (const key of etags.keys()) {
      if (key.startsWith(`${table}/`) && !listed.has(key) && etags.delete(key)) rmSync(join(root, key));
    }
  }

  /** The rows of the files that it does not skip. */
  async function scan(table: string, query: Query) {
    // A whole read comes before the filtered ones.
    if (!query.filter) await download(table);
    return java.call('read', {
      folder: join(root, table),
      version: await versionOf(table, query),
      filter: query.filter,
    });
  }

  const reader: Reader = {
    name: 'Delta Kernel',
    read: async (table, query) =>
      (await scan(table, query)).filter((row) => !query.filter || passes(row, query.filter)),
  };
  return { reader, scan, stop: () => java.stop().then(() => rmSync(root, { recursive: true, force: true })) };
}
