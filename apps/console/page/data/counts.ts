import { messageCount } from '../../../../shared/core/ports/queues.js';
import { formatTally } from '../../../../shared/core/wording.js';
import type { Status } from '../../../../shared/operations/status/status.js';

/** Most messages in the queue are those of failed deliveries, so the two are not added. */
export function deadLetterCount({ failed, queues: { deadLetter } }: Status): string {
  return formatTally({ ...failed, count: Math.max(failed.count, messageCount(deadLetter)) });
}
