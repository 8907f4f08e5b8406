import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/{unit,faults,e2e,released}/**/*.test.ts'],
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    // By default one core is left idle, which on two cores doubles the time.
    maxWorkers: '100%',
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
