import type { Reopening } from '../../../../shared/core/delivery-actions.js';
import type { Delivery, DeliveryState } from '../../../../shared/core/delivery.js';

export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'plain';

export interface Look {
  label: string;
  tone: Tone;
}

export const STATE_LOOKS: Record<DeliveryState, Look> = {
  validating: { label: 'Validating', tone: 'busy' },
  staged: { label: 'Staged', tone: 'busy' },
  waiting: { label: 'Waiting', tone: 'busy' },
  loaded: { label: 'Loaded', tone: 'good' },
  duplicate: { label: 'Duplicate', tone: 'plain' },
  superseded: { label: 'Superseded', tone: 'plain' },
  quarantined: { label: 'Quarantined', tone: 'bad' },
  discarded: { label: 'Discarded', tone: 'plain' },
  failed: { label: 'Failed', tone: 'bad' },
  unloaded: { label: 'Unloaded', tone: 'warn' },
  rolled_back: { label: 'Rolled back', tone: 'warn' },
  ignored: { label: 'Ignored', tone: 'plain' },
};

export const STEP_LOOKS: Record<DeliveryState | Reopening, Look> = {
  ...STATE_LOOKS,
  retried: { label: 'Retried', tone: 'busy' },
  replayed: { label: 'Replayed', tone: 'busy' },
  released: { label: 'Released', tone: 'warn' },
};

/** A load with rejected rows must not look clean. */
export function lookOf({ state, rows }: Delivery): Look {
  return state === 'loaded' && rows?.rejected ? { label: 'Partly loaded', tone: 'warn' } : STATE_LOOKS[state];
}

export function isBusy(state?: DeliveryState): boolean {
  return state !== undefined && STATE_LOOKS[state].tone === 'busy';
}

/** Its verdict is moments away. A file that was just sent may have no delivery yet, and a part may wait for hours. */
export function isUnderWay(state?: DeliveryState): boolean {
  return state === undefined || (isBusy(state) && state !== 'waiting');
}
