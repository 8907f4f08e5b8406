import { memoryContext } from '../../support/memory/context.js';
import { startTestStack } from '../../support/stack.js';
import { describePorts } from './subjects.js';

// The third subject, moto, is in test/interop.
describePorts([
  { name: 'in memory', versioned: true, concurrent: true, open: async () => ({ context: memoryContext() }) },
  { name: 'embedded stack', versioned: true, concurrent: true, open: () => startTestStack({ pollers: false }) },
]);
