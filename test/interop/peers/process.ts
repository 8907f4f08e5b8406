import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { REGION } from '../../../apps/local/resources.js';
import { LOCAL_CREDENTIALS } from '../../../apps/local/stack-file.js';
import { temporaryFolder } from '../../support/stack.js';
import { peerEnvironment, type PeerName } from './environments.js';

const KEPT_LOG_CHARACTERS = 8000;

/**
 * No query here is long enough to gain from the second compiler tier. With the first alone, Java would shrink its room
 * for compiled code to 48 MB, which an engine soon fills.
 */
export const JAVA_FLAGS = [
  '-XX:TieredStopAtLevel=1',
  '-XX:ReservedCodeCacheSize=400M',
  '-XX:+UseSerialGC',
  '-XX:+UseTransparentHugePages',
  '-XX:+IgnoreUnrecognizedVMOptions',
  '-XX:+DisplayVMOutputToStderr',
];

/**
 * Starts a program of a peer's environment. It gets an empty home and none of this process's variables, so it can find
 * no real credentials, proxy or catalog.
 */
export async function startPeer(name: PeerName, program: string, args: string[], env: Record<string, string> = {}) {
  const bin = join(await peerEnvironment(name), 'bin');
  const home = temporaryFolder();
  const child = spawn(join(bin, program), args, {
    cwd: home,
    env: {
      PATH: [bin, '/usr/bin', '/bin'].join(delimiter),
      HOME: home,
      TZ: 'UTC',
      PYTHONUTF8: '1',
      AWS_REGION: REGION,
      AWS_DEFAULT_REGION: REGION,
      AWS_ACCESS_KEY_ID: LOCAL_CREDENTIALS.accessKeyId,
      AWS_SECRET_ACCESS_KEY: LOCAL_CREDENTIALS.secretAccessKey,
      AWS_EC2_METADATA_DISABLED: 'true',
      ...env,
    },
  });
  let log = '';
  child.stderr.on('data', (chunk) => (log = (log + chunk).slice(-KEPT_LOG_CHARACTERS)));
  const closed = once(child, 'close');
  return {
    child,
    /** The end of what it wrote to stderr. */
    log: () => log,
    async stop() {
      child.kill('SIGKILL');
      await closed;
      rmSync(home, { recursive: true, force: true });
    },
  };
}

/** Starts a script that ends in `serve(...)` of protocol.py. Python is slow to start, so one process answers all. */
export function startPython(name: PeerName, script: URL, env: Record<string, string> = {}) {
  return startAnswering(name, 'python', [fileURLToPath(script)], env);
}

/** Starts a program that answers each line of JSON with another. */
export async function startAnswering(
  name: PeerName,
  program: string,
  args: string[],
  env: Record<string, string> = {},
) {
  const peer = await startPeer(name, program, args, env);
  const answers = createInterface({ input: peer.child.stdout })[Symbol.asyncIterator]();
  // A process that has died is reported by the missing answer, with its log.
  peer.child.stdin.on('error', () => {});
  return {
    /** Calls one of the script's functions with keyword arguments. Rejects with Python's traceback. */
    async call(method: string, args: object = {}) {
      peer.child.stdin.write(`${JSON.stringify({ method, args })}\n`);
      const { done, value } = await answers.next();
      if (done) throw new Error(`${name} ended during ${method}:\n${peer.log()}`);
      const { result, error } = JSON.parse(value);
      if (error) throw new Error(`${name} failed in ${method}(${JSON.stringify(args)}):\n${error}`);
      return result;
    },
    stop: peer.stop,
  };
}
