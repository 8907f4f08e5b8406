import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/stress/*.test.ts'],
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    isolate: false,
    fileParallelism: false,
    testTimeout: 900_000,
    hookTimeout: 120_000,
  },
});
