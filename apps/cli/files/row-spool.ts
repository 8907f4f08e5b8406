import type { NewColumn } from '../../../shared/core/layout.js';
import { MB } from '../../../shared/core/limits.js';
import { LINEAGE_COLUMNS } from '../../../shared/core/lineage.js';
import type { ScratchFile } from '../../../shared/core/ports/bytes.js';
import { rowsOf } from '../../../shared/core/vectors.js';
import type { ConvertOptions } from '../../../shared/ingest/convert.js';
import type { RowOutput } from '../../../shared/validation/outputs.js';
import { printChunk } from '../terminal/output.js';
import { formatJsonRows } from '../terminal/rows.js';

interface RowSpool {
  /** An output that also keeps its rows here. */
  copying<T>(output: RowOutput<T>, newColumns: NewColumn[]): RowOutput<T>;
  print(): Promise<void>;
}

/** Rows wait on disk for the verdict: a late line can hold the file, or have it read again in another dialect. */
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
      const columns = [...contract.columns, ...newColumns, ...(lineage ? LINEAGE_COLUMNS : [])];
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
      await discard();
    },
  };
}
