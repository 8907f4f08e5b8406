let last: Promise<unknown> = Promise.resolve();

/** Looking at dead letters hides them for a moment, so two requests at once would each find only some. */
export function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const result = last.then(work);
  last = result.catch(() => undefined);
  return result;
}
