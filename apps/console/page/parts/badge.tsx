import type { VNode } from 'preact';
import type { Look } from '../data/states.js';

export function Badge({ label, tone }: Look): VNode {
  return <span class={`badge ${tone}`}>{label}</span>;
}
