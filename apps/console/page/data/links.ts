import type { Delivery } from '../../../../shared/core/delivery.js';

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
