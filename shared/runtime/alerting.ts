// Kept out of context.ts, so that only the alert function's bundle holds the SNS SDK.
import { SnsChannel } from '../aws/sns.js';
import type { AlertChannel, Alerting } from '../core/ports/alerts.js';
import { connectionFromEnvironment } from './environment.js';
import { webhookChannel } from './webhook.js';

/** These channels, and the webhook if the environment names one. */
export function alertingWith(channels: AlertChannel[], environment: NodeJS.ProcessEnv = process.env): Alerting {
  const { LAKEGATE_ALERT_WEBHOOK_URL: url, LAKEGATE_ALERT_VALUES: values } = environment;
  return { channels: url ? [...channels, webhookChannel(url)] : channels, showValues: values === 'true' };
}

/** A local stack must not publish to the real SNS, so it has a topic only if it sets its own SNS endpoint. */
export function deployedAlerting(environment: NodeJS.ProcessEnv = process.env): Alerting {
  const { region, endpoints } = connectionFromEnvironment(environment);
  const { LAKEGATE_ALERT_TOPIC: topic, LAKEGATE_STAGE: stage, AWS_ENDPOINT_URL_SNS: endpoint } = environment;
  if (!topic || (endpoints?.s3 && !endpoint)) return alertingWith([], environment);
  return { ...alertingWith([new SnsChannel({ region, endpoint }, topic)], environment), stage };
}
