import { DELIVERY_STATES, type DeliveryState } from '../../../shared/core/delivery.js';
import { formatCount } from '../../../shared/core/wording.js';

/** As in "950 loaded, 50 quarantined". */
export function formatStateCounts(counts: Partial<Record<DeliveryState, number>>): string {
  return DELIVERY_STATES.flatMap((state) => (counts[state] ? `${formatCount(counts[state])} ${state}` : [])).join(', ');
}
