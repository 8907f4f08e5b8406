// A stack with no pollers in a process of its own, for tests that kill it. Arguments: folder, port.
import { startStack } from '../../apps/local/stack.js';

await startStack({ dir: process.argv[2], port: Number(process.argv[3]), pollers: false });
process.on('disconnect', () => process.exit());
process.send('ready');
