// Preloaded into a measured process. At exit it writes the most that its scratch files held at once to descriptor 4.
const { fstatSync, promises, writeSync } = process.getBuiltinModule('node:fs');

/* global process */
const { open } = promises;
const handles = new Set();
let peak = 0;

// Scratch files only grow, so the peak comes just before one is closed.
promises.open = async (path, ...rest) => {
  const handle = await open(path, ...rest);
  if (!/lakegate-[\da-f-]{36}$/.test(String(path))) return handle;
  const { close } = handle;
  handles.add(handle);
  handle.close = () => {
    const held = [...handles].reduce((sum, { fd }) => sum + fstatSync(fd).size, 0);
    peak = Math.max(peak, held);
    handles.delete(handle);
    return close();
  };
  return handle;
};
process.getBuiltinModule('node:module').syncBuiltinESMExports();
process.on('exit', () => writeSync(4, String(peak)));
