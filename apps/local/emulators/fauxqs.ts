import { existsSync } from 'node:fs';
import module from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { buildApp } from 'fauxqs';

// fauxqs takes its stores as an option but does not export them, so they are loaded by path and its version is pinned.

export type App = ReturnType<typeof buildApp>;
type Stores = NonNullable<NonNullable<Parameters<typeof buildApp>[0]>['stores']>;
export type S3Store = Stores['s3Store'];
export type SqsStore = Stores['sqsStore'];
export type SqsQueue = ReturnType<SqsStore['createQueue']>;
export type SqsMessage = SqsQueue['messages'][number];
export type S3Object = ReturnType<S3Store['headObject']>;

export interface Fauxqs {
  app: App;
  s3Store: S3Store;
  sqsStore: SqsStore;
  createMessage: (body: string) => SqsMessage;
  /** Thrown from the store, it becomes S3's error response. */
  S3Error: new (code: string, message: string, status: number) => Error;
}

/** fauxqs imports node:sqlite for a persistence that is not used here. Node 20 lacks it, and later versions warn. */
const SQLITE_STUB = 'data:text/javascript,export class DatabaseSync {}';
const STUB_HOOK = `export const resolve = (specifier, context, next) =>
  specifier === 'node:sqlite' && context.parentURL?.includes('/fauxqs/')
    ? { url: '${SQLITE_STUB}', shortCircuit: true }
    : next(specifier, context);`;

let stubbed = false;

export async function createFauxqs(region: string): Promise<Fauxqs> {
  if (!stubbed) module.register(`data:text/javascript,${encodeURIComponent(STUB_HOOK)}`);
  stubbed = true;
  const [main, s3, sqs, { S3Error }] = await Promise.all([
    load<{ buildApp: typeof buildApp }>('app.js'),
    load<{ S3Store: new () => S3Store }>('s3/s3Store.js'),
    load<{ SqsStore: (new () => SqsStore) & Pick<Fauxqs, 'createMessage'> }>('sqs/sqsStore.js'),
    load<Pick<Fauxqs, 'S3Error'>>('common/errors.js'),
  ]);
  const stores = { s3Store: new s3.S3Store(), sqsStore: new sqs.SqsStore() };
  const app = main.buildApp({ logger: false, defaultRegion: region, stores: stores as Stores });
  return { app, ...stores, createMessage: (body) => sqs.SqsStore.createMessage(body), S3Error };
}

function load<T>(file: string): Promise<T> {
  const folders = module.createRequire(import.meta.url).resolve.paths('fauxqs') ?? [];
  const path = folders.map((folder) => join(folder, 'fauxqs', 'dist', file)).find((found) => existsSync(found));
  if (!path) throw new Error('The package fauxqs is not installed. Run "npm ci".');
  return import(pathToFileURL(path).href) as Promise<T>;
}
