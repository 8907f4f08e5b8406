// The browser restores a scroll position at once, when the screen is still empty. So the page does it instead.

const SAVE_AFTER_MS = 100;

/** The screen may have become shorter, and then the position is never reached. */
const GIVE_UP_MS = 10_000;

let stopRestoring: (() => void) | undefined;

/** Keeps the position in the entry of the browser's history, where Back, Forward and a reload find it. */
export function saveScroll(): void {
  if (!stopRestoring) history.replaceState({ ...history.state, scroll: scrollY }, '');
}

export function followScroll(): void {
  history.scrollRestoration = 'manual';
  let timer: number | undefined;
  addEventListener('scroll', () => {
    clearTimeout(timer);
    timer = window.setTimeout(saveScroll, SAVE_AFTER_MS);
  });
  for (const type of ['wheel', 'touchstart', 'pointerdown', 'keydown']) addEventListener(type, () => stopRestoring?.());
  addEventListener('popstate', restoreScroll);
  restoreScroll();
}

/** Tries again each time that the screen grows, until the position is reached or the user takes over. */
function restoreScroll(): void {
  stopRestoring?.();
  const top = (history.state as { scroll?: number } | null)?.scroll ?? 0;
  const observer = new ResizeObserver(() => {
    scrollTo(0, top);
    if (Math.abs(scrollY - top) < 1) stop();
  });
  const timer = window.setTimeout(stop, GIVE_UP_MS);
  function stop(): void {
    observer.disconnect();
    clearTimeout(timer);
    stopRestoring = undefined;
  }
  stopRestoring = stop;
  observer.observe(document.body);
}
