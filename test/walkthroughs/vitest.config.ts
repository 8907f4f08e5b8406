import { defineConfig } from 'vitest/config';

// Each follows a page of the manual with the built command line, and so starts dozens of processes.
export default defineConfig({
  test: {
    include: ['test/walkthroughs/*.test.ts'],
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    isolate: false,
    maxWorkers: '100%',
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
