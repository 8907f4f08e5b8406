import { useLayoutEffect, useState } from 'preact/hooks';
import type { Delivery } from '../../../../shared/core/delivery.js';

// The address bar holds all of a view's state, so that every view has a link.

export interface Place {
  segments: string[];
  query: Record<string, string | undefined>;
}

export function navigate(href: string): void {
  history.pushState(null, '', href);
  dispatchEvent(new PopStateEvent('popstate'));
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

/** Plain links then change the view without loading the page again. */
export function followLinks(): void {
  addEventListener('click', (event) => {
    const link = (event.target as Element).closest<HTMLAnchorElement>('a[href^="/"]:not([download])');
    if (!link || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(link.href);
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
