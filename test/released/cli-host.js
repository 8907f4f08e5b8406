// Runs a build's command line once for each message. A process for each would spend half a second on loading it.
import { Buffer } from 'node:buffer';
import process from 'node:process';
import { pathToFileURL } from 'node:url';

const [node, , cli] = process.argv;
let runs = 0;

// Each run adds its own listeners.
for (const emitter of [process, process.stdout, process.stderr]) emitter.setMaxListeners(0);

process.on('message', async ({ args }) => {
  if (!args) return;
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    process[name].write = (chunk) => ((output[name] += Buffer.from(chunk)), true);
  process.argv = [node, cli, ...args];
  process.exitCode = 0;
  // A new query makes Node run the entry point again. The chunks that it imports stay loaded.
  await import(`${pathToFileURL(cli)}?run=${runs++}`);
  process.send({ status: process.exitCode, ...output });
});
// A message that came before this listener would be lost.
process.send('ready');
