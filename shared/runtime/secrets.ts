// Kept out of context.ts, so that only the bundles that read files hold the Secrets Manager SDK.
import { randomUUID } from 'node:crypto';
import { link, mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { InfraError, messageOf } from '../core/errors.js';
import type { Secrets } from '../core/ports/secrets.js';
import type { Context } from '../ledger/context.js';
import type { Connection } from './context.js';

/** A local stack keeps its secrets in a folder, and must not reach the real Secrets Manager. */
export function withSecrets(ctx: Context, { secretsDir, stage, endpoints, ...client }: Connection): Context {
  if (secretsDir !== undefined) return { ...ctx, secrets: folderSecrets(secretsDir) };
  if (stage === undefined || (endpoints?.s3 && !endpoints.secrets)) return ctx;
  // Loaded on first use, since most files need no secret.
  const open = async (): Promise<Secrets> => {
    const { ManagedSecrets } = await import('../aws/secrets-manager.js');
    return new ManagedSecrets({ ...client, endpoint: endpoints?.secrets }, `lakegate-${stage}/`);
  };
  const secrets: Secrets = {
    get: async (name) => (await open()).get(name),
    set: async (name, value) => (await open()).set(name, value),
    create: async (name, value) => (await open()).create(name, value),
  };
  return { ...ctx, secrets };
}

/** One file for each secret, which only its owner may read. */
export function folderSecrets(folder: string): Secrets {
  const fault = (action: string, cause: unknown): InfraError =>
    new InfraError('secrets_failed', `Cannot ${action} in ${folder}: ${messageOf(cause)}.`, { cause });
  const write = async (name: string, value: string, publish: typeof link): Promise<void> => {
    const draft = join(folder, `.${randomUUID()}`);
    try {
      await mkdir(folder, { recursive: true });
      // Unlike the data, a key cannot be made again from the raw zone after a power cut.
      await writeFile(draft, value, { mode: 0o600, flush: true });
      await publish(draft, join(folder, name)).catch((error: NodeJS.ErrnoException) => {
        if (error.code !== 'EEXIST') throw error;
      });
    } catch (error) {
      throw fault(`write the secret ${name}`, error);
    } finally {
      await rm(draft, { force: true }).catch(() => {});
    }
  };
  return {
    get: (name) =>
      readFile(join(folder, name), 'utf8').catch((error: NodeJS.ErrnoException) => {
        if (error.code === 'ENOENT') return undefined;
        throw fault(`read the secret ${name}`, error);
      }),
    set: (name, value) => write(name, value, rename),
    create: (name, value) => write(name, value, link),
  };
}
