import { createReadStream, existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { open, readdir, rename, rm, writeFile, type FileHandle } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { storedColumns } from '../../../shared/contract/protection.js';
import { UsageError } from '../../../shared/core/errors.js';
import type { NewColumn } from '../../../shared/core/layout.js';
import { MB } from '../../../shared/core/limits.js';
import { LINEAGE_COLUMNS } from '../../../shared/core/lineage.js';
import { withAdded } from '../../../shared/core/nested-type.js';
import type { ByteSink, ScratchFile } from '../../../shared/core/ports/bytes.js';
import { rowsOf } from '../../../shared/core/vectors.js';
import type { ConvertOptions } from '../../../shared/ingest/convert.js';
import type { RowOutput } from '../../../shared/validation/outputs.js';
import { printChunk } from '../terminal/output.js';
import { formatJsonRows } from '../terminal/rows.js';

const REJECTS = 'lakegate-rejected.jsonl';
const OWN_FILE = /^lakegate-(\d+\.parquet|rejected\.jsonl)$/;

export interface Published {
  dataFiles: string[];
  rejects?: string;
}

export interface OutFolder {
  openFile: () => { location: string; sink: ByteSink };
  openRejects: () => ByteSink;
  /** Replaces an earlier run's files with these drafts and the rejected rows. Other files are left alone. */
  publish(locations: string[]): Promise<Published>;
}

/** Files are written to a hidden folder first, so that a run which fails leaves no partial output. */
export function openOutFolder(dir: string, inputs: string[]): OutFolder {
  const input = inputs.find((each) =>
    ownPathsIn(dir, [basename(each)]).some((path) => resolve(path) === resolve(each)),
  );
  if (input !== undefined) {
    throw new UsageError('bad_path', `The output in ${dir} would replace ${input}. Give --out another folder.`);
  }
  mkdirSync(dir, { recursive: true });
  const drafts = mkdtempSync(join(dir, '.lakegate-'));
  removeAtExit(drafts);
  let opened = 0;
  const rejected: string[] = [];
  return {
    openFile() {
      const location = join(drafts, String(opened++));
      return { location, sink: fileSink(location) };
    },
    openRejects() {
      const path = join(drafts, `rejected-${opened++}`);
      rejected.push(path);
      return fileSink(path);
    },
    async publish(locations) {
      for (const path of ownPathsIn(dir, await readdir(dir))) await rm(path);
      const dataFiles = locations.map((_, index) =>
        join(dir, `lakegate-${String(index + 1).padStart(5, '0')}.parquet`),
      );
      await Promise.all(locations.map((location, index) => rename(location, dataFiles[index])));
      // One for each part of a batch. That of a reading which was given up is gone.
      const [first, ...rest] = rejected.filter((path) => existsSync(path));
      if (first === undefined) return { dataFiles };
      for (const path of rest) await writeFile(first, createReadStream(path), { flag: 'a' });
      await rename(first, join(dir, REJECTS));
      return { dataFiles, rejects: join(dir, REJECTS) };
    },
  };
}

function ownPathsIn(dir: string, names: string[]): string[] {
  return names.filter((name) => OWN_FILE.test(name)).map((name) => join(dir, name));
}

function removeAtExit(folder: string): void {
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  process.once('exit', remove);
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => {
      remove();
      process.kill(process.pid, signal);
    });
  }
}

function fileSink(path: string): ByteSink {
  let handle: Promise<FileHandle> | undefined;
  const file = (): Promise<FileHandle> => (handle ??= open(path, 'w'));
  return {
    write: async (bytes) => (await file()).writeFile(bytes),
    close: async () => (await file()).close(),
    async abort() {
      await Promise.allSettled([handle?.then((opened) => opened.close())]);
      await Promise.allSettled([rm(path)]);
    },
  };
}

export interface RowSpool {
  /** An output that also keeps its rows here. */
  copying<T>(output: RowOutput<T>, newColumns: NewColumn[]): RowOutput<T>;
  print(): Promise<void>;
  discard(): Promise<void>;
}

/** Rows wait on disk for the verdict: a later line can quarantine the file, or make it be read again. */
export function createRowSpool(
  { contract, deliveryId, scratch }: ConvertOptions,
  { lineage }: { lineage?: boolean },
): RowSpool {
  let file: ScratchFile | undefined;
  const discard = async (): Promise<void> => {
    await file?.discard();
    file = undefined;
  };
  return {
    copying(output, newColumns) {
      const columns = [...withAdded(storedColumns(contract), newColumns), ...(lineage ? LINEAGE_COLUMNS : [])];
      return {
        async write(batch, lines) {
          const rows = rowsOf(batch);
          if (lineage) rows.forEach((row, index) => row.push(deliveryId, BigInt(lines[index])));
          file ??= await scratch.create();
          await file.append(Buffer.from(formatJsonRows(columns, rows)));
          await output.write(batch, lines);
        },
        close: () => output.close(),
        abort: () => output.abort().then(discard),
      };
    },
    async print() {
      for (let start = 0; file && start < file.size; start += MB) {
        await printChunk(await file.read(start, Math.min(start + MB, file.size)));
      }
    },
    discard,
  };
}
