import type { StackInfo } from '../../../apps/local/stack-file.js';
import type { Reader } from '../history/readers.js';
import { storageOptionsOf } from './delta.js';
import { startPython } from './process.js';

export async function startHudi(stack: StackInfo) {
  // Daft reports its use unless it is told not to.
  const quiet = {
    DO_NOT_TRACK: 'true',
    SCARF_NO_ANALYTICS: 'true',
    DAFT_ANALYTICS_ENABLED: '0',
    DAFT_PROGRESS_BAR: '0',
  };
  const python = await startPython('hudi', new URL('hudi_reader.py', import.meta.url), quiet);
  const reader = (name: string, method: string): Reader => ({
    name,
    read: (table) =>
      python.call(method, { uri: `s3://${stack.buckets.lake}/_hudi/${table}`, storage: storageOptionsOf(stack) }),
    // The mirror has no partitions or statistics of its own, so a filter would only test the engine.
    cannot: (_table, { snapshot, tag, filter }) => (snapshot ?? tag ?? filter) !== undefined,
  });
  return { own: reader('hudi', 'through_hudi'), daft: reader('Daft (Hudi)', 'through_daft'), stop: python.stop };
}
