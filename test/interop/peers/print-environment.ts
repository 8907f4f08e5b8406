// Prints the folder of the named peer's environment, for a shell script. Installs it first if need be.
import { peerEnvironment, type PeerName } from './environments.js';

console.log(await peerEnvironment(process.argv[2] as PeerName));
