import { Metrics as PowertoolsMetrics } from '@aws-lambda-powertools/metrics';
import { METRIC_UNITS, type Metrics, type MetricValues } from '../core/ports/metrics.js';

/**
 * Writes CloudWatch's embedded metric format to the log, at once, so that a later crash loses nothing. CloudWatch charges
 * for each dataset's metrics, so without `perDataset` the dataset is only a field of the log entry.
 */
export function powertoolsMetrics(
  stage: string = process.env.LAKEGATE_STAGE ?? 'local',
  perDataset: boolean = process.env.LAKEGATE_DATASET_METRICS !== 'false',
): Metrics {
  const metrics = new PowertoolsMetrics({
    namespace: 'Lakegate',
    serviceName: 'lakegate',
    defaultDimensions: { stage },
  });
  return {
    record(values, { dataset, delivery } = {}) {
      // An empty set stands for the default dimensions alone.
      metrics.addDimensions({});
      if (dataset !== undefined && perDataset) metrics.addDimensions({ dataset });
      else if (dataset !== undefined) metrics.addMetadata('dataset', dataset);
      if (delivery !== undefined) metrics.addMetadata('delivery', delivery);
      for (const name of Object.keys(values) as (keyof MetricValues)[]) {
        if (values[name] !== undefined) metrics.addMetric(name, METRIC_UNITS[name], values[name]);
      }
      metrics.publishStoredMetrics();
    },
  };
}
