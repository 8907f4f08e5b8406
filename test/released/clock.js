// Preloaded into every process that touches a frozen folder. Retention, sweeps and lateness then see the same date in
// any year, and no user's name reaches a fixture.
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import process from 'node:process';

const RealDate = Date;
let offset = Number(process.env.CLOCK_OFFSET_MS);
const now = () => RealDate.now() + offset;

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  get: (target, name) => (name === 'now' ? now : target[name]),
});

os.userInfo = () => ({ username: 'operator' });
syncBuiltinESMExports();

process.on('disconnect', () => process.exit());
process.on('message', (message) => {
  if (message.offset === undefined) return;
  offset = message.offset;
  process.send({});
});
