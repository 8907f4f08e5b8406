#!/usr/bin/env node
// `check` may run once for each of many files, so it has a bundle of its own, in far fewer chunks, which starts sooner.
if (process.argv[2] === 'check') await (await import('./check-main.js')).runCheck();
else await (await import('./run.js')).runProgram((await import('./program.js')).createProgram());

export {};
