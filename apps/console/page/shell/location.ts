// The address bar holds all of a view's state, so that every view has a link.
import { useLayoutEffect, useState } from 'preact/hooks';
import { withQuery, type Query } from '../data/links.js';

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
