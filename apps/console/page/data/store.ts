import { useLayoutEffect, useState } from 'preact/hooks';

/** State that outlives the screen that made it. */
export class Store<T> extends EventTarget {
  constructor(public value: T) {
    super();
  }

  set(value: T): void {
    this.value = value;
    this.dispatchEvent(new Event('change'));
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, show] = useState(store.value);
  useLayoutEffect(() => {
    const update = (): void => show(store.value);
    update();
    store.addEventListener('change', update);
    return () => store.removeEventListener('change', update);
  }, [store]);
  return store.value;
}
