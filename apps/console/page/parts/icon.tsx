import type { VNode } from 'preact';

/** Strokes on a grid of 16. */
const PATHS = {
  alert: 'M8 3.5v5.5M8 12.4v.1',
  calendar: 'M2.5 3.5h11v10h-11zM2.5 6.8h11M5.5 2v2.5M10.5 2v2.5',
  check: 'M3.5 8.5l3 3 6-7',
  clock: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 5v3.2l2 1.3',
  cross: 'M4.5 4.5l7 7M11.5 4.5l-7 7',
  dash: 'M4.5 8h7',
  dots: 'M3.5 8h.1M8 8h.1M12.5 8h.1',
  download: 'M8 2.5v8M4.8 7.5L8 10.7l3.2-3.2M2.5 13.5h11',
  half: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 2v12M8 5.5h5M8 8h6M8 10.5h5',
  inbox: 'M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.7h3l1-1.7H14',
  keyboard: 'M1.5 4h13v8h-13zM4.5 6.7h.1M8 6.7h.1M11.5 6.7h.1M5.5 9.5h5',
  layers: 'M6 6h7.5v7.5H6zM2.5 10V2.5H10',
  left: 'M10 3.5L5.5 8l4.5 4.5',
  letter: 'M2 3.5h12v9H2zM2 4.5l6 4.5 6-4.5',
  moon: 'M13.5 9.5a5.8 5.8 0 1 1-7-7 5 5 0 0 0 7 7z',
  retry: 'M13 8.5A5 5 0 1 1 11.5 4.5L13 6M13.2 2.8V6.2H9.8',
  right: 'M6 3.5L10.5 8 6 12.5',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3',
  shield: 'M8 1.8l5.3 1.9v4c0 3-2.1 5.2-5.3 6.5-3.2-1.3-5.3-3.5-5.3-6.5v-4zM8 5v3.2M8 10.5v.1',
  table: 'M2 3h12v10H2zM2 6.5h12M6.2 6.5V13',
  upload: 'M8 10.7v-8M4.8 5.7L8 2.5l3.2 3.2M2.5 13.5h11',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
