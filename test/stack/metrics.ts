import { vi } from 'vitest';
import type { Metrics } from '../../shared/core/ports/metrics.js';
import { powertoolsMetrics } from '../../shared/runtime/metrics.js';

/**
 * The metrics that CloudWatch makes of these records, from a function with these variables. Each is named as on a
 * dashboard: namespace, metric, and each dimension with its value.
 */
export function emittedMetrics(
  variables: Record<string, string>,
  records: Parameters<Metrics['record']>[],
): string[][] {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, String(value));
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  const metrics = powertoolsMetrics();
  for (const record of records) metrics.record(...record);
  const lines = write.mock.calls.map(([text]) => JSON.parse(String(text)));
  write.mockRestore();
  vi.unstubAllEnvs();
  return lines.flatMap((line) => {
    const [{ Namespace, Dimensions, Metrics }] = line._aws.CloudWatchMetrics;
    return Metrics.flatMap(({ Name }) =>
      Dimensions.map((set) => [Namespace, Name, ...set.flatMap((dimension) => [dimension, line[dimension]])]),
    );
  });
}
