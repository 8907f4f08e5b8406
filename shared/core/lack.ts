import type { DeliveryState } from './delivery.js';

/** Something that keeps a batch from loading. */
export interface Lack {
  key: string;
  /** `absent`: the vendor has not sent it. `unseen`: it is there, and its event has not been handled. */
  state: 'absent' | 'unseen' | DeliveryState;
  delivery?: string;
}

/** For people. It may hold a vendor's text. */
export function describeLack({ key, state }: Lack): string {
  if (state === 'absent') return `${key} has not come`;
  if (state === 'unseen') return `${key} is there, and its event has not been handled`;
  return `${key} is ${state.replace('_', ' ')}`;
}
