import type { VNode } from 'preact';
import { harmless } from '../../../../shared/core/wording.js';

/** For all that may hold a vendor's text. Controls are spelt out, and right-to-left script cannot move its neighbours. */
export function Text({ children = '' }: { children?: string }): VNode {
  return <bdi dir="ltr">{harmless(children)}</bdi>;
}
