// Preloaded into each measured process. At exit it writes what all its threads used to descriptor 3. A peer sets
// `globalThis.startUp` to what it had used when it was ready to work.
const { existsSync, readFileSync, writeSync } = process.getBuiltinModule('node:fs');

/* global process */
process.on('exit', () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  // On Linux maxRSS starts from the parent's size, so the kernel's own mark is read where there is one.
  const status = existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '';
  const peakKb = Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? maxRSS);
  const { user = 0, system = 0 } = globalThis.startUp ?? {};
  const startUp = (user + system) / 1e6;
  writeSync(3, JSON.stringify({ cpu: (userCPUTime + systemCPUTime) / 1e6, startUp, peakMb: peakKb / 1024 }));
});
