/** The listeners stay, because npm forwards a Ctrl-C that this process has already had, and that must not kill it. */
export function interruption(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve());
  });
}
