// The files that were dropped in this tab. They go on uploading on any screen, and their list survives a reload.
import type { Delivery } from '../../../../shared/core/delivery.js';
import { messageOf } from '../../../../shared/core/errors.js';
import type { Dropped } from '../../api.js';
import { read, upload } from './client.js';
import { readDeliveries } from './deliveries.js';
import { Store } from './store.js';

export interface Upload {
  id: string;
  dataset: string;
  name: string;
  size: number;
  sent: number;
  error?: string;
  dropped?: Dropped;
  /** Its delivery's id, once the ledger has one. */
  delivery?: string;
}

const STORAGE_KEY = 'lakegate.uploads';
const BROKEN_OFF = 'The page was reloaded during the upload. Drop the file again.';

/** Latest first. */
export const uploads = new Store<Upload[]>(restore());

/** One at a time: a browser has six connections to a host, and the reads need some. */
let queue = Promise.resolve();

export function isSending({ dropped, error }: Upload): boolean {
  return !dropped && !error;
}

export function dropFiles(dataset: string, files: File[]): void {
  for (const file of files) {
    const id = crypto.randomUUID();
    store([{ id, dataset, name: file.name, size: file.size, sent: 0 }, ...uploads.value]);
    queue = queue
      .then(() => upload(dataset, file, (sent) => uploads.set(edited(id, { sent }))))
      .then(
        (dropped) => store(edited(id, { dropped })),
        (error: unknown) => store(edited(id, { error: messageOf(error) })),
      );
  }
}

export function clearFinished(): void {
  store(uploads.value.filter(isSending));
}

/** The uploads' deliveries as they now stand, by id. */
export async function readUploaded(signal: AbortSignal): Promise<Map<string, Delivery>> {
  for (const { id, dropped, delivery } of uploads.value) {
    if (!dropped || delivery) continue;
    const { deliveries } = await read('deliveries', { key: dropped.key }, signal);
    const own = deliveries.find(
      (each) =>
        !dropped.earlier.includes(each.id) && each.etag === dropped.etag && each.versionId === dropped.versionId,
    );
    if (own) store(edited(id, { delivery: own.id }));
  }
  const ids = uploads.value.flatMap(({ delivery }) => delivery ?? []);
  return new Map((await readDeliveries(ids, signal)).map((delivery) => [delivery.id, delivery]));
}

function edited(id: string, news: Partial<Upload>): Upload[] {
  return uploads.value.map((each) => (each.id === id ? { ...each, ...news } : each));
}

function store(all: Upload[]): void {
  uploads.set(all);
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(all));
}

function restore(): Upload[] {
  const stored = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? '[]') as Upload[];
  return stored.map((each) => (isSending(each) ? { ...each, error: BROKEN_OFF } : each));
}
