import { useLayoutEffect, useState } from 'preact/hooks';
import type { Delivery } from '../../../../shared/core/delivery.js';
import { saveScroll } from './scroll.js';

// The address bar holds all of a view's state, so that every view has a link.

export interface Place {
  segments: string[];
  query: Record<string, string | undefined>;
}

/** A list as the user left it. */
export interface Origin {
  href: string;
  label: string;
  scroll?: number;
}

/** The screens that lead to deliveries. */
const ORIGINS: Partial<Record<string, string>> = {
  '/': 'Overview',
  '/deliveries': 'Deliveries',
  '/quarantine': 'Quarantine',
  '/dead-letters': 'Dead letters',
  '/drop': 'Drop a file',
};

/** Unless `scroll` says otherwise, another screen starts at its top and the same one stays where it is. */
export function navigate(href: string, { replace, scroll }: { replace?: boolean; scroll?: number } = {}): void {
  saveScroll();
  const { pathname, search } = location;
  const label = ORIGINS[pathname];
  const origin = label ? { href: pathname + search, label, scroll: scrollY } : currentOrigin();
  const isSameScreen = new URL(href, location.href).pathname === pathname;
  history[replace ? 'replaceState' : 'pushState']({ origin, scroll: scroll ?? (isSameScreen ? scrollY : 0) }, '', href);
  dispatchEvent(new PopStateEvent('popstate'));
}

/** The last list on the way here, however many steps ago. */
export function currentOrigin(): Origin | undefined {
  return (history.state as { origin?: Origin } | null)?.origin;
}

/** This view, with some of its parameters changed. */
export function hereWith(query: Query): string {
  return withQuery(location.pathname, { ...currentPlace().query, ...query });
}

export function usePlace(): Place {
  const [place, setPlace] = useState(currentPlace);
  useLayoutEffect(() => {
    const update = (): void => setPlace(currentPlace());
    addEventListener('popstate', update);
    return () => removeEventListener('popstate', update);
  }, []);
  return place;
}

/** Plain links then change the view without loading the page again. `data-scroll` says where it opens. */
export function followLinks(): void {
  addEventListener('click', (event) => {
    const link = (event.target as Element).closest<HTMLAnchorElement>('a[href^="/"]:not([download])');
    if (!link || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const { scroll } = link.dataset;
    navigate(link.href, { scroll: scroll === undefined ? undefined : Number(scroll) });
  });
}

/** The segments stay encoded: no id and no table's name has a character that needs it. */
function currentPlace(): Place {
  const segments = location.pathname.split('/').filter(Boolean);
  return { segments, query: Object.fromEntries(new URLSearchParams(location.search)) };
}

export type Query = Record<string, string | number | undefined>;

/** Leaves out what is undefined or empty. */
export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return search === '' ? path : `${path}?${search}`;
}

export function deliveryLink({ id, state }: Pick<Delivery, 'id'> & Partial<Pick<Delivery, 'state'>>): string {
  return `/${state === 'quarantined' ? 'quarantine' : 'deliveries'}/${id}`;
}

export function tableLink(name: string, tab = 'rows', query: Query = {}): string {
  return withQuery(`/tables/${encodeURIComponent(name)}/${tab}`, query);
}

export function rowsOfDeliveryLink(dataset: string, id: string): string {
  return tableLink(dataset, 'rows', { where: `_delivery_id = '${id}'` });
}
