import type { VNode } from 'preact';
import { formatAgo, formatTime } from '../data/format.js';

export function Ago({ at }: { at: number }): VNode {
  return (
    <time dateTime={new Date(at).toISOString()} title={formatTime(at)}>
      {formatAgo(at)}
    </time>
  );
}
