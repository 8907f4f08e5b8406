import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/interop/**/*.test.ts'],
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    isolate: false,
    // Peers are heavy, and each is installed by the first file that needs it.
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 1_800_000,
  },
});
