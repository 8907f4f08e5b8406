import type { FileSource } from '../../../shared/core/ports/bytes.js';
import { harmless } from '../../../shared/core/wording.js';
import { formatBytes } from './output.js';

const QUIET_MS = 500;
const REDRAW_MS = 100;
const BAR_CELLS = 20;
const CLEAR_LINE = '\r\x1b[2K';

export interface Progress {
  update(done: number, detail?: string): void;
  clear(): void;
}

/** A bar on stderr. It shows only in a terminal, and only once the work has proved to be long. */
export function startProgress(label: string, total: number, formatTotal = formatBytes): Progress {
  let nextDraw = process.stderr.isTTY ? Date.now() + QUIET_MS : Infinity;
  let isDrawn = false;
  return {
    update(done, detail = '') {
      if (Date.now() < nextDraw) return;
      nextDraw = Date.now() + REDRAW_MS;
      isDrawn = true;
      const share = Math.min(done / Math.max(total, 1), 1);
      const bar = '█'.repeat(Math.round(share * BAR_CELLS)).padEnd(BAR_CELLS, '░');
      const line = `${bar} ${Math.floor(share * 100)}% of ${formatTotal(total)}  ${detail}  ${harmless(label)}`;
      process.stderr.write(CLEAR_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
    },
    clear() {
      if (isDrawn) process.stderr.write(CLEAR_LINE);
    },
  };
}

/** The same file, with a bar that shows how much of it has been read. */
export function withProgress(source: FileSource): FileSource {
  async function* stream(): AsyncIterable<Uint8Array> {
    const progress = startProgress(source.name, source.size);
    let position = 0;
    try {
      for await (const chunk of source.stream()) {
        progress.update((position += chunk.length));
        yield chunk;
      }
    } finally {
      progress.clear();
    }
  }
  return { ...source, stream };
}
