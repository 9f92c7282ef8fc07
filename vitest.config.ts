import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

// `vitest run --mode NAME` runs the files named *.NAME.ts, such as those that need root or a JVM.
export default defineConfig(({ mode }) => ({
  resolve: { alias: { troupe: fileURLToPath(new URL("runtime/index.ts", import.meta.url)) } },
  test: {
    include: [`test/**/*.${mode}.ts`],
    globalSetup: "test/support/global-setup.ts",
    maxWorkers: 2,
    // Ceilings for a hung test, not measures of speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 25 } },
  },
}));
